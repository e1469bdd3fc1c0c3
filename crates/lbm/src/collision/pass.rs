//! What both hot loops are given.

use std::sync::atomic::{AtomicU64, Ordering};

use haloflux_core::simd::{Native, Real, Simd, SimdBase, SimdMask};

use crate::model::streaming::Parity;

/// An unsound cell is noted as its step within the block, above its place.
const STEP_SHIFT: u32 = 56;

/// One step of a block, on populations that are lent to several threads at once.
#[derive(Clone, Copy)]
pub(crate) struct StepPass<'a, T> {
    pub populations: *mut T,
    pub parity: Parity,
    /// Within the block.
    pub step: usize,
    pub watch: &'a BlowUpWatch,
    pub taps: Taps<T>,
}

/// What the collision shares with heat and tracers, by a cell's place. A pointer is null, or valid a whole vector past the last cell.
/// Dense storage writes only those of the fluid's cells.
#[derive(Clone, Copy)]
pub(crate) struct Taps<T> {
    /// The temperature, counted from its datum.
    pub warmth: *const T,
    /// Takes the velocity's components and then the eddy viscosity, which lie `pitch` apart.
    pub flow: *mut T,
    pub pitch: usize,
}

impl<T> Taps<T> {
    pub const NONE: Self = Self { warmth: std::ptr::null(), flow: std::ptr::null_mut(), pitch: 0 };
}

// SAFETY: the threads use disjoint slots.
unsafe impl<T: Send> Sync for StepPass<'_, T> {}

impl<T: Real> StepPass<'_, T> {
    /// # Safety
    /// The slot is valid, and this thread's alone.
    #[inline(always)]
    pub unsafe fn get(&self, slot: usize) -> f64 {
        // SAFETY: the caller's promise.
        unsafe { self.populations.add(slot).read().into() }
    }

    /// # Safety
    /// As for [`get`](Self::get).
    #[inline(always)]
    pub unsafe fn set(&self, slot: usize, value: f64) {
        // SAFETY: the caller's promise.
        unsafe { self.populations.add(slot).write(T::from_f64(value)) }
    }

    /// Notes the first cell of a vector, which starts at `place`, whose density is not between 0
    /// and 2. By the next check, NaN would have spread too far to tell where it began.
    #[inline(always)]
    pub fn watch<S: Simd>(&self, place: usize, excess: Native<T, S>) {
        let is_sound = excess.abs().simd_lt(T::from_f64(1.0));
        if is_sound.any_false() {
            let lane = is_sound.to_bitmask().trailing_ones() as usize;
            self.watch.0.fetch_min(
                (self.step as u64) << STEP_SHIFT | (place + lane) as u64,
                Ordering::Relaxed,
            );
        }
    }
}

/// The first unsound cell of a block of steps.
pub(crate) struct BlowUpWatch(AtomicU64);

impl Default for BlowUpWatch {
    fn default() -> Self {
        Self(u64::MAX.into())
    }
}

impl BlowUpWatch {
    /// Its step and its place in the storage, if there is one. It is then forgotten.
    pub fn take(&mut self) -> Option<[usize; 2]> {
        let word = std::mem::take(self).0.into_inner();
        (word != u64::MAX)
            .then(|| [word >> STEP_SHIFT, word & ((1 << STEP_SHIFT) - 1)].map(|part| part as usize))
    }
}
