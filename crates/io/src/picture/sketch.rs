use std::ops::Range;
use std::path::Path;

use haloflux_core::Result;
use haloflux_core::grid::{Axis, Domain, Index, Region};

use super::file::{Drawn, save};
use super::heat_map::{HeatMap, MapAxis, length_unit};
use super::{Curve, Figure, Panel, Stroke};
use crate::Placement;

/// Larger slices are thinned, so that the rank that draws never holds a global field.
const MOST_SAMPLES_PER_SIDE: usize = 640;
const MOST_SAMPLES_ON_A_LINE: usize = 4096;
/// Along a stretched axis. No map has more.
const EVEN_PIXELS: usize = 960;

/// Which cells of a layer a picture shows.
#[derive(Clone, Copy, Debug)]
pub(super) struct PixelSampling {
    domain: Domain,
    /// The part of it that is shown.
    window: Region,
    normal: Axis,
    layer: i64,
    strides: [i64; 3],
}

impl PixelSampling {
    pub fn new(domain: &Domain, window: Region, normal: Axis, layer: usize) -> Self {
        let is_line = domain.shape()[1..] == [1, 1];
        let most = if is_line { MOST_SAMPLES_ON_A_LINE } else { MOST_SAMPLES_PER_SIDE };
        let stride = |axis: usize| {
            if axis == normal.index() { 1 } else { window.shape()[axis].div_ceil(most) as i64 }
        };
        let strides = [0, 1, 2].map(stride);
        // It starts on a sample.
        let window = Region { lo: window.coarsened(strides).refined(strides).lo, ..window };
        Self { domain: *domain, window, normal, layer: layer as i64, strides }
    }

    /// The rows of `region` that have samples.
    pub fn rows(&self, region: Region) -> impl Iterator<Item = Region> + use<> {
        let plane = region.with_range(self.normal.index(), self.layer..self.layer + 1);
        let (layer, strides) = (region.intersect(&plane).intersect(&self.window), self.strides);
        let along = move |axis: usize| {
            multiples(layer, axis, strides[axis]).filter(move |_| !layer.is_empty())
        };
        along(2).flat_map(move |z| {
            along(1).map(move |y| Region::from_ranges([layer.range(0), y..y + 1, z..z + 1]))
        })
    }

    /// The samples in one of those.
    pub fn cells(&self, row: Region) -> impl Iterator<Item = Index> + use<> {
        multiples(row, 0, self.strides[0]).map(move |x| [x, row.lo[1], row.lo[2]])
    }

    /// The size and the values of a raster that is even in space, from the samples' `values`.
    fn evened(&self, placement: Placement, values: Vec<f64>) -> ([usize; 2], Vec<f64>) {
        let [columns, rows] = [0, 1].map(|side| {
            let (axis, samples) = (self.axes()[side].index(), self.size()[side]);
            let Range { start, end } = self.span(placement, axis);
            let step = (end - start) / EVEN_PIXELS as f64;
            let sample = |pixel: usize| {
                let cells = placement.cells_to(axis, start + (pixel as f64 + 0.5) * step)
                    - self.window.lo[axis] as f64;
                (cells as usize / self.strides[axis] as usize).min(samples - 1)
            };
            match placement.stretch[axis] {
                Some(_) => Vec::from_iter((0..EVEN_PIXELS).map(sample)),
                None => Vec::from_iter(0..samples),
            }
        });
        let (width, values) = (self.size()[0], &values);
        let row = |row: usize| columns.iter().map(move |column| values[row * width + column]);
        ([columns.len(), rows.len()], rows.into_iter().flat_map(row).collect())
    }

    /// Where its window lies along an axis.
    fn span(&self, placement: Placement, axis: usize) -> Range<f64> {
        placement.coordinate(axis, self.window.lo[axis] as f64)
            ..placement.coordinate(axis, self.window.hi[axis] as f64)
    }

    fn axes(&self) -> [Axis; 2] {
        axes_across(self.normal)
    }

    fn size(&self) -> [usize; 2] {
        self.axes().map(|axis| {
            self.window.shape()[axis.index()].div_ceil(self.strides[axis.index()] as usize)
        })
    }
}

/// The axes that run rightwards and upwards.
pub fn axes_across(normal: Axis) -> [Axis; 2] {
    match normal {
        Axis::X => [Axis::Y, Axis::Z],
        Axis::Y => [Axis::X, Axis::Z],
        Axis::Z => [Axis::X, Axis::Y],
    }
}

fn multiples(region: Region, axis: usize, stride: i64) -> impl Iterator<Item = i64> {
    ((region.lo[axis] + stride - 1) / stride * stride..region.hi[axis]).step_by(stride as usize)
}

/// Values on some of the cells of one layer: few enough to draw, however large the grid.
#[derive(Clone, Debug)]
pub struct Sketch {
    sampling: PixelSampling,
    label: String,
    values: Vec<f64>,
    pub(super) range: Option<[f64; 2]>,
}

impl Sketch {
    /// Of the middle layer across z, with `value` at each of its samples. `label` names that.
    pub fn of(domain: &Domain, label: &str, value: impl FnMut(Index) -> f64) -> Self {
        Self::across(domain, (Axis::Z, domain.shape()[2] / 2), label, value)
    }

    /// As [`of`](Self::of), for a layer across any axis.
    pub fn across(
        domain: &Domain,
        (normal, layer): (Axis, usize),
        label: &str,
        mut value: impl FnMut(Index) -> f64,
    ) -> Self {
        let sampling = PixelSampling::new(domain, domain.region(), normal, layer);
        let mut sketch = Self::blank(sampling, label.to_owned());
        sketch.samples(domain.region()).for_each(|cell| sketch.set(cell, value(cell)));
        sketch
    }

    pub(super) fn blank(sampling: PixelSampling, label: String) -> Self {
        let values = vec![f64::NAN; sampling.size().iter().product()];
        Self { sampling, label, values, range: None }
    }

    /// Its samples that lie in `region`.
    pub fn samples(&self, region: Region) -> impl Iterator<Item = Index> + use<> {
        let sampling = self.sampling;
        let rows = sampling.rows(region);
        rows.flat_map(move |row| sampling.cells(row))
    }

    /// Sets one of its [`samples`](Self::samples). NaN is drawn grey.
    pub fn set(&mut self, cell: Index, value: f64) {
        let sample = |axis: Axis| {
            (cell[axis.index()] - self.sampling.window.lo[axis.index()])
                / self.sampling.strides[axis.index()]
        };
        let [column, row] = self.sampling.axes().map(|axis| sample(axis) as usize);
        self.values[row * self.sampling.size()[0] + column] = value;
    }

    /// Draws it into a PNG file: a single row of cells as a line, and otherwise in colours.
    pub fn write(self, placement: Placement, title: &str, path: &Path) -> Result<()> {
        save(path, self.draw(placement, title))
    }

    pub(super) fn draw(self, placement: Placement, title: &str) -> Drawn<Vec<u8>> {
        let Self { sampling, label, values, range } = self;
        let PixelSampling { domain, window, normal, layer, strides } = sampling;
        let spans = sampling.axes().map(|axis| (axis, sampling.span(placement, axis.index())));
        let (axes, size) = (MapAxis::lengths(spans, placement.unit), sampling.size());
        let title = match domain.dimensions() {
            3 if placement.unit == "cells" => format!("{title}, cells at {normal} = {layer}"),
            3 => {
                let (factor, unit) = length_unit(
                    placement.coordinate(normal.index(), domain.shape()[normal.index()] as f64)
                        - placement.coordinate(normal.index(), 0.0),
                    placement.unit,
                );
                let edge = factor * placement.slopes(normal.index(), layer as f64)[0];
                let decimals = (1.0 - edge.log10()).ceil().max(0.0) as usize;
                let position = factor * placement.coordinate(normal.index(), layer as f64 + 0.5);
                format!("{title}, at {normal} = {position:.decimals$} {unit}")
            }
            _ => title.to_owned(),
        };
        if size[0] == 1 || size[1] > 1 {
            let (size, values) = sampling.evened(placement, values);
            return HeatMap { title, label, axes, size, values, range }.draw();
        }
        let (MapAxis { label: across, range }, axis) = (&axes[0], sampling.axes()[0].index());
        let Range { start, end } = sampling.span(placement, axis);
        let zoom = (range.end - range.start) / (end - start);
        let points = (0..).zip(values).map(|(nth, value)| {
            [
                zoom * placement
                    .coordinate(axis, (window.lo[axis] + nth * strides[axis]) as f64 + 0.5),
                value,
            ]
        });
        let panel = Panel::new(across, label, vec![Curve::new("", Stroke::Line, points)]);
        Figure::new(title, vec![panel]).draw()
    }
}
