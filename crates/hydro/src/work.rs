//! What a step asks of one rank, for the performance model.

use haloflux_core::Result;
use haloflux_core::grid::{BoxHalo, Grid};
use haloflux_run::{MemoryTraffic, PlannedExchange, RankSpec, Work};

use crate::pipeline::{TILE_OVERHEAD, cuts, is_read_by_others};
use crate::problem::Remap;
use crate::sides::Ends;
use crate::state::HydroState;

/// Density, energy and two components of velocity.
const BYTES_PER_CELL: f64 = 32.0;

pub(crate) fn work(remap: Remap, ends: [Ends; 2], grid: &Grid, rank: RankSpec) -> Result<Work> {
    // Counted in the formulas, to the nearest ten, with comparisons and choices.
    let (kernel, flops_per_cell) = match remap {
        Remap::Plain => ("hydro plain", 360.0),
        Remap::Conserving => ("hydro conserving", 400.0),
    };
    let (block, depth) = (grid.chunk().cells, remap.halo_depth());
    let [cells, nodes] = HydroState::shapes(depth).map(|shape| grid.layout::<f64>(shape));
    let plan = grid.halo_plan(&BoxHalo(depth), &[cells?, nodes?])?;

    let mut work = Work::default();
    work.kernel = kernel.into();
    work.exchanges = vec![PlannedExchange::of::<f64>(plan, 1.0)];
    work.reductions = 1.0;
    if block.is_empty() {
        return Ok(work);
    }
    let tiles = cuts(block, rank.threads);
    let computed =
        |axis: usize| (block.shape()[axis] + tiles[axis].len() * TILE_OVERHEAD[axis]) as f64;
    let inner_share = |axis: usize| {
        let is_inner =
            |tile: &&_| !is_read_by_others(tile, block.range(axis), ends[axis], depth as i64);
        tiles[axis].iter().filter(is_inner).count() as f64 / tiles[axis].len() as f64
    };
    let bytes = BYTES_PER_CELL * block.len() as f64;
    work.flops = flops_per_cell * computed(0) * computed(1);
    work.traffic = vec![MemoryTraffic { bytes: 2.0 * bytes, footprint: bytes }];
    work.overlapped_share = rank.hidden(inner_share(0) * inner_share(1));
    work.parallel_loops = 3.0;
    work.useful_threads = tiles[0].len() * tiles[1].len();
    Ok(work)
}
