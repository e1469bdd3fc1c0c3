//! Small dense blocks, stored by columns. A column has four rows, of which 2D leaves the last zero.

use std::ops::{Add, Mul, Sub};

use haloflux_core::simd::prefetch;

/// In bytes.
const LOOKAHEAD: usize = 2048;

/// The values of a node, in the preconditioner's precision.
pub(crate) type Short = [f32; 4];

pub(super) type Block<T, const N: usize> = [[T; 4]; N];

pub(crate) trait Number:
    Copy + Default + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
}
impl Number for f32 {}
impl Number for f64 {}

#[inline(always)]
pub(super) fn plus<T: Number>(a: [T; 4], b: [T; 4]) -> [T; 4] {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

#[inline(always)]
pub(super) fn minus<T: Number>(a: [T; 4], b: [T; 4]) -> [T; 4] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]]
}

#[inline(always)]
pub(super) fn scaled<T: Number>(a: [T; 4], factor: T) -> [T; 4] {
    [a[0] * factor, a[1] * factor, a[2] * factor, a[3] * factor]
}

#[inline(always)]
pub(super) fn applied<T: Number, const N: usize>(block: &Block<T, N>, vector: &[T; 4]) -> [T; 4] {
    let first = plus(scaled(block[0], vector[0]), scaled(block[1], vector[1]));
    let third = scaled(block[2], vector[2]);
    plus(first, if N == 4 { plus(third, scaled(block[N - 1], vector[3])) } else { third })
}

/// The same for a block of a long stream, which the processor would not fetch far enough ahead.
#[inline(always)]
pub(super) fn streamed<T: Number, const N: usize>(block: &Block<T, N>, vector: &[T; 4]) -> [T; 4] {
    let ahead = std::ptr::from_ref(block).wrapping_byte_add(LOOKAHEAD);
    prefetch(ahead);
    if size_of::<Block<T, N>>() > 64 {
        prefetch(ahead.wrapping_byte_add(64));
    }
    applied(block, vector)
}

#[inline(always)]
pub(super) fn product<const N: usize>(one: &Block<f32, N>, other: &Block<f32, N>) -> Block<f32, N> {
    let mut product = *other;
    for column in &mut product {
        *column = applied(one, column);
    }
    product
}

#[inline(always)]
pub(super) fn diagonal_of<const N: usize>(block: &Block<f32, N>) -> Short {
    [block[0][0], block[1][1], block[2][2], block[N - 1][3]]
}

/// By Gauss and Jordan, on columns. The velocity comes first and leads, so nothing is swapped.
/// An unknown without a pivot gets no correction.
#[inline(always)]
pub(super) fn inverse<const N: usize>(block: &Block<f32, N>) -> Block<f32, N> {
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
