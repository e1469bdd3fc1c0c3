//! Vectors in space, four at a time.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{Simd, SimdBase};
use haloflux_core::simd::{Four, Pack, by_node};

/// A vector in each of four elements. In 2D nothing reads z, so it is never computed.
#[derive(Clone, Copy)]
pub(super) struct Vector<S: Simd, const N: usize>(pub [Pack<S>; 3]);

impl<S: Simd, const N: usize> Vector<S, N> {
    #[inline(always)]
    pub fn dot(self, other: Self) -> Pack<S> {
        let plane = self.0[0] * other.0[0] + self.0[1] * other.0[1];
        if N == 4 { plane + self.0[2] * other.0[2] } else { plane }
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[Four; 3]) -> Self {
        Self([x.load(simd), y.load(simd), z.load(simd)])
    }

    #[inline(always)]
    pub fn stored(self) -> [Four; 3] {
        let z = if N == 4 { Four::of(self.0[2]) } else { Four::default() };
        [Four::of(self.0[0]), Four::of(self.0[1]), z]
    }

    /// With a scalar, as the values of each element's node.
    #[inline(always)]
    pub fn by_node(self, scalar: Pack<S>) -> [Pack<S>; 4] {
        let ([x, y, z], zero) = (self.0, Pack::splat(scalar.simd, 0.0));
        by_node(if N == 4 { [x, y, z, scalar] } else { [x, y, scalar, zero] })
    }
}

impl<S: Simd, const N: usize> Add for Vector<S, N> {
    type Output = Self;
    #[inline(always)]
    fn add(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] + x, self.0[1] + y, self.0[2] + z])
    }
}

impl<S: Simd, const N: usize> Sub for Vector<S, N> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] - x, self.0[1] - y, self.0[2] - z])
    }
}

impl<S: Simd, F: Copy, const N: usize> Mul<F> for Vector<S, N>
where
    Pack<S>: Mul<F, Output = Pack<S>>,
{
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: F) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }
}
