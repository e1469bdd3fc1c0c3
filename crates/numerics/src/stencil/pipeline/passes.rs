//! The pipelines of one solver, checked, with what they ask of a grid.

use haloflux_core::grid::{Domain, Grid, Staggering};
use haloflux_core::{Error, Result};

use super::placing::Beyond;
use super::program::{MOST_READS, MOST_WRITES};
use super::reach::{FARTHEST, TileSpan, reaches};
use super::stages::{Pipeline, Role, Stage};
use super::tiles::{Plans, TileCuts};

/// The kinds of pass that work on one set of fields. They are numbered in the order given.
#[derive(Clone, Debug)]
pub struct Passes<N> {
    pub(super) plans: Plans,
    pub(super) names: Vec<Vec<N>>,
}

/// What the passes take on one rank, for a dry run or the performance model.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Footprint {
    /// The tiles, each of which is one thread's task.
    pub tiles: usize,
    /// About the cells that a stage computes, with those that several tiles do.
    pub computed_cells: f64,
    /// The share of the tiles that run while the halo travels.
    pub inner_share: f64,
    /// The memory that a runner takes, apart from its exchange.
    pub bytes: usize,
}

impl<N> Passes<N> {
    /// Fails if a stage has over 64 reads or 8 writes, or if a pass reaches over 16 points.
    pub fn new(domain: Domain, pipelines: Vec<Pipeline<N>>) -> Result<Self> {
        let (stages, names) = pipelines.into_iter().map(|own| (own.stages, own.names)).unzip();
        Ok(Self { plans: plans(domain, stages)?, names })
    }

    /// The ghost layers that the fields need.
    pub fn ghosts(&self) -> usize {
        self.plans.depth
    }

    /// What they take on the rank of `grid`, with so many threads.
    pub fn footprint(&self, grid: &Grid, threads: usize) -> Footprint {
        let (block, plans) = (grid.chunk().cells, &self.plans);
        if block.is_empty() {
            return Footprint::default();
        }
        let cuts = TileCuts::new(plans, block, threads);
        let tiles = cuts.tiles().count();
        Footprint {
            tiles,
            computed_cells: cuts.computed_cells(),
            inner_share: cuts.tiles().filter(|tile| !cuts.is_on_rim(tile)).count() as f64
                / tiles as f64,
            bytes: cuts.bytes(threads),
        }
    }
}

fn plans(domain: Domain, passes: Vec<Vec<Stage>>) -> Result<Plans> {
    let misuse = |problem: String| Err(Error::Misuse(problem));
    let mut fields = Vec::new();
    for stages in &passes {
        for (number, Stage { role, reads, writes, .. }) in stages.iter().enumerate() {
            if reads.len() > MOST_READS || writes.len() > MOST_WRITES {
                let (reads, writes) = (reads.len(), writes.len());
                return misuse(format!(
                    "stage {number} has {reads} reads and {writes} writes, and may have {MOST_READS} and {MOST_WRITES}"
                ));
            }
            let rules = writes.iter().flat_map(|placing| placing.beyond);
            let mut added = rules.filter_map(|rule| {
                if let Beyond::NearestPlus(nth) = rule { Some(nth) } else { None }
            });
            let mut sources = reads.iter().map(|read| read.quantity);
            if added.any(|nth| nth >= writes.len())
                || sources
                    .any(|own| own.stage >= number || own.nth >= stages[own.stage].writes.len())
            {
                return misuse(format!(
                    "stage {number} uses a quantity that its pipeline does not have"
                ));
            }
            let farthest = |axis: usize| if axis < domain.dimensions() { FARTHEST } else { 0 };
            if reads.iter().any(|read| {
                (0..3).any(|axis| !(-farthest(axis)..=farthest(axis)).contains(&read.offset[axis]))
            }) {
                return misuse(format!(
                    "stage {number} reads over {FARTHEST} points away, or along an axis that the grid lacks"
                ));
            }
            let (field, staggering, components) = match (*role, &writes[..], &reads[..]) {
                (Role::Load { field }, [first, ..], _) => (field, first.staggering, writes.len()),
                (Role::Store { field }, _, [first, ..]) => (
                    field,
                    stages[first.quantity.stage].writes[first.quantity.nth].staggering,
                    reads.len(),
                ),
                (Role::Formula(_), ..) => continue,
                _ => return misuse(format!("stage {number} loads or stores no component")),
            };
            fields.resize(fields.len().max(field + 1), None);
            if *fields[field].get_or_insert((staggering, components)) != (staggering, components) {
                return misuse(format!(
                    "stage {number} gives field {field} another staggering or other components than an earlier one"
                ));
            }
        }
    }
    let (fields, components) =
        fields.into_iter().map(|own| own.unwrap_or((Staggering::Cell, 0))).unzip();
    let mut plans = Plans { domain, passes, fields, components, depth: 0, margin: 0 };
    // A tile of one cell reaches farthest. Near a side, its images may reach farther still.
    for axis in 0..domain.dimensions() {
        let cells = domain.shape()[axis] as i64;
        let near = (0..=FARTHEST + 1).flat_map(|away| [away, cells - 1 - away]);
        for cell in near.filter(|cell| (0..cells).contains(cell)) {
            let span = TileSpan::new(&domain, axis, cell..cell + 1);
            for stages in &plans.passes {
                for (stage, range) in stages.iter().zip(reaches(stages, &plans.fields, span)) {
                    plans.margin = plans
                        .margin
                        .max((-range.touched.start).max(range.touched.end - 1) as usize);
                    if let Role::Load { field } = stage.role {
                        let beyond = range.computed.end - span.owned(plans.fields[field]).end;
                        plans.depth =
                            plans.depth.max((-range.computed.start).max(beyond).max(0) as usize);
                    }
                }
            }
        }
    }
    match plans.margin as i64 {
        ..=FARTHEST => Ok(plans),
        reach => {
            misuse(format!("the stages reach {reach} points in all, and may reach {FARTHEST}"))
        }
    }
}
