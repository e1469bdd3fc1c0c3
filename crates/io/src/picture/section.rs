//! Pictures of a plane through an unstructured mesh.

use std::ops::Range;

use haloflux_core::comm::Comm;
use haloflux_core::grid::Axis;
use haloflux_core::reduce::{StateHash, ordered, unordered};
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};

use super::Quantity;
use super::heat_map::{HeatMap, LINE, MapAxis, map_pixels};
use super::sketch::axes_across;
use crate::mesh::{MeshFields, Shape, Simplex};

/// In pixels. The outlines of smaller cells would hide them.
const SMALLEST_OUTLINED_CELL: f64 = 4.0;

/// A rectangle in a plane across an axis. What is not given comes from the mesh's
/// [`focus`](MeshFields::focus).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MeshSection {
    /// The axis that it cuts.
    pub normal: Axis,
    /// Where along that axis.
    pub position: Option<f64>,
    /// Its lower left and upper right corner, along the two other axes.
    pub window: Option<[[f64; 2]; 2]>,
}

impl MeshSection {
    /// Through the middle of the focus.
    pub fn across(normal: Axis) -> Self {
        Self { normal, position: None, window: None }
    }

    /// Collective. A PNG of `quantity` on rank 0, with colours that span `range` or else the
    /// values. What lies outside the mesh is grey.
    pub fn of_field(
        &self,
        comm: &dyn Comm,
        source: &dyn MeshFields,
        (quantity, range): (Quantity, Option<[f64; 2]>),
        title: &str,
    ) -> Result<Option<Vec<u8>>> {
        let (raster, info) = (Raster::new(self, source), source.fields()[quantity.field()]);
        let components = info.kind.components();
        let pixels = raster.fill(comm, source, |_, cell, simplex| {
            let mut at_nodes = [[0.0; 3]; 8];
            for (value, &node) in at_nodes.iter_mut().zip(cell) {
                *value = source.read_node(quantity.field(), node as usize);
            }
            let at_corners = simplex.at_corners(&at_nodes);
            move |weights: [f64; 4]| {
                let mut value = [0.0; 3];
                for (at_corner, weight) in at_corners.iter().zip(weights) {
                    (0..3).for_each(|axis| value[axis] += weight * at_corner[axis]);
                }
                (quantity.of(&value[..components]), 0)
            }
        })?;
        let values = pixels.into_iter().map(|pixel| unordered(pixel[0])).collect();
        comm.on_root(|| raster.draw(title, quantity.label(info), values, range))
    }

    /// Collective. A section of the cells themselves, coloured by their size.
    pub fn of_cells(
        &self,
        comm: &dyn Comm,
        source: &dyn MeshFields,
        title: &str,
    ) -> Result<Option<Vec<u8>>> {
        let (raster, share) = (Raster::new(self, source), source.share());
        let pixels = raster.fill(comm, source, |shape, cell, _| {
            let corner = |nth: usize| share.points[cell[nth] as usize];
            let mut tag = StateHash::default();
            (0..).zip((0..cell.len()).flat_map(corner)).for_each(|(nth, x)| tag.add(nth, x));
            let size = shape.volume(corner).log10() / share.dimensions as f64;
            move |_| (size, tag.value() as i64)
        })?;
        let (width, least) = (raster.size[0], (SMALLEST_OUTLINED_CELL * raster.pitch[0]).log10());
        let value = |(nth, pixel): (usize, &[i64; 2])| {
            let later = [((nth + 1) % width > 0).then_some(nth + 1), Some(nth + width)];
            let mut later = later.into_iter().filter_map(|other| pixels.get(other?));
            match unordered(pixel[0]) {
                size if size > least && later.any(|other| other[1] != pixel[1]) => LINE,
                size => size,
            }
        };
        let values = pixels.iter().enumerate().map(value).collect::<Vec<_>>();
        let sizes = || values.iter().copied().filter(|size| size.is_finite());
        let range = sizes().reduce(f64::min).zip(sizes().reduce(f64::max)).map(Into::into);
        comm.on_root(|| raster.draw(title, "log10 of the cell's size".into(), values, range))
    }
}

struct Raster {
    normal: Axis,
    /// Along the normal, in 3D.
    position: Option<f64>,
    axes: [Axis; 2],
    spans: [Range<f64>; 2],
    size: [usize; 2],
    pitch: [f64; 2],
}

impl Raster {
    fn new(section: &MeshSection, source: &dyn MeshFields) -> Self {
        let (focus, normal, axes) = (source.focus(), section.normal, axes_across(section.normal));
        let ends = [focus.min, focus.max].map(|end| axes.map(|axis| end[axis.index()]));
        let [low, high] = section.window.unwrap_or(ends);
        let size = map_pixels([0, 1].map(|nth| high[nth] - low[nth])).map(|side| side as usize);
        Self {
            normal,
            position: (source.share().dimensions == 3)
                .then(|| section.position.unwrap_or(focus.center()[normal.index()])),
            axes,
            spans: [0, 1].map(|nth| low[nth]..high[nth]),
            size,
            pitch: [0, 1].map(|nth| (high[nth] - low[nth]) / size[nth] as f64),
        }
    }

    /// The columns and rows whose centres `bounds` may hold.
    fn covered(&self, bounds: Bounds) -> [Range<usize>; 2] {
        let Bounds { min, max } = bounds.widened(1e-9 * bounds.longest_edge());
        let across = min[self.normal.index()]..=max[self.normal.index()];
        let is_cut = across.contains(&self.position.unwrap_or(0.0));
        [0, 1].map(|nth| {
            let pixel = |point: [f64; 3]| {
                let offset = point[self.axes[nth].index()] - self.spans[nth].start;
                ((offset / self.pitch[nth] + 0.5) as usize).min(self.size[nth])
            };
            if is_cut { pixel(min)..pixel(max) } else { 0..0 }
        })
    }

    /// Collective. Rank 0 gets each pixel's [`ordered`] value and its tag. Where cells meet the
    /// greatest is taken, so that the ranks leave no trace. `sampler` gives a function of the barycentric weights in one simplex of a cell.
    fn fill<F: Fn([f64; 4]) -> (f64, i64)>(
        &self,
        comm: &dyn Comm,
        source: &dyn MeshFields,
        sampler: impl Fn(Shape, &[u32], &Simplex) -> F,
    ) -> Result<Vec<[i64; 2]>> {
        let (share, is_root, mut own) = (source.share(), comm.rank() == 0, Vec::<[i64; 3]>::new());
        let mut pixels = vec![[i64::MIN; 2]; if is_root { self.size[0] * self.size[1] } else { 0 }];
        let mut raise = |[nth, value, tag]: [i64; 3]| {
            let pixel = &mut pixels[nth as usize];
            if (value, tag) > (pixel[0], pixel[1]) {
                *pixel = [value, tag];
            }
        };
        let mut step = [0.0; 3];
        step[self.axes[0].index()] = self.pitch[0];
        for (shape, cell) in share.each_cell() {
            if self.covered(share.bounds_of(cell)).iter().any(Range::is_empty) {
                continue;
            }
            for simplex in Simplex::all_of(&share, shape, cell) {
                let ([columns, rows], sample) =
                    (self.covered(simplex.bounds), sampler(shape, cell, &simplex));
                for row in rows {
                    let start = self.centre([columns.start, row]);
                    for (nth, weights) in simplex.along(start, step, columns.len()) {
                        let (value, tag) = sample(weights);
                        let entry = [
                            (row * self.size[0] + columns.start + nth) as i64,
                            ordered(value),
                            tag,
                        ];
                        if is_root { raise(entry) } else { own.push(entry) }
                    }
                }
            }
        }
        comm.gather(&own)?.into_iter().flatten().for_each(raise);
        Ok(pixels)
    }

    fn centre(&self, pixel: [usize; 2]) -> [f64; 3] {
        let mut point = [self.position.unwrap_or(0.0); 3];
        for nth in 0..2 {
            point[self.axes[nth].index()] =
                self.spans[nth].start + (pixel[nth] as f64 + 0.5) * self.pitch[nth];
        }
        point
    }

    fn draw(
        &self,
        title: &str,
        label: String,
        values: Vec<f64>,
        range: Option<[f64; 2]>,
    ) -> Result<Vec<u8>> {
        let place = self.position.map(|at| format!(", at {} = {}", self.normal, at as f32));
        let title = format!("{title}{}", place.unwrap_or_default());
        let axes =
            MapAxis::lengths([0, 1].map(|nth| (self.axes[nth], self.spans[nth].clone())), "");
        let map = HeatMap { title, label, axes, size: self.size, values, range };
        map.draw().map_err(|cause| Error::System(format!("cannot draw `{}`: {cause}", map.title)))
    }
}
