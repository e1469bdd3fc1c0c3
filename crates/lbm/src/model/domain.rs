//! Distances in the domain, in cells and in steps.

use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::{Bounds, length};

use super::stencil::SOUND_SPEED;

/// The box round a domain, in cells. A 2D one has no depth.
pub(crate) fn extent(domain: &Domain) -> Bounds {
    let edge = |axis| if axis < domain.dimensions() { domain.shape()[axis] as f64 } else { 0.0 };
    Bounds { min: [0.0; 3], max: [0, 1, 2].map(edge) }
}

/// The distance from a side inwards to a box, in cells.
pub(crate) fn gap_to(side: BoxSide, domain: &Domain, bounds: &Bounds) -> f64 {
    let axis = side.axis().index();
    [bounds.min[axis], domain.shape()[axis] as f64 - bounds.max[axis]][side.end()]
}

/// The steps that sound takes from a side to the one opposite, or without a side along the diagonal.
pub(crate) fn steps_across(side: impl Into<Option<BoxSide>>, domain: &Domain) -> f64 {
    let edges = extent(domain).edges();
    side.into().map_or(length(edges), |side| edges[side.axis().index()]) / SOUND_SPEED
}

/// The multiple of the period that brings an `offset` along an axis nearest to zero.
#[inline(always)]
pub(crate) fn periods(domain: &Domain, axis: usize, offset: f64) -> f64 {
    let period = domain.shape()[axis] as f64;
    if domain.is_periodic(axis) { period * (offset / period + 0.5).floor() } else { 0.0 }
}
