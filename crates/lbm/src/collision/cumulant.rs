//! The cumulant collision of Geier, Schönherr, Pasquali and Krafczyk (2015), with every rate but
//! that of shear at 1.
//!
//! No cumulant above the second order then survives. So the outgoing populations have the central
//! moments of a Gaussian, and follow from ten numbers. A force only shifts its mean. Populations
//! and moments are both kept less their values at rest.
//!
//! It is incompressible, like the [equilibrium](crate::collision::equilibrium) of TRT: the Gaussian has a
//! density of 1, and the rest of the density is at rest.
//!
//! D3Q19 has only the moments of its three planes, so each of those is relaxed as D2Q9 is.

use haloflux_core::simd::{Native, Real, Simd, SimdBase};

use super::relaxation::Relaxation;
use super::stress::{Stress, VaryingConstants};
use crate::model::stencil::{MOST_VELOCITIES, VelocitySet, for_each_velocity};

const THIRD: f64 = 1.0 / 3.0;

pub(super) struct Cumulant;

impl Relaxation for Cumulant {
    /// The moments of the outgoing populations.
    type Moments<S: Simd, T: Real> = Stress<S, T>;

    #[inline(always)]
    fn moments<S: Simd, T: Real, L: VelocitySet>(
        constants: &VaryingConstants<T>,
        stress: &Stress<S, T>,
        even: Native<T, S>,
    ) -> Stress<S, T> {
        let (number, Stress { u, normal, shear, .. }) = (T::from_f64, *stress);
        let (keep, pressure) = (-even + number(1.0), mean::<S, T, L>(&normal));
        let deviation = [normal[0] - pressure, normal[1] - pressure, normal[2] - pressure];
        // The lattice lacks the third moment along an axis. This makes up for it, from the
        // velocity's derivatives, so that the viscosity does not depend on the speed.
        let lack = [
            u[0] * u[0] * (even * deviation[0] + pressure),
            u[1] * u[1] * (even * deviation[1] + pressure),
            u[2] * u[2] * (even * deviation[2] + pressure),
        ];
        let gain = (keep + number(1.0)) * number(2.25);
        let shared = mean::<S, T, L>(&lack) * keep * number(2.25);
        let mut relaxed = *stress;
        relaxed.normal = [
            keep * deviation[0] + gain * lack[0] - shared,
            keep * deviation[1] + gain * lack[1] - shared,
            keep * deviation[2] + gain * lack[2] - shared,
        ];
        relaxed.shear = [keep * shear[0], keep * shear[1], keep * shear[2]];
        if let Some(force) = constants.force {
            relaxed.u = [u[0] + force[0], u[1] + force[1], u[2] + force[2]];
        }
        relaxed
    }

    #[inline(always)]
    unsafe fn relax<S: Simd, T: Real, L: VelocitySet>(
        simd: S,
        _: &VaryingConstants<T>,
        moments: &Stress<S, T>,
        cells: *mut T,
        slots: &[isize; MOST_VELOCITIES],
    ) {
        let Stress { excess, u, normal: [xx, yy, zz], shear: [yz, xz, xy], .. } = *moments;
        // x + -0 is x for every x, so the compiler drops such additions.
        let (number, zero) = (T::from_f64, Native::<T, S>::splat(simd, T::from_f64(-0.0)));
        // Products of variances, less their values at rest, and the central moments by Isserlis' theorem.
        let [x, y, z] = [xx + number(THIRD), yy + number(THIRD), zz + number(THIRD)];
        let [yz2, xz2, xy2] = [yz * (yz + yz), xz * (xz + xz), xy * (xy + xy)];
        let both = xx * y + yy * number(THIRD);
        let (k200, k020, k110, k220) = (xx, yy, xy, both + xy2);
        let across_z = [[zero, zero, k020], [zero, k110, zero], [k200, zero, k220]];
        if const { L::DIMENSIONS == 2 } {
            let plane = plane::<S, T>(across_z, 1.0, &u);
            // SAFETY: the caller's promise.
            return unsafe { store::<S, T, L>(&plane, excess, 0, cells, slots) };
        }
        let (k002, k101, k011) = (zz, xz, yz);
        let k202 = xx * z + zz * number(THIRD) + xz2;
        let k022 = yy * z + zz * number(THIRD) + yz2;
        if const { L::VELOCITIES.len() == 19 } {
            let across_y = [[zero, zero, k002], [zero, k101, zero], [k200, zero, k202]];
            let across_x = [[zero, zero, k002], [zero, k011, zero], [k020, zero, k022]];
            let [below, level, above] = without_corners::<S, T>(
                plane::<S, T>(across_z, 1.0, &u),
                plane::<S, T>(across_y, 1.0, &[u[0], u[2], zero]),
                plane::<S, T>(across_x, 1.0, &[u[1], u[2], zero]),
                zero,
            );
            // SAFETY: the caller's promise.
            return unsafe {
                store::<S, T, L>(&below, excess, -1, cells, slots);
                store::<S, T, L>(&level, excess, 0, cells, slots);
                store::<S, T, L>(&above, excess, 1, cells, slots);
            };
        }
        let [k211, k121, k112] =
            [x * k011 + (xy + xy) * k101, y * k101 + (xy + xy) * k011, z * k110 + (xz + xz) * k011];
        let k222 = both * z
            + zz * number(THIRD * THIRD)
            + x * yz2
            + y * xz2
            + z * xy2
            + xy * xz * yz * number(8.0);

        // Along z first. Every moment of an odd order is zero.
        let w = u[2];
        let columns = [
            [
                even_line::<S, T>(zero, k002, 1.0, w),
                odd_line::<S, T>(k011, w),
                even_line::<S, T>(k020, k022, THIRD, w),
            ],
            [
                odd_line::<S, T>(k101, w),
                even_line::<S, T>(k110, k112, 0.0, w),
                odd_line::<S, T>(k121, w),
            ],
            [
                even_line::<S, T>(k200, k202, THIRD, w),
                odd_line::<S, T>(k211, w),
                even_line::<S, T>(k220, k222, THIRD * THIRD, w),
            ],
        ];
        // SAFETY: the caller's promise.
        unsafe {
            store::<S, T, L>(
                &plane::<S, T>(layer(&columns, 0), WEIGHTS[0], &u),
                excess,
                -1,
                cells,
                slots,
            );
            store::<S, T, L>(
                &plane::<S, T>(layer(&columns, 1), WEIGHTS[1], &u),
                excess,
                0,
                cells,
                slots,
            );
            store::<S, T, L>(
                &plane::<S, T>(layer(&columns, 2), WEIGHTS[2], &u),
                excess,
                1,
                cells,
                slots,
            );
        }
    }
}

/// Of the velocities -1, 0 and 1 along one axis.
const WEIGHTS: [f64; 3] = [1.0 / 6.0, 2.0 / 3.0, 1.0 / 6.0];

type MomentTriple<T, S> = [Native<T, S>; 3];

#[inline(always)]
fn mean<S: Simd, T: Real, L: VelocitySet>(values: &MomentTriple<T, S>) -> Native<T, S> {
    let planar = values[0] + values[1];
    if L::DIMENSIONS == 3 {
        (planar + values[2]) * T::from_f64(THIRD)
    } else {
        planar * T::from_f64(0.5)
    }
}

#[inline(always)]
fn layer<V: Copy>([a, b, c]: &[[[V; 3]; 3]; 3], z: usize) -> [[V; 3]; 3] {
    [[a[0][z], a[1][z], a[2][z]], [b[0][z], b[1][z], b[2][z]], [c[0][z], c[1][z], c[2][z]]]
}

/// From moments by their order in x and y, to populations by their velocity along y and x.
/// `mass` is that of the plane at rest.
#[inline(always)]
fn plane<S: Simd, T: Real>(
    moments: [MomentTriple<T, S>; 3],
    mass: f64,
    u: &MomentTriple<T, S>,
) -> [MomentTriple<T, S>; 3] {
    let [a, b, c] = [
        line::<S, T>(moments[0], mass, u[1]),
        line::<S, T>(moments[1], 0.0, u[1]),
        line::<S, T>(moments[2], mass * THIRD, u[1]),
    ];
    [
        line::<S, T>([a[0], b[0], c[0]], mass * WEIGHTS[0], u[0]),
        line::<S, T>([a[1], b[1], c[1]], mass * WEIGHTS[1], u[0]),
        line::<S, T>([a[2], b[2], c[2]], mass * WEIGHTS[2], u[0]),
    ]
}

/// The populations of D3Q19 by their velocity along z, y and x, from their sums along each axis.
/// The sums are listed by y and x, by z and x, and by z and y. The corners are `zero`.
#[inline(always)]
fn without_corners<S: Simd, T: Real>(
    xy: [MomentTriple<T, S>; 3],
    xz: [MomentTriple<T, S>; 3],
    yz: [MomentTriple<T, S>; 3],
    zero: Native<T, S>,
) -> [[MomentTriple<T, S>; 3]; 3] {
    let [down, up] = [xz[0][1] - (yz[0][0] + yz[0][2]), xz[2][1] - (yz[2][0] + yz[2][2])];
    let [west, east] = [xy[1][0] - (xz[0][0] + xz[2][0]), xy[1][2] - (xz[0][2] + xz[2][2])];
    let [south, north] = [xy[0][1] - (yz[0][0] + yz[2][0]), xy[2][1] - (yz[0][2] + yz[2][2])];
    let rest = xy[1][1] - (down + up);
    [
        [[zero, yz[0][0], zero], [xz[0][0], down, xz[0][2]], [zero, yz[0][2], zero]],
        [[xy[0][0], south, xy[0][2]], [west, rest, east], [xy[2][0], north, xy[2][2]]],
        [[zero, yz[2][0], zero], [xz[2][0], up, xz[2][2]], [zero, yz[2][2], zero]],
    ]
}

/// From the moments 0, 1 and 2 about `u`, to the velocities -1, 0 and 1.
#[inline(always)]
fn line<S: Simd, T: Real>(
    [k0, k1, k2]: MomentTriple<T, S>,
    mass: f64,
    u: Native<T, S>,
) -> MomentTriple<T, S> {
    let first = k1 + with_mass::<S, T>(k0, mass) * u;
    from_raw::<S, T>(k0, first, k2 + (k1 + first) * u)
}

/// From central moments to the three velocities, where the moment 1 is zero.
#[inline(always)]
fn even_line<S: Simd, T: Real>(
    k0: Native<T, S>,
    k2: Native<T, S>,
    mass: f64,
    u: Native<T, S>,
) -> MomentTriple<T, S> {
    let first = with_mass::<S, T>(k0, mass) * u;
    from_raw::<S, T>(k0, first, k2 + first * u)
}

/// From central moments to the three velocities, where only the moment 1 is not zero.
#[inline(always)]
fn odd_line<S: Simd, T: Real>(k1: Native<T, S>, u: Native<T, S>) -> MomentTriple<T, S> {
    let (half, shift) = (k1 * T::from_f64(0.5), k1 * u);
    [shift - half, shift * T::from_f64(-2.0), shift + half]
}

#[inline(always)]
fn with_mass<S: Simd, T: Real>(k0: Native<T, S>, mass: f64) -> Native<T, S> {
    if mass == 0.0 { k0 } else { k0 + T::from_f64(mass) }
}

#[inline(always)]
fn from_raw<S: Simd, T: Real>(
    sum: Native<T, S>,
    first: Native<T, S>,
    second: Native<T, S>,
) -> MomentTriple<T, S> {
    let backward = (second - first) * T::from_f64(0.5);
    [backward, sum - second, backward + first]
}

/// Stores the populations that leave with this velocity along z, with their share of the `excess`.
///
/// # Safety
/// The slots of every lane are valid, and this thread's alone.
#[inline(always)]
unsafe fn store<S: Simd, T: Real, L: VelocitySet>(
    plane: &[MomentTriple<T, S>; 3],
    excess: Native<T, S>,
    along_z: i64,
    cells: *mut T,
    slots: &[isize; MOST_VELOCITIES],
) {
    for_each_velocity!(L, |q| {
        let [x, y, z] = L::VELOCITIES[q];
        if -z == along_z {
            let moving = plane[(1 - y) as usize][(1 - x) as usize];
            let population = moving + excess * T::from_f64(L::WEIGHTS[q]);
            // SAFETY: the caller's promise.
            unsafe { T::store::<S>(population, cells.offset(slots[q])) };
        }
    });
}
