//! What a step asks of one rank, for the performance model.

use haloflux_core::Result;
use haloflux_core::grid::{Grid, Halo, Index, Region};
use haloflux_core::simd::Real;
use haloflux_run::{MemoryTraffic, PlannedExchange, RankSpec, Work};

use crate::config::Collision;
use crate::model::StencilKind;
use crate::model::streaming::RowEnds;
use crate::setup::Problem;
use crate::stepper::BYTES_PER_TASK;
use crate::storage::Medium;

/// The collision's operations for each pair of opposite velocities, and for the rest.
const FLOPS_PER_PAIR: usize = 15;
const VARYING_FLOPS_PER_PAIR: usize = 24;
const CUMULANT_FLOPS_PER_PAIR: usize = 37;
const FLOPS_PER_CELL: usize = 17;
/// What a vector that touches a wall costs, over an open one. It measures 2 to 4 on Zen 5.
const MASKED_COST: f64 = 3.0;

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

pub(crate) fn work<T: Real>(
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
    let walled = [0, 1, 2].map(|axis| {
        let is_bounded = axis < domain.dimensions() && !domain.is_periodic(axis);
        -i64::from(is_bounded || axis == 0 && RowEnds::of(grid) == RowEnds::Wrapping)
    });
    let inland =
        cells.intersect(&domain.region().grow([walled[0] * lanes as i64, walled[1], walled[2]]));
    let vectors = (cells.shape()[0].div_ceil(lanes) * cells.row_count()) as f64;
    let open = (inland.shape()[0] / lanes * inland.row_count()) as f64;
    // Only the streaming step, which is every other, meets the walls.
    let weighted = vectors + 0.5 * (MASKED_COST - 1.0) * (vectors - open);
    let tiling = medium.tiling::<T>(stencil, grid, rank);
    let depth = tiling.depth() as f64;
    let share = |region: Region| region.len() as f64 / cells.len().max(1) as f64;
    let (lanes_updated, stored) = match medium.is_sparse {
        true => (medium.porosity * cells.len() as f64, medium.porosity * cells.len() as f64),
        // Rows are fetched in whole cache lines, so their padding and ghosts travel too.
        false => (weighted * lanes as f64, (layout.strides()[1] * cells.row_count()) as f64),
    };
    let bytes = stored * (velocities.len() * size_of::<T>()) as f64;

    let mut work = Work::default();
    let storage = if medium.is_sparse { " sparse" } else { "" };
    work.kernel = format!("lbm {stencil:?}{kind} {}{storage}", std::any::type_name::<T>());
    work.flops = lanes_updated * (flops_per_pair * (velocities.len() / 2) + FLOPS_PER_CELL) as f64;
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
    // The way back is this plan reversed, which costs the same.
    let plan = grid.halo_plan(&OpenHalo(velocities, RowEnds::of(grid)), &[layout])?;
    let (element_bytes, stored_share) = (size_of::<T>(), medium.stored_share());
    work.exchanges =
        vec![PlannedExchange { plan, element_bytes, per_step: 1.0, share: stored_share }];
    work.overlapped_share = rank.hidden(share(tiling.core(0)) / depth);
    work.parallel_loops = 1.0 + tiling.rim().count() as f64;
    work.useful_threads = (bytes as usize).div_ceil(BYTES_PER_TASK);
    Ok(work)
}
