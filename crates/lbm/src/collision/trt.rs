//! The two-relaxation-time collision. BGK is the case of equal rates.
//!
//! The equilibrium is the incompressible one of He and Luo (1997), with Guo's force. Momentum is
//! the velocity at a density of 1, so a steady flow does not feel how the pressure changes the
//! lattice's density, and no cell needs a division.

use haloflux_core::simd::{Native, Real, Simd, fma};

use super::lanes::{Lanes, force};
use super::moments::Moments;
use super::pairs::{
    CORNERS, CellVector, along, at_corners, diagonals, for_each_axis, for_each_plane, has_corners,
};
use super::parameters::Constants;
use super::relaxation::{Relaxation, Triple};
use super::viscosity::shear_rate;
use crate::model::stencil::{VelocitySet, quadratic_factors};

/// At rates that are the same in every cell. The compiler takes their products out of the loop, and without buoyancy those of the force.
pub(super) struct FixedTrt<const FORCED: bool, const BUOYANT: bool = false>;

/// At rates that differ from cell to cell.
pub(super) struct VaryingTrt;

impl<const FORCED: bool, const BUOYANT: bool> Relaxation for FixedTrt<FORCED, BUOYANT> {
    /// The density less 1, the momentum, and the warmth.
    type Kept<S: Simd, T: Real> = (Native<T, S>, Triple<S, T>, Native<T, S>);

    const IS_SHORT: bool = true;

    #[inline(always)]
    fn excess<S: Simd, T: Real>(kept: &Self::Kept<S, T>) -> Native<T, S> {
        kept.0
    }

    #[inline(always)]
    fn prepare<S: Simd, T: Real, L: VelocitySet>(
        cell: CellVector<S, T>,
        _: &Constants<T>,
        moments: &Moments<S, T>,
        local: Lanes<T>,
    ) -> Self::Kept<S, T> {
        (moments.excess, moments.u, if BUOYANT { local.warmth(cell) } else { moments.excess })
    }

    #[inline(always)]
    fn relax<S: Simd, T: Real, L: VelocitySet>(
        cell: CellVector<S, T>,
        constants: &Constants<T>,
        (excess, u, warmth): &Self::Kept<S, T>,
    ) {
        let rates = [cell.splat(constants.rates[0]), cell.splat(constants.rates[1])];
        let force =
            if FORCED { Some(force(cell, constants, BUOYANT.then_some(*warmth))) } else { None };
        Trt::new::<L>(cell, *excess, u, rates, force).relax::<L>();
    }
}

impl Relaxation for VaryingTrt {
    /// The density less 1, the momentum, the even and the odd rate, and the warmth.
    type Kept<S: Simd, T: Real> = (Native<T, S>, Triple<S, T>, [Native<T, S>; 2], Native<T, S>);

    #[inline(always)]
    fn excess<S: Simd, T: Real>(kept: &Self::Kept<S, T>) -> Native<T, S> {
        kept.0
    }

    #[inline(always)]
    fn prepare<S: Simd, T: Real, L: VelocitySet>(
        cell: CellVector<S, T>,
        constants: &Constants<T>,
        moments: &Moments<S, T>,
        local: Lanes<T>,
    ) -> Self::Kept<S, T> {
        let even = shear_rate::<S, T, L>(cell, constants, moments, local);
        // Tau less 1/2, over tau. The odd rate follows so that Λ stays as it is.
        let viscous = fma(even, cell.number(-0.5), cell.number(1.0));
        let odd = match constants.magic {
            Some(magic) => viscous / fma(even, cell.splat(magic), viscous * cell.number(0.5)),
            None => even,
        };
        (moments.excess, moments.u, [even, odd], local.warmth(cell))
    }

    #[inline(always)]
    fn relax<S: Simd, T: Real, L: VelocitySet>(
        cell: CellVector<S, T>,
        constants: &Constants<T>,
        (excess, u, rates, warmth): &Self::Kept<S, T>,
    ) {
        let is_pushed = constants.is_forced || constants.is_buoyant;
        let force = if is_pushed {
            Some(force(cell, constants, constants.is_buoyant.then_some(*warmth)))
        } else {
            None
        };
        Trt::new::<L>(cell, *excess, u, *rates, force).relax::<L>();
    }
}

/// Some terms of the equilibrium, and a factor that they still lack.
#[derive(Clone, Copy)]
struct Terms<S: Simd, T: Real> {
    values: Triple<S, T>,
    factor: Native<T, S>,
}

/// The equilibrium times the rates, with the force, and what the populations keep of themselves.
struct Trt<'a, S: Simd, T: Real> {
    cell: CellVector<'a, S, T>,
    excess: Native<T, S>,
    even_rate: Native<T, S>,
    /// The tensor u u, with the force's work: xx, yy and zz, and then yz, xz and xy.
    squares: Terms<S, T>,
    products: Terms<S, T>,
    /// The velocity, with the force.
    drift: Terms<S, T>,
    /// Half of what the even and the odd part keep.
    half_keep: [Native<T, S>; 2],
}

impl<'a, S: Simd, T: Real> Trt<'a, S, T> {
    #[inline(always)]
    fn new<L: VelocitySet>(
        cell: CellVector<'a, S, T>,
        excess: Native<T, S>,
        momentum: &Triple<S, T>,
        [even, odd]: [Native<T, S>; 2],
        force: Option<Triple<S, T>>,
    ) -> Self {
        let (half, one, mut u) = (cell.number(0.5), cell.number(1.0), *momentum);
        let half_keep = [half - even * half, half - odd * half];
        let mut squares = Terms { values: u, factor: even };
        let (mut products, mut drift) = (squares, Terms { values: u, factor: odd });
        if let Some(force) = force {
            let (work, push, mut worked) = (cell.number(2.0) - even, one - odd * half, u);
            for_each_axis!(L, |axis| {
                let force = force[axis];
                u[axis] += force * half;
                worked[axis] = fma(u[axis], even, work * force);
                drift.values[axis] = fma(u[axis], odd, push * force);
                squares.values[axis] = u[axis] * worked[axis];
            });
            for_each_plane!(L, |[a, b, across], _| {
                products.values[across] = fma(u[a], worked[b], u[b] * worked[a]);
            });
            (squares.factor, products.factor, drift.factor) = (one, half, one);
        } else {
            squares.values = [u[0] * u[0], u[1] * u[1], u[2] * u[2]];
            products.values = [u[1] * u[2], u[0] * u[2], u[0] * u[1]];
        }
        Self { cell, excess, even_rate: even, squares, products, drift, half_keep }
    }

    #[inline(always)]
    fn relax<L: VelocitySet>(&self) {
        let (cell, squares, products) = (self.cell, self.squares.values, self.products.values);
        let planar = squares[0] + squares[1];
        let all = if const { L::DIMENSIONS == 3 } { planar + squares[2] } else { planar };
        let keep = self.half_keep[0] + self.half_keep[0];
        cell.set(0, fma(cell.get(0), keep, self.shell::<L>(0, all).shared));

        let shell = self.shell::<L>(along(0), all);
        for_each_axis!(L, |axis| {
            self.send(
                along(axis),
                fma(squares[axis], shell.of_own, shell.shared),
                shell.drift[axis],
            );
        });

        let Shell { shared, of_own, of_product, drift } =
            self.shell::<L>(diagonals::<L>(0)[0], all);
        for_each_plane!(L, |[a, b, across], [rising, falling]| {
            let (even, product) = (fma(squares[a] + squares[b], of_own, shared), products[across]);
            self.send(rising, fma(product, of_product, even), drift[a] + drift[b]);
            self.send(falling, fma(-product, of_product, even), drift[a] - drift[b]);
        });

        if const { has_corners::<L>() } {
            let Shell { shared, of_own, of_product, drift } = self.shell::<L>(CORNERS[0], all);
            let [yz, xz, xy] =
                [products[0] * of_product, products[1] * of_product, products[2] * of_product];
            let even = at_corners(fma(all, of_own, shared), xy, xz, yz);
            let (north, south) = (drift[0] + drift[1], drift[0] - drift[1]);
            self.send(CORNERS[0], even[0], north + drift[2]);
            self.send(CORNERS[1], even[1], north - drift[2]);
            self.send(CORNERS[2], even[2], south + drift[2]);
            self.send(CORNERS[3], even[3], south - drift[2]);
        }
    }

    /// For the velocities as long as `q`, given the sum of `all` squares.
    #[inline(always)]
    fn shell<L: VelocitySet>(&self, q: usize, all: Native<T, S>) -> Shell<S, T> {
        let (cell, weight, Terms { values: drift, factor }) =
            (self.cell, L::WEIGHTS[q], self.drift);
        let [of_all, of_own] = quadratic_factors(L::VELOCITIES.len(), L::VELOCITIES[q]);
        let mut shared = self.excess * (self.even_rate * cell.number(weight));
        if of_all != 0.0 {
            shared = fma(all, self.squares.factor * cell.number(weight * of_all), shared);
        }
        let of_drift = factor * cell.number(3.0 * weight);
        Shell {
            shared,
            of_own: self.squares.factor * cell.number(weight * of_own),
            of_product: self.products.factor * cell.number(9.0 * weight),
            drift: [drift[0] * of_drift, drift[1] * of_drift, drift[2] * of_drift],
        }
    }

    /// Relaxes the pair of `q`, given what the equilibrium adds to its even and its odd part.
    #[inline(always)]
    fn send(&self, q: usize, even: Native<T, S>, odd: Native<T, S>) {
        let [sum, difference] = self.cell.pair(q);
        self.cell.send(
            q,
            fma(sum, self.half_keep[0], even),
            fma(difference, self.half_keep[1], odd),
        );
    }
}

/// The equilibrium of all velocities of one length, with their weight.
struct Shell<S: Simd, T: Real> {
    /// What they all get.
    shared: Native<T, S>,
    /// The factors of the squares along a velocity's own axes, and of their products.
    of_own: Native<T, S>,
    of_product: Native<T, S>,
    drift: Triple<S, T>,
}
