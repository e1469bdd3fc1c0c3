//! Chooses between dense and sparse storage.

use haloflux_core::Result;
use haloflux_core::grid::Grid;
use haloflux_numerics::tiling::{Footprint, Tiling};
use haloflux_run::{Context, RankSpec, TimeBlock};

use crate::config::{LbmConfig, Storage};
use crate::setup::Problem;

/// Below this, sparse storage halves the memory, and is about as fast as dense storage or faster.
const MOST_SPARSE_POROSITY: f64 = 0.5;

/// The sparse kernel is bound by its shuffles, until more cores than this share the memory.
const MOST_UNBLOCKED_CORES: usize = 4;

/// How full of fluid a grid is, and which storage that leads to. It is alike on any ranks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Medium {
    /// An estimate.
    pub porosity: f64,
    pub is_sparse: bool,
}

impl Medium {
    /// Collective. It takes little time and memory, however large the grid.
    pub fn of(config: &LbmConfig, context: &Context, problem: &Problem) -> Result<Self> {
        let porosity = problem.bodies.estimate_porosity(context)?;
        let is_sparse = config.storage == Storage::Sparse
            || config.storage == Storage::Auto && porosity < MOST_SPARSE_POROSITY;
        Ok(Self { porosity, is_sparse })
    }

    /// The share of the cells that have populations.
    pub fn stored_share(self) -> f64 {
        if self.is_sparse { self.porosity } else { 1.0 }
    }

    /// How the rank's cells are taken through several steps.
    pub fn tiling<T>(self, problem: &Problem, grid: &Grid, mut rank: RankSpec) -> Tiling {
        let cores = rank.threads * grid.decomposition().parts().iter().product::<usize>();
        if self.is_sparse && rank.time_block == TimeBlock::Auto && cores <= MOST_UNBLOCKED_CORES {
            rank.time_block = TimeBlock::Off;
        }
        let cell_bytes =
            (problem.stencil.velocities().len() * size_of::<T>()) as f64 * self.stored_share();
        let (cells, cell_bytes) = (grid.chunk().cells, cell_bytes.ceil().max(1.0) as usize);
        // A patch makes two steps at a time, so its tiles can be wide.
        if problem.level > 0 && rank.time_block == TimeBlock::Auto {
            let row_bytes = cell_bytes * grid.decomposition().window().shape()[0];
            let pairs = TimeBlock::Tiles { steps: 2, rows: rank.cache_bytes / (2 * row_bytes) };
            rank.time_block =
                if grid.decomposition().parts()[0] > 1 { TimeBlock::Off } else { pairs };
        }
        // Rows that are not cut wrap round in the kernel.
        let wraps = [true, false, false];
        Tiling::new(
            grid,
            rank,
            Footprint {
                cells,
                cell_bytes,
                reach: 1,
                wraps,
                exchanges_row_ends: problem.scalars.all.is_empty(),
            },
        )
    }
}
