//! Where the slots of the [AA pattern](crate::streaming) lie in memory. Both ways give the same bits.

mod dense;
mod detours;
mod links;
mod sparse;

pub(crate) use dense::dense;
pub(crate) use links::{GROUP, Links, Run};
pub(crate) use sparse::sparse;

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::exchange::Plan;
use haloflux_core::grid::{Field, FieldShape, Grid, Index, Layout, Region};
use haloflux_numerics::tiling::{Footprint, Tiling};
use haloflux_run::{Context, RankSpec, TimeBlock};

use crate::geometry::{Cells, Cuts};
use crate::kernel::Pass;
use crate::problem::{Fluid, Problem};
use crate::streaming::{Parity, Rows, StreamingHalo};
use crate::{LbmConfig, StencilKind, Storage};

/// One way to keep a rank's populations. Rows are owned, and `solid` is the one that it was made for.
pub(crate) trait Scheme<T>: Sync {
    /// Reads the slots for `q` that a step of this parity uses along a row, and tells how many
    /// values that gave: one for each cell, with zero for a solid, or one for each fluid cell.
    fn read_packed(
        &self,
        values: &Field<T>,
        solid: &Field<u8>,
        slot: (Parity, usize),
        row: Region,
        read: &mut [f64],
    ) -> usize;

    /// Sets the slots for `q` that a local step uses, from one value for each cell of the row.
    fn write(
        &self,
        values: &mut Field<T>,
        solid: &Field<u8>,
        q: usize,
        row: Region,
        written: &[f64],
    );

    /// Where the slot for `q` of a fluid cell lies in a step of this parity.
    fn slot(&self, solid: &Field<u8>, slot: (Parity, usize), cell: Index) -> usize;

    /// Updates some rows, numbered as in the chunk.
    ///
    /// # Safety
    /// The populations are this scheme's, and nothing else uses these cells' slots meanwhile.
    unsafe fn update(&self, pass: Pass<T>, rows: Range<usize>);

    /// The cell at a place that the kernel has noted.
    fn cell_at(&self, solid: &Field<u8>, place: usize) -> Index;
}

/// Below this, sparse storage halves the memory, and is about as fast as dense storage or faster.
const MOST_SPARSE_POROSITY: f64 = 0.5;
/// The sparse kernel is bound by its shuffles, until more cores than this share the memory.
const MOST_UNBLOCKED_CORES: usize = 4;

/// How full of fluid a grid is, and which scheme that leads to. It is alike on any ranks.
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
    pub fn tiling<T>(self, stencil: StencilKind, grid: &Grid, mut rank: RankSpec) -> Tiling {
        let cores = rank.threads * grid.decomposition().parts().iter().product::<usize>();
        if self.is_sparse && rank.time_block == TimeBlock::Auto && cores <= MOST_UNBLOCKED_CORES {
            rank.time_block = TimeBlock::Off;
        }
        let cell_bytes = (stencil.velocities().len() * size_of::<T>()) as f64 * self.stored_share();
        // Rows that are not cut wrap round in the kernel.
        let (cells, cell_bytes, wraps) =
            (grid.chunk().cells, cell_bytes.ceil().max(1.0) as usize, [true, false, false]);
        Tiling::new(grid, rank, Footprint { cells, cell_bytes, reach: 1, wraps })
    }
}

/// What a scheme is made for.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub context: &'a Context<'a>,
    pub grid: &'a Grid,
    pub problem: &'a Problem,
    pub fluid: &'a Fluid,
    pub solid: &'a Field<u8>,
    pub cuts: &'a Cuts,
    /// The fluid's volume over its wetted area, in cells.
    pub hydraulic_radius: f64,
}

/// A scheme, its untouched memory, and the exchange that comes before a streaming step.
pub(crate) struct Stored<T> {
    pub scheme: Box<dyn Scheme<T>>,
    pub values: Field<T>,
    pub fetch: Plan,
}

impl<'a> Site<'a> {
    pub fn cells(&self) -> Cells<'a> {
        Cells { solid: self.solid, cuts: self.cuts }
    }

    fn dense_shape(&self) -> FieldShape {
        FieldShape::vector(self.problem.stencil.velocities().len()).ghosts(1)
    }

    fn dense_fetch(&self, layout: Layout) -> Result<Plan> {
        let halo = StreamingHalo {
            velocities: self.problem.stencil.velocities(),
            cells: self.cells(),
            rows: Rows::of(self.grid),
        };
        let mut plan = self.grid.halo_plan(&halo, &[layout])?;
        for halo in self.problem.mirrors.halos(self.cells(), halo.rows) {
            plan = plan.union(self.grid.halo_plan(&halo, &[layout])?)?;
        }
        Ok(plan)
    }
}
