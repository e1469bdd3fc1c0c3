//! The cloud-in-cell weights that join a particle to the points round it.

use std::array::from_fn;

use bytemuck::Pod;
use haloflux_core::grid::{Axis, BoxSide, Field, Layout};
use haloflux_core::simd::Real;

use super::migration::in_cells;

/// What finds the points of one field round a position.
pub(super) struct Cloud {
    layout: Layout,
    origin: [f64; 3],
    spacing: [f64; 3],
    /// Along each axis: the place of the first point in cells, and the first and last that may be used.
    axes: [(f64, i64, i64); 3],
}

impl Cloud {
    /// With `uses_conditions`, the ghosts beyond a side that has a condition count as points.
    pub fn of<T: Pod>(field: &Field<T>, uses_conditions: bool) -> Self {
        let (grid, layout) = (field.grid(), *field.layout());
        let points = grid.domain().staggered(layout.shape().staggering());
        let axes = from_fn(|axis| {
            let [low, high] = BoxSide::both(Axis::ALL[axis]).map(|side| {
                i64::from(
                    points.is_periodic(axis) || uses_conditions && field.images().covers(side),
                )
            });
            (
                if layout.shape().staggering().is_shifted(axis) { 0.0 } else { 0.5 },
                -low,
                points.region().hi[axis] - 1 + high,
            )
        });
        Self { layout, origin: grid.origin(), spacing: grid.spacing(), axes }
    }

    /// The offset and the weight of each point round a position in one of this rank's cells.
    #[inline(always)]
    pub fn corners(&self, [x, y, z]: [f64; 3]) -> [(usize, f64); 8] {
        let (xs, ys, zs) = (self.neighbours(0, x), self.neighbours(1, y), self.neighbours(2, z));
        let mut corners = [(0, 0.0); 8];
        for (nth, corner) in corners.iter_mut().enumerate() {
            let [(x, wide), (y, deep), (z, high)] = [xs[nth & 1], ys[nth >> 1 & 1], zs[nth >> 2]];
            *corner = (self.layout.wrapping_offset(0, [x, y, z]), wide * deep * high);
        }
        corners
    }

    /// The two points round a coordinate along one axis, with their weights.
    #[inline(always)]
    fn neighbours(&self, axis: usize, coordinate: f64) -> [(i64, f64); 2] {
        let (first, least, most) = self.axes[axis];
        if least == most {
            return [(least, 1.0), (least, 0.0)];
        }
        let place = (in_cells(coordinate, self.origin[axis], self.spacing[axis]) - first)
            .clamp(least as f64, most as f64);
        // No place is below -1, so a cast rounds this down, without a call.
        let below = ((place + 1.0) as i64 - 1).min(most - 1);
        [(below, 1.0 - (place - below as f64)), (below + 1, place - below as f64)]
    }
}

/// A field at the place of a particle, before it was changed.
#[derive(Clone, Copy)]
pub struct Interpolant<'f, T> {
    field: &'f Field<T>,
    corners: [(usize, f64); 8],
}

impl<'f, T: Real> Interpolant<'f, T> {
    #[inline]
    pub(super) fn new(field: &'f Field<T>, cloud: &Cloud, position: [f64; 3]) -> Self {
        Self { field, corners: cloud.corners(position) }
    }

    /// The field's first component there.
    #[inline]
    pub fn value(&self) -> f64 {
        self.component(0)
    }

    /// Any component there.
    #[inline]
    pub fn component(&self, component: usize) -> f64 {
        let layout = self.field.layout();
        assert!(
            component < layout.components(),
            "field `{}` has no component {component}",
            self.field.name()
        );
        let values = &self.field.values()[component * layout.component_stride()..];
        self.corners.iter().map(|&(offset, weight)| weight * values[offset].into()).sum()
    }
}
