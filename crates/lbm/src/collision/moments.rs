//! The moments of a cell's incoming populations, up to the second order.

use haloflux_core::simd::{Native, Real, Simd, fma};

use super::pairs::{
    CORNERS, CellVector, along, at_corners, butterfly, for_each_axis, for_each_plane, has_corners,
};
use crate::model::stencil::VelocitySet;

/// The compiler drops the sums of those that a collision does not use.
#[derive(Clone, Copy)]
pub(super) struct Moments<S: Simd, T: Real> {
    /// The density less 1.
    pub excess: Native<T, S>,
    /// The mean of their velocities, with no part of the force.
    pub u: [Native<T, S>; 3],
    /// The variances of their velocities, less the 1/3 of equilibrium.
    pub normal: [Native<T, S>; 3],
    /// The covariances yz, xz and xy.
    pub shear: [Native<T, S>; 3],
}

impl<S: Simd, T: Real> Moments<S, T> {
    #[inline(always)]
    pub fn of<L: VelocitySet>(cell: CellVector<S, T>) -> Self {
        let zeros = [cell.number(0.0); 3];
        let (mut excess, mut u, mut normal, mut shear) = (cell.get(0), zeros, zeros, zeros);
        for_each_axis!(L, |axis| {
            [normal[axis], u[axis]] = cell.pair(along(axis));
            excess += normal[axis];
        });
        for_each_plane!(L, |[a, b, across], [rising, falling]| {
            let (rising, falling) = (cell.pair(rising), cell.pair(falling));
            let [sum, product] = butterfly(rising[0], falling[0]);
            let [along_a, along_b] = butterfly(rising[1], falling[1]);
            (excess, shear[across]) = (excess + sum, product);
            (u[a], u[b]) = (u[a] + along_a, u[b] + along_b);
            (normal[a], normal[b]) = (normal[a] + sum, normal[b] + sum);
        });
        if const { has_corners::<L>() } {
            let (a, b) = (cell.pair(CORNERS[0]), cell.pair(CORNERS[1]));
            let (c, d) = (cell.pair(CORNERS[2]), cell.pair(CORNERS[3]));
            // This transform is its own transpose.
            let [sum, xz, xy, yz] = at_corners(a[0], c[0], b[0], d[0]);
            let [x, z, y, _] = at_corners(a[1], c[1], b[1], d[1]);
            excess += sum;
            u = [u[0] + x, u[1] + y, u[2] + z];
            normal = [normal[0] + sum, normal[1] + sum, normal[2] + sum];
            shear = [shear[0] + yz, shear[1] + xz, shear[2] + xy];
        }
        let pressure = excess * cell.number(1.0 / 3.0);
        for_each_axis!(L, |axis| {
            normal[axis] = fma(-u[axis], u[axis], normal[axis] - pressure);
        });
        for_each_plane!(L, |[a, b, across], _| {
            shear[across] = fma(-u[a], u[b], shear[across]);
        });
        Self { excess, u, normal, shear }
    }
}
