//! The incompressible equilibrium of He and Luo (1997), times the rates of relaxation, with Guo's force.
//!
//! Momentum is the velocity at a density of 1, so a steady flow does not feel how the pressure
//! changes the lattice's density.

use haloflux_core::simd::{Native, Real, Simd, SimdBase};

use crate::model::stencil::{VelocitySet, quadratic_factors};

/// What relaxation adds to the populations of a vector of cells, before their weights.
#[derive(Clone, Copy)]
pub(super) struct Equilibrium<S: Simd, T: Real> {
    /// The density less 1, times the even rate.
    excess: Native<T, S>,
    /// u u times the even rate, with the force's work: xx, yy and zz.
    squares: [Native<T, S>; 3],
    /// The products yz, xz and xy of that tensor.
    products: [Native<T, S>; 3],
    /// u times the odd rate, with the force.
    drift: [Native<T, S>; 3],
}

impl<S: Simd, T: Real> Equilibrium<S, T> {
    /// `u` has half the force in it. `even` and `odd` are the rates.
    #[inline(always)]
    pub fn new(
        excess: Native<T, S>,
        u: &[Native<T, S>; 3],
        [even, odd]: [Native<T, S>; 2],
        force: Option<[T; 3]>,
    ) -> Self {
        let number = T::from_f64;
        let mut scaled = [u[0] * even, u[1] * even, u[2] * even];
        let mut drift = [u[0] * odd, u[1] * odd, u[2] * odd];
        let mut products = [u[1] * scaled[2], u[0] * scaled[2], u[0] * scaled[1]];
        if let Some([x, y, z]) = force {
            let (work, push) = (-even + number(2.0), odd * number(-0.5) + number(1.0));
            scaled = [scaled[0] + work * x, scaled[1] + work * y, scaled[2] + work * z];
            drift = [drift[0] + push * x, drift[1] + push * y, drift[2] + push * z];
            products = [
                (u[1] * scaled[2] + u[2] * scaled[1]) * number(0.5),
                (u[0] * scaled[2] + u[2] * scaled[0]) * number(0.5),
                (u[0] * scaled[1] + u[1] * scaled[0]) * number(0.5),
            ];
        }
        let squares = [u[0] * scaled[0], u[1] * scaled[1], u[2] * scaled[2]];
        Self { excess: excess * even, squares, products, drift }
    }

    /// The part that `q` shares with its opposite. Once this is unrolled over the velocities, the
    /// compiler forms each partial sum only once.
    #[inline(always)]
    pub fn even<L: VelocitySet>(&self, simd: S, q: usize) -> Native<T, S> {
        let ([x, y, z], weight, number) = (L::VELOCITIES[q], L::WEIGHTS[q], T::from_f64);
        let [of_all, of_own] = quadratic_factors(L::VELOCITIES.len(), L::VELOCITIES[q]);
        let mut even = self.excess * number(weight);
        if of_all != 0.0 {
            let all = [1, 1, i64::from(L::DIMENSIONS == 3)];
            even += combination::<S, T>(simd, all, &self.squares) * number(weight * of_all);
        }
        if q != 0 {
            let own = combination::<S, T>(simd, [x * x, y * y, z * z], &self.squares);
            even += own * number(weight * of_own);
        }
        if x * x + y * y + z * z > 1 {
            let products = times::<S, T>(&self.products, 9.0 * weight);
            even += combination::<S, T>(simd, [y * z, x * z, x * y], &products);
        }
        even
    }

    /// The part whose sign differs between `q` and its opposite.
    #[inline(always)]
    pub fn odd<L: VelocitySet>(&self, simd: S, q: usize) -> Native<T, S> {
        let drift = times::<S, T>(&self.drift, 3.0 * L::WEIGHTS[q]);
        combination::<S, T>(simd, L::VELOCITIES[q], &drift)
    }
}

#[inline(always)]
fn times<S: Simd, T: Real>(terms: &[Native<T, S>; 3], factor: f64) -> [Native<T, S>; 3] {
    let factor = T::from_f64(factor);
    [terms[0] * factor, terms[1] * factor, terms[2] * factor]
}

/// The sum of three terms with factors of -1, 0 or 1.
#[inline(always)]
fn combination<S: Simd, T: Real>(
    simd: S,
    [a, b, c]: [i64; 3],
    terms: &[Native<T, S>; 3],
) -> Native<T, S> {
    // x + -0 is x for every x, so the compiler drops the first addition.
    let nothing = Native::<T, S>::splat(simd, T::from_f64(-0.0));
    add_times(add_times(add_times(nothing, a, terms[0]), b, terms[1]), c, terms[2])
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
