//! Moves one velocity's slots of a group between their two runs and the order of their cells.
//!
//! Whole vectors are loaded and stored, so they reach past the end of a run. Where the slots that
//! follow may be another thread's, the run goes through a copy.

use std::ptr::copy_nonoverlapping;

use haloflux_core::simd::{
    LaneMask, Native, Real, Simd, SimdBase, merge_lanes, pack_lanes, prefetch,
};

use super::links::SlotRun;
use crate::storage::rank_setup::GROUP;

/// The cells whose slots fill a cache line, which are moved together.
pub(super) const fn cells_per_line<T>() -> usize {
    64 / size_of::<T>()
}

/// Room for a copy of each run.
pub(super) type Copies<T> = [[T; 2 * GROUP]; 2];

#[derive(Clone, Copy)]
pub(super) struct Shuffle {
    open: u64,
    starts: [usize; 2],
    lens: [usize; 2],
    is_copied: [bool; 2],
}

impl Shuffle {
    pub const EMPTY: Self = Self { open: 0, starts: [0; 2], lens: [0; 2], is_copied: [false; 2] };

    /// This thread has the slots from each run up to its entry in `ends`.
    #[inline(always)]
    pub fn new<T>([open, closed]: [SlotRun; 2], ends: [usize; 2]) -> Self {
        let lens = [open.cells.count_ones() as usize, closed.cells.count_ones() as usize];
        let line = cells_per_line::<T>();
        // Lanes past the last cell are filled from the closed run, and must get zeros.
        let is_padded = !(lens[0] + lens[1]).is_multiple_of(line);
        let is_copied = [
            open.start + lens[0] + line > ends[0],
            closed.start + lens[1] + line > ends[1] || is_padded,
        ];
        Self { open: open.cells, starts: [open.start, closed.start], lens, is_copied }
    }

    #[inline(always)]
    fn places<T>(&self, populations: *mut T, copies: *mut Copies<T>) -> [*mut T; 2] {
        let place = |run: usize| match self.is_copied[run] {
            true => copies.cast::<T>().wrapping_add(run * 2 * GROUP),
            false => populations.wrapping_add(self.starts[run]),
        };
        [place(0), place(1)]
    }

    /// Fills `slots`, in whole cache lines. Lanes past the last cell get zero, and so collide the fluid at rest.
    ///
    /// # Safety
    /// The slots of the runs, up to the ends that this was made with, are valid and this thread's alone.
    #[inline(always)]
    pub unsafe fn expand<S: Simd, T: Real>(
        &self,
        simd: S,
        populations: *mut T,
        copies: &mut Copies<T>,
        slots: &mut [T; GROUP],
    ) {
        let (lanes, line) = (Native::<T, S>::LEN, cells_per_line::<T>());
        let (places, mut bits) = (self.places(populations, copies), self.open);
        // SAFETY: the caller's promise. A copy has room for a line past its run.
        unsafe {
            for run in (0..2).filter(|&run| self.is_copied[run]) {
                copy_nonoverlapping(populations.add(self.starts[run]), places[run], self.lens[run]);
                places[run].add(self.lens[run]).write_bytes(0, line);
            }
            let [mut open, mut closed] = places;
            for slots in
                slots.chunks_exact_mut(line).take((self.lens[0] + self.lens[1]).div_ceil(line))
            {
                // The hardware cannot follow 37 streams.
                prefetch(open.wrapping_add(GROUP));
                prefetch(closed.wrapping_add(GROUP));
                for slots in slots.chunks_exact_mut(lanes) {
                    let mask = bits & ((1 << lanes) - 1);
                    let (chosen, others) = (T::load(simd, open), T::load(simd, closed));
                    merge_lanes::<S, T>(simd, mask as LaneMask, chosen, others).store_slice(slots);
                    let count = mask.count_ones() as usize;
                    (open, closed, bits) =
                        (open.add(count), closed.add(lanes).sub(count), bits >> lanes);
                }
            }
        }
    }

    /// The reverse of [`expand`](Self::expand).
    ///
    /// # Safety
    /// As there.
    #[inline(always)]
    pub unsafe fn compress<S: Simd, T: Real>(
        &self,
        simd: S,
        populations: *mut T,
        copies: &mut Copies<T>,
        slots: &[T; GROUP],
    ) {
        let (lanes, line) = (Native::<T, S>::LEN, cells_per_line::<T>());
        let (places, mut bits) = (self.places(populations, copies), self.open);
        // SAFETY: as there. What follows each run is put back.
        unsafe {
            let ends = [places[0].add(self.lens[0]), places[1].add(self.lens[1])];
            let following = [T::load(simd, ends[0]), T::load(simd, ends[1])];
            let [mut open, mut closed] = places;
            for slots in slots.chunks_exact(line).take((self.lens[0] + self.lens[1]).div_ceil(line))
            {
                for slots in slots.chunks_exact(lanes) {
                    let (mask, values) =
                        (bits & ((1 << lanes) - 1), Native::<T, S>::from_slice(simd, slots));
                    T::store::<S>(pack_lanes::<S, T>(simd, mask as LaneMask, values), open);
                    T::store::<S>(pack_lanes::<S, T>(simd, !mask as LaneMask, values), closed);
                    let count = mask.count_ones() as usize;
                    (open, closed, bits) =
                        (open.add(count), closed.add(lanes).sub(count), bits >> lanes);
                }
            }
            T::store::<S>(following[0], ends[0]);
            T::store::<S>(following[1], ends[1]);
            for run in (0..2).filter(|&run| self.is_copied[run]) {
                copy_nonoverlapping(places[run], populations.add(self.starts[run]), self.lens[run]);
            }
        }
    }
}
