//! What a step asks of one rank, for the performance model.

use haloflux_core::Result;
use haloflux_core::grid::{BoxSide, Grid, Halo, Index, Region};
use haloflux_core::simd::Real;
use haloflux_run::{MemoryTraffic, PlannedExchange, RankSpec, TimeBlock, Work};

use crate::config::Collision;
use crate::flags::RIM_COST;
use crate::model::streaming::RowEnds;
use crate::model::{STEPS_PER_UPDATE, StencilKind};
use crate::setup::{Hierarchy, Problem};
use crate::stepper::{BYTES_PER_TASK, row_end_plan, wedge_rows};
use crate::storage::Medium;
use crate::transport::{Arrays, UpdateHalo};

/// The collision's operations for each pair of opposite velocities, and for the rest.
const FLOPS_PER_PAIR: usize = 17;
const VARYING_FLOPS_PER_PAIR: usize = 23;
const CUMULANT_FLOPS_PER_PAIR: usize = 26;
const FLOPS_PER_CELL: usize = 17;
/// A scalar's operations in a step, which is half an update. They are in `f64` at either precision.
const SCALAR_FLOPS_PER_AXIS: usize = 32;
/// What a row costs beyond its vectors, in vectors of D3Q19, by a count of instructions: starting the
/// kernel, the loans at walled or wrapping ends in every other step, and staging a last part.
const ROW_COST: f64 = 0.7;
const ENDS_COST: f64 = 0.6;
const STAGING_COST: f64 = 1.5;

/// The streaming halo where there is no solid.
struct OpenHalo(&'static [Index], RowEnds);

impl Halo for OpenHalo {
    fn reach(&self, component: usize) -> Vec<Region> {
        self.1.reach(self.0[component])
    }

    fn carries_all(&self, _component: usize, _region: Region) -> bool {
        true
    }
}

/// The cells of a rank's block that lie along the parent of its patch.
pub(super) fn rim_cells(grid: &Grid) -> usize {
    let (window, domain) = (grid.decomposition().window(), grid.domain().region());
    let sides =
        BoxSide::ALL.into_iter().filter(|side| !side.layer(domain).covers(&side.layer(window)));
    sides.map(|side| side.layer(window).intersect(&grid.chunk().cells).len()).sum()
}

/// A step of level 0 on a rank's `grids`, each of which is a patch on a level.
pub(super) fn work<T: Real>(
    hierarchy: &Hierarchy,
    medium: Medium,
    grids: &[(usize, Grid)],
    rank: RankSpec,
) -> Result<Work> {
    let mut rank = rank;
    if grids.len() > 1 {
        rank.time_block = TimeBlock::Off;
    }
    let mut all = patch_work::<T>(hierarchy.coarsest(), medium, &grids[0].1, rank)?;
    for (level, grid) in &grids[1..] {
        let (own, steps) = (
            patch_work::<T>(&hierarchy.problems[*level], medium, grid, rank)?,
            f64::from(1 << level),
        );
        all.flops += steps
            * own.flops
            * (1.0
                + f64::from(RIM_COST) * rim_cells(grid) as f64
                    / grid.chunk().cells.len().max(1) as f64);
        all.traffic.extend(
            own.traffic.into_iter().map(|own| MemoryTraffic { bytes: steps * own.bytes, ..own }),
        );
        all.exchanges.extend(
            own.exchanges
                .into_iter()
                .map(|own| PlannedExchange { per_step: steps * own.per_step, ..own }),
        );
        all.parallel_loops += steps * (own.parallel_loops + 1.0);
        all.useful_threads = all.useful_threads.max(own.useful_threads);
    }
    all.assumptions.extend(
        (grids.len() > 1).then(|| "what passes between levels is taken to stay on its rank".into()),
    );
    Ok(all)
}

fn patch_work<T: Real>(
    problem: &Problem,
    medium: Medium,
    grid: &Grid,
    rank: RankSpec,
) -> Result<Work> {
    let stencil = problem.stencil;
    let (kind, flops_per_pair) = match problem.collision {
        Collision::Cumulant => (" cumulant", CUMULANT_FLOPS_PER_PAIR),
        _ if problem.has_fixed_rates() && stencil != StencilKind::D3Q27 => ("", FLOPS_PER_PAIR),
        _ => (" varying", VARYING_FLOPS_PER_PAIR),
    };
    let (velocities, cells, domain) = (stencil.velocities(), grid.chunk().cells, grid.domain());
    let lanes = (rank.vector_bytes / size_of::<T>()).max(1);
    let layout = grid.layout::<T>(stencil.dense_shape())?;
    let (row, has_ends) =
        (cells.shape()[0], !domain.is_periodic(0) || RowEnds::of(grid) == RowEnds::Wrapping);
    let extra = ROW_COST * 19.0 / velocities.len() as f64
        + ENDS_COST * f64::from(has_ends)
        + STAGING_COST * f64::from(row % lanes != 0);
    let weighted = (row.div_ceil(lanes) as f64 + extra) * cells.row_count() as f64;
    let tiling = medium.tiling::<T>(problem, grid, rank);
    let depth = tiling.depth() as f64;
    let share = |region: Region| region.len() as f64 / cells.len().max(1) as f64;
    let (lanes_updated, stored) = match medium.is_sparse {
        true => (medium.porosity * cells.len() as f64, medium.porosity * cells.len() as f64),
        // Rows are fetched in whole cache lines, so their padding and ghosts travel too.
        false => (weighted * lanes as f64, (layout.strides()[1] * cells.row_count()) as f64),
    };
    let bytes = stored * (velocities.len() * size_of::<T>() + problem.scalar_bytes()) as f64;

    let mut work = Work::default();
    let storage = if medium.is_sparse { " sparse" } else { "" };
    work.kernel = format!("lbm {stencil:?}{kind} {}{storage}", std::any::type_name::<T>());
    work.flops = lanes_updated * (flops_per_pair * (velocities.len() / 2) + FLOPS_PER_CELL) as f64;
    let (scalars, arrays) = (problem.scalars.all.len(), Arrays::new(problem, false));
    work.flops += lanes_updated
        * (SCALAR_FLOPS_PER_AXIS * arrays.dimensions * scalars * size_of::<f64>() / size_of::<T>())
            as f64;
    work.assumptions.extend((medium.porosity < 1.0).then(|| match medium.is_sparse {
        true => format!(
            "the fluid, about {:.0}% of the cells, is taken to be spread evenly",
            100.0 * medium.porosity
        ),
        false => "the solids are priced as fluid".into(),
    }));
    if problem.has_openings() || problem.bodies.are_curved {
        work.assumptions.push("inlets, outlets and curved walls are priced as plain walls".into());
    }
    work.traffic = vec![MemoryTraffic { bytes: 2.0 * bytes, footprint: bytes }];
    if tiling.depth() > 1 {
        let in_core = (0..tiling.depth()).map(|step| share(tiling.core(step))).sum::<f64>() / depth;
        let (rows, fetches) = tiling.rows_and_fetches();
        let last_core = share(tiling.core(tiling.depth() - 1));
        let fetched = in_core * fetches / depth + (1.0 - last_core) / depth;
        let wedge = 1.0 - in_core;
        let tiles = rank.threads as f64 * rows * depth * bytes / cells.row_count().max(1) as f64;
        let traffic = |share: f64, footprint: f64| MemoryTraffic {
            bytes: 2.0 * bytes * share,
            footprint: footprint.min(bytes),
        };
        work.traffic =
            vec![traffic(fetched, bytes), traffic(in_core, tiles), traffic(wedge, wedge * bytes)];
    }
    // The way back is this plan reversed, which costs the same. In lockstep it has no row ends,
    // and its few links across the edges are priced as going straight.
    let lockstep = tiling.lockstep();
    let halo = OpenHalo(
        velocities,
        if lockstep.is_some() { RowEnds::Wrapping } else { RowEnds::of(grid) },
    );
    let plan = grid.halo_plan(&halo, &[layout])?;
    let (element_bytes, stored_share) = (size_of::<T>(), medium.stored_share());
    work.exchanges =
        vec![PlannedExchange { plan, element_bytes, per_step: 1.0, share: stored_share }];
    if scalars > 0 {
        let halo =
            UpdateHalo { arrays, turn: 0, is_wrapping: RowEnds::of(grid) == RowEnds::Wrapping };
        let plan = grid.halo_plan(&halo, &[grid.layout::<f64>(arrays.shape())?])?;
        work.exchanges.push(PlannedExchange::of::<f64>(plan, 1.0 / STEPS_PER_UPDATE as f64));
    }
    work.overlapped_share = rank.hidden(share(tiling.core(0)) / depth);
    work.parallel_loops = 1.0 + tiling.rim().count() as f64;
    work.useful_threads = (bytes as usize).div_ceil(BYTES_PER_TASK);
    if let Some(lockstep) = lockstep {
        let boxes = lockstep.boxes(tiling.depth()) as f64;
        for (rows, per_step) in [(lockstep.rows(), boxes), (wedge_rows(&tiling), 1.0)] {
            work.exchanges
                .push(PlannedExchange::of::<T>(row_end_plan(grid, stencil, rows)?.0, per_step));
        }
        work.parallel_loops += boxes;
        work.useful_threads =
            (work.useful_threads * lockstep.rows()).div_ceil(cells.row_count().max(1));
    }
    Ok(work)
}
