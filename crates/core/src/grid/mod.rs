//! Structured grids: regions, their split over ranks, fields and halos.
//!
//! Indices are global and always have three entries. A grid of fewer dimensions is one cell thick
//! along the axes that it lacks. x is the fast axis in memory.

mod algebra;
mod balance;
mod boundary;
mod field;
mod freshness;
mod halo_plan;
mod images;
mod indexing;
mod levels;
mod redistribution;
mod refined;
mod stored_box;
mod views;

pub use crate::geometry::{
    Axis, BoxHalo, BoxSide, Chunk, Decomposition, Diagonals, Domain, FaceHalo, FieldShape, Halo,
    Index, Layout, Region, Split, Staggering,
};
pub use boundary::Condition;
pub use field::Field;
pub use images::Images;
pub use indexing::Owned;
pub use levels::{Levels, Patch};
pub use redistribution::Redistribution;
pub use refined::RefinedField;

use bytemuck::Pod;

use crate::comm::{Comm, Rank};
use crate::exchange::{Exchange, Plan};
use crate::{Error, Pages, Result};

/// One rank's view of a decomposed domain.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    decomposition: Decomposition,
    chunk: Chunk,
    diagonals: Diagonals,
    origin: [f64; 3],
    spacing: [f64; 3],
}

impl Grid {
    /// Splits `domain` over the ranks of `comm`. Not collective, but all ranks must pass the same.
    pub fn new(comm: &dyn Comm, domain: Domain, split: Split) -> Result<Self> {
        Ok(Self::of_rank(Decomposition::new(domain, comm.size(), split)?, comm.rank()))
    }

    /// The grid as `rank` sees it. Needs no communicator, so any rank's plans can be inspected.
    pub fn of_rank(decomposition: Decomposition, rank: Rank) -> Self {
        let (chunk, diagonals) = (decomposition.chunk(rank), Diagonals::default());
        Self { chunk, decomposition, diagonals, origin: [0.0; 3], spacing: [1.0; 3] }
    }

    /// A grid that one rank has to itself, for arrays of its own.
    pub fn alone(domain: Domain) -> Result<Self> {
        Ok(Self::of_rank(Decomposition::new(domain, 1, Split::AUTO)?, 0))
    }

    /// Sets how this grid's plans reach edge and corner neighbours.
    pub fn with_diagonals(self, diagonals: Diagonals) -> Self {
        Self { diagonals, ..self }
    }

    /// This grid with these edges, one for each axis. By default a cell is 1 wide.
    pub fn with_size(mut self, size: &[f64]) -> Result<Self> {
        let (axes, shape) = (self.domain().dimensions(), self.domain().shape());
        if size.len() != axes || !size.iter().all(|edge| edge.is_normal() && *edge > 0.0) {
            return Err(Error::Input(format!(
                "the size of a {axes}D grid is {axes} positive lengths, not {size:?}"
            )));
        }
        (0..axes).for_each(|axis| self.spacing[axis] = size[axis] / shape[axis] as f64);
        Ok(self)
    }

    /// This grid with its low corner at `origin`. By default that is at zero.
    pub fn with_origin(self, origin: [f64; 3]) -> Self {
        Self { origin, ..self }
    }

    /// This grid's box in space, with the cells and the chunks of another decomposition over the same
    /// ranks.
    pub fn with_decomposition(&self, decomposition: Decomposition) -> Result<Self> {
        let [own, other] = [&self.decomposition, &decomposition];
        let [ranks, others] = [own, other].map(|it| it.parts().iter().product::<usize>());
        if ranks != others {
            return Err(Error::Misuse(format!(
                "a decomposition into {others} chunks does not fit a grid on {ranks} ranks"
            )));
        }
        let ratio =
            |axis: usize| own.domain().shape()[axis] as f64 / other.domain().shape()[axis] as f64;
        let spacing = [0, 1, 2].map(|axis| self.spacing[axis] * ratio(axis));
        Ok(Self { chunk: decomposition.chunk(self.chunk.rank), decomposition, spacing, ..*self })
    }

    /// Whether `other` has the same cells in the same place, on the same ranks.
    pub fn coincides(&self, other: &Self) -> bool {
        let place = |grid: &Self| (grid.chunk.rank, grid.origin, grid.spacing);
        self.decomposition == other.decomposition && place(self) == place(other)
    }

    /// The low corner of the domain.
    pub fn origin(&self) -> [f64; 3] {
        self.origin
    }

    /// The edges of a cell. They are 1 along the axes that the grid lacks.
    pub fn spacing(&self) -> [f64; 3] {
        self.spacing
    }

    /// The shortest edge of a cell, along the axes that the grid has.
    pub fn least_spacing(&self) -> f64 {
        self.spacing[..self.domain().dimensions()]
            .iter()
            .fold(f64::INFINITY, |least, &edge| least.min(edge))
    }

    /// The place in space of a point with this staggering.
    #[inline]
    pub fn point(&self, staggering: Staggering, index: Index) -> [f64; 3] {
        std::array::from_fn(|axis| {
            let is_centred = axis < self.domain().dimensions() && !staggering.is_shifted(axis);
            let cells = index[axis] as f64 + if is_centred { 0.5 } else { 0.0 };
            self.origin[axis] + self.spacing[axis] * cells
        })
    }

    /// The whole domain.
    #[inline]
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
    pub fn shared_face_cells(&self) -> usize {
        let (cells, domain, window) =
            (self.chunk.cells, self.domain(), self.decomposition.window());
        let along = |axis: usize| {
            let ends = [cells.lo[axis] > window.lo[axis], cells.hi[axis] < window.hi[axis]];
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
        Ok(Field::new(name, self, layout, Pages::zeroed(layout.storage_len())?))
    }

    /// Collective. A [`field`](Self::field) that the `put-direct` exchanger can move too: under it,
    /// the memory is the transport's, and must be dropped before the communicator closes.
    #[doc(alias = "window_field")]
    pub fn exposed_field<T: Pod>(
        &self,
        comm: &dyn Comm,
        name: &str,
        shape: FieldShape,
    ) -> Result<Field<T>> {
        let Some(direct) = comm.direct() else { return comm.agree(self.field(name, shape)) };
        let layout = comm.agree(self.layout::<T>(shape))?;
        let memory = direct.expose(layout.storage_len() * size_of::<T>())?;
        Ok(Field::new(name, self, layout, Pages::exposed(memory, layout.storage_len())))
    }

    /// The plan that fills the ghosts that `halo` reads, in fields of these layouts, with one
    /// message per peer and stage. Ghosts beyond a bounded side are no part of it.
    pub fn halo_plan(&self, halo: &dyn Halo, layouts: &[Layout]) -> Result<Plan> {
        halo_plan::build(
            (&self.decomposition, |points| points),
            &self.chunk,
            halo,
            self.diagonals,
            layouts,
        )
    }

    /// As [`halo_plan`](Self::halo_plan), along the axes that are cut only. A field's [`Images`] give
    /// the other ghosts.
    pub fn cut_halo_plan(&self, halo: &dyn Halo, layouts: &[Layout]) -> Result<Plan> {
        let cells = (&self.decomposition, Decomposition::without_local_periods as _);
        halo_plan::build(cells, &self.chunk, halo, self.diagonals, layouts)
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
