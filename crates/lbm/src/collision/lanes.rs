//! What differs from cell to cell: the rates, the buoyancy, and the flow that heat and tracers are handed.

use std::ops::Range;

use haloflux_core::simd::{Native, Real, Simd, fma, prefetch};

use super::pairs::{CellVector, for_each_axis};
use super::parameters::Constants;
use super::pass::Taps;
use super::vector_run::PREFETCH_BYTES;
use crate::model::stencil::VelocitySet;

/// By a cell's place. A list is empty, or reaches a whole vector past the last cell.
#[derive(Default)]
pub(crate) struct LocalRates<T> {
    /// What the sponge adds to tau.
    pub added_tau: Vec<T>,
    /// The [`eddy_factor`](super::eddy_factor) of the wall model's mixing length, in place of Smagorinsky's.
    pub eddy: Vec<T>,
}

/// The [`LocalRates`] and the [`Taps`] of one vector of cells.
#[derive(Clone, Copy)]
pub(super) struct Lanes<'a, T> {
    pub added_tau: Option<&'a [T]>,
    pub eddy: Option<&'a [T]>,
    taps: Taps<T>,
    place: usize,
}

impl<'a, T: Real> Lanes<'a, T> {
    /// `lists` are those of [`LocalRates`].
    ///
    /// # Safety
    /// The `taps` are valid at these places, and this thread's alone.
    #[inline(always)]
    pub unsafe fn of([added_tau, eddy]: [&'a [T]; 2], taps: Taps<T>, places: Range<usize>) -> Self {
        let place = places.start;
        Self { added_tau: added_tau.get(places.clone()), eddy: eddy.get(places), taps, place }
    }

    /// Zero without buoyancy.
    #[inline(always)]
    pub fn warmth<S: Simd>(self, cell: CellVector<S, T>) -> Native<T, S> {
        match self.taps.warmth.is_null() {
            true => cell.number(0.0),
            // SAFETY: the promise of `of`.
            false => unsafe { T::load(cell.simd, self.taps.warmth.wrapping_add(self.place)) },
        }
    }

    /// Hands on the velocity, which counts half the force, if it is wanted.
    #[inline(always)]
    pub fn tap_velocity<S: Simd, L: VelocitySet>(
        self,
        cell: CellVector<S, T>,
        constants: &Constants<T>,
        momentum: &[Native<T, S>; 3],
    ) {
        if self.taps.flow.is_null() {
            return;
        }
        let mut velocity = *momentum;
        if constants.is_forced || constants.is_buoyant {
            let force = force(cell, constants, Some(self.warmth(cell)));
            for_each_axis!(L, |axis| {
                velocity[axis] = fma(force[axis], cell.number(0.5), velocity[axis]);
            });
        }
        for_each_axis!(L, |axis| {
            self.tap::<S>(axis, velocity[axis]);
        });
    }

    /// Hands on the eddy viscosity, if it is wanted.
    #[inline(always)]
    pub fn tap_eddies<S: Simd, L: VelocitySet>(self, viscosity: Native<T, S>) {
        if !self.taps.flow.is_null() {
            self.tap::<S>(L::DIMENSIONS, viscosity);
        }
    }

    #[inline(always)]
    fn tap<S: Simd>(self, nth: usize, values: Native<T, S>) {
        let at = self.taps.flow.wrapping_add(nth * self.taps.pitch + self.place);
        prefetch(at.wrapping_byte_add(PREFETCH_BYTES));
        // SAFETY: the promise of `of`.
        unsafe { T::store::<S>(values, at) }
    }
}

/// The force on each cell, with the lift of its `warmth`.
#[inline(always)]
pub(super) fn force<S: Simd, T: Real>(
    cell: CellVector<S, T>,
    Constants { force, lift, .. }: &Constants<T>,
    warmth: Option<Native<T, S>>,
) -> [Native<T, S>; 3] {
    let [x, y, z] = [cell.splat(force[0]), cell.splat(force[1]), cell.splat(force[2])];
    match warmth {
        None => [x, y, z],
        Some(own) => [
            fma(own, cell.splat(lift[0]), x),
            fma(own, cell.splat(lift[1]), y),
            fma(own, cell.splat(lift[2]), z),
        ],
    }
}
