//! The [two-relaxation-time collision](super::collision), with rates that differ from cell to cell.

use haloflux_core::simd::{Real, Simd, SimdBase, Vector};

use super::collider::Relaxation;
use super::collision::{add_times, inner};
use super::for_each_velocity;
use super::stress::{Constants, Stress};
use crate::stencil::{MOST_VELOCITIES, Stencil, opposite};

pub(super) struct VaryingTrt;

/// The first five are those of the collision at fixed rates.
#[derive(Clone, Copy)]
pub(super) struct Moments<S: Simd, T: Real> {
    u: [Vector<T, S>; 3],
    isotropic: Vector<T, S>,
    quadratic: Vector<T, S>,
    linear: Vector<T, S>,
    /// Half of what the even and odd parts keep of themselves.
    half_keep: [Vector<T, S>; 2],
}

impl Relaxation for VaryingTrt {
    type Moments<S: Simd, T: Real> = Moments<S, T>;

    #[inline(always)]
    fn moments<S: Simd, T: Real, L: Stencil>(
        constants: &Constants<T>,
        stress: &Stress<S, T>,
        even: Vector<T, S>,
    ) -> Moments<S, T> {
        let (number, density, mut u) = (T::from_f64, stress.excess + T::from_f64(1.0), stress.u);
        // Tau less 1/2, over tau. The odd rate follows so that Λ stays as it is.
        let viscous = even * number(-0.5) + number(1.0);
        let odd = match constants.magic {
            Some(magic) => viscous / (viscous * number(0.5) + even * magic),
            None => even,
        };
        if let Some(force) = constants.force {
            let half = stress.volume * number(0.5);
            u = [u[0] + half * force[0], u[1] + half * force[1], u[2] + half * force[2]];
        }
        let mut isotropic =
            (stress.excess - density * inner::<S, _, _, L>(u, u) * number(1.5)) * even;
        if let Some(force) = constants.force {
            isotropic -= inner::<S, _, _, L>(u, force) * viscous * number(3.0);
        }
        Moments {
            u,
            isotropic,
            quadratic: density * even * number(4.5),
            linear: density * odd * number(3.0),
            half_keep: [even * number(-0.5) + number(0.5), odd * number(-0.5) + number(0.5)],
        }
    }

    #[inline(always)]
    unsafe fn relax<S: Simd, T: Real, L: Stencil>(
        simd: S,
        constants: &Constants<T>,
        moments: &Moments<S, T>,
        cells: *mut T,
        slots: &[isize; MOST_VELOCITIES],
    ) {
        let Moments { u, isotropic, quadratic, linear, half_keep: [keep_even, keep_odd] } =
            *moments;
        let (number, nothing) = (T::from_f64, Vector::<T, S>::splat(simd, T::from_f64(-0.0)));
        let rest = cells.wrapping_offset(slots[0]);
        // SAFETY: the caller's promise.
        unsafe {
            T::store::<S>(
                T::load(simd, rest) * (keep_even + keep_even) + isotropic * number(L::WEIGHTS[0]),
                rest,
            )
        };
        for_each_velocity!(L, |q| {
            if q % 2 == 1 {
                let ([x, y, z], weight) = (L::VELOCITIES[q], number(L::WEIGHTS[q]));
                let along = add_times(add_times(add_times(nothing, x, u[0]), y, u[1]), z, u[2]);
                let (mut slope, mut drift) = (quadratic * weight * along, linear * weight * along);
                if let Some(force) = constants.force {
                    let pull = x as f64 * force[0].into()
                        + y as f64 * force[1].into()
                        + z as f64 * force[2].into();
                    slope += (keep_even + number(0.5)) * number(9.0 * L::WEIGHTS[q] * pull);
                    drift += (keep_odd + number(0.5)) * number(3.0 * L::WEIGHTS[q] * pull);
                }
                let [one, other] =
                    [cells.wrapping_offset(slots[q]), cells.wrapping_offset(slots[opposite(q)])];
                // SAFETY: the caller's promise.
                unsafe {
                    let pair = [T::load(simd, one), T::load(simd, other)];
                    let even = (pair[0] + pair[1]) * keep_even + isotropic * weight + slope * along;
                    let odd = (pair[0] - pair[1]) * keep_odd + drift;
                    T::store::<S>(even - odd, one);
                    T::store::<S>(even + odd, other);
                }
            }
        });
    }
}
