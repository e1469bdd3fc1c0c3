//! The unknowns of a node: its velocity, and then its pressure over the density.
//!
//! Throughout the crate `N` is their number, which is also that of an element's corners: 3 in 2D
//! and 4 in 3D. In 2D a node's last value stays zero.

use haloflux_core::simd::Four;

/// The vectors of GMRES.
pub(crate) type Nodes = haloflux_numerics::krylov::NodeVector<Four>;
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
