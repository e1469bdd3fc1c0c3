//! The hot loop. Each collision is compiled once, and is called for each run of vectors by any storage.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use haloflux_core::simd::{
    Kernel, Native, Real, Simd, SimdBase, SimdLevel, SimdMask, vector_bytes,
};

use super::cumulant::Cumulant;
use super::lanes::{Lanes, LocalRates};
use super::moments::Moments;
use super::pairs::CellVector;
use super::parameters::{Constants, Parameters};
use super::pass::StepPass;
use super::relaxation::Relaxation;
use super::trt::{FixedTrt, VaryingTrt};
use super::vector_run::VectorRun;
use crate::config::Collision;
use crate::model::StencilKind;
use crate::model::stencil::{D2Q9, D3Q19, VelocitySet, with_stencil};

/// Vectors in a batch. Its slots are still in the first cache when they are read again.
const BATCH: usize = 8;

pub(crate) struct Collider<T> {
    pub simd: SimdLevel,
    constants: Constants<T>,
    local: LocalRates<T>,
    kernel: unsafe fn(&Self, &VectorRun<T>, &StepPass<T>),
}

impl<T: Real> Collider<T> {
    pub fn new(simd: SimdLevel, parameters: &Parameters, local: LocalRates<T>) -> Self {
        let constants = Constants::new(parameters);
        let kernel = match (parameters.stencil, parameters.has_fixed_rates, constants.is_forced) {
            _ if parameters.collision == Collision::Cumulant => {
                with_stencil!(parameters.stencil, L => Self::dispatch::<L, Cumulant>)
            }
            (StencilKind::D2Q9, true, _) if constants.is_buoyant => {
                Self::dispatch::<D2Q9, FixedTrt<true, true>>
            }
            (StencilKind::D3Q19, true, _) if constants.is_buoyant => {
                Self::dispatch::<D3Q19, FixedTrt<true, true>>
            }
            (StencilKind::D2Q9, true, false) => Self::dispatch::<D2Q9, FixedTrt<false>>,
            (StencilKind::D2Q9, true, true) => Self::dispatch::<D2Q9, FixedTrt<true>>,
            (StencilKind::D3Q19, true, false) => Self::dispatch::<D3Q19, FixedTrt<false>>,
            (StencilKind::D3Q19, true, true) => Self::dispatch::<D3Q19, FixedTrt<true>>,
            (stencil, ..) => with_stencil!(stencil, L => Self::dispatch::<L, VaryingTrt>),
        };
        Self { simd, constants, local, kernel }
    }

    /// Replaces the incoming populations of a run by the outgoing ones.
    ///
    /// # Safety
    /// The slots and the taps of every lane are valid, and this thread's alone.
    #[inline(always)]
    pub unsafe fn collide(&self, run: &VectorRun<T>, pass: &StepPass<T>) {
        // SAFETY: the caller's promise.
        unsafe { (self.kernel)(self, run, pass) }
    }

    /// # Safety
    /// As for [`collide`](Self::collide).
    unsafe fn dispatch<L: VelocitySet, R: Relaxation>(
        &self,
        run: &VectorRun<T>,
        pass: &StepPass<T>,
    ) {
        self.simd.run(Batches::<T, L, R> { collider: self, run, pass, kinds: PhantomData });
    }
}

/// Made only by [`Collider::dispatch`], whose promises it relies on.
struct Batches<'a, T, L, R> {
    collider: &'a Collider<T>,
    run: &'a VectorRun<'a, T>,
    pass: &'a StepPass<'a, T>,
    kinds: PhantomData<(L, R)>,
}

impl<T: Real, L: VelocitySet, R: Relaxation> Kernel for Batches<'_, T, L, R> {
    type Output = ();

    /// A collision is one long chain, from the loads through the moments to the stores, with more
    /// instructions than most processors look ahead. So a batch has all its moments taken before any
    /// is relaxed, and the chains overlap.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let VectorRun { mut cells, slots, vectors: mut left, mut place, ahead } = *self.run;
        let most = const { if R::IS_SHORT && vector_bytes::<S>() == 64 { 1 } else { BATCH } };
        let (lanes, LocalRates { added_tau, eddy }) = (Native::<T, S>::LEN, &self.collider.local);
        let (local, taps) = ([&added_tau[..], &eddy[..]], self.pass.taps);
        // Copies, which the compiler knows that no store changes.
        let (constants, slots) =
            (&{ self.collider.constants }, if most == 1 { &{ *slots } } else { slots });
        let mut batch = [const { MaybeUninit::<R::Kept<S, T>>::uninit() }; BATCH];
        while left > 0 {
            let (batch, first) = (&mut batch[..most.min(left)], cells);
            let mut squares = Native::<T, S>::splat(simd, T::from_f64(-0.0));
            for (nth, kept) in batch.iter_mut().enumerate() {
                // SAFETY: the promise of `dispatch`.
                let cell = unsafe { CellVector::new(simd, first.add(nth * lanes), slots, ahead) };
                let (moments, place) = (Moments::of::<L>(cell), place + nth * lanes);
                squares += moments.excess * moments.excess;
                // SAFETY: the promise of `dispatch`.
                let local = unsafe { Lanes::of(local, taps, place..place + lanes) };
                local.tap_velocity::<S, L>(cell, constants, &moments.u);
                kept.write(R::prepare::<S, T, L>(cell, constants, &moments, local));
            }
            // SAFETY: the loop above has written every entry.
            let batch = unsafe { &*(&raw const *batch as *const [R::Kept<S, T>]) };
            for kept in batch {
                // SAFETY: the promise of `dispatch`.
                R::relax::<S, T, L>(
                    unsafe { CellVector::new(simd, cells, slots, ahead) },
                    constants,
                    kept,
                );
                cells = cells.wrapping_add(lanes);
            }
            if squares.simd_lt(T::from_f64(1.0)).any_false() {
                for (nth, kept) in batch.iter().enumerate() {
                    self.pass.watch::<S>(place + nth * lanes, R::excess::<S, T>(kept));
                }
            }
            (left, place) = (left - batch.len(), place + batch.len() * lanes);
        }
    }
}
