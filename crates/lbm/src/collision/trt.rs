//! The two-relaxation-time collision. BGK is the case of equal rates.
//!
//! Populations are kept less their value at rest, f - w, which keeps the digits of slow flows.

use haloflux_core::simd::{Native, Real, Simd, SimdBase};

use super::equilibrium::{Equilibrium, add_times};
use crate::model::Fluid;
use crate::model::stencil::{MOST_VELOCITIES, VelocitySet, for_each_velocity, opposite};

/// The populations of one vector of cells.
pub(crate) type PopulationVectors<T, S> = [Native<T, S>; MOST_VELOCITIES];

/// The constants of the collision, in the kernel's precision.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TrtRates<T> {
    even: T,
    odd: T,
    force: [T; 3],
}

impl<T: Real> TrtRates<T> {
    pub fn new(fluid: &Fluid) -> Self {
        Self {
            even: T::from_f64(1.0 / fluid.tau),
            odd: T::from_f64(1.0 / fluid.tau_odd),
            force: fluid.force.map(T::from_f64),
        }
    }
}

/// The conserved moments of a vector of cells.
#[derive(Clone, Copy)]
pub(super) struct Moments<S: Simd, T: Real> {
    /// The density less 1.
    pub excess: Native<T, S>,
    /// The velocity, which counts half the force.
    pub u: [Native<T, S>; 3],
}

impl<S: Simd, T: Real> Moments<S, T> {
    #[inline(always)]
    pub fn of<L: VelocitySet, const FORCED: bool>(
        simd: S,
        rates: &TrtRates<T>,
        f: &PopulationVectors<T, S>,
    ) -> Self {
        // x + -0 is x for every x, so the compiler drops the first addition of each sum.
        let nothing = Native::<T, S>::splat(simd, T::from_f64(-0.0));
        let (mut excess, mut u) = (f[0], [nothing; 3]);
        for_each_velocity!(L, |q| {
            if q % 2 == 1 {
                excess += f[q] + f[opposite(q)];
                let ([x, y, z], odd) = (L::VELOCITIES[q], f[q] - f[opposite(q)]);
                u = [add_times(u[0], x, odd), add_times(u[1], y, odd), add_times(u[2], z, odd)];
            }
        });
        if FORCED {
            let (force, half) = (rates.force, T::from_f64(0.5));
            u = [u[0] + force[0] * half, u[1] + force[1] * half, u[2] + force[2] * half];
        }
        Self { excess, u }
    }

    /// The collision at fixed rates.
    #[inline(always)]
    pub fn trt<const FORCED: bool>(&self, simd: S, rates: &TrtRates<T>) -> Trt<S, T> {
        let both =
            [Native::<T, S>::splat(simd, rates.even), Native::<T, S>::splat(simd, rates.odd)];
        Trt::new(self, both, if FORCED { Some(rates.force) } else { None })
    }
}

/// All that relaxing a population needs to know of its cell.
pub(super) struct Trt<S: Simd, T: Real> {
    equilibrium: Equilibrium<S, T>,
    /// Half of what the even and odd parts keep of themselves.
    half_keep: [Native<T, S>; 2],
}

impl<S: Simd, T: Real> Trt<S, T> {
    /// `rates` are those of the even and the odd part.
    #[inline(always)]
    pub fn new(moments: &Moments<S, T>, rates: [Native<T, S>; 2], force: Option<[T; 3]>) -> Self {
        let half = T::from_f64(0.5);
        Self {
            equilibrium: Equilibrium::new(moments.excess, &moments.u, rates, force),
            half_keep: [-rates[0] * half + half, -rates[1] * half + half],
        }
    }

    /// The outgoing population at rest.
    #[inline(always)]
    pub fn relax_rest<L: VelocitySet>(&self, simd: S, rest: Native<T, S>) -> Native<T, S> {
        rest * (self.half_keep[0] + self.half_keep[0]) + self.equilibrium.even::<L>(simd, 0)
    }

    /// The outgoing populations of the odd-numbered `q` and of its opposite.
    #[inline(always)]
    pub fn relax_pair<L: VelocitySet>(
        &self,
        simd: S,
        q: usize,
        pair: &[Native<T, S>; 2],
    ) -> [Native<T, S>; 2] {
        let even = (pair[0] + pair[1]) * self.half_keep[0] + self.equilibrium.even::<L>(simd, q);
        let odd = (pair[0] - pair[1]) * self.half_keep[1] + self.equilibrium.odd::<L>(simd, q);
        [even + odd, even - odd]
    }
}

/// Replaces incoming populations by outgoing ones, and returns the density less 1.
#[inline(always)]
pub(crate) fn collide<S: Simd, T: Real, L: VelocitySet, const FORCED: bool>(
    simd: S,
    rates: &TrtRates<T>,
    f: &mut PopulationVectors<T, S>,
) -> Native<T, S> {
    let moments = Moments::<S, T>::of::<L, FORCED>(simd, rates, f);
    let trt = moments.trt::<FORCED>(simd, rates);
    f[0] = trt.relax_rest::<L>(simd, f[0]);
    for_each_velocity!(L, |q| {
        if q % 2 == 1 {
            [f[q], f[opposite(q)]] = trt.relax_pair::<L>(simd, q, &[f[q], f[opposite(q)]]);
        }
    });
    moments.excess
}
