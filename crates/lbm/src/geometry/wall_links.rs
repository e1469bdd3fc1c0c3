//! The links that end on a body, and where along them its surface lies.

use std::array::from_fn;

use haloflux_core::grid::{Field, Index, Region};
use haloflux_core::reduce::StateHash;
use haloflux_io::space::{Bounds, dot};

use super::body::{Body, Form};
use super::convex::Convex;
use super::stl_body::{Snapped, normal};
use super::{FIRST_NAMED, FLUID};
use crate::by_row::ByRow;
use crate::face::Face;
use crate::problem::Problem;
use crate::sides::Condition;
use crate::stencil::opposite;

/// Two faces on one link are those of a thin part if the cosine between them is above this, and
/// that between each and the link is above the other. A sharp edge or a grazed bulge has less.
const PARALLEL: f64 = 0.8;
const HEAD_ON: f64 = 0.55;

/// The link along which the population `q` comes to a fluid cell from a solid one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WallLink {
    pub cell: Index,
    pub q: u8,
    /// The measured body that it ends on.
    pub body: Option<u8>,
    /// Its direction towards the body. Where it meets a side too, that takes the normal part.
    pub direction: [i8; 3],
    /// The share of it that is in the fluid.
    pub fraction: f32,
}

/// Links between two cells that a body leaves out, though it crosses them.
#[derive(Clone, Copy, Debug)]
pub(super) struct ThinParts {
    pub links: u64,
    /// The least id of their cells.
    pub first: u64,
}

pub(super) struct WallLinks<'a> {
    problem: &'a Problem,
    solid: &'a Field<u8>,
    /// Their fractions are NaN until a surface is found.
    links: ByRow<WallLink>,
}

/// From a fluid cell to a `source` that is not fluid, if a curved or measured body may end it.
/// `is_duct_wall` tells for each side whether the ducts end on it, with no solid cell between.
fn link_to(
    (problem, solid): (&Problem, &Field<u8>),
    is_duct_wall: [bool; 6],
    cell: Index,
    q: usize,
    source: Index,
) -> Option<WallLink> {
    let (bodies, mut end) = (&problem.bodies, source);
    for (face, _) in problem.sides_hiding(source).filter(|side| !is_duct_wall[side.0.number()]) {
        end[face.axis] = cell[face.axis];
    }
    let mark = match problem.sides_hiding(end).next() {
        None => solid[end],
        Some(_) => {
            let mut within = end;
            problem.sides_hiding(end).for_each(|(face, _)| within[face.axis] = cell[face.axis]);
            solid[within].max(bodies.background())
        }
    };
    let body = mark.checked_sub(FIRST_NAMED);
    let is_listed = mark != FLUID
        && (bodies.are_curved || body.is_some())
        && problem.opening_to(source).is_none();
    let direction = from_fn(|axis| (end[axis] - cell[axis]) as i8);
    is_listed.then_some(WallLink { cell, q: q as u8, body, direction, fraction: f32::NAN })
}

impl<'a> WallLinks<'a> {
    /// There are none unless some body is curved or measured.
    pub fn list(problem: &'a Problem, solid: &'a Field<u8>) -> Self {
        let (cells, velocities, bodies) =
            (solid.layout().owned(), problem.stencil.velocities(), &problem.bodies);
        let (mut links, mut touches) = (ByRow::new(cells), vec![0; cells.shape()[0]]);
        let is_duct_wall = Face::ALL.map(|face| {
            matches!(problem.side(face), Condition::Wall([0.0, 0.0, 0.0]))
                && bodies.ducts_end_by(face)
        });
        for row in cells.rows().filter(|_| bodies.are_curved || !bodies.names.is_empty()) {
            touches.fill(FLUID);
            for &velocity in velocities {
                touches
                    .iter_mut()
                    .zip(solid.row(0, row.shift(velocity)))
                    .for_each(|(any, cell)| *any |= cell);
            }
            for (cell, _) in row
                .indices()
                .zip(&touches)
                .filter(|&(cell, &any)| any != FLUID && solid[cell] == FLUID)
            {
                for (q, velocity) in velocities.iter().enumerate() {
                    let source = from_fn(|axis| cell[axis] - velocity[axis]);
                    if solid[source] == FLUID {
                        continue;
                    }
                    if let Some(link) = link_to((problem, solid), is_duct_wall, cell, q, source) {
                        links.push(cell, link);
                    }
                }
            }
        }
        Self { problem, solid, links }
    }

    /// Takes in where the links meet a body. Ducts come first: a link ends where it has left all of
    /// them, or enters any other body.
    pub fn meet(&mut self, body: &Body) -> ThinParts {
        let (domain, mut thin) =
            (&self.problem.domain, ThinParts { links: 0, first: u64::MAX >> 1 });
        let (mut found, mut snapped) = (Vec::new(), None);
        for (part, shift) in body.images(domain, self.solid.layout().owned(), 1.0) {
            let image = Image {
                part,
                shift,
                body,
                edges: body.bounds().edges(),
                window: body.window(domain),
            };
            match &body.form {
                Form::Convex(convex) => self.meet_convex(convex, &image, &mut found),
                Form::Mesh(mesh) => self.meet_mesh(
                    snapped.get_or_insert_with(|| mesh.snapped()),
                    &image,
                    &mut found,
                    &mut thin,
                ),
                Form::Scan(_) | Form::Filling(_) => {}
            }
        }
        found.sort_unstable_by(|one, other| one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)));
        found.dedup_by_key(|meeting| meeting.0);
        for (place, fraction) in found.into_iter().filter(|_| self.problem.bodies.are_curved) {
            let known = &mut self.links.entries[place].fraction;
            *known = if body.is_duct() {
                known.max(fraction as f32)
            } else {
                known.min(fraction as f32)
            };
        }
        thin
    }

    fn meet_convex(&self, convex: &Convex, image: &Image, found: &mut Vec<(usize, f64)>) {
        for row in image.part.shift(image.shift).rows() {
            let places = self.links.places_in_row_of(row.lo);
            let skipped =
                self.links.entries[places.clone()].partition_point(|link| link.cell[0] < row.lo[0]);
            for place in (places.start + skipped..places.end)
                .take_while(|&place| self.links.entries[place].cell[0] < row.hi[0])
            {
                let WallLink { cell, q, .. } = self.links.entries[place];
                let (cell, towards) = (
                    from_fn(|axis| cell[axis] - image.shift[axis]),
                    self.problem.stencil.velocities()[opposite(q.into())],
                );
                let span = convex
                    .span(image.body.units.center_of(cell), towards.map(|along| along as f64));
                let fraction = span.map(|ends| ends[usize::from(image.body.is_duct())]);
                // Rounding may put a centre that is on the surface just to either side.
                let fraction = fraction.filter(|fraction| (-1e-6..=1.0 + 1e-6).contains(fraction));
                found.extend(
                    fraction
                        .filter(|&fraction| self.counts(image, cell, towards, fraction))
                        .map(|fraction| (place, fraction.clamp(0.0, 1.0))),
                );
            }
        }
    }

    fn meet_mesh(
        &self,
        mesh: &Snapped,
        image: &Image,
        found: &mut Vec<(usize, f64)>,
        thin: &mut ThinParts,
    ) {
        let (domain, velocities) = (&self.problem.domain, self.problem.stencil.velocities());
        let directions: Vec<Index> = velocities[1..].iter().step_by(2).copied().collect();
        let is_left_out = |cell: Index| {
            let cell = Region::single(cell).shift(image.shift).lo;
            domain.wrap(cell).is_some() && (self.solid[cell] == FLUID) != image.body.is_duct()
        };
        let mut faces = Vec::new();
        mesh.crossings(
            &directions,
            image.part.grow([1, 1, i64::from(domain.dimensions() == 3)]),
            |nth, crossing, triangle| {
                let (q, direction, past) = (2 * nth + 1, directions[nth], crossing.cell);
                let before = from_fn(|axis| past[axis] - direction[axis]);
                let ends = [
                    Some((past, q, crossing.before)),
                    Some((before, opposite(q), 1.0 - crossing.before)),
                ];
                // A crossing at a cell's centre is on the next link too.
                let next = (crossing.before == 0.0).then(|| {
                    [
                        (past, opposite(q), 0.0),
                        (from_fn(|axis| past[axis] + direction[axis]), q, 1.0),
                    ]
                });
                for (cell, q, fraction) in
                    ends.into_iter().flatten().chain(next.into_iter().flatten())
                {
                    let place = self
                        .place_of(image, cell, q)
                        .filter(|_| self.counts(image, cell, velocities[opposite(q)], fraction));
                    found.extend(place.map(|place| (place, fraction)));
                }
                if crossing.is_counted
                    && image.part.contains(past)
                    && is_left_out(past)
                    && is_left_out(before)
                {
                    let (normal, along) = (normal(triangle), direction.map(|along| along as f64));
                    let id = domain.id(Region::single(past).shift(image.shift).lo);
                    faces.extend(
                        (dot(normal, along).abs() > HEAD_ON * dot(along, along).sqrt())
                            .then_some((id, nth, normal)),
                    );
                }
            },
        );
        faces.sort_by_key(|face| (face.0, face.1));
        for faces in faces.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1)) {
            if faces.windows(2).any(|pair| dot(pair[0].2, pair[1].2).abs() > PARALLEL) {
                (thin.links, thin.first) = (thin.links + 1, thin.first.min(faces[0].0));
            }
        }
    }

    /// That of the link of `q` at a cell, as the image sees it, if it is listed.
    fn place_of(&self, image: &Image, cell: Index, q: usize) -> Option<usize> {
        let cell = image.part.contains(cell).then(|| Region::single(cell).shift(image.shift).lo)?;
        let places = self.links.places_in_row_of(cell);
        let nth = self.links.entries[places.clone()]
            .binary_search_by_key(&(cell[0], q), |link| (link.cell[0], link.q.into()));
        nth.ok().map(|nth| places.start + nth)
    }

    /// Whether a point on a link is in the image's own period. The ends of a duct that fills the
    /// period are no wall.
    fn counts(&self, image: &Image, cell: Index, towards: Index, fraction: f64) -> bool {
        const SLACK: f64 = 1e-3;
        (0..3).filter(|&axis| self.problem.domain.is_periodic(axis) && towards[axis] != 0).all(
            |axis| {
                let is_capped = image.body.is_duct()
                    && (image.edges[axis] - image.window.edges()[axis]).abs() < SLACK;
                let (place, slack) = (
                    cell[axis] as f64 + 0.5 + fraction * towards[axis] as f64,
                    if is_capped { -SLACK } else { SLACK },
                );
                image.window.min[axis] - slack < place && place < image.window.max[axis] + slack
            },
        )
    }

    /// Those that need more than the kernel does for them, and a hash of their fractions.
    pub fn finish(self) -> (Vec<WallLink>, StateHash) {
        let (Self { problem, links, .. }, mut hash) = (self, StateHash::default());
        let (mut links, velocities) = (links.entries, problem.stencil.velocities());
        links.retain_mut(|link| {
            let source = Region::single(link.cell).shift(velocities[opposite(link.q.into())]).lo;
            let meets_wall =
                problem.sides_hiding(source).any(|side| matches!(side.1, Condition::Wall(_)));
            if link.fraction.is_nan() || meets_wall && link.fraction > 0.5 {
                link.fraction = 0.5;
            }
            if link.fraction != 0.5 {
                hash.add(
                    problem.domain.id(link.cell) * velocities.len() as u64 + u64::from(link.q),
                    link.fraction.abs().into(),
                );
            }
            link.fraction != 0.5 || link.body.is_some()
        });
        (links, hash)
    }
}

/// Some owned cells as a body sees them, and the shift that takes them back.
struct Image<'a> {
    part: Region,
    shift: Index,
    body: &'a Body,
    /// Of the box round the body.
    edges: [f64; 3],
    window: Bounds,
}
