//! The levels of a refined grid: which boxes they cover, and the problem on each.

use std::array::from_fn;
use std::sync::Arc;

use haloflux_core::grid::{BoxSide, Levels, Region};
use haloflux_core::space::{Bounds, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_input::values::vector;
use haloflux_io::Inputs;

use super::problem::Problem;
use super::scales::level_count;
use crate::config::{LbmConfig, Refinement};
use crate::shapes::Cap;

/// The finest level reaches so many of a body's widths beyond it, and so many into its wake. Each
/// coarser level adds twice as much as the last did.
const REACH: [f64; 2] = [0.2, 0.8];
/// The least by which a level reaches beyond a body or the next finer level, in its own cells.
const LEAST_REACH: f64 = 6.0;
/// A body's width counts as at least this share of its length, as for an aerofoil.
const LEAST_WIDTH: f64 = 0.25;

/// A uniform grid is one level of one patch.
#[derive(Clone, Debug)]
pub(crate) struct Hierarchy {
    pub levels: Levels,
    /// The problem on each level, over the whole domain.
    pub problems: Vec<Arc<Problem>>,
}

impl Hierarchy {
    pub fn new(config: &LbmConfig, inputs: &Inputs) -> Result<Self> {
        let (count, finest) = (level_count(config)?, Problem::new(config, inputs)?);
        let wanted = if count > 1 { wanted_boxes(config, &finest, count - 1)? } else { Vec::new() };
        let coarser = (0..count - 1).map(|level| finest.on_level(config, inputs, level));
        let mut problems = coarser.collect::<Result<Vec<_>>>()?;
        problems.push(finest);
        let open = Vec::from_iter(problems[0].open_sides());
        let levels =
            Levels::new(problems[0].domain, &wanted, &open).map_err(|error| error.at("levels"))?;
        if levels.count() < count {
            return Err(Error::setting(
                "levels",
                format!(
                    "nothing lies on level {}, the finest: that needs a solid in the flow or a box in `refine`, 4 cells of level 0 or more from the inlets and outlets",
                    count - 1
                ),
            ));
        }
        require_resolved_openings(&problems[0], &levels)?;
        Ok(Self { levels, problems: problems.into_iter().map(Arc::new).collect() })
    }

    /// The problem of level 0, which has the inlets and the outlets, and whose steps the run counts.
    pub fn coarsest(&self) -> &Problem {
        &self.problems[0]
    }

    pub fn finest(&self) -> &Problem {
        &self.problems[self.problems.len() - 1]
    }

    /// The updates of cells in a step of level 0, solid ones too.
    pub fn updates(&self) -> u64 {
        let patches = self.levels.patches().iter().enumerate();
        patches.map(|(nth, patch)| (self.levels.uncovered_cells(nth) as u64) << patch.level).sum()
    }
}

/// Fails unless the caps lie on level 0, and the inlets' eddies are large enough for its cells.
fn require_resolved_openings(coarsest: &Problem, levels: &Levels) -> Result<()> {
    /// The least integral length, in cells. Most of the energy of such eddies is in waves of 8 cells and more.
    const LEAST_SCALE: f64 = 2.0;
    for cap in &coarsest.bodies.caps {
        if levels.children(0).any(|child| !levels.hole(child).intersect(&cap.cells()).is_empty()) {
            return Err(Error::setting(
                cap.key(),
                "an opening lies on level 0, and finer cells reach this one: lower `levels`, or shorten the box in `refine`",
            ));
        }
    }
    let keys = BoxSide::ALL
        .map(|side| format!("sides.{side}"))
        .into_iter()
        .chain(coarsest.bodies.caps.iter().map(Cap::key));
    for (key, condition) in keys.zip(coarsest.conditions()) {
        if condition
            .inflow()
            .and_then(|inflow| inflow.turbulence)
            .is_some_and(|eddies| eddies.scale < LEAST_SCALE)
        {
            let least = format!(
                "{}{}",
                short(LEAST_SCALE * coarsest.units.cell),
                coarsest.units.named(" m", "")
            );
            let problem = format!(
                "the cells at the inlet cannot hold eddies below {least}: raise it, or use finer cells or fewer `levels`"
            );
            return Err(Error::setting(format!("{key}.inlet.turbulence.scale"), problem));
        }
    }
    Ok(())
}

/// Each with its level, and in the cells of that. `top` is the finest level.
fn wanted_boxes(config: &LbmConfig, finest: &Problem, top: usize) -> Result<Vec<(usize, Region)>> {
    let (domain, key) =
        (finest.extent(), if config.levels.is_some() { "levels" } else { "refine" });
    if config.darcy_flow.is_some()
        || finest.bodies.all.iter().any(|body| !body.is_duct() && !body.is_in_the_flow())
    {
        return Err(Error::setting(key, "a porous sample is resolved evenly, so it has one level"));
    }
    let cells_of = |level: usize, bounds: Bounds| {
        let (within, ratio) = (bounds.intersect(&domain), f64::from(1 << (top - level)));
        let lo = within.min.map(|along| (along / ratio).floor() as i64);
        let hi = within.max.map(|along| (along / ratio).ceil() as i64);
        let cells = Region { lo, hi };
        (level, if finest.units.dimensions == 2 { cells.with_range(2, 0..1) } else { cells })
    };
    let mut wanted = Vec::new();
    for (nth, refinement) in config.refine.iter().enumerate() {
        let own = bounds_of(refinement, finest)
            .map_err(|error| error.within(&format!("refine.{nth}")))?;
        wanted.push(cells_of(refinement.level, own));
    }
    let on_bodies = config.levels.map_or(top, |count| count - 1);
    let at_rest = finest.bodies.all.iter().filter(|body| body.is_in_the_flow());
    let at_rest = at_rest.map(|body| [body.bounds().intersect(&body.window(&finest.domain)); 2]);
    let moving = finest.bodies.movers.iter().map(|own| {
        let mut swept = own.swept_bounds(domain, config.end_time, finest.gravity);
        // A path that wraps round has the whole axis.
        for axis in (0..3).filter(|&axis| finest.domain.is_periodic(axis)) {
            if swept.min[axis] < 0.0 || swept.max[axis] > domain.max[axis] {
                (swept.min[axis], swept.max[axis]) = (0.0, domain.max[axis]);
            }
        }
        [own.bounds().intersect(&domain), swept]
    });
    for body in at_rest.chain(moving) {
        let around = |level: usize| {
            surroundings(finest, body, on_bodies - level, f64::from(1 << (top - on_bodies)))
        };
        wanted.extend((1..=on_bodies).map(|level| cells_of(level, around(level))));
    }
    Ok(wanted)
}

/// The box of a refinement, in the finest cells.
fn bounds_of(refinement: &Refinement, finest: &Problem) -> Result<Bounds> {
    let (units, axes) = (&finest.units, 0..finest.units.dimensions);
    let min = units.in_cells(vector("box.min", &refinement.bounds.min, units.dimensions)?);
    let max = units.in_cells(vector("box.max", &refinement.bounds.max, units.dimensions)?);
    let within = Bounds { min, max }.intersect(&finest.extent());
    if axes.clone().any(|axis| max[axis] <= min[axis]) {
        return Err(Error::setting("box.max", "must lie above `min` along every axis"));
    }
    if axes.clone().any(|axis| within.max[axis] <= within.min[axis]) {
        let [from, to] = [[0.0; 3], finest.extent().max].map(|corner| units.place(corner));
        return Err(Error::setting(
            "box",
            format!("it lies outside the domain, which reaches from {from} to {to}"),
        ));
    }
    Ok(within)
}

/// What a level covers of a body with these `bounds`, of the box that it has `swept` and of its wake, in the finest cells. It is `depth` below the body's own, and its cells are `ratio` wide.
fn surroundings(
    finest: &Problem,
    [bounds, swept]: [Bounds; 2],
    depth: usize,
    ratio: f64,
) -> Bounds {
    let (domain, dimensions) = (finest.extent(), finest.units.dimensions);
    let edges = (0..dimensions).map(|axis| (bounds.edges()[axis], domain.edges()[axis]));
    let own = edges.filter(|(edge, whole)| edge < whole).map(|edge| edge.0);
    let width =
        own.clone().reduce(f64::min).unwrap_or(0.0).max(LEAST_WIDTH * own.fold(0.0, f64::max));
    let growth = f64::from((2 << depth) - 1);
    let [reach, wake] = REACH.map(|share| growth * (share * width).max(ratio * LEAST_REACH));
    let has_stream = finest.inflows().next().is_some()
        || finest.is_driven_by_pressures
        || finest.fluid(0.0).is_forced();
    let wake = scaled(finest.coefficients.axes[0], f64::from(has_stream) * (wake - reach));
    let near = swept.widened(reach);
    let both = Bounds::of([near.min, near.max, sum(near.min, wake), sum(near.max, wake)]);
    // A body beyond a bounded side refines nothing.
    let is_beyond =
        |axis: usize| !finest.domain.is_periodic(axis) && bounds.max[axis] < bounds.min[axis];
    Bounds {
        min: from_fn(
            |axis| if axis < dimensions && is_beyond(axis) { f64::MAX } else { both.min[axis] },
        ),
        ..both
    }
}
