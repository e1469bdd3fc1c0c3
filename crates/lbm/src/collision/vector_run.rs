//! The hot loop: whole vectors of cells, whose slots for each velocity follow one another.

use std::mem::MaybeUninit;

use haloflux_core::simd::{Native, Real, Simd, SimdBase, prefetch};

use super::pass::StepPass;
use super::trt::{Moments, PopulationVectors, TrtRates, collide};
use crate::model::stencil::{MOST_VELOCITIES, VelocitySet, for_each_velocity, opposite};

/// How far ahead of a single vector each stream is fetched: the hardware loses track of 19 streams.
pub(crate) const PREFETCH_BYTES: usize = 384;
/// Vectors in a batch. Its slots are still in the first cache when they are read again.
pub(super) const BATCH: usize = 16;

/// Some vectors of cells in a row.
pub(crate) struct VectorRun<'a, T> {
    pub cells: *mut T,
    /// From a cell to its slot for each velocity.
    pub slots: &'a [isize; MOST_VELOCITIES],
    pub vectors: usize,
    /// What the watch calls the first cell.
    pub place: usize,
}

/// The slots of a buffer that has so many cells for each velocity.
pub(crate) const fn slots_every(cells: usize) -> [isize; MOST_VELOCITIES] {
    let (mut slots, mut q) = ([0; MOST_VELOCITIES], 0);
    while q < MOST_VELOCITIES {
        slots[q] = (q * cells) as isize;
        q += 1;
    }
    slots
}

impl<T: Real> VectorRun<'_, T> {
    /// For processors whose registers hold a whole cell.
    ///
    /// # Safety
    /// The slots of every lane are valid, and this thread's alone.
    #[inline(always)]
    pub unsafe fn collide_singly<S: Simd, L: VelocitySet, const FORCED: bool>(
        &self,
        simd: S,
        rates: &TrtRates<T>,
        pass: &StepPass<T>,
    ) {
        // Copies, which the compiler knows that no store changes.
        let (lanes, slots, rates) = (Native::<T, S>::LEN, *self.slots, &{ *rates });
        let (cells, place) = (self.cells, self.place);
        for first in (0..self.vectors).map(|vector| vector * lanes) {
            // SAFETY: the caller's promise.
            let slot = |q: usize| unsafe { cells.add(first).offset(slots[q]) };
            let mut f: PopulationVectors<T, S> =
                [Native::<T, S>::splat(simd, T::default()); MOST_VELOCITIES];
            for_each_velocity!(L, |q| {
                // SAFETY: the caller's promise.
                f[q] = unsafe { T::load(simd, slot(q)) };
                prefetch(slot(q).wrapping_byte_add(PREFETCH_BYTES));
            });
            pass.watch::<S>(place + first, collide::<S, T, L, FORCED>(simd, rates, &mut f));
            for_each_velocity!(L, |q| {
                // SAFETY: the caller's promise.
                unsafe { T::store::<S>(f[opposite(q)], slot(q)) };
            });
        }
    }

    /// A collision is one long chain, from the loads through the moments to the stores. With spills,
    /// it has more instructions than a processor looks ahead. So a batch has all its moments taken
    /// before any is relaxed, and the chains overlap. With `FETCHED`, it has the next one fetched.
    ///
    /// # Safety
    /// The slots of every lane are valid, and this thread's alone.
    #[inline(always)]
    pub unsafe fn collide_in_batches<
        S: Simd,
        L: VelocitySet,
        const FORCED: bool,
        const FETCHED: bool,
    >(
        &self,
        simd: S,
        rates: &TrtRates<T>,
        pass: &StepPass<T>,
    ) {
        // Copies, which the compiler knows that no store changes.
        let (lanes, slots, rates) = (Native::<T, S>::LEN, *self.slots, &{ *rates });
        let (cells, place) = (self.cells, self.place);
        // SAFETY: the caller's promise.
        let slot = |vector: usize, q: usize| unsafe { cells.add(vector * lanes).offset(slots[q]) };
        let mut batch = [const { MaybeUninit::<Moments<S, T>>::uninit() }; BATCH];
        for first in (0..self.vectors).step_by(BATCH) {
            let batch = &mut batch[..BATCH.min(self.vectors - first)];
            for (vector, moments) in (first..).zip(&mut *batch) {
                let mut f: PopulationVectors<T, S> =
                    [Native::<T, S>::splat(simd, T::default()); MOST_VELOCITIES];
                for_each_velocity!(L, |q| {
                    // SAFETY: the caller's promise.
                    f[q] = unsafe { T::load(simd, slot(vector, q)) };
                });
                let moments = moments.write(Moments::of::<L, FORCED>(simd, rates, &f));
                pass.watch::<S>(place + vector * lanes, moments.excess);
                let rest = moments.trt::<FORCED>(simd, rates).relax_rest::<L>(simd, f[0]);
                // SAFETY: the caller's promise.
                unsafe { T::store::<S>(rest, slot(vector, 0)) };
                if FETCHED {
                    prefetch(slot(vector, 0).wrapping_add(BATCH * lanes));
                }
            }
            for (vector, moments) in (first..).zip(&*batch) {
                // SAFETY: the loop above has written it.
                let trt = unsafe { moments.assume_init() }.trt::<FORCED>(simd, rates);
                for_each_velocity!(L, |q| {
                    if q % 2 == 1 {
                        let [one, other] = [slot(vector, q), slot(vector, opposite(q))];
                        if FETCHED {
                            prefetch(one.wrapping_add(BATCH * lanes));
                            prefetch(other.wrapping_add(BATCH * lanes));
                        }
                        // SAFETY: the caller's promise.
                        unsafe {
                            let pair = [T::load(simd, one), T::load(simd, other)];
                            let pair = trt.relax_pair::<L>(simd, q, &pair);
                            T::store::<S>(pair[1], one);
                            T::store::<S>(pair[0], other);
                        }
                    }
                });
            }
        }
    }
}
