//! The links that end on a body, and where along them its surface lies.

use std::array::from_fn;

use haloflux_core::grid::{BoxSide, Index};
use haloflux_core::reduce::StateHash;
use haloflux_core::space::{length, sum};
use haloflux_core::team::Team;

use super::caps::CapCells;
use super::cells::CellFlags;
use super::cuts::stops;
use super::hits::Hits;
use super::pieces::find_in;
use crate::model::stencil::{dot, upstream};
use crate::model::{FIRST_NAMED, FLUID, SOLID};
use crate::setup::{Condition, Problem};

/// A modelled wall slides with the cell's own velocity, so a link that ended at the cell's centre would fix nothing.
const LEAST_MODELLED: f32 = 0.25;

/// The link along which the population `q` comes to a fluid cell from a wall.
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
    /// The wall's unit normal, into the fluid.
    pub normal: [f32; 3],
    /// The place of its wall's layer among those of the problem, if that is modelled.
    pub layer: Option<u8>,
    /// If it ends just past a sharp edge of such a wall, the direction away from that, of any length. Otherwise zero.
    pub from_edge: [i8; 3],
}

struct WallFinder<'a> {
    problem: &'a Problem,
    cells: CellFlags<'a>,
    hits: &'a Hits<'a>,
    /// For each side, whether the ducts end on it, with no solid cell between.
    is_duct_wall: [bool; 6],
}

/// The links of this rank that need more than the kernel does for them, in the order of their
/// cells, and a hash of their fractions. There are none unless some wall is curved, measured or modelled.
pub(super) fn list(
    team: &Team,
    problem: &Problem,
    (cells, caps): (CellFlags, &[CapCells]),
    hits: &Hits,
) -> (Vec<WallLink>, StateHash) {
    let (solid, velocities, bodies) = (cells.solid, problem.stencil.velocities(), &problem.bodies);
    let is_duct_wall = BoxSide::ALL.map(|face| {
        matches!(problem.side(face), Condition::Wall([0.0, 0.0, 0.0])) && bodies.ducts_end_by(face)
    });
    let walls = WallFinder { problem, cells, hits, is_duct_wall };
    let links = find_in(team, solid.layout().owned(), |piece| {
        let (mut links, mut touches) = (Vec::new(), vec![0; piece.shape()[0]]);
        for row in piece.rows().filter(|_| {
            bodies.are_curved || !bodies.names.is_empty() || problem.walls.are_modelled()
        }) {
            touches.fill(FLUID);
            for &velocity in velocities {
                let beside = solid.row(0, row.shift(velocity));
                touches.iter_mut().zip(beside).for_each(|(any, cell)| *any |= cell);
            }
            for &(x, _) in cells.cuts.in_row(row) {
                touches[(x - row.lo[0]) as usize] = SOLID;
            }
            let near = row.indices().zip(&touches).filter(|cell| *cell.1 != FLUID);
            for (cell, _) in near.filter(|&(cell, _)| solid[cell] == FLUID) {
                let cut = cells.cuts.links_of(cell);
                let is_closed =
                    |&q: &usize| cut >> q & 1 == 1 || solid[upstream(cell, velocities[q])] != FLUID;
                let is_wall = |&q: &usize| !caps.iter().any(|cap| cap.has(problem, cell, q));
                let closed = (1..velocities.len()).filter(is_closed).filter(is_wall);
                links.extend(closed.filter_map(|q| walls.link(cell, q)));
            }
        }
        links
    });
    let mut hash = StateHash::default();
    for link in links.iter().filter(|link| link.fraction != 0.5) {
        let id = problem.domain.id(link.cell) * velocities.len() as u64 + u64::from(link.q);
        hash.add(id, link.fraction.into());
    }
    (links, hash)
}

impl WallFinder<'_> {
    /// The link of `q`, which is cut or starts in no fluid cell, if it is curved, measured or modelled.
    fn link(&self, cell: Index, q: usize) -> Option<WallLink> {
        let problem = self.problem;
        let source = upstream(cell, problem.stencil.velocities()[q]);
        if problem.opening_to(source).is_some() {
            return None;
        }
        let Some((mark, end)) = self.wall(cell, q, source) else {
            return self.side_link(cell, q, source);
        };
        let meets_side = problem.sides_hiding(source).any(|side| side.1.is_wall());
        let surface = self.hits.on(cell, q);
        // A link that only squeezes past a solid has no hit.
        let marked = || problem.bodies.all.iter().position(|body| body.mark == mark);
        let solid = surface.map(|hit| hit.body as usize).or_else(marked);
        let layer = solid.and_then(|nth| self.layer(*problem.walls.of_solids.get(nth)?));
        let hit = surface.filter(|_| problem.bodies.are_curved || layer.is_some());
        let fraction = hit.map_or(0.5, |hit| hit.fraction);
        let fraction = if meets_side { fraction.min(0.5) } else { fraction };
        let fraction =
            if hit.is_some() { self.for_a_parabola(cell, q, fraction) } else { fraction };
        let fraction = if layer.is_some() { fraction.max(LEAST_MODELLED) } else { fraction };
        let body = mark.checked_sub(FIRST_NAMED);
        let direction = from_fn(|axis| (end[axis] - cell[axis]) as i8);
        let normal = self.facing(q, surface.map_or(direction.map(f32::from), |hit| hit.normal));
        let link = WallLink {
            cell,
            q: q as u8,
            body,
            direction,
            fraction,
            normal,
            layer,
            from_edge: [0; 3],
        };
        (fraction != 0.5 || body.is_some() || layer.is_some()).then_some(link)
    }

    /// The link of `q`, which no solid ends, if it ends on a side that is a modelled wall.
    fn side_link(&self, cell: Index, q: usize, source: Index) -> Option<WallLink> {
        let walls = self.problem.sides_hiding(source).filter(|side| side.1.is_wall());
        let inwards = walls.map(|side| side.0.inwards()).reduce(sum)?;
        let (normal, layer) =
            (self.facing(q, inwards.map(|along| along as f32)), Some(self.layer(0)?));
        Some(WallLink {
            cell,
            q: q as u8,
            body: None,
            direction: [0; 3],
            fraction: 0.5,
            normal,
            layer,
            from_edge: [0; 3],
        })
    }

    fn layer(&self, nth: usize) -> Option<u8> {
        self.problem.walls.layers[nth].map(|_| nth as u8)
    }

    /// A `normal` with a length of 1, in the plane of a 2D flow, and on the side to which `q` goes.
    fn facing(&self, q: usize, normal: [f32; 3]) -> [f32; 3] {
        let normal: [f64; 3] =
            from_fn(
                |axis| if axis < self.problem.units.dimensions { normal[axis].into() } else { 0.0 },
            );
        let factor = dot(self.problem.stencil.velocities()[q], normal).signum()
            / length(normal).max(f64::MIN_POSITIVE);
        normal.map(|along| (factor * along) as f32)
    }

    /// The fraction at which the linear rule puts a duct's wall where a developed flow has it.
    ///
    /// The small Λ of an open flow leaves the rule with an error of the velocity's curvature, which
    /// is all of one sign and jumps with the cells that the wall cuts. Along a line across a duct of
    /// width l that velocity is a parabola. So a share d of the link is exact at d + (d² - c Λ) / (l - 2d),
    /// where c is 4/3 in a channel and 2/3 in a pipe (after Ginzburg and d'Humières, 2003). A further
    /// (d² - d + 1/6) / l makes the sum over the cells the flow's integral, by Euler and Maclaurin.
    /// Both vanish with the cell size, so any other flow stays of second order.
    fn for_a_parabola(&self, cell: Index, q: usize, fraction: f32) -> f32 {
        /// In cells. A line that grazes the duct is taken to be this long.
        const LEAST_WIDTH: f64 = 3.5;
        let (problem, share) = (self.problem, f64::from(fraction));
        let Some(magic) = problem.open_magic() else { return fraction };
        let velocity = problem.stencil.velocities()[q];
        let width = |axis: usize| {
            let axial = 1 + 2 * axis + usize::from(velocity[axis] < 0);
            Some(f64::from(self.hits.on(cell, axial)?.width)).filter(|width| width.is_finite())
        };
        let widths = (0..3).filter(|&axis| velocity[axis] != 0).filter_map(width);
        let Some(width) = widths.reduce(f64::max) else { return fraction };
        let width = width.max(LEAST_WIDTH);
        let of_magic = [4.0, 2.0][problem.units.dimensions - 2] / 3.0 * magic;
        let curvature = (share * share - of_magic) / (width - 2.0 * share);
        (share + curvature + (share * share - share + 1.0 / 6.0) / width).max(0.0) as f32
    }

    /// The mark of the solid that ends a link, and the neighbour in whose direction it lies. `None`
    /// if a side of the domain alone ends the link.
    fn wall(&self, cell: Index, q: usize, source: Index) -> Option<(u8, Index)> {
        let (problem, hits, CellFlags { solid, cuts }) = (self.problem, self.hits, self.cells);
        let along_sides = |sides: &dyn Fn(BoxSide) -> bool| {
            let mut end = source;
            let hiding = problem.sides_hiding(source).filter(|side| sides(side.0));
            hiding.for_each(|(face, _)| end[face.axis().index()] = cell[face.axis().index()]);
            end
        };
        let end = along_sides(&|face| !self.is_duct_wall[face.number()]);
        let within = along_sides(&|_| true);
        let mark_of = |q: usize| hits.on(cell, q).map(|hit| hits.body(hit).mark);
        let is_stopped = || hits.on(cell, q).is_some_and(|hit| stops(problem, hits, cell, q, hit));
        // All that lies outside the ducts has one mark, so only a link's hit tells which of them it ends on.
        let background = problem.bodies.background();
        let duct_mark = || {
            hits.on(cell, q)
                .map(|hit| hits.body(hit))
                .filter(|body| body.is_duct())
                .map_or(background, |duct| duct.mark)
        };
        let own_mark = |end: Index| if solid[end] == background { duct_mark() } else { solid[end] };
        let is_sliding = problem.sides_hiding(source).any(|side| side.1.sliding() != [0.0; 3]);
        // A mirror joins two cells by a link that is open unless it is itself cut, whatever parts their centres.
        if problem.mirrors.far_end(solid, cell, q).is_some() && !cuts.is_cut(cell, q) {
            None
        } else if end != within {
            Some((if solid[within] == FLUID { duct_mark() } else { own_mark(within) }, end))
        } else if solid[end] != FLUID {
            // A thin part may lie before the solid.
            Some((mark_of(q).filter(|_| is_stopped()).unwrap_or_else(|| own_mark(end)), end))
        } else if end == source {
            Some((mark_of(q).unwrap_or_else(|| self.flank(cell, source)), end))
        } else if cuts.is_cut(cell, q) || cuts.separates(cell, end) {
            let beside = || mark_of(problem.stencil.number_of(upstream(cell, end)));
            let mark = mark_of(q).or_else(beside).unwrap_or(SOLID);
            Some((mark, if cuts.separates(cell, end) { end } else { source }))
        } else {
            let mark = mark_of(q).filter(|_| !is_sliding && is_stopped())?;
            Some((mark, source))
        }
    }

    /// The highest mark among the cells that a slanted link squeezes between.
    fn flank(&self, cell: Index, source: Index) -> u8 {
        let beside = |axis| from_fn(|own| if own == axis { source[own] } else { cell[own] });
        (0..3).map(|axis| self.cells.solid[beside(axis)]).fold(SOLID, u8::max)
    }
}
