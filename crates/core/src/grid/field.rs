use std::ops::{self, Range};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use ndarray::{ArrayView, ArrayViewMut, Dimension, ShapeBuilder, StrideShape};

use super::freshness::{Delivered, Freshness};
use super::{Domain, Index, Layout, Region};
use crate::comm::Comm;
use crate::exchange::{InFlight, Storage, StorageLayout};
use crate::reduce::StateHash;
use crate::team::Team;
use crate::{Pages, Result};

/// One rank's part of a distributed field, with its ghosts.
///
/// `field[index]` is the first component at a global index, and `field[(component, index)]` any.
///
/// # Stale ghosts
///
/// A ghost is good from when it is exchanged or set, until an owned value of its component is next
/// written. In debug builds, reading a stale one by its index panics with the field's name. So does
/// taking a row or a view all of whose ghosts are stale. Ghosts beyond a bounded side are the
/// program's own, and are never checked. Neither is [`values`](Self::values).
#[derive(Debug)]
pub struct Field<T> {
    name: String,
    /// All of its points, on all ranks.
    points: Domain,
    layout: Layout,
    values: Pages<T>,
    freshness: Freshness,
}

impl<T: Pod> Field<T> {
    /// `values` are zeros.
    pub(super) fn new(name: &str, cells: &Domain, layout: Layout, values: Pages<T>) -> Self {
        Self {
            name: name.to_owned(),
            points: cells.staggered(layout.shape().staggering),
            freshness: Freshness::new(layout.components()),
            layout,
            values,
        }
    }

    /// This field without the check for [stale ghosts](#stale-ghosts), for a scheme that means to
    /// read them, as Gauss-Seidel does.
    pub fn allow_stale_ghosts(self) -> Self {
        Self { freshness: Freshness::default(), ..self }
    }

    /// What messages and files call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Trades values with `other`, and copies none. Each keeps its name.
    pub fn swap(&mut self, other: &mut Self) {
        std::mem::swap(self, other);
        std::mem::swap(&mut self.name, &mut other.name);
    }

    /// Collective; blocks. A hash of every owned value with its place, which is the same on any
    /// number of ranks exactly when the field is.
    pub fn hash(&self, comm: &dyn Comm) -> Result<StateHash> {
        let (mut hash, components) = (StateHash::default(), self.layout.components());
        let words = size_of::<T>().div_ceil(8) as u64;
        for index in self.layout.owned().indices() {
            for component in 0..components {
                let value = self.points.id(index) * components as u64 + component as u64;
                let bytes = bytemuck::bytes_of(&self[(component, index)]);
                for (position, bytes) in (value * words..).zip(bytes.chunks(8)) {
                    let mut word = [0; 8];
                    word[..bytes.len()].copy_from_slice(bytes);
                    hash.add_bits(position, u64::from_le_bytes(word));
                }
            }
        }
        hash.global(comm)
    }

    /// Where each value lies.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The whole storage, for hot loops. [`Layout::offset`] finds a value in it.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The whole storage, to write to. All ghosts then count as stale.
    pub fn values_mut(&mut self) -> &mut [T] {
        if self.freshness.is_on() {
            self.freshness.note_write_anywhere();
        }
        &mut self.values
    }

    /// One component along a stored row.
    #[track_caller]
    pub fn row(&self, component: usize, row: Region) -> &[T] {
        let range = self.row_range(component, row);
        self.check_read(component, row);
        &self.values[range]
    }

    /// One component along a stored row, to write to.
    #[track_caller]
    pub fn row_mut(&mut self, component: usize, row: Region) -> &mut [T] {
        let range = self.row_range(component, row);
        self.note_write(component, row);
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
        if self.freshness.is_on() {
            self.freshness = Freshness::new(self.layout.components());
        }
    }

    /// Sets the first component throughout `region`.
    pub fn fill_with(&mut self, region: Region, mut value: impl FnMut(Index) -> T) {
        for row in region.rows() {
            let range = self.row_range(0, row);
            for (slot, x) in self.values[range].iter_mut().zip(row.range(0)) {
                *slot = value([x, row.lo[1], row.lo[2]]);
            }
        }
        self.note_write(0, region);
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

    #[inline]
    #[track_caller]
    fn check_read(&self, component: usize, region: Region) {
        if self.freshness.is_on() && !self.layout.owned().covers(&region) {
            self.require_a_fresh_ghost(component, region);
        }
    }

    /// One is enough, because a box round a stencil holds corners that the stencil never reads.
    #[track_caller]
    fn require_a_fresh_ghost(&self, component: usize, region: Region) {
        let ghosts = region.minus(&self.layout.owned()).flat_map(|slab| slab.indices());
        let mut ghosts = ghosts.filter(|&ghost| self.points.wrap(ghost).is_some()).peekable();
        let Some(&first) = ghosts.peek() else { return };
        let part = match self.layout.components() {
            1 => String::new(),
            _ => format!("component {component} of "),
        };
        assert!(
            ghosts.any(|ghost| self.freshness.is_fresh(&self.layout, component, ghost)),
            "the ghost {first:?} of {part}field `{}` was not exchanged since the field was last \
             written\nremedy: exchange it first, with a halo that reaches this ghost",
            self.name
        );
    }

    #[inline]
    fn note_write(&mut self, component: usize, region: Region) {
        if self.freshness.is_on() {
            self.freshness.note_write(&self.layout, component, region);
        }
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
        let offset = self.layout.offset(component, index);
        if self.freshness.is_on() && !self.layout.owned().contains(index) {
            self.require_a_fresh_ghost(component, Region::single(index));
        }
        &self.values[offset]
    }
}

impl<T: Pod> ops::IndexMut<(usize, Index)> for Field<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, (component, index): (usize, Index)) -> &mut T {
        let offset = self.layout.offset(component, index);
        self.note_write(component, Region::single(index));
        &mut self.values[offset]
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

    fn note_exchange(&mut self, delivered: &Arc<Delivered>) {
        self.freshness.note_exchange(delivered);
    }
}

impl<T: Pod, const N: usize> InFlight<'_, T, Field<T>, N> {
    /// The fields without their ghosts, to read.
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

    #[inline]
    #[track_caller]
    fn index(&self, (component, index): (usize, Index)) -> &T {
        assert!(
            self.0.layout.owned().contains(index),
            "the ghost {index:?} of field `{}` is still in flight",
            self.0.name
        );
        &self.0[(component, index)]
    }
}

impl<T: Pod> ops::Index<Index> for Owned<'_, T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: Index) -> &T {
        &self[(0, index)]
    }
}
