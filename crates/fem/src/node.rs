//! The unknowns of a node: its velocity, and then its pressure over the density.
//!
//! Throughout the crate `N` is their number, which is also that of an element's corners: 3 in 2D
//! and 4 in 3D. In 2D a node's last value stays zero.

use haloflux_core::simd::Four;

/// The unknowns of a node, in the preconditioner's precision.
pub(crate) type NodeSingles = haloflux_numerics::sparse::Short<4>;

#[inline(always)]
pub(crate) fn velocity<const N: usize>(node: &Four) -> [f64; 3] {
    [node.0[0], node.0[1], if N == 4 { node.0[2] } else { 0.0 }]
}

#[inline(always)]
pub(crate) fn pressure<const N: usize>(node: &Four) -> f64 {
    node.0[N - 1]
}

#[inline(always)]
pub(crate) fn joined<const N: usize>([u, v, w]: [f64; 3], pressure: f64) -> Four {
    Four(if N == 4 { [u, v, w, pressure] } else { [u, v, pressure, 0.0] })
}

/// Value by value.
#[inline(always)]
pub(crate) fn times(one: Four, other: Four) -> Four {
    Four(std::array::from_fn(|nth| one.0[nth] * other.0[nth]))
}

#[inline(always)]
pub(crate) fn over(one: Four, other: Four) -> Four {
    Four(std::array::from_fn(|nth| one.0[nth] / other.0[nth]))
}

#[inline(always)]
pub(crate) fn multiple(node: Four, factor: f64) -> Four {
    times(node, Four([factor; 4]))
}

#[inline(always)]
pub(crate) fn add_multiple(values: &mut [Four], others: &[Four], factor: f64) {
    for (value, &other) in values.iter_mut().zip(others) {
        *value = *value + multiple(other, factor);
    }
}

/// The sum of the products of all values, in an order that depends on their number alone.
#[inline(always)]
pub(crate) fn inner_product(one: &[Four], other: &[Four]) -> f64 {
    let ((pairs, last), (other_pairs, other_last)) = (one.as_chunks::<2>(), other.as_chunks::<2>());
    let (mut even, mut odd) = (Four::default(), Four::default());
    for (one, other) in pairs.iter().zip(other_pairs) {
        (even, odd) = (even + times(one[0], other[0]), odd + times(one[1], other[1]));
    }
    let rest = last.iter().zip(other_last).map(|(&one, &other)| times(one, other));
    rest.fold(even + odd, |sum, term| sum + term).0.iter().sum()
}
