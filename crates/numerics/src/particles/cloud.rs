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
    #[inline]
    pub fn corners(&self, position: [f64; 3]) -> [(usize, f64); 8] {
        let [xs, ys, zs]: [[(i64, f64); 2]; 3] = from_fn(|axis| {
            let (first, least, most) = self.axes[axis];
            let place = (in_cells(position[axis], self.origin[axis], self.spacing[axis]) - first)
                .clamp(least as f64, most as f64);
            let below = (place.floor() as i64).min(most - 1).max(least);
            let share = if most > least { place - below as f64 } else { 0.0 };
            [(below, 1.0 - share), ((below + 1).min(most), share)]
        });
        from_fn(|corner| {
            let [(x, wide), (y, deep), (z, high)] =
                [xs[corner & 1], ys[corner >> 1 & 1], zs[corner >> 2]];
            (self.layout.offset(0, [x, y, z]), wide * deep * high)
        })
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
