//! The gradients of temperature, velocity and pressure.

use haloflux_core::simd::{Four, LANES, Mat3, Pack, Simd, SimdBase, Vec3, impl_linear};

use super::Thermal;
use crate::lanes::{NodeRow, halves, store_halves};

#[derive(Clone, Copy)]
pub(crate) struct GradientKernel<S: Simd> {
    pub temperature: Vec3<S>,
    /// A row for each component.
    pub velocity: Mat3<S>,
    pub pressure: Vec3<S>,
}

impl_linear!(GradientKernel { temperature, velocity, pressure });

impl NodeRow {
    /// The gradients of the three components, from a node's first row of gradients and its second.
    pub fn velocity_gradient([first, second]: [&Self; 2]) -> [[f64; 3]; 3] {
        [first.0[0], first.0[1], second.0[0]].map(|Four([x, y, z, _])| [x, y, z])
    }
}

impl<S: Simd> GradientKernel<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = Vec3::zero(simd);
        Self { temperature: zero, velocity: Mat3 { x: zero, y: zero, z: zero }, pressure: zero }
    }

    /// Each variable's `change` times `direction`.
    #[inline(always)]
    pub fn outer(change: Thermal<S>, direction: Vec3<S>) -> Self {
        Self {
            temperature: direction * change.temperature,
            velocity: Mat3::outer(change.velocity, direction),
            pressure: direction * change.pressure,
        }
    }

    /// The changes over `offset`.
    #[inline(always)]
    pub fn along(&self, offset: Vec3<S>) -> Thermal<S> {
        Thermal {
            temperature: self.temperature.dot(offset),
            velocity: self.velocity.times(offset),
            pressure: self.pressure.dot(offset),
        }
    }

    /// `matrix` times each gradient.
    #[inline(always)]
    pub fn mapped(&self, matrix: Mat3<S>) -> Self {
        let Mat3 { x, y, z } = self.velocity;
        Self {
            temperature: matrix.times(self.temperature),
            velocity: Mat3 { x: matrix.times(x), y: matrix.times(y), z: matrix.times(z) },
            pressure: matrix.times(self.pressure),
        }
    }

    #[inline(always)]
    pub fn gather(simd: S, [first, second]: [[&NodeRow; LANES]; 2]) -> Self {
        let ([ux, uy, uz, tx], [vx, vy, vz, ty]) = (halves(simd, first, 0), halves(simd, first, 1));
        let ([wx, wy, wz, tz], [x, y, z, _]) = (halves(simd, second, 0), halves(simd, second, 1));
        Self {
            temperature: Vec3 { x: tx, y: ty, z: tz },
            velocity: Mat3 {
                x: Vec3 { x: ux, y: uy, z: uz },
                y: Vec3 { x: vx, y: vy, z: vz },
                z: Vec3 { x: wx, y: wy, z: wz },
            },
            pressure: Vec3 { x, y, z },
        }
    }

    /// Into the first two of each node's `stride` rows.
    #[inline(always)]
    pub fn scatter(&self, rows: &mut [NodeRow], stride: usize) {
        let Self { temperature: t, velocity: Mat3 { x: u, y: v, z: w }, pressure: p } = *self;
        store_halves([u.x, u.y, u.z, t.x], rows, stride, 0);
        store_halves([v.x, v.y, v.z, t.y], rows, stride, 1);
        store_halves([w.x, w.y, w.z, t.z], &mut rows[1..], stride, 0);
        store_halves([p.x, p.y, p.z, Pack::splat(p.x.simd, 0.0)], &mut rows[1..], stride, 1);
    }
}
