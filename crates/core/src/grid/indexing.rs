//! A field's values by their global index. All of it is inlined and short, so that the compiler
//! inlines a user's function that reads a dozen of them, and checks only what changes from cell to cell.

use std::ops;

use bytemuck::Pod;
use ndarray::{ArrayView, Dimension};

use super::Field;
use super::stored_box::StoredBox;
use crate::exchange::InFlight;
use crate::geometry::{Index, Region};

impl StoredBox {
    /// The offset of a value within the window. Any other is refused.
    #[inline(always)]
    #[track_caller]
    fn offset<T: Pod>(&self, field: &Field<T>, component: usize, [x, y, z]: Index) -> usize {
        let (Self { lo, shape, first }, layout) = (self, &field.layout);
        let (x, y, z) = (
            x.wrapping_sub(lo[0]) as usize,
            y.wrapping_sub(lo[1]) as usize,
            z.wrapping_sub(lo[2]) as usize,
        );
        // Every field has a first component, or else its windows are empty.
        let is_a_row =
            (y < shape[1]) & (z < shape[2]) & (component == 0 || component < layout.components());
        let [_, along_y, along_z] = layout.strides();
        let row =
            y.wrapping_mul(along_y).wrapping_add(z.wrapping_mul(along_z)).wrapping_add(*first);
        // In a loop along x, all but this one comparison is done once.
        if x >= std::hint::select_unpredictable(is_a_row, shape[0], 0) {
            self.refuse(field, component, x, y, z);
        }
        row + component * layout.component_stride() + x
    }

    /// Takes the index apart, so that a hot loop need not keep it in memory.
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn refuse<T: Pod>(
        &self,
        field: &Field<T>,
        component: usize,
        x: usize,
        y: usize,
        z: usize,
    ) -> ! {
        let index = [0, 1, 2].map(|axis| self.lo[axis].wrapping_add([x, y, z][axis] as i64));
        let (name, stored) = (field.name(), field.layout.stored());
        match stored.contains(index) && component < field.layout.components() {
            true => panic!("the ghost {index:?} of field `{name}` is still in flight"),
            false => panic!(
                "component {component} at {index:?} is outside {stored:?}, in field `{name}`"
            ),
        }
    }
}

impl<T: Pod> ops::Index<(usize, Index)> for Field<T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, (component, index): (usize, Index)) -> &T {
        let offset = self.stored.offset(self, component, index);
        if self.freshness.is_on() && !self.layout.owned().contains(index) {
            self.require_a_fresh_ghost(component, Region::single(index));
        }
        // SAFETY: the window lies in the storage.
        unsafe { self.values.get_unchecked(offset) }
    }
}

impl<T: Pod> ops::IndexMut<(usize, Index)> for Field<T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, (component, index): (usize, Index)) -> &mut T {
        let offset = self.stored.offset(self, component, index);
        self.note_write(component, Region::single(index));
        // SAFETY: the window lies in the storage.
        unsafe { self.values.get_unchecked_mut(offset) }
    }
}

impl<T: Pod> ops::Index<Index> for Field<T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: Index) -> &T {
        &self[(0, index)]
    }
}

impl<T: Pod> ops::IndexMut<Index> for Field<T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: Index) -> &mut T {
        &mut self[(0, index)]
    }
}

impl<T: Pod, const N: usize> InFlight<'_, T, Field<T>, N> {
    /// The fields without their ghosts, to read.
    #[inline(always)]
    pub fn owned(&self) -> [Owned<'_, T>; N] {
        self.fields().map(Owned)
    }
}

/// A field's owned values, without the ghosts: what may be read while an exchange is in flight.
#[derive(Clone, Copy, Debug)]
pub struct Owned<'a, T>(&'a Field<T>);

impl<'a, T: Pod> Owned<'a, T> {
    /// One component of the owned points, as in [`Field::view`].
    pub fn view<D: Dimension>(&self, component: usize) -> ArrayView<'a, T, D> {
        self.0.view(component, self.0.layout.owned())
    }
}

impl<T: Pod> ops::Index<(usize, Index)> for Owned<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, (component, index): (usize, Index)) -> &T {
        // SAFETY: the window lies in the storage.
        unsafe { self.0.values.get_unchecked(self.0.owned.offset(self.0, component, index)) }
    }
}

impl<T: Pod> ops::Index<Index> for Owned<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: Index) -> &T {
        &self[(0, index)]
    }
}
