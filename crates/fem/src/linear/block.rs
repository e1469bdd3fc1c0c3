//! Small dense blocks, stored by columns. A column has four rows, of which 2D leaves the last zero.

use fearless_simd::{Simd, SimdBase, f32x4};
use haloflux_core::simd::prefetch;

/// In bytes.
const LOOKAHEAD: usize = 512;

/// The values of a node, in the preconditioner's precision.
pub(crate) type Short = [f32; 4];

pub(super) type Block<const N: usize> = [Short; N];

#[inline(always)]
pub(super) fn plus(a: Short, b: Short) -> Short {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

#[inline(always)]
pub(super) fn minus(a: Short, b: Short) -> Short {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]]
}

#[inline(always)]
pub(super) fn scaled(a: Short, factor: f32) -> Short {
    [a[0] * factor, a[1] * factor, a[2] * factor, a[3] * factor]
}

#[inline(always)]
pub(super) fn applied<const N: usize>(block: &Block<N>, vector: &Short) -> Short {
    let first = plus(scaled(block[0], vector[0]), scaled(block[1], vector[1]));
    let third = scaled(block[2], vector[2]);
    plus(first, if N == 4 { plus(third, scaled(block[N - 1], vector[3])) } else { third })
}

/// The same for a block of a long stream, which the processor would not fetch far enough ahead.
#[inline(always)]
pub(super) fn streamed<const N: usize>(block: &Block<N>, vector: &Short) -> Short {
    prefetch(std::ptr::from_ref(block).wrapping_byte_add(LOOKAHEAD));
    applied(block, vector)
}

/// A block in registers.
#[derive(Clone, Copy)]
pub(super) struct Loaded<S: Simd, const N: usize>([f32x4<S>; N]);

impl<S: Simd, const N: usize> Loaded<S, N> {
    #[inline(always)]
    pub fn of(simd: S, block: &Block<N>) -> Self {
        let mut columns = [f32x4::splat(simd, 0.0); N];
        for (column, values) in columns.iter_mut().zip(block) {
            *column = f32x4::load_array_ref(simd, values);
        }
        Self(columns)
    }

    #[inline(always)]
    pub fn stored(self) -> Block<N> {
        let mut block = [[0.0; 4]; N];
        for (values, column) in block.iter_mut().zip(self.0) {
            *values = column.to_array();
        }
        block
    }

    #[inline(always)]
    pub fn times(self, other: &Block<N>) -> Self {
        let (own, mut product) = (self.0, self.0);
        for (column, factors) in product.iter_mut().zip(other) {
            let three = own[0] * factors[0] + own[1] * factors[1] + own[2] * factors[2];
            *column = if N == 4 { three + own[N - 1] * factors[3] } else { three };
        }
        Self(product)
    }

    #[inline(always)]
    pub fn take_from(self, block: &mut Block<N>) {
        for (values, column) in block.iter_mut().zip(self.0) {
            *values = (f32x4::load_array_ref(column.simd, values) - column).to_array();
        }
    }

    #[inline(always)]
    pub fn diagonal(self) -> f32x4<S> {
        f32x4::load_array_ref(self.0[0].simd, &diagonal_of(&self.stored()))
    }
}

#[inline(always)]
pub(super) fn diagonal_of<const N: usize>(block: &Block<N>) -> Short {
    [block[0][0], block[1][1], block[2][2], block[N - 1][3]]
}

/// By Gauss and Jordan, on columns. The velocity comes first and leads, so nothing is swapped.
/// An unknown without a pivot gets no correction.
#[inline(always)]
pub(super) fn inverse<const N: usize>(block: &Block<N>) -> Block<N> {
    let (mut reduced, mut inverse) = (*block, [[0.0; 4]; N]);
    (0..N).for_each(|nth| inverse[nth][nth] = 1.0);
    for pivot in 0..N {
        let factor =
            if reduced[pivot][pivot].is_normal() { 1.0 / reduced[pivot][pivot] } else { 0.0 };
        (reduced[pivot], inverse[pivot]) =
            (scaled(reduced[pivot], factor), scaled(inverse[pivot], factor));
        for other in (0..N).filter(|&other| other != pivot) {
            let factor = reduced[other][pivot];
            reduced[other] = minus(reduced[other], scaled(reduced[pivot], factor));
            inverse[other] = minus(inverse[other], scaled(inverse[pivot], factor));
        }
    }
    inverse
}
