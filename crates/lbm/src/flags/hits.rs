//! Where the links of the fluid cells meet the surfaces of the solids.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::grid::{Field, Index, Region};
use haloflux_core::sorting::sort_by_key;
use haloflux_core::space::{Bounds, scaled, sum};
use haloflux_core::team::Team;

use crate::model::stencil::{MOST_VELOCITIES, is_axial, opposite, upstream};
use crate::model::{ByRow, FLUID};
use crate::setup::Problem;
use crate::shapes::{Body, Convex, Crossing, Form, Snapped, within_solid};

/// In links. Surfaces that are nearer to each other than this touch: it is 8 grains of the raster.
pub(super) const CONTACT: f32 = 2e-3;
/// In links. Rounding may put a centre that is on a surface this far to either side.
const ROUNDING: f64 = 1e-6;

/// The first wall on the link along which a population comes to a fluid cell.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hit {
    link: u64,
    /// The share of the link that lies between the cell and the wall.
    pub fraction: f32,
    /// The wall's place among [`Bodies::all`](crate::shapes::Bodies::all).
    pub body: u32,
    /// Whether the link passes through solid, even if its far end is fluid again. A slanted link
    /// that only grazes an edge does not.
    pub is_through: bool,
    /// For a link along an axis that leaves a duct, the duct's width along that line. Otherwise infinite.
    pub width: f32,
    /// The wall's normal, of any length and either sign.
    pub normal: [f32; 3],
}

/// The hits of one rank's cells, in the order of their links.
pub(super) struct Hits<'a> {
    problem: &'a Problem,
    all: Vec<Hit>,
}

/// A point at which a link meets a surface.
#[derive(Clone, Copy, Debug)]
struct Meeting {
    link: u64,
    fraction: f32,
    width: f32,
    normal: [f32; 3],
    body: u32,
    event: Event,
}

/// The numbers are those of a duct's closed parts: a convex shape, or one shell of a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    /// The link enters an obstacle, and does not leave it again.
    Enters,
    /// The link crosses the surface of an obstacle, one way or the other.
    Crosses,
    EntersDuct(u32),
    LeavesDuct(u32),
    CrossesDuct(u32),
}

impl<'a> Hits<'a> {
    pub fn find(team: &Team, problem: &'a Problem, solid: &Field<u8>) -> Result<Self> {
        let cells = solid.layout().owned();
        let mut search = HitSearch { problem, solid, meetings: Vec::new() };
        let mut ducts = DuctParts::default();
        for (nth, body) in (0..).zip(&problem.bodies.all) {
            let (first_part, mut snapped) = (ducts.signs.len() as u32, None);
            ducts.add_signs(body);
            for (part, shift) in body.images(&problem.domain, cells, 1.0) {
                let (bounds, window) = (body.bounds(), body.window(&problem.domain));
                let image = PeriodicCopy { part, shift, body, nth, first_part, bounds, window };
                if let Form::Stl(stl) = &body.form {
                    search.meet_stl(team, snapped.get_or_insert_with(|| stl.snapped()), &image);
                } else {
                    search.meet_other(&image).map_err(within_solid(body.number))?;
                }
            }
            if body.is_duct() {
                ducts.add_runs(problem, body, first_part, cells, snapped.as_ref());
            }
        }
        let mut meetings = search.meetings;
        meetings.sort_by(|a, b| a.link.cmp(&b.link).then(a.fraction.total_cmp(&b.fraction)));
        let (runs, mut inside) = (ducts.by_row(cells), Vec::new());
        let hit = |meetings: &[Meeting]| {
            let (cell, q) = split(problem, meetings[0].link);
            let own = runs.of_row_of(cell).iter();
            inside.clear();
            inside.extend(own.filter(|run| run.0.contains(cell)).map(|run| run.1));
            let is_axial = is_axial(problem.stencil.velocities()[q]);
            match (obstacle_hit(meetings, is_axial), ducts.hit(meetings, &mut inside)) {
                (Some(one), Some(other)) => Some(Hit {
                    is_through: one.is_through || other.is_through,
                    ..if one.fraction <= other.fraction { one } else { other }
                }),
                (one, other) => one.or(other),
            }
        };
        let all = meetings.chunk_by(|one, other| one.link == other.link).filter_map(hit).collect();
        Ok(Self { problem, all })
    }

    /// The hit on the link along which `q` comes to an owned cell.
    pub fn on(&self, cell: Index, q: usize) -> Option<Hit> {
        let link = link(self.problem, cell, q);
        self.all.binary_search_by_key(&link, |hit| hit.link).ok().map(|nth| self.all[nth])
    }

    /// Each hit, after the cell and the velocity of its link.
    pub fn iter(&self) -> impl Iterator<Item = (Index, usize, Hit)> {
        self.all.iter().map(|&hit| {
            let (cell, q) = split(self.problem, hit.link);
            (cell, q, hit)
        })
    }

    /// The solid that a hit is on.
    pub fn body(&self, hit: Hit) -> &Body {
        &self.problem.bodies.all[hit.body as usize]
    }
}

fn link(problem: &Problem, cell: Index, q: usize) -> u64 {
    problem.domain.id(cell) * MOST_VELOCITIES as u64 + q as u64
}

fn split(problem: &Problem, link: u64) -> (Index, usize) {
    let count = MOST_VELOCITIES as u64;
    (problem.domain.index_of(link / count), (link % count) as usize)
}

impl Meeting {
    fn hit(&self, is_through: bool) -> Hit {
        let Self { link, fraction, body, width, normal, .. } = *self;
        Hit { link, fraction, body, is_through, width, normal }
    }
}

/// A sheet without thickness stops a link along an axis. Slanted links then have no way round it.
fn obstacle_hit(meetings: &[Meeting], is_axial: bool) -> Option<Hit> {
    let first = meetings.iter().find(|own| matches!(own.event, Event::Enters | Event::Crosses))?;
    let last = meetings.iter().rfind(|own| own.event == Event::Crosses);
    Some(first.hit(last.is_some_and(|last| is_axial || last.fraction - first.fraction > CONTACT)))
}

/// The closed parts of all ducts. The fluid is where their signs add up to more than zero.
#[derive(Default)]
struct DuctParts {
    /// 1 for each part, or -1 for a hollow.
    signs: Vec<i32>,
    /// Runs of owned cells, each with a part that holds it.
    runs: Vec<(Region, u32)>,
}

impl DuctParts {
    fn add_signs(&mut self, body: &Body) {
        match &body.form {
            _ if !body.is_duct() => {}
            Form::Stl(stl) => self.signs.extend(
                stl.surface.shells.iter().map(|shell| if shell.is_hollow { -1 } else { 1 }),
            ),
            _ => self.signs.push(1),
        }
    }

    fn add_runs(
        &mut self,
        problem: &Problem,
        body: &Body,
        first_part: u32,
        cells: Region,
        snapped: Option<&Snapped>,
    ) {
        for (part, shift) in body.images(&problem.domain, cells, 0.0) {
            let mut add = |shell: usize, run: Region| {
                self.runs.push((run.shift(shift), first_part + shell as u32))
            };
            match (&body.form, snapped) {
                (Form::Convex(convex), _) => convex.cover(part, &mut |run| add(0, run)),
                (_, Some(snapped)) => snapped.cover_by_shell(part, add),
                _ => {}
            }
        }
    }

    fn by_row(&mut self, cells: Region) -> ByRow<(Region, u32)> {
        let (mut runs, mut rows) = (std::mem::take(&mut self.runs), ByRow::new(cells));
        sort_by_key(&mut runs, |run| cells.row_number(run.0.lo));
        runs.into_iter().for_each(|run| rows.push(run.0.lo, run));
        rows
    }

    /// Where a link that starts `inside` some parts has left the ducts. Ducts that touch are one.
    fn hit(&self, meetings: &[Meeting], inside: &mut Vec<u32>) -> Option<Hit> {
        let mut exit: Option<&Meeting> = None;
        for meeting in meetings {
            let (part, enters) = match meeting.event {
                Event::EntersDuct(part) => (part, true),
                Event::LeavesDuct(part) => (part, false),
                Event::CrossesDuct(part) => (part, !inside.contains(&part)),
                Event::Enters | Event::Crosses => continue,
            };
            inside.retain(|&other| other != part);
            inside.extend(enters.then_some(part));
            let is_fluid = inside.iter().map(|&part| self.signs[part as usize]).sum::<i32>() > 0;
            exit = match exit {
                Some(exit) if is_fluid && meeting.fraction - exit.fraction > CONTACT => {
                    return Some(exit.hit(true));
                }
                _ if is_fluid => None,
                _ => exit.or(Some(meeting)),
            };
        }
        exit.map(|exit| exit.hit(false))
    }
}

/// Some owned cells as a body sees them, and the shift that takes them back.
struct PeriodicCopy<'a> {
    part: Region,
    shift: Index,
    body: &'a Body,
    /// The body's place among all, and the number of its first part if it is a duct.
    nth: u32,
    first_part: u32,
    bounds: Bounds,
    window: Bounds,
}

struct HitSearch<'a> {
    problem: &'a Problem,
    solid: &'a Field<u8>,
    meetings: Vec<Meeting>,
}

impl HitSearch<'_> {
    /// The owned cell that the image sees at `cell`, if it is fluid.
    fn fluid_cell(&self, image: &PeriodicCopy, cell: Index) -> Option<Index> {
        let own = from_fn(|axis| cell[axis] + image.shift[axis]);
        (image.part.contains(cell) && self.solid[own] == FLUID).then_some(own)
    }

    fn add(
        &mut self,
        image: &PeriodicCopy,
        cell: Index,
        q: usize,
        ([fraction, width], normal): ([f64; 2], [f32; 3]),
        event: Event,
    ) {
        let towards = self.problem.stencil.velocities()[opposite(q)];
        if let Some(own) = self.fluid_cell(image, cell)
            && (-ROUNDING..=1.0 + ROUNDING).contains(&fraction)
            && self.counts(image, cell, towards, fraction)
        {
            let link = link(self.problem, own, q);
            let (fraction, width) = (fraction.clamp(0.0, 1.0) as f32 + 0.0, width as f32);
            self.meetings.push(Meeting { link, fraction, width, normal, body: image.nth, event });
        }
    }

    /// Whether a point on a link is in the image's own period. The ends of a duct that fills the
    /// period are no wall, even if whole cells have made the period a little longer.
    fn counts(&self, image: &PeriodicCopy, cell: Index, towards: Index, fraction: f64) -> bool {
        const SLACK: f64 = 1e-3;
        let PeriodicCopy { bounds, window, .. } = image;
        let counts_along = |axis: usize| {
            let lack = window.edges()[axis] - bounds.edges()[axis];
            let is_capped = image.body.is_duct()
                && (-SLACK..self.problem.bodies.rounding[axis].max(0.0) + SLACK).contains(&lack);
            let place = cell[axis] as f64 + 0.5 + fraction * towards[axis] as f64;
            let (limits, slack) = if is_capped { (bounds, -SLACK) } else { (window, SLACK) };
            limits.min[axis] - slack < place && place < limits.max[axis] + slack
        };
        let wraps = |&axis: &usize| self.problem.domain.is_periodic(axis) && towards[axis] != 0;
        (0..3).filter(wraps).all(counts_along)
    }

    fn meet_stl(&mut self, team: &Team, stl: &Snapped, image: &PeriodicCopy) {
        let velocities = self.problem.stencil.velocities();
        let directions: Vec<Index> = velocities[1..].iter().step_by(2).copied().collect();
        let (is_duct, axes) = (image.body.is_duct(), self.problem.domain.dimensions());
        let ends = image.part.grow([1, 1, i64::from(axes == 3)]);
        let mut add = |shell: usize, nth: usize, crossing: Crossing, [behind, ahead]: [f64; 2]| {
            let part = image.first_part + shell as u32;
            let event = if is_duct { Event::CrossesDuct(part) } else { Event::Crosses };
            let (q, past, share) = (2 * nth + 1, crossing.cell, crossing.before);
            self.add(image, past, q, ([share, ahead], crossing.normal), event);
            let before = upstream(past, directions[nth]);
            self.add(image, before, opposite(q), ([1.0 - share, behind], crossing.normal), event);
        };
        // The axial velocities come first in every stencil.
        let followed = if is_duct { axes } else { 0 };
        for axis in 0..followed {
            stl.crossings_with_gaps(axis, ends, |shell, crossing, gaps| {
                add(shell, axis, crossing, gaps)
            });
        }
        for (shell, nth, crossing) in stl.counted_crossings(team, &directions[followed..], ends) {
            add(shell, followed + nth, crossing, [f64::INFINITY; 2]);
        }
    }

    fn meet_other(&mut self, image: &PeriodicCopy) -> Result<()> {
        match &image.body.form {
            Form::Convex(convex) => {
                for cell in image.part.rows().flat_map(|row| convex.near_surface(row)) {
                    if self.fluid_cell(image, cell).is_some() {
                        self.meet_convex(convex, image, cell);
                    }
                }
            }
            // Voxels are staircases, so their walls lie half way.
            Form::Scan(scan) => scan.thin_walls(image.part, &mut |cell, velocity| {
                let q = self.problem.stencil.number_of(velocity);
                self.add(
                    image,
                    cell,
                    q,
                    ([0.5, f64::INFINITY], velocity.map(|along| along as f32)),
                    Event::Crosses,
                )
            })?,
            Form::Stl(_) | Form::Filling(_) => {}
        }
        Ok(())
    }

    fn meet_convex(&mut self, convex: &Convex, image: &PeriodicCopy, cell: Index) {
        let (center, part) = (image.body.units.center_of(cell), image.first_part);
        for (q, velocity) in self.problem.stencil.velocities().iter().enumerate().skip(1) {
            let towards = velocity.map(|along| -along as f64);
            let Some([enters, leaves]) = convex.span(center, towards) else { continue };
            let width = if is_axial(*velocity) { leaves - enters } else { f64::INFINITY };
            let normal = |fraction: f64| {
                convex.normal_at(sum(center, scaled(towards, fraction))).map(|along| along as f32)
            };
            let [first, last] =
                [enters, leaves].map(|fraction| ([fraction, f64::INFINITY], normal(fraction)));
            if image.body.is_duct() {
                self.add(image, cell, q, first, Event::EntersDuct(part));
                self.add(image, cell, q, ([leaves, width], last.1), Event::LeavesDuct(part));
            } else if -ROUNDING <= enters && leaves <= 1.0 + ROUNDING {
                self.add(image, cell, q, first, Event::Crosses);
                self.add(image, cell, q, last, Event::Crosses);
            } else {
                self.add(image, cell, q, first, Event::Enters);
            }
        }
    }
}
