use std::ops::Range;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::freshness::Freshness;
use super::stored_box::StoredBox;
use super::{Grid, Images};
use crate::comm::Comm;
use crate::exchange::{Delivered, Exchange, Plan, Storage, StorageLayout};
use crate::geometry::{Domain, Index, Layout, Region};
use crate::reduce::StateHash;
use crate::team::Team;
use crate::{Pages, Result};

/// Enough to hide handing a task out, and few enough to share a small field evenly.
pub(super) const CELLS_PER_TASK: usize = 16_384;

/// One rank's part of a distributed field, with its ghosts.
///
/// `field[index]` is the first component at a global index, and `field[(component, index)]` any.
///
/// # Stale ghosts
///
/// A ghost is good from when it is exchanged or set, until an owned value of its component is next
/// written. In debug builds, reading a stale one by its index panics with the field's name. So does
/// taking a row or a view all of whose ghosts are stale. Ghosts beyond a bounded side are
/// never checked. Neither is [`values`](Self::values).
#[derive(Debug)]
pub struct Field<T> {
    name: String,
    grid: Arc<Grid>,
    /// All of its points, on all ranks.
    points: Domain,
    pub(super) layout: Layout,
    pub(super) stored: StoredBox,
    pub(super) owned: StoredBox,
    pub(super) values: Pages<T>,
    pub(super) freshness: Freshness,
    pub(super) images: Arc<Images<T>>,
    /// Whether the images of all owned points are up to date.
    has_images: bool,
}

impl<T: Pod> Field<T> {
    /// `values` are zeros.
    pub(super) fn new(name: &str, grid: &Grid, layout: Layout, values: Pages<T>) -> Self {
        assert_eq!(values.len(), layout.storage_len());
        Self {
            name: name.to_owned(),
            grid: Arc::new(grid.clone()),
            points: grid.domain().staggered(layout.shape().staggering),
            freshness: Freshness::new(layout.components()),
            images: Arc::new(Images::new(grid, layout)),
            has_images: false,
            stored: StoredBox::new(&layout, layout.stored()),
            owned: StoredBox::new(&layout, layout.owned()),
            layout,
            values,
        }
    }

    /// A field of zeros with this one's grid, shape and boundary conditions.
    pub fn like(&self, name: &str) -> Result<Self> {
        let field =
            Self { images: self.images.clone(), ..self.grid.field(name, self.layout.shape())? };
        Ok(if self.freshness.is_on() { field } else { field.allow_stale_ghosts() })
    }

    /// The grid that it lies on.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The ghosts that follow from this rank's own values, by periods and boundary conditions.
    pub fn images(&self) -> &Arc<Images<T>> {
        &self.images
    }

    /// Whether the [`images`](Self::images) of all owned points have been written since any value was.
    pub fn has_images(&self) -> bool {
        self.has_images
    }

    /// Notes that the [`images`](Self::images) of all owned points have been written.
    pub fn note_images(&mut self) {
        self.has_images = true;
    }

    /// Notes that its ghosts have been brought up to date through its storage, so that none counts as stale.
    pub fn note_ghosts(&mut self) {
        self.note_images();
        if self.freshness.is_on() {
            self.freshness = Freshness::new(self.layout.components());
        }
    }

    pub(super) fn set_images(&mut self, images: Images<T>) {
        (self.images, self.has_images) = (Arc::new(images), false);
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

    /// Trades values with `other`, and copies none. Each keeps its name, and if the two are laid out
    /// alike, its boundary conditions.
    pub fn swap(&mut self, other: &mut Self) {
        std::mem::swap(self, other);
        std::mem::swap(&mut self.name, &mut other.name);
        if self.layout == other.layout && !Arc::ptr_eq(&self.images, &other.images) {
            std::mem::swap(&mut self.images, &mut other.images);
            (self.has_images, other.has_images) = (false, false);
        }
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
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The whole storage, for hot loops. [`Layout::offset`] finds a value in it.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The whole storage, to write to. All ghosts then count as stale.
    pub fn values_mut(&mut self) -> &mut [T] {
        self.has_images = false;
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
        self.has_images = false;
        if self.freshness.is_on() {
            self.freshness = Freshness::new(self.layout.components());
        }
    }

    /// Sets the first component throughout `region`.
    #[inline]
    #[track_caller]
    pub fn fill_with(&mut self, region: Region, mut value: impl FnMut(Index) -> T) {
        /// As an argument, the row is known to lie apart from all that `value` reads.
        #[inline]
        fn fill_row<T>(row: &mut [T], [first, y, z]: Index, value: &mut impl FnMut(Index) -> T) {
            for (x, slot) in (first..).zip(row) {
                *slot = value([x, y, z]);
            }
        }
        for row in region.rows() {
            let range = self.row_range(0, row);
            fill_row(&mut self.values[range], row.lo, &mut value);
        }
        self.note_write(0, region);
    }

    /// Calls `work` on the team's threads with each component, each owned row or piece of a long one,
    /// and its values.
    pub fn for_each_row(&mut self, team: &Team, work: impl Fn(usize, Region, &mut [T]) + Sync)
    where
        T: Send,
    {
        let (layout, start) = (self.layout, AtomicPtr::new(self.values_mut().as_mut_ptr()));
        let (tasks, piece) = layout.owned().pieces(CELLS_PER_TASK);
        let task = |task: usize| {
            for component in 0..layout.components() {
                for row in piece(task).rows() {
                    let first = start.load(Relaxed).wrapping_add(layout.offset(component, row.lo));
                    // SAFETY: the row is stored, the field is borrowed, and no other task has the row.
                    work(component, row, unsafe {
                        std::slice::from_raw_parts_mut(first, row.len())
                    });
                }
            }
        };
        team.for_each(tasks, task, || {});
    }

    #[inline]
    #[track_caller]
    pub(super) fn check_read(&self, component: usize, region: Region) {
        if self.freshness.is_on() && !self.layout.owned().covers(&region) {
            self.require_a_fresh_ghost(component, region);
        }
    }

    /// One is enough, because a box round a stencil holds corners that the stencil never reads.
    #[track_caller]
    pub(super) fn require_a_fresh_ghost(&self, component: usize, region: Region) {
        let ghosts = region.minus(&self.layout.owned()).flat_map(|slab| slab.indices());
        // Beyond a side, or the window of a patch, no exchange fills them.
        let window = self.grid.decomposition().window();
        let is_sent = |point| window.contains(point) || window == self.grid.domain().region();
        let mut ghosts =
            ghosts.filter(|&ghost| self.points.wrap(ghost).is_some_and(is_sent)).peekable();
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

    #[inline(always)]
    pub(super) fn note_write(&mut self, component: usize, region: Region) {
        self.has_images = false;
        if self.freshness.is_on() {
            self.freshness.note_write(&self.layout, component, region);
        }
    }

    #[inline]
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
}

impl<T: Pod> Storage<T> for Field<T> {
    fn layout(&self) -> StorageLayout {
        self.layout.into()
    }

    fn values(&self) -> &[T] {
        &self.values
    }

    fn values_mut(&mut self) -> &mut [T] {
        self.has_images = false;
        &mut self.values
    }

    fn finish_exchange(&mut self) {
        if self.images.has_conditions() {
            self.apply_boundaries();
        }
    }

    fn note_exchange(&mut self, delivered: &Arc<Delivered>) {
        self.freshness.note_exchange(delivered);
    }
}

impl<T: Pod> Exchange<T> {
    /// Collective. As [`new`](Self::new), for an exchange that will only ever run on these fields.
    /// `put-direct` can carry such an exchange, if it is of one [exposed field](crate::grid::Grid::exposed_field).
    pub fn for_fields<const N: usize>(
        comm: &dyn Comm,
        plan: Plan,
        fields: [&Field<T>; N],
    ) -> Result<Self> {
        Self::for_memory(comm, plan, fields.first().filter(|_| N == 1).map(|field| field.values()))
    }
}
