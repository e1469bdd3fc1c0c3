//! What a step asks of one rank, for the performance model.

use haloflux_core::Result;
use haloflux_core::grid::{BoxHalo, Grid};
use haloflux_numerics::stencil::pipeline::Passes;
use haloflux_run::{MemoryTraffic, PlannedExchange, RankSpec, Work};

use crate::passes::Stage;
use crate::problem::{Problem, Remap};
use crate::state::HydroState;

pub(crate) fn work(
    problem: &Problem,
    passes: &Passes<Stage>,
    grid: &Grid,
    rank: RankSpec,
) -> Result<Work> {
    // Counted in the formulas for 2D and 3D, to the nearest ten, with comparisons and choices.
    let (kernel, flops_per_cell) = match problem.remap {
        Remap::Plain => ("hydro plain", [360.0, 720.0]),
        Remap::Conserving => ("hydro conserving", [400.0, 790.0]),
    };
    let (axes, depth) = (problem.mesh.axes(), passes.ghosts());
    let [cells, nodes] = HydroState::shapes(axes, depth).map(|shape| grid.layout::<f64>(shape));
    let plan = grid.halo_plan(&BoxHalo(depth), &[cells?, nodes?])?;

    let mut work = Work::default();
    work.kernel = kernel.into();
    work.exchanges = vec![PlannedExchange::of::<f64>(plan, 1.0)];
    work.reductions = 1.0 + f64::from(problem.is_3d_deck());
    let (block, footprint) = (grid.chunk().cells, passes.footprint(grid, rank.threads));
    if block.is_empty() {
        return Ok(work);
    }
    let bytes = ((2 + axes) * size_of::<f64>() * block.len()) as f64;
    work.flops = flops_per_cell[axes - 2] * footprint.computed_cells;
    work.traffic = vec![MemoryTraffic { bytes: 2.0 * bytes, footprint: bytes }];
    work.overlapped_share = rank.hidden(footprint.inner_share);
    work.parallel_loops = 3.0;
    work.useful_threads = footprint.tiles;
    Ok(work)
}
