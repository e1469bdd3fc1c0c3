//! The cumulant collision of Geier, Schönherr, Pasquali and Krafczyk (2015), with every rate but
//! that of shear at 1.
//!
//! No cumulant above the second order then survives. So the outgoing populations have the moments
//! of a Gaussian, and follow from ten numbers. A force only shifts its mean. Stein's lemma gives
//! each raw moment from lower ones: E(x g) = E(x) E(g) + Σ cov(x, y) E(∂g/∂y).
//!
//! It is incompressible, like [TRT](super::trt): the Gaussian has a density of 1, and the rest of
//! the density is at rest. D3Q19 has only the moments of its three planes.

use haloflux_core::simd::{Native, Real, Simd, fma};

use super::lanes::{Lanes, force};
use super::moments::Moments;
use super::pairs::{
    CORNERS, CellVector, along, at_corners, butterfly, for_each_axis, for_each_plane, has_corners,
};
use super::parameters::Constants;
use super::relaxation::{Relaxation, Triple};
use super::viscosity::shear_rate;
use crate::model::stencil::VelocitySet;

const THIRD: f64 = 1.0 / 3.0;

pub(super) struct Cumulant;

impl Relaxation for Cumulant {
    /// The moments of the outgoing populations.
    type Kept<S: Simd, T: Real> = Moments<S, T>;

    #[inline(always)]
    fn excess<S: Simd, T: Real>(kept: &Self::Kept<S, T>) -> Native<T, S> {
        kept.excess
    }

    #[inline(always)]
    fn prepare<S: Simd, T: Real, L: VelocitySet>(
        cell: CellVector<S, T>,
        constants: &Constants<T>,
        moments: &Moments<S, T>,
        local: Lanes<T>,
    ) -> Moments<S, T> {
        let Moments { excess, mut u, mut normal, mut shear } = *moments;
        let rate = shear_rate::<S, T, L>(cell, constants, moments, local);
        let (keep, per_axis) = (cell.number(1.0) - rate, 1.0 / L::DIMENSIONS as f64);
        let pressure = total::<S, T, L>(&normal) * cell.number(per_axis);
        // The lattice lacks the third moment along an axis. This makes up for it, from the
        // velocity's derivatives, so that the viscosity does not depend on the speed.
        let mut lack = normal;
        for_each_axis!(L, |axis| {
            normal[axis] -= pressure;
            lack[axis] = u[axis] * u[axis] * fma(rate, normal[axis], pressure);
        });
        let gain = fma(keep, cell.number(2.25), cell.number(2.25));
        let shared = total::<S, T, L>(&lack) * (keep * cell.number(-2.25 * per_axis));
        let force = force(
            cell,
            constants,
            if constants.is_buoyant { Some(local.warmth(cell)) } else { None },
        );
        for_each_axis!(L, |axis| {
            normal[axis] = fma(keep, normal[axis], fma(gain, lack[axis], shared));
            u[axis] += force[axis];
        });
        shear = [keep * shear[0], keep * shear[1], keep * shear[2]];
        Moments { excess, u, normal, shear }
    }

    #[inline(always)]
    fn relax<S: Simd, T: Real, L: VelocitySet>(
        cell: CellVector<S, T>,
        _: &Constants<T>,
        gaussian: &Moments<S, T>,
    ) {
        let mut raw = RawMoments::of::<L>(cell, gaussian);
        if const { has_corners::<L>() } {
            raw.send_corners::<L>(cell, gaussian);
        }
        raw.send_planes_and_axes::<L>(cell);
    }
}

#[inline(always)]
fn total<S: Simd, T: Real, L: VelocitySet>(values: &Triple<S, T>) -> Native<T, S> {
    let planar = values[0] + values[1];
    if const { L::DIMENSIONS == 3 } { planar + values[2] } else { planar }
}

/// The raw moments within the planes, of the outgoing populations that are not yet sent. They are
/// less their values at rest, as the populations are, and are named by their orders.
struct RawMoments<S: Simd, T: Real> {
    m0: Native<T, S>,
    /// By axis.
    m1: Triple<S, T>,
    m2: Triple<S, T>,
    /// By the axis across the plane.
    m11: Triple<S, T>,
    m22: Triple<S, T>,
    /// By the axis of order 2, and then that of order 1.
    m21: [Triple<S, T>; 3],
    /// What turns an `m2` into the Gaussian's own moment. A third of it does so for an `m22`.
    to_gaussian: Native<T, S>,
}

impl<S: Simd, T: Real> RawMoments<S, T> {
    #[inline(always)]
    fn of<L: VelocitySet>(cell: CellVector<S, T>, gaussian: &Moments<S, T>) -> Self {
        let (Moments { excess, u, normal, shear }, third) = (*gaussian, cell.number(THIRD));
        let (mut m2, mut m11, mut m22, mut m21) = (u, u, u, [u; 3]);
        let (pressure, mut whole) = (excess * third, u);
        let to_gaussian = third - pressure;
        for_each_axis!(L, |axis| {
            m2[axis] = fma(u[axis], u[axis], normal[axis] + pressure);
            whole[axis] = m2[axis] + to_gaussian;
        });
        for_each_plane!(L, |[a, b, across], _| {
            let twice = shear[across] + shear[across];
            m11[across] = fma(u[a], u[b], shear[across]);
            m21[a][b] = fma(u[b], whole[a], twice * u[a]);
            m21[b][a] = fma(u[a], whole[b], twice * u[b]);
            let of_variance = fma(normal[b], whole[a], m2[a] * third);
            m22[across] = fma(u[b], m21[a][b], fma(twice, m11[across], of_variance));
        });
        Self { m0: excess, m1: u, m2, m11, m22, m21, to_gaussian }
    }

    /// Only the corners have moments with an order along every axis.
    #[inline(always)]
    fn send_corners<L: VelocitySet>(&mut self, cell: CellVector<S, T>, gaussian: &Moments<S, T>) {
        let (Moments { u, normal, shear, .. }, third) = (*gaussian, cell.number(THIRD));
        let Self { m2, m11, m22, m21, to_gaussian, .. } = *self;
        let twice = [shear[0] + shear[0], shear[1] + shear[1], shear[2] + shear[2]];
        // Each by the axis whose order differs.
        let (mut m112, mut m221, mut whole) = (u, u, u);
        for_each_plane!(L, |[a, b, c], _| {
            let of_shear = fma(twice[a], m11[b], shear[c] * (m2[c] + to_gaussian));
            m112[c] = fma(u[b], m21[c][a], of_shear);
            whole[c] = fma(to_gaussian, third, m22[c]);
            m221[c] = fma(u[c], whole[c], fma(twice[b], m21[b][a], twice[a] * m21[a][b]));
        });
        let m111 = fma(u[2], m11[2], fma(shear[1], u[1], shear[0] * u[0]));
        let of_variance = fma(normal[2], whole[2], m22[2] * third);
        let m222 = fma(u[2], m221[2], fma(twice[1], m112[1], fma(twice[0], m112[0], of_variance)));

        let even = at_corners(m222, m112[2], m112[1], m112[0]);
        let odd = at_corners(m221[0], m221[1], m221[2], m111);
        cell.send_share(CORNERS[0], 0.125, even[0], odd[0]);
        cell.send_share(CORNERS[1], 0.125, even[1], odd[1]);
        cell.send_share(CORNERS[2], 0.125, even[2], odd[2]);
        cell.send_share(CORNERS[3], 0.125, even[3], odd[3]);
        self.m0 -= m222;
        for_each_plane!(L, |[a, b, c], _| {
            (self.m1[c], self.m2[c]) = (self.m1[c] - m221[c], m2[c] - m222);
            (self.m11[c], self.m22[c]) = (m11[c] - m112[c], m22[c] - m222);
            (self.m21[a][b], self.m21[b][a]) = (m21[a][b] - m221[b], m21[b][a] - m221[a]);
        });
    }

    #[inline(always)]
    fn send_planes_and_axes<L: VelocitySet>(&self, cell: CellVector<S, T>) {
        let Self { mut m0, mut m1, mut m2, m11, m22, m21, .. } = *self;
        for_each_plane!(L, |[a, b, across], [rising, falling]| {
            let (even, odd) =
                (butterfly(m22[across], m11[across]), butterfly(m21[b][a], m21[a][b]));
            cell.send_share(rising, 0.25, even[0], odd[0]);
            cell.send_share(falling, 0.25, even[1], odd[1]);
            m0 -= m22[across];
            (m1[a], m1[b]) = (m1[a] - m21[b][a], m1[b] - m21[a][b]);
            (m2[a], m2[b]) = (m2[a] - m22[across], m2[b] - m22[across]);
        });
        for_each_axis!(L, |axis| {
            cell.send_share(along(axis), 0.5, m2[axis], m1[axis]);
            m0 -= m2[axis];
        });
        cell.set(0, m0);
    }
}
