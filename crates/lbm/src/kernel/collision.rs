//! The two-relaxation-time collision with Guo's force. BGK is the case of equal rates.
//!
//! Populations are kept less their value at rest, f - w, which keeps the digits of slow flows.

use haloflux_core::simd::{Real, Simd, SimdBase, Vector};

use super::for_each_velocity;
use crate::StencilKind;
use crate::problem::Fluid;
use crate::stencil::{MOST_VELOCITIES, Stencil, dot, opposite};

/// The populations of one vector of cells.
pub(super) type Populations<T, S> = [Vector<T, S>; MOST_VELOCITIES];

/// The constants of the collision, in the kernel's precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rates<T> {
    even: T,
    odd: T,
    /// Half of what the even and odd parts keep of themselves.
    half_keep_even: T,
    half_keep_odd: T,
    half_force: [T; 3],
    /// The force times 3 (1 - even / 2): its work on the velocity lowers every even part.
    work_force: [T; 3],
    /// For each velocity, the force's source in the even part, per c.u, and in the odd part.
    even_source: [T; MOST_VELOCITIES],
    odd_source: [T; MOST_VELOCITIES],
}

impl<T: Real> Rates<T> {
    pub fn new(stencil: StencilKind, fluid: &Fluid) -> Self {
        let (even, odd) = (1.0 / fluid.tau, 1.0 / fluid.tau_odd);
        let source = |factor: f64| {
            let mut sources = [T::default(); MOST_VELOCITIES];
            for (q, (&velocity, weight)) in
                stencil.velocities().iter().zip(stencil.weights()).enumerate()
            {
                sources[q] = T::from_f64(factor * weight * dot(velocity, fluid.force));
            }
            sources
        };
        Self {
            even: T::from_f64(even),
            odd: T::from_f64(odd),
            half_keep_even: T::from_f64(0.5 * (1.0 - even)),
            half_keep_odd: T::from_f64(0.5 * (1.0 - odd)),
            half_force: fluid.force.map(|force| T::from_f64(0.5 * force)),
            work_force: fluid.force.map(|force| T::from_f64(3.0 * (1.0 - 0.5 * even) * force)),
            even_source: source(9.0 * (1.0 - 0.5 * even)),
            odd_source: source(3.0 * (1.0 - 0.5 * odd)),
        }
    }
}

/// What relaxing a population needs to know of its cell.
///
/// The equilibrium is w (excess - 1.5 rho u.u + 4.5 rho (c.u)^2) in its even part, and w 3 rho c.u
/// in its odd part. Each factor here has its rate in it, but not yet the weight.
#[derive(Clone, Copy)]
pub(super) struct Moments<S: Simd, T: Real> {
    /// The density less 1.
    pub excess: Vector<T, S>,
    u: [Vector<T, S>; 3],
    isotropic: Vector<T, S>,
    quadratic: Vector<T, S>,
    linear: Vector<T, S>,
}

impl<S: Simd, T: Real> Moments<S, T> {
    #[inline(always)]
    pub fn of<L: Stencil, const FORCED: bool>(
        simd: S,
        rates: &Rates<T>,
        f: &Populations<T, S>,
    ) -> Self {
        // x + -0 is x for every x, so the compiler drops the first addition of each sum.
        let nothing = Vector::<T, S>::splat(simd, T::from_f64(-0.0));
        let (mut excess, mut momentum) = (f[0], [nothing; 3]);
        for_each_velocity!(L, |q| {
            if q % 2 == 1 {
                excess += f[q] + f[opposite(q)];
                let ([x, y, z], odd) = (L::VELOCITIES[q], f[q] - f[opposite(q)]);
                momentum = [
                    add_times(momentum[0], x, odd),
                    add_times(momentum[1], y, odd),
                    add_times(momentum[2], z, odd),
                ];
            }
        });
        if FORCED {
            let half = rates.half_force;
            momentum = [momentum[0] + half[0], momentum[1] + half[1], momentum[2] + half[2]];
        }
        let density = excess + T::from_f64(1.0);
        let volume = Vector::<T, S>::splat(simd, T::from_f64(1.0)) / density;
        let u = [momentum[0] * volume, momentum[1] * volume, momentum[2] * volume];
        let mut isotropic =
            (excess - inner::<S, _, _, L>(u, momentum) * T::from_f64(1.5)) * rates.even;
        if FORCED {
            isotropic -= inner::<S, _, _, L>(u, rates.work_force);
        }
        let quadratic = density * (rates.even * T::from_f64(4.5));
        let linear = density * (rates.odd * T::from_f64(3.0));
        Self { excess, u, isotropic, quadratic, linear }
    }

    /// The outgoing population at rest.
    #[inline(always)]
    pub fn relax_rest<L: Stencil>(&self, rates: &Rates<T>, rest: Vector<T, S>) -> Vector<T, S> {
        rest * (rates.half_keep_even + rates.half_keep_even)
            + self.isotropic * T::from_f64(L::WEIGHTS[0])
    }

    /// The outgoing populations of the odd-numbered `q` and of its opposite.
    #[inline(always)]
    pub fn relax_pair<L: Stencil, const FORCED: bool>(
        &self,
        simd: S,
        rates: &Rates<T>,
        q: usize,
        pair: &[Vector<T, S>; 2],
    ) -> [Vector<T, S>; 2] {
        let ([x, y, z], weight, u) = (L::VELOCITIES[q], T::from_f64(L::WEIGHTS[q]), &self.u);
        let nothing = Vector::<T, S>::splat(simd, T::from_f64(-0.0));
        let along = add_times(add_times(add_times(nothing, x, u[0]), y, u[1]), z, u[2]);
        let (mut slope, mut drift) =
            (self.quadratic * weight * along, self.linear * weight * along);
        if FORCED {
            slope += rates.even_source[q];
            drift += rates.odd_source[q];
        }
        let even =
            (pair[0] + pair[1]) * rates.half_keep_even + self.isotropic * weight + slope * along;
        let odd = (pair[0] - pair[1]) * rates.half_keep_odd + drift;
        [even + odd, even - odd]
    }
}

/// Replaces incoming populations by outgoing ones, and returns the density less 1.
#[inline(always)]
pub(super) fn collide<S: Simd, T: Real, L: Stencil, const FORCED: bool>(
    simd: S,
    rates: &Rates<T>,
    f: &mut Populations<T, S>,
) -> Vector<T, S> {
    let moments = Moments::<S, T>::of::<L, FORCED>(simd, rates, f);
    f[0] = moments.relax_rest::<L>(rates, f[0]);
    for_each_velocity!(L, |q| {
        if q % 2 == 1 {
            [f[q], f[opposite(q)]] =
                moments.relax_pair::<L, FORCED>(simd, rates, q, &[f[q], f[opposite(q)]]);
        }
    });
    moments.excess
}

/// `sum + factor * term`, for a factor of -1, 0 or 1 that is known when this is inlined.
#[inline(always)]
pub(super) fn add_times<S: Simd, V: SimdBase<S>>(sum: V, factor: i64, term: V) -> V {
    match factor {
        1 => sum + term,
        -1 => sum - term,
        _ => sum,
    }
}

#[inline(always)]
pub(super) fn inner<S: Simd, V: SimdBase<S> + std::ops::Mul<B, Output = V>, B: Copy, L: Stencil>(
    a: [V; 3],
    b: [B; 3],
) -> V {
    let planar = a[0] * b[0] + a[1] * b[1];
    if L::DIMENSIONS == 3 { planar + a[2] * b[2] } else { planar }
}
