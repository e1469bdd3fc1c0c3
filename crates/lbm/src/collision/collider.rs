//! Which collision a sweep makes.
//!
//! TRT at fixed rates is so cheap that the sweeps inline it. The others are compiled once and
//! called for each run of vectors, whatever the storage.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use haloflux_core::simd::{Kernel, Native, Real, Simd, SimdBase, SimdLevel, prefetch};

use super::cumulant::Cumulant;
use super::parameters::Parameters;
use super::pass::StepPass;
use super::relaxation::Relaxation;
use super::stress::{Stress, VaryingConstants};
use super::trt::{PopulationVectors, TrtRates};
use super::varying::VaryingTrt;
use super::vector_run::{BATCH, VectorRun, slots_every};
use crate::config::Collision;
use crate::model::stencil::{
    MOST_VELOCITIES, VelocitySet, for_each_velocity, opposite, with_stencil,
};

pub(crate) struct Collider<T> {
    pub simd: SimdLevel,
    pub(crate) rates: TrtRates<T>,
    constants: VaryingConstants<T>,
    /// What the sponge adds to tau, by a cell's place. Empty if there is none.
    sponge: Vec<T>,
    called: unsafe fn(&Self, &VectorRun<T>, &StepPass<T>),
}

impl<T: Real> Collider<T> {
    /// `sponge` is empty, or reaches a whole vector past the last cell.
    pub fn new(simd: SimdLevel, parameters: &Parameters, sponge: Vec<T>) -> Self {
        let called = with_stencil!(parameters.stencil, L => match parameters.collision {
            Collision::Cumulant => Self::dispatch::<L, Cumulant>,
            _ => Self::dispatch::<L, VaryingTrt>,
        });
        let rates = TrtRates::new(&parameters.fluid);
        let constants = VaryingConstants::new(parameters);
        Self { simd, rates, constants, sponge, called }
    }

    /// # Safety
    /// The slots of every lane are valid, and this thread's alone.
    #[inline(always)]
    pub(crate) unsafe fn collide(&self, stretch: &VectorRun<T>, pass: &StepPass<T>) {
        // SAFETY: the caller's promise.
        unsafe { (self.called)(self, stretch, pass) }
    }

    /// Replaces the incoming populations of the vector at `place` by the outgoing ones.
    #[inline(always)]
    pub(crate) fn collide_vector<S: Simd, L: VelocitySet>(
        &self,
        f: &mut PopulationVectors<T, S>,
        place: usize,
        pass: &StepPass<T>,
    ) {
        let (mut buffer, slots) = (*f, const { &slots_every(Native::<T, S>::LEN) });
        const { assert!(size_of::<Native<T, S>>() == Native::<T, S>::LEN * size_of::<T>()) };
        // SAFETY: the slots lie in the buffer, whose vectors are their lanes and nothing else.
        unsafe {
            self.collide(
                &VectorRun { cells: buffer.as_mut_ptr().cast(), slots, vectors: 1, place },
                pass,
            )
        };
        for_each_velocity!(L, |q| {
            f[q] = buffer[opposite(q)];
        });
    }

    /// # Safety
    /// As for [`collide`](Self::collide).
    unsafe fn dispatch<L: VelocitySet, R: Relaxation>(
        &self,
        stretch: &VectorRun<T>,
        pass: &StepPass<T>,
    ) {
        self.simd.run(Batches::<T, L, R> { collider: self, stretch, pass, kinds: PhantomData });
    }
}

/// Made only by [`Collider::dispatch`], whose promises it relies on.
struct Batches<'a, T, L, R> {
    collider: &'a Collider<T>,
    stretch: &'a VectorRun<'a, T>,
    pass: &'a StepPass<'a, T>,
    kinds: PhantomData<(L, R)>,
}

impl<T: Real, L: VelocitySet, R: Relaxation> Kernel for Batches<'_, T, L, R> {
    type Output = ();

    /// In two passes over each batch, for the reason that [`VectorRun::collide_in_batches`] gives.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let VectorRun { cells, slots, vectors, place } = *self.stretch;
        // A copy, which the compiler knows that no store changes.
        let (lanes, constants, sponge) =
            (Native::<T, S>::LEN, &{ self.collider.constants }, &self.collider.sponge[..]);
        let mut batch = [const { MaybeUninit::<R::Moments<S, T>>::uninit() }; BATCH];
        for first in (0..vectors).step_by(BATCH) {
            let batch = &mut batch[..BATCH.min(vectors - first)];
            for (vector, moments) in (first..).zip(&mut *batch) {
                let mut f: PopulationVectors<T, S> =
                    [Native::<T, S>::splat(simd, T::default()); MOST_VELOCITIES];
                for_each_velocity!(L, |q| {
                    // SAFETY: the promise of `dispatch`.
                    f[q] = unsafe { T::load(simd, cells.add(vector * lanes).offset(slots[q])) };
                });
                let (stress, place) = (Stress::of::<L>(simd, &f), place + vector * lanes);
                self.pass.watch::<S>(place, stress.excess);
                let added_tau = sponge.get(place..place + lanes);
                moments.write(R::moments::<S, T, L>(
                    constants,
                    &stress,
                    stress.shear_rate::<L>(simd, constants, added_tau),
                ));
            }
            for (vector, moments) in (first..).zip(&*batch) {
                let cells = cells.wrapping_add(vector * lanes);
                for_each_velocity!(L, |q| {
                    prefetch(cells.wrapping_offset(slots[q]).wrapping_add(BATCH * lanes));
                });
                // SAFETY: the promise of `dispatch`, and the loop above has written the moments.
                unsafe {
                    R::relax::<S, T, L>(simd, constants, moments.assume_init_ref(), cells, slots)
                };
            }
        }
    }
}
