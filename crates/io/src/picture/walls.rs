//! The picture of the walls: a 3D body unfolded as in a drawing, and curves along a 2D one.

use std::path::Path;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, greatest_each};
use haloflux_core::grid::Axis;
use haloflux_core::reduce::{ordered, unordered};
use haloflux_core::sorting::sort_by;
use haloflux_core::space::{Bounds, cross, dot};

use super::file::save;
use super::heat_map::{HeatMap, MapAxis, map_pixels};
use super::{Curve, Figure, Panel, Scale, Stroke};
use crate::walls::WallField;
use crate::{WallFacet, WallSurface};

/// Between two views, as a share of the body's longest edge.
const GAP: f64 = 0.06;
/// The colours leave out this share of the pixels at either end, since pressure is singular at a sharp edge.
const OUTLIERS: f64 = 0.002;

/// The views, each by the body's axes that point rightwards, upwards and at the eye, each counted from 1 and with its sign, and
/// the view's column and row. The body's axes are along the stream, upwards, and across.
const VIEWS: [([i32; 3], [usize; 2]); 5] = [
    ([1, 2, 3], [1, 1]),
    ([1, -3, 2], [1, 2]),
    ([1, 3, -2], [1, 0]),
    ([3, 2, -1], [0, 1]),
    ([-3, 2, 1], [2, 1]),
];

fn label(field: WallField) -> String {
    let info = field.info;
    if info.unit.is_empty() { info.name.into() } else { format!("{} ({})", info.name, info.unit) }
}

impl WallSurface {
    /// Collective. Draws the pressure, and in 2D the shear too, into a PNG file.
    pub fn draw(&self, comm: &dyn Comm, title: &str, path: &Path) -> Result<()> {
        if comm.total(self.facets.len() as u64)? == 0 {
            return Ok(());
        }
        if self.dimensions == 2 {
            self.draw_curves(comm, title, path)
        } else {
            self.draw_views(comm, title, path)
        }
    }

    /// The axes of space that are nearest to the stream and to the lift, as their numbers.
    fn nearest_axes(&self) -> [usize; 2] {
        let nearest = |direction: [f64; 3], taken: usize| {
            let free = (0..self.dimensions).filter(|&axis| axis != taken);
            free.max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0)
        };
        let along = nearest(self.axes[0], usize::MAX);
        [along, nearest(self.axes[1], along)]
    }

    fn draw_curves(&self, comm: &dyn Comm, title: &str, path: &Path) -> Result<()> {
        let ([along, up], [pressure, shear]) = (self.nearest_axes(), self.pictured_fields());
        let sample = |facet: &WallFacet| {
            let is_upper = f64::from(WallFacet::normal(facet.corners, 2)[up] >= 0.0);
            [
                WallFacet::center(facet.corners, 2)[along],
                is_upper,
                self.value(pressure, facet)[0],
                self.value(shear, facet)[along],
            ]
        };
        let mut samples = comm.gather(&Vec::from_iter(self.facets.iter().map(sample)))?.concat();
        sort_by(&mut samples, |one, other| one.map(ordered).cmp(&other.map(ordered)));
        let curves = |nth: usize| {
            let side = |(name, is_upper): (&str, f64)| {
                Curve::new(
                    name,
                    Stroke::Marks,
                    samples.iter().filter(|own| own[1] == is_upper).map(|own| [own[0], own[nth]]),
                )
            };
            [("facing up", 1.0), ("facing down", 0.0)].map(side).into()
        };
        let (axis, scale) =
            (Axis::ALL[along], if self.speed.is_some() { Scale::Falling } else { Scale::Linear });
        let across = format!("{axis} ({})", if self.is_si { "m" } else { "cells" });
        let panels = vec![
            Panel::scaled((&across, Scale::Linear), (label(pressure), scale), curves(2)),
            Panel::new(&across, format!("{} along {axis}", label(shear)), curves(3)),
        ];
        comm.on_root(|| Figure::new(title, panels).write(path)).map(drop)
    }

    fn draw_views(&self, comm: &dyn Comm, title: &str, path: &Path) -> Result<()> {
        let ([along, up], [field, _]) = (self.nearest_axes(), self.pictured_fields());
        let unit =
            |axis: usize, sign: f64| [0, 1, 2].map(|own| sign.signum() * f64::from(own == axis));
        let (along, up) = (unit(along, self.axes[0][along]), unit(up, 1.0));
        let turned = |point: [f64; 3]| [along, up, cross(along, up)].map(|axis| dot(axis, point));
        let own = Bounds::of(self.facets.iter().flat_map(|facet| facet.corners.map(turned)));
        let mut ends = [own.min.map(|low| -low), own.max];
        greatest_each(comm, ends.as_flattened_mut())?;
        let body = Bounds { min: ends[0].map(|low| -low), max: ends[1] };
        let ([length, height, width], gap) = (body.edges(), GAP * body.longest_edge());
        let starts = [length, height].map(|edge| {
            [0.0, width + gap, width + edge + 2.0 * gap].map(|start| start + 0.5 * gap)
        });
        let sheet = starts.map(|starts| starts[2] + width + 0.5 * gap);
        let size = map_pixels(sheet).map(|side| side as usize);

        // Each pixel keeps its nearest facet, and of those that are equally near the greatest value.
        let mut pixels = vec![[i64::MIN; 2]; size[0] * size[1]];
        for (facet, (axes, places)) in
            self.facets.iter().flat_map(|facet| VIEWS.map(|view| (facet, view)))
        {
            let seen = |corner: [f64; 3]| {
                let point = turned(corner);
                let [across, upwards, nearness] =
                    axes.map(|axis| match (axis.unsigned_abs() as usize - 1, axis > 0) {
                        (axis, true) => point[axis] - body.min[axis],
                        (axis, false) => body.max[axis] - point[axis],
                    });
                let pixel = |nth: usize, at: f64| {
                    (starts[nth][places[nth]] + at) / sheet[nth] * size[nth] as f64
                };
                [pixel(0, across), pixel(1, upwards), nearness]
            };
            let value = ordered(self.value(field, facet)[0]);
            cover(facet.corners.map(seen), size, |nth, nearness| {
                pixels[nth] = pixels[nth].max([ordered(nearness), value])
            });
        }
        let shown = (0..).zip(&pixels).filter(|pixel| comm.rank() > 0 && pixel.1[0] > i64::MIN);
        let shown = Vec::from_iter(shown.map(|(nth, pixel): (i64, _)| [nth, pixel[0], pixel[1]]));
        comm.gather_in_turn(bytemuck::cast_slice(&shown), &mut |_, bytes| {
            for [nth, nearness, value] in
                bytes.chunks(size_of::<[i64; 3]>()).map(bytemuck::pod_read_unaligned::<[i64; 3]>)
            {
                pixels[nth as usize] = pixels[nth as usize].max([nearness, value]);
            }
        })?;
        let draw = || {
            let values = Vec::from_iter(
                pixels
                    .iter()
                    .map(|pixel| if pixel[0] > i64::MIN { unordered(pixel[1]) } else { f64::NAN }),
            );
            let mut sorted =
                Vec::from_iter(values.iter().copied().filter(|value| value.is_finite()));
            sort_by(&mut sorted, f64::total_cmp);
            let skipped = (OUTLIERS * sorted.len() as f64) as usize;
            let range = sorted
                .get(skipped)
                .map(|&least| [least, sorted[sorted.len() - 1 - skipped]])
                .filter(|ends| ends[0] < ends[1]);
            let axes = [(0, "front, side and rear"), (1, "underside, side and top")].map(
                |(nth, views)| {
                    let (start, unit) =
                        (body.min[nth] - starts[nth][1], if self.is_si { "m" } else { "cells" });
                    MapAxis { label: format!("{views} ({unit})"), range: start..start + sheet[nth] }
                },
            );
            save(
                path,
                HeatMap { title: title.into(), label: label(field), axes, size, values, range }
                    .draw(),
            )
        };
        comm.on_root(draw).map(drop)
    }
}

/// Calls `visit` with each pixel whose centre a triangle holds, and the third coordinate there.
fn cover(corners @ [a, b, c]: [[f64; 3]; 3], size: [usize; 2], mut visit: impl FnMut(usize, f64)) {
    let area = |from: [f64; 3], to: [f64; 3], [x, y, _]: [f64; 3]| {
        (to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0])
    };
    let (bounds, whole) = (Bounds::of(corners), area(a, b, c));
    let [columns, rows] = [0, 1].map(|nth| {
        (bounds.min[nth] + 0.5) as usize..((bounds.max[nth] + 0.5) as usize).min(size[nth])
    });
    for (column, row) in rows.flat_map(|row| columns.clone().map(move |column| (column, row))) {
        let point = [column as f64 + 0.5, row as f64 + 0.5, 0.0];
        let weights =
            [area(b, c, point), area(c, a, point), area(a, b, point)].map(|part| part / whole);
        if weights.iter().all(|weight| (-1e-9..2.0).contains(weight)) {
            visit(row * size[0] + column, dot(weights, [a[2], b[2], c[2]]));
        }
    }
}
