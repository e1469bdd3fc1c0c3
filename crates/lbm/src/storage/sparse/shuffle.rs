//! Moves one velocity's slots of a group between their two runs and the order of their cells.
//!
//! Whole vectors are loaded and stored, so they reach past the end of a run. Where the slots that
//! follow may be another thread's, or the group is not whole, both runs go through a copy.
//!
//! The hardware cannot follow 37 streams, and a burst of prefetches waits for the first of them. So `expand`
//! prefetches half of the next group's open run, and `compress` the other half and the closed run.

use std::ptr::copy_nonoverlapping;

use haloflux_core::simd::{
    LaneMask, Native, Real, Simd, SimdBase, merge_lanes, prefetch, split_lanes,
};

use crate::storage::rank_setup::GROUP;

/// Room for a copy of each run, and for what is read past it.
pub(super) type Copies<T> = [[T; 2 * GROUP]; 2];

/// The place in a group's two runs, and the open links of the cells that are left.
struct Cursor<T> {
    places: [*mut T; 2],
    open: u64,
}

impl<T> Cursor<T> {
    /// Passes the cells of one vector. Gives their open links, and where their slots start in each run.
    #[inline(always)]
    fn advance(&mut self, lanes: usize) -> (LaneMask, [*mut T; 2]) {
        let (mask, places @ [first, second]) = (self.open & ((1 << lanes) - 1), self.places);
        let count = mask.count_ones() as usize;
        self.places = [first.wrapping_add(count), second.wrapping_add(lanes).wrapping_sub(count)];
        self.open >>= lanes;
        (mask as LaneMask, places)
    }
}

/// One velocity's way through a thread's cells, group by group.
#[derive(Clone, Copy)]
pub(super) struct Shuffle<T> {
    /// The present group's open links, and the lengths of its open and its closed run.
    open: u64,
    lens: [usize; 2],
    starts: [*mut T; 2],
    /// Where this thread's slots end.
    ends: [*mut T; 2],
    is_copied: bool,
}

impl<T: Real> Shuffle<T> {
    /// The slots in a cache line.
    const LINE: usize = 64 / size_of::<T>();

    /// Before the first group. The runs of all the thread's cells lie between `starts` and `ends`.
    pub fn new(starts: [*mut T; 2], ends: [*mut T; 2]) -> Self {
        Self { open: 0, lens: [0; 2], starts, ends, is_copied: false }
    }

    /// Goes on to the next group, which has so many `cells`, and fills `slots` from it. Lanes past
    /// the last cell get zero, and so collide the fluid at rest.
    ///
    /// # Safety
    /// The slots from the starts to the ends are valid, and this thread's alone. They hold the group.
    #[inline(always)]
    pub unsafe fn expand<S: Simd>(
        &mut self,
        simd: S,
        (open, cells): (u64, usize),
        copies: &mut Copies<T>,
        slots: &mut [T; GROUP],
    ) {
        let (lanes, count) = (Native::<T, S>::LEN, open.count_ones() as usize);
        (self.starts, self.open, self.lens) = (self.run_ends(), open, [count, cells - count]);
        let [open_end, closed_end] = self.run_ends();
        // The velocity at rest has no open link, and an empty run is not loaded.
        self.is_copied = (cells < GROUP)
            | (count > 0) & (open_end.wrapping_add(lanes) > self.ends[0])
            | (closed_end.wrapping_add(lanes) > self.ends[1]);
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_copied {
                self.copy_in(copies);
            }
            let mut cursor = Cursor { places: self.places(copies), open };
            for (nth, line) in slots.chunks_exact_mut(Self::LINE).enumerate() {
                if nth % 2 == 0 {
                    prefetch(open_end.wrapping_add(nth / 2 * Self::LINE));
                }
                for slots in line.chunks_exact_mut(lanes) {
                    let (mask, [chosen, others]) = cursor.advance(lanes);
                    merge_lanes::<S, T>(simd, mask, T::load(simd, chosen), T::load(simd, others))
                        .store_slice(slots);
                }
            }
        }
    }

    /// The reverse of the last [`expand`](Self::expand).
    ///
    /// # Safety
    /// As there.
    #[inline(always)]
    pub unsafe fn compress<S: Simd>(&self, simd: S, copies: &mut Copies<T>, slots: &[T; GROUP]) {
        let (lanes, places @ [first, second]) = (Native::<T, S>::LEN, self.places(copies));
        let mut cursor = Cursor { places, open: self.open };
        // SAFETY: as there. What follows each run is put back.
        unsafe {
            let ends = [first.add(self.lens[0]), second.add(self.lens[1])];
            let following = [T::load(simd, ends[0]), T::load(simd, ends[1])];
            let next = self.run_ends();
            let upcoming = [next[0].wrapping_add(GROUP / 2), next[1].wrapping_add(Self::LINE)];
            for (nth, line) in slots.chunks_exact(Self::LINE).enumerate() {
                prefetch(upcoming[nth % 2].wrapping_add(nth / 2 * Self::LINE));
                for slots in line.chunks_exact(lanes) {
                    let (mask, places) = cursor.advance(lanes);
                    let values = Native::<T, S>::from_slice(simd, slots);
                    let [chosen, others] = split_lanes::<S, T>(simd, mask, values);
                    T::store::<S>(chosen, places[0]);
                    T::store::<S>(others, places[1]);
                }
            }
            T::store::<S>(following[0], ends[0]);
            T::store::<S>(following[1], ends[1]);
            if self.is_copied {
                self.copy_out(copies);
            }
        }
    }

    #[inline(always)]
    fn run_ends(&self) -> [*mut T; 2] {
        [self.starts[0].wrapping_add(self.lens[0]), self.starts[1].wrapping_add(self.lens[1])]
    }

    /// Where the vectors of each run are loaded and stored.
    #[inline(always)]
    fn places(&self, [open, closed]: &mut Copies<T>) -> [*mut T; 2] {
        [
            if self.is_copied || self.open == 0 { open.as_mut_ptr() } else { self.starts[0] },
            if self.is_copied { closed.as_mut_ptr() } else { self.starts[1] },
        ]
    }

    /// # Safety
    /// The slots of both runs are valid, and this thread's alone.
    #[cold]
    unsafe fn copy_in(&self, copies: &mut Copies<T>) {
        for ((copy, start), len) in copies.iter_mut().zip(self.starts).zip(self.lens) {
            // SAFETY: the caller's promise.
            unsafe { copy_nonoverlapping(start, copy.as_mut_ptr(), len) };
        }
        copies[1][self.lens[1]..GROUP - self.lens[0]].fill(T::default());
    }

    /// # Safety
    /// As for [`copy_in`](Self::copy_in).
    #[cold]
    unsafe fn copy_out(&self, copies: &Copies<T>) {
        for ((copy, start), len) in copies.iter().zip(self.starts).zip(self.lens) {
            // SAFETY: the caller's promise.
            unsafe { copy_nonoverlapping(copy.as_ptr(), start, len) };
        }
    }
}
