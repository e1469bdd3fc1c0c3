//! Moves one velocity's slots of a group between their two runs and the order of their cells.

use std::hint::select_unpredictable;
use std::ops::Range;

use haloflux_core::simd::{LaneMask, Native, Real, Simd, SimdBase, SimdMask, prefetch};

use super::links::SlotRun;
use crate::storage::rank_setup::{GROUP, has_avx512};

const LINE_BYTES: usize = 64;

type ShuffleMask<T, S> = <Native<T, S> as SimdBase<S>>::Mask;

/// For each byte, the numbers of its set bits, one to a byte.
static SET_BITS: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 1_usize);
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// With AVX-512 that takes one instruction a vector. Without it, slot by slot is faster.
#[derive(Clone, Copy)]
pub(super) struct Shuffle {
    runs: [SlotRun; 2],
    /// The cell of each slot of the first run and then the second, with room for a whole last write.
    cells: [u8; GROUP + 8],
}

impl Shuffle {
    pub const EMPTY: Self =
        Self { runs: [SlotRun { start: 0, cells: 0 }; 2], cells: [0; GROUP + 8] };

    /// Fills the `vectors` of `slots` from `runs`. Lanes of neither run get zero at both ends, and
    /// so collide the fluid at rest.
    ///
    /// # Safety
    /// The slots of the runs are valid to read.
    #[inline(always)]
    pub unsafe fn expand<S: Simd, T: Real>(
        &mut self,
        simd: S,
        populations: *mut T,
        runs: [SlotRun; 2],
        vectors: Range<usize>,
        slots: &mut [T; GROUP],
    ) {
        self.runs = runs;
        let (lanes, zeros) = (Native::<T, S>::LEN, Native::<T, S>::splat(simd, T::default()));
        if has_avx512::<S, T>() {
            // SAFETY: the caller's promise.
            return unsafe { expand_vectors(simd, populations, &mut { runs }, vectors, slots) };
        }
        for vector in [vectors.start, vectors.end - 1] {
            zeros.store_slice(&mut slots[vector * lanes..][..lanes]);
        }
        self.list_cells();
        // Most links are open. What follows them is the next group's.
        for (run, slots) in runs.iter().zip([GROUP, GROUP / 2]) {
            let next = populations.wrapping_add(run.start + run.cells.count_ones() as usize);
            (0..slots * size_of::<T>())
                .step_by(LINE_BYTES)
                .for_each(|byte| prefetch(next.wrapping_byte_add(byte)));
        }
        // SAFETY: the caller's promise.
        self.for_each_slot(populations, |slot, cell| slots[cell] = unsafe { slot.read() });
    }

    /// The reverse of the last [`expand`](Self::expand).
    ///
    /// # Safety
    /// The slots of its runs are valid to write.
    #[inline(always)]
    pub unsafe fn compress<S: Simd, T: Real>(
        &self,
        simd: S,
        populations: *mut T,
        vectors: Range<usize>,
        slots: &[T; GROUP],
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if has_avx512::<S, T>() {
                compress_vectors(simd, populations, &mut { self.runs }, vectors, slots);
            } else {
                self.for_each_slot(populations, |slot, cell| slot.write(slots[cell]));
            }
        }
    }

    #[inline(always)]
    fn list_cells(&mut self) {
        const EVERY_BYTE: u64 = u64::MAX / 255;
        let mut listed = 0;
        for run in self.runs {
            for (nth, byte) in (0..).zip(run.cells.to_le_bytes()) {
                let cells = SET_BITS[usize::from(byte)] + 8 * nth * EVERY_BYTE;
                self.cells[listed.min(GROUP)..][..8].copy_from_slice(&cells.to_le_bytes());
                listed += byte.count_ones() as usize;
            }
        }
    }

    /// One loop serves both runs, because its length is then nearly always the same.
    #[inline(always)]
    fn for_each_slot<T>(&self, populations: *mut T, mut visit: impl FnMut(*mut T, usize)) {
        let [open, closed] = self.runs.map(|run| run.cells.count_ones() as usize);
        let starts = [
            populations.wrapping_add(self.runs[0].start),
            populations.wrapping_add(self.runs[1].start).wrapping_sub(open),
        ];
        for (nth, &cell) in self.cells[..open + closed].iter().enumerate() {
            let start = select_unpredictable(nth < open, starts[0], starts[1]);
            visit(start.wrapping_add(nth), usize::from(cell) % GROUP);
        }
    }
}

/// The cells of a run in one vector, and as many of the lowest lanes.
#[inline(always)]
fn lanes_of<S: Simd, T: Real>(
    simd: S,
    run: &SlotRun,
    vector: usize,
) -> (ShuffleMask<T, S>, LaneMask, usize) {
    let lanes = Native::<T, S>::LEN;
    let bits = run.cells >> (vector * lanes) & ((1 << lanes) - 1);
    let count = bits.count_ones() as usize;
    (ShuffleMask::<T, S>::from_bitmask(simd, bits), ((1_u32 << count) - 1) as LaneMask, count)
}

/// # Safety
/// The slots of the runs are valid to read.
#[inline(always)]
unsafe fn expand_vectors<S: Simd, T: Real>(
    simd: S,
    populations: *const T,
    runs: &mut [SlotRun; 2],
    vectors: Range<usize>,
    slots: &mut [T; GROUP],
) {
    let (lanes, zeros) = (Native::<T, S>::LEN, Native::<T, S>::splat(simd, T::default()));
    for vector in vectors {
        let mut values = zeros;
        for run in &mut *runs {
            let ((mask, lowest, count), at) =
                (lanes_of::<S, T>(simd, run, vector), populations.wrapping_add(run.start));
            // The hardware cannot follow 37 streams.
            prefetch(at.wrapping_add(GROUP));
            // SAFETY: the caller's promise.
            values = unsafe { T::load_lanes(simd, zeros, lowest, at) }.expand_merge(mask, values);
            run.start += count;
        }
        values.store_slice(&mut slots[vector * lanes..][..lanes]);
    }
}

/// # Safety
/// The slots of the runs are valid to write.
#[inline(always)]
unsafe fn compress_vectors<S: Simd, T: Real>(
    simd: S,
    populations: *mut T,
    runs: &mut [SlotRun; 2],
    vectors: Range<usize>,
    slots: &[T; GROUP],
) {
    let lanes = Native::<T, S>::LEN;
    for vector in vectors {
        let values = Native::<T, S>::from_slice(simd, &slots[vector * lanes..][..lanes]);
        for run in &mut *runs {
            let (mask, lowest, count) = lanes_of::<S, T>(simd, run, vector);
            // SAFETY: the caller's promise.
            unsafe {
                T::store_lanes(
                    simd,
                    values.compress(mask),
                    lowest,
                    populations.wrapping_add(run.start),
                )
            };
            run.start += count;
        }
    }
}
