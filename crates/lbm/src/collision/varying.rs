//! The [two-relaxation-time collision](crate::collision::trt), with rates that differ from cell to cell.

use haloflux_core::simd::{Native, Real, Simd};

use super::relaxation::Relaxation;
use super::stress::{Stress, VaryingConstants};
use super::trt::{Moments, Trt};
use crate::model::stencil::{MOST_VELOCITIES, VelocitySet, for_each_velocity, opposite};

pub(super) struct VaryingTrt;

impl Relaxation for VaryingTrt {
    /// With the even and the odd rate.
    type Moments<S: Simd, T: Real> = (Moments<S, T>, [Native<T, S>; 2]);

    #[inline(always)]
    fn moments<S: Simd, T: Real, L: VelocitySet>(
        constants: &VaryingConstants<T>,
        stress: &Stress<S, T>,
        even: Native<T, S>,
    ) -> Self::Moments<S, T> {
        let (half, mut u) = (T::from_f64(0.5), stress.u);
        // Tau less 1/2, over tau. The odd rate follows so that Λ stays as it is.
        let viscous = -even * half + T::from_f64(1.0);
        let odd = match constants.magic {
            Some(magic) => viscous / (viscous * half + even * magic),
            None => even,
        };
        if let Some(force) = constants.force {
            u = [u[0] + force[0] * half, u[1] + force[1] * half, u[2] + force[2] * half];
        }
        (Moments { excess: stress.excess, u }, [even, odd])
    }

    #[inline(always)]
    unsafe fn relax<S: Simd, T: Real, L: VelocitySet>(
        simd: S,
        constants: &VaryingConstants<T>,
        (moments, rates): &Self::Moments<S, T>,
        cells: *mut T,
        slots: &[isize; MOST_VELOCITIES],
    ) {
        let (trt, rest) =
            (Trt::new(moments, *rates, constants.force), cells.wrapping_offset(slots[0]));
        // SAFETY: the caller's promise.
        unsafe { T::store::<S>(trt.relax_rest::<L>(simd, T::load(simd, rest)), rest) };
        for_each_velocity!(L, |q| {
            if q % 2 == 1 {
                let [one, other] =
                    [cells.wrapping_offset(slots[q]), cells.wrapping_offset(slots[opposite(q)])];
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
