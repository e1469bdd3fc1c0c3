//! A field as ndarray sees it.

use bytemuck::Pod;
use ndarray::{
    ArrayView, ArrayView3, ArrayViewMut, ArrayViewMut3, Dimension, ShapeBuilder, StrideShape,
};

use super::Field;
use crate::geometry::{Index, Region};

impl<T: Pod> Field<T> {
    /// The first component of the owned points, indexed `[x, y, z]` from the first of them.
    pub fn array(&self) -> ArrayView3<'_, T> {
        self.view(0, self.layout.owned())
    }

    /// The view of [`array`](Self::array), to write to.
    pub fn array_mut(&mut self) -> ArrayViewMut3<'_, T> {
        self.view_mut(0, self.layout.owned())
    }

    /// The neighbours at `offset` of the points of [`array`](Self::array), in a view of its shape.
    ///
    /// # Panics
    /// If the field has too few ghosts.
    #[track_caller]
    pub fn shifted(&self, offset: Index) -> ArrayView3<'_, T> {
        self.view(0, self.layout.owned().shift(offset))
    }

    /// One component in a stored region, indexed `[x, y, z]` from the region's first point.
    ///
    /// # Panics
    /// If the region is not stored here, or `D` has fewer axes than the grid.
    #[track_caller]
    pub fn view<D: Dimension>(&self, component: usize, region: Region) -> ArrayView<'_, T, D> {
        let (start, shape) = self.view_shape(component, region);
        self.check_read(component, region);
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
        self.note_write(component, region);
        ArrayViewMut::from_shape(shape, &mut self.values[start..]).expect("the region is stored")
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
