use std::ops::{self, Range};
use std::sync::Mutex;

use bytemuck::Pod;
use ndarray::{ArrayView, ArrayViewMut, Dimension, ShapeBuilder, StrideShape};

use super::{Index, Layout, Region};
use crate::Pages;
use crate::Result;
use crate::comm::direct::DirectComm;
use crate::exchange::{Storage, StorageLayout};
use crate::team::Team;

/// One rank's part of a distributed field, with its ghosts.
///
/// `field[index]` is the first component at a global index, and `field[(component, index)]` any.
#[derive(Debug)]
pub struct Field<T> {
    layout: Layout,
    values: Pages<T>,
}

impl<T: Pod> Field<T> {
    /// A field of zeros.
    pub fn zeroed(layout: Layout) -> Result<Self> {
        Ok(Self { values: Pages::zeroed(layout.storage_len())?, layout })
    }

    /// Collective. A field of zeros in memory that other ranks can write.
    pub(super) fn exposed(layout: Layout, direct: &dyn DirectComm) -> Result<Self> {
        let memory = direct.expose(layout.storage_len() * size_of::<T>())?;
        Ok(Self { values: Pages::exposed(memory, layout.storage_len()), layout })
    }

    /// Where each value lies.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The whole storage, for hot loops. [`Layout::offset`] finds a value in it.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The whole storage, to write to.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// One component along a stored row.
    #[track_caller]
    pub fn row(&self, component: usize, row: Region) -> &[T] {
        &self.values[self.row_range(component, row)]
    }

    /// One component along a stored row, to write to.
    #[track_caller]
    pub fn row_mut(&mut self, component: usize, row: Region) -> &mut [T] {
        let range = self.row_range(component, row);
        &mut self.values[range]
    }

    /// Zeroes the field on the team's threads, each its own share of the rows. As the first touch,
    /// this puts every page on the NUMA node of the thread that will use it.
    pub fn clear(&mut self, team: &Team)
    where
        T: Send,
    {
        let stride = self.layout.component_stride().max(1);
        let shares: Vec<Mutex<Vec<&mut [T]>>> =
            (0..team.threads()).map(|_| Mutex::default()).collect();
        let share = |nth: usize| shares[nth].lock().expect("zeroing does not panic");
        for component in self.values.chunks_mut(stride) {
            for (nth, part) in component.chunks_mut(stride.div_ceil(shares.len())).enumerate() {
                share(nth).push(part);
            }
        }
        let clear = |nth| share(nth).iter_mut().for_each(|part| bytemuck::fill_zeroes(part));
        team.for_each(shares.len(), clear, || {});
    }

    /// Sets the first component throughout `region`.
    pub fn fill_with(&mut self, region: Region, mut value: impl FnMut(Index) -> T) {
        for row in region.rows() {
            for (slot, x) in self.row_mut(0, row).iter_mut().zip(row.range(0)) {
                *slot = value([x, row.lo[1], row.lo[2]]);
            }
        }
    }

    /// One component in a stored region, indexed `[x, y, z]` from the region's first point.
    ///
    /// # Panics
    /// If the region is not stored here, or `D` has fewer axes than the grid.
    #[track_caller]
    pub fn view<D: Dimension>(&self, component: usize, region: Region) -> ArrayView<'_, T, D> {
        let (start, shape) = self.view_shape(component, region);
        ArrayView::from_shape(shape, &self.values[start..]).expect("the region is stored")
    }

    /// As [`view`](Self::view), to write to.
    #[track_caller]
    pub fn view_mut<D: Dimension>(
        &mut self,
        component: usize,
        region: Region,
    ) -> ArrayViewMut<'_, T, D> {
        let (start, shape) = self.view_shape(component, region);
        ArrayViewMut::from_shape(shape, &mut self.values[start..]).expect("the region is stored")
    }

    #[track_caller]
    fn row_range(&self, component: usize, row: Region) -> Range<usize> {
        let [len, ny, nz] = row.shape();
        assert!(
            ny * nz == 1 && row.hi[0] <= self.layout.stored().hi[0],
            "{row:?} is no stored row"
        );
        let start = self.layout.offset(component, row.lo);
        start..start + len
    }

    #[track_caller]
    fn view_shape<D: Dimension>(
        &self,
        component: usize,
        region: Region,
    ) -> (usize, StrideShape<D>) {
        let dimensions = self.layout.dimensions();
        let axes = D::NDIM.unwrap_or(dimensions);
        assert!((dimensions..=3).contains(&axes), "a {dimensions}D field has no {axes}D view");
        assert!(self.layout.stored().covers(&region), "{region:?} is not stored on this rank");
        let (mut shape, mut strides) = (D::zeros(axes), D::zeros(axes));
        if region.is_empty() {
            return (0, shape.into());
        }
        for axis in 0..axes {
            (shape[axis], strides[axis]) = (region.shape()[axis], self.layout.strides()[axis]);
        }
        (self.layout.offset(component, region.lo), shape.strides(strides))
    }
}

impl<T: Pod> ops::Index<(usize, Index)> for Field<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, (component, index): (usize, Index)) -> &T {
        &self.values[self.layout.offset(component, index)]
    }
}

impl<T: Pod> ops::IndexMut<(usize, Index)> for Field<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, (component, index): (usize, Index)) -> &mut T {
        &mut self.values[self.layout.offset(component, index)]
    }
}

impl<T: Pod> ops::Index<Index> for Field<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: Index) -> &T {
        &self[(0, index)]
    }
}

impl<T: Pod> ops::IndexMut<Index> for Field<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: Index) -> &mut T {
        &mut self[(0, index)]
    }
}

impl<T: Pod> Storage<T> for Field<T> {
    fn layout(&self) -> StorageLayout {
        self.layout.into()
    }

    fn values(&self) -> &[T] {
        &self.values
    }

    fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}

/// A field's owned values, without the ghosts: what may be read while an exchange is in flight.
#[derive(Clone, Copy, Debug)]
pub struct Owned<'a, T>(pub(crate) &'a Field<T>);

impl<'a, T: Pod> Owned<'a, T> {
    /// One component of the owned points, as in [`Field::view`].
    pub fn view<D: Dimension>(&self, component: usize) -> ArrayView<'a, T, D> {
        self.0.view(component, self.0.layout.owned())
    }
}

impl<T: Pod> ops::Index<Index> for Owned<'_, T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: Index) -> &T {
        assert!(self.0.layout.owned().contains(index), "{index:?} is a ghost, still in flight");
        &self.0[index]
    }
}
