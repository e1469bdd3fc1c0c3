//! Structured grids: regions, their split over ranks, fields and halos.
//!
//! Indices are global and always have three entries. A grid of fewer dimensions is one cell thick
//! along the axes that it lacks. x is the fast axis in memory.

mod decomposition;
mod domain;
mod field;
mod freshness;
mod halo;
mod halo_plan;
mod layout;
mod region;
mod side;

pub use decomposition::{Chunk, Decomposition, Split};
pub use domain::{Axis, Domain, Staggering};
pub use field::{Field, Owned};
pub(crate) use freshness::{Delivered, IS_TRACKED};
pub use halo::{BoxHalo, Diagonals, FaceHalo, Halo};
pub use layout::{FieldShape, Layout};
pub use region::{Index, Region};
pub use side::BoxSide;

use bytemuck::Pod;

use crate::comm::{Comm, Rank};
use crate::exchange::{Exchange, Plan};
use crate::{Pages, Result};

/// One rank's view of a decomposed domain.
#[derive(Clone, Debug)]
pub struct Grid {
    decomposition: Decomposition,
    chunk: Chunk,
    diagonals: Diagonals,
}

impl Grid {
    /// Splits `domain` over the ranks of `comm`. Not collective, but all ranks must pass the same.
    pub fn new(comm: &dyn Comm, domain: Domain, split: Split) -> Result<Self> {
        Ok(Self::of_rank(Decomposition::new(domain, comm.size(), split)?, comm.rank()))
    }

    /// The grid as `rank` sees it. Needs no communicator, so any rank's plans can be inspected.
    pub fn of_rank(decomposition: Decomposition, rank: Rank) -> Self {
        Self { chunk: decomposition.chunk(rank), decomposition, diagonals: Diagonals::default() }
    }

    /// A grid that one rank has to itself, for arrays of its own.
    #[doc(hidden)]
    pub fn alone(domain: Domain) -> Result<Self> {
        Ok(Self::of_rank(Decomposition::new(domain, 1, Split::AUTO)?, 0))
    }

    /// Sets how this grid's plans reach edge and corner neighbours.
    pub fn with_diagonals(self, diagonals: Diagonals) -> Self {
        Self { diagonals, ..self }
    }

    /// The whole domain.
    pub fn domain(&self) -> &Domain {
        self.decomposition.domain()
    }

    /// Who owns what.
    pub fn decomposition(&self) -> &Decomposition {
        &self.decomposition
    }

    /// This rank's part.
    pub fn chunk(&self) -> &Chunk {
        &self.chunk
    }

    /// The cell faces that this rank's part shares with others, or with its own periodic images.
    #[doc(hidden)]
    pub fn shared_face_cells(&self) -> usize {
        let (cells, domain) = (self.chunk.cells, self.domain());
        let along = |axis: usize| {
            let ends = [cells.lo[axis] > 0, cells.hi[axis] < domain.region().hi[axis]];
            let open =
                ends.into_iter().filter(|&is_inside| is_inside || domain.is_periodic(axis)).count();
            open * cells.len() / cells.shape()[axis].max(1)
        };
        (0..3).map(along).sum()
    }

    /// Where this rank would keep a field of `shape` and element type `T`.
    pub fn layout<T>(&self, shape: FieldShape) -> Result<Layout> {
        let owned = self.decomposition.staggered(shape.staggering).chunk(self.chunk.rank).cells;
        Layout::new(owned, self.domain().dimensions(), shape, size_of::<T>())
    }

    /// A field of zeros. Its memory is not touched, so pages land where they are first written.
    pub fn field<T: Pod>(&self, name: &str, shape: FieldShape) -> Result<Field<T>> {
        let layout = self.layout::<T>(shape)?;
        Ok(Field::new(name, self.domain(), layout, Pages::zeroed(layout.storage_len())?))
    }

    /// Collective. A [`field`](Self::field) that the `put-direct` exchanger can move too: under it,
    /// the memory is the transport's, and must be dropped before the communicator closes.
    pub fn exposed_field<T: Pod>(
        &self,
        comm: &dyn Comm,
        name: &str,
        shape: FieldShape,
    ) -> Result<Field<T>> {
        let Some(direct) = comm.direct() else { return comm.agree(self.field(name, shape)) };
        let layout = comm.agree(self.layout::<T>(shape))?;
        let memory = direct.expose(layout.storage_len() * size_of::<T>())?;
        Ok(Field::new(name, self.domain(), layout, Pages::exposed(memory, layout.storage_len())))
    }

    /// The plan that fills the ghosts that `halo` reads, in fields of these layouts, with one
    /// message per peer and stage. Ghosts beyond a bounded side are left to the caller.
    pub fn halo_plan(&self, halo: &dyn Halo, layouts: &[Layout]) -> Result<Plan> {
        halo_plan::build(&self.decomposition, &self.chunk, halo, self.diagonals, layouts)
    }

    /// Collective. Opens the exchange of [`halo_plan`](Self::halo_plan) for fields like these.
    pub fn exchange<T: Pod, const N: usize>(
        &self,
        comm: &dyn Comm,
        halo: &dyn Halo,
        fields: [&Field<T>; N],
    ) -> Result<Exchange<T>> {
        let plan = self.halo_plan(halo, &fields.map(|field| *field.layout()))?;
        Exchange::for_fields(comm, plan, fields)
    }
}
