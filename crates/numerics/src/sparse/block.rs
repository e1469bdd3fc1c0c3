//! Small dense blocks of `N` unknowns, stored by columns. A column has `W` rows, and those past the
//! unknowns are zero. With `W` = 4 a column is one vector.
//!
//! With `N` = 1 each of the `W` rows is a system of its own, and all share one pattern.

use std::array::from_fn;

use haloflux_core::simd::{Simd, SimdBase, f32x4, prefetch};

/// In bytes.
const LOOKAHEAD: usize = 512;

/// The values of a node, in the preconditioner's precision.
pub type Short<const W: usize> = [f32; W];

/// The columns of a block.
pub type Block<const N: usize, const W: usize> = [Short<W>; N];

#[inline(always)]
pub(super) fn plus<const W: usize>(a: Short<W>, b: Short<W>) -> Short<W> {
    each(|row| a[row] + b[row])
}

#[inline(always)]
pub(super) fn minus<const W: usize>(a: Short<W>, b: Short<W>) -> Short<W> {
    each(|row| a[row] - b[row])
}

#[inline(always)]
pub(super) fn scaled<const W: usize>(a: Short<W>, factor: f32) -> Short<W> {
    each(|row| a[row] * factor)
}

/// Unlike [`from_fn`], it is always inlined, and so compiled with its caller's instructions.
#[inline(always)]
pub(super) fn each<const W: usize>(value: impl Fn(usize) -> f32) -> Short<W> {
    let mut values = [0.0; W];
    for (row, slot) in values.iter_mut().enumerate() {
        *slot = value(row);
    }
    values
}

/// Columns are added in pairs, which halves the chain of additions.
#[inline(always)]
pub(super) fn applied<const N: usize, const W: usize>(
    block: &Block<N, W>,
    vector: &Short<W>,
) -> Short<W> {
    if N == 1 {
        return each(|row| block[0][row] * vector[row]);
    }
    let mut sum = [0.0; W];
    for pair in 0..N.div_ceil(2) {
        let (first, second) = (2 * pair, 2 * pair + 1);
        let mut term = scaled(block[first], vector[first]);
        if second < N {
            term = plus(term, scaled(block[second], vector[second]));
        }
        sum = if pair == 0 { term } else { plus(sum, term) };
    }
    sum
}

/// [`applied`], for a block of a long stream, which the processor would not fetch far enough ahead.
#[inline(always)]
pub(super) fn streamed<const N: usize, const W: usize>(
    block: &Block<N, W>,
    vector: &Short<W>,
) -> Short<W> {
    prefetch(std::ptr::from_ref(block).wrapping_byte_add(LOOKAHEAD));
    applied(block, vector)
}

#[inline(always)]
pub(super) fn product<S: Simd, const N: usize, const W: usize>(
    simd: S,
    left: &Block<N, W>,
    right: &Block<N, W>,
) -> Block<N, W> {
    if N == 1 {
        return [applied(left, &right[0]); N];
    }
    let mut product = *left;
    for (column, factors) in product.iter_mut().zip(right) {
        // Left to itself, the compiler vectorises columns of four along the rows, and spends half its time transposing.
        if W == 4 {
            let mut sum = f32x4::from_slice(simd, &left[0]) * factors[0];
            for nth in 1..N {
                sum += f32x4::from_slice(simd, &left[nth]) * factors[nth];
            }
            sum.store_slice(column);
            continue;
        }
        *column = scaled(left[0], factors[0]);
        for nth in 1..N {
            *column = plus(*column, scaled(left[nth], factors[nth]));
        }
    }
    product
}

#[inline(always)]
pub(super) fn diagonal_of<const N: usize, const W: usize>(block: &Block<N, W>) -> Short<W> {
    each(|row| block[row.min(N - 1)][row])
}

/// By Gauss and Jordan, on columns. They are swapped only for a pivot that is zero, so the first unknowns
/// should be those that lead. An unknown without any pivot gets no correction.
#[inline(always)]
pub(super) fn inverse<const N: usize, const W: usize>(block: &Block<N, W>) -> Block<N, W> {
    if N == 1 {
        return [block[0].map(|own| if own.is_normal() { 1.0 / own } else { 0.0 }); N];
    }
    let (mut reduced, mut inverse): (_, Block<N, W>) =
        (*block, from_fn(|nth| each(|row| f32::from(row == nth))));
    for pivot in 0..N {
        if !reduced[pivot][pivot].is_normal()
            && let Some(other) = (pivot + 1..N).find(|&other| reduced[other][pivot].is_normal())
        {
            reduced.swap(pivot, other);
            inverse.swap(pivot, other);
        }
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
