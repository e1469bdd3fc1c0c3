//! A cell's moments up to the second order, and the eddy viscosity that they give.

use haloflux_core::simd::{Native, Real, Simd, SimdBase, SimdFloat};

use super::equilibrium::add_times;
use super::parameters::Parameters;
use super::trt::PopulationVectors;
use crate::model::stencil::{VelocitySet, for_each_velocity, opposite};

/// What the collisions with varying rates need, in the kernel's precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct VaryingConstants<T> {
    tau: T,
    /// One over that.
    rate: T,
    /// 18 times the square of Smagorinsky's constant.
    eddy: Option<T>,
    /// TRT's Λ.
    pub magic: Option<T>,
    pub force: Option<[T; 3]>,
}

impl<T: Real> VaryingConstants<T> {
    pub fn new(Parameters { fluid, magic, smagorinsky, .. }: &Parameters) -> Self {
        Self {
            tau: T::from_f64(fluid.tau),
            rate: T::from_f64(1.0 / fluid.tau),
            eddy: smagorinsky.map(|constant| T::from_f64(18.0 * constant * constant)),
            magic: magic.map(T::from_f64),
            force: fluid.is_forced().then(|| fluid.force.map(T::from_f64)),
        }
    }
}

/// The moments of the incoming populations.
#[derive(Clone, Copy)]
pub(super) struct Stress<S: Simd, T: Real> {
    /// The density less 1.
    pub excess: Native<T, S>,
    /// The mean of their velocities, with no part of the force.
    pub u: [Native<T, S>; 3],
    /// The variances of their velocities, less the 1/3 of equilibrium.
    pub normal: [Native<T, S>; 3],
    /// The covariances yz, xz and xy.
    pub shear: [Native<T, S>; 3],
}

impl<S: Simd, T: Real> Stress<S, T> {
    #[inline(always)]
    pub fn of<L: VelocitySet>(simd: S, f: &PopulationVectors<T, S>) -> Self {
        // x + -0 is x for every x, so the compiler drops the first addition of each sum.
        let nothing = [Native::<T, S>::splat(simd, T::from_f64(-0.0)); 3];
        let (mut excess, mut momentum, mut squares, mut products) =
            (f[0], nothing, nothing, nothing);
        for_each_velocity!(L, |q| {
            if q % 2 == 1 {
                let ([x, y, z], even, odd) =
                    (L::VELOCITIES[q], f[q] + f[opposite(q)], f[q] - f[opposite(q)]);
                excess += even;
                momentum = add_each::<S, _>(&momentum, [x, y, z], odd);
                squares = add_each::<S, _>(&squares, [x * x, y * y, z * z], even);
                products = add_each::<S, _>(&products, [y * z, x * z, x * y], even);
            }
        });
        let ([u, v, w], pressure) = (momentum, excess * T::from_f64(1.0 / 3.0));
        Self {
            excess,
            u: [u, v, w],
            normal: [
                squares[0] - pressure - u * u,
                squares[1] - pressure - v * v,
                squares[2] - pressure - w * w,
            ],
            shear: [products[0] - v * w, products[1] - u * w, products[2] - u * v],
        }
    }

    /// One over tau, with the sponge's part and Smagorinsky's (Hou and others, 1996).
    #[inline(always)]
    pub fn shear_rate<L: VelocitySet>(
        &self,
        simd: S,
        constants: &VaryingConstants<T>,
        added_tau: Option<&[T]>,
    ) -> Native<T, S> {
        let mut tau = Native::<T, S>::splat(simd, constants.tau);
        match (added_tau, constants.eddy) {
            (None, None) => return Native::<T, S>::splat(simd, constants.rate),
            (Some(added), _) => tau += Native::<T, S>::from_slice(simd, added),
            (None, Some(_)) => {}
        }
        if let Some(eddy) = constants.eddy {
            let shear = if L::DIMENSIONS == 3 {
                squared::<S, _, L>(&self.shear)
            } else {
                self.shear[2] * self.shear[2]
            };
            let stress = (squared::<S, _, L>(&self.normal) + shear + shear) * T::from_f64(2.0);
            tau = (tau + (tau * tau + stress.sqrt() * eddy).sqrt()) * T::from_f64(0.5);
        }
        Native::<T, S>::splat(simd, T::from_f64(1.0)) / tau
    }
}

#[inline(always)]
fn squared<S: Simd, V: SimdBase<S>, L: VelocitySet>(vector: &[V; 3]) -> V {
    let planar = vector[0] * vector[0] + vector[1] * vector[1];
    if L::DIMENSIONS == 3 { planar + vector[2] * vector[2] } else { planar }
}

#[inline(always)]
fn add_each<S: Simd, V: SimdBase<S>>(sums: &[V; 3], factors: [i64; 3], term: V) -> [V; 3] {
    [
        add_times(sums[0], factors[0], term),
        add_times(sums[1], factors[1], term),
        add_times(sums[2], factors[2], term),
    ]
}
