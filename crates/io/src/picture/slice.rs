use std::path::Path;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Region};

use super::canvas::save;
use super::heat_map::{HeatMap, Scale};
use super::{Curve, Figure, Panel, Stroke};
use crate::{FieldInfo, FieldKind, GridFields};

/// Larger slices are thinned, so that the rank that draws never holds a global field.
const MOST_SAMPLES_PER_SIDE: usize = 1024;

/// One number per cell: a scalar field, a vector's magnitude, or one of its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity {
    field: usize,
    component: Option<Axis>,
}

impl Quantity {
    /// Every quantity of these fields, with its name: `density`, `velocity`, `velocity_x`.
    pub fn all(fields: &[FieldInfo], dimensions: usize) -> Vec<(String, Self)> {
        let mut all = Vec::new();
        for (field, info) in fields.iter().enumerate() {
            all.push((info.name.to_owned(), Self { field, component: None }));
            for &axis in Axis::ALL[..dimensions].iter().filter(|_| info.kind == FieldKind::Vector) {
                all.push((format!("{}_{axis}", info.name), Self { field, component: Some(axis) }));
            }
        }
        all
    }

    fn of(self, cell: &[f64]) -> f64 {
        match (self.component, cell) {
            (Some(axis), _) => cell[axis.index()],
            (None, [value]) => *value,
            (None, vector) => vector.iter().map(|v| v * v).sum::<f64>().sqrt(),
        }
    }

    fn label(self, info: FieldInfo) -> String {
        let name = match (self.component, info.kind) {
            (Some(axis), _) => format!("{} along {axis}", info.name),
            (None, FieldKind::Vector) => format!("{} magnitude", info.name),
            (None, _) => info.name.to_owned(),
        };
        if info.unit.is_empty() { name } else { format!("{name} ({})", info.unit) }
    }
}

/// A quantity on one layer of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// What is drawn.
    pub quantity: Quantity,
    /// The axis that the slice cuts.
    pub normal: Axis,
    /// The layer's index along that axis.
    pub layer: usize,
}

/// A sample's number in the picture, and its value.
type Sample = [f64; 2];

impl Slice {
    /// Collective. Draws the slice with axes and a colour bar. Cells without fluid are grey.
    /// A single row of cells is drawn as a line.
    pub fn write(
        &self,
        comm: &dyn Comm,
        source: &dyn GridFields,
        title: &str,
        path: &Path,
    ) -> Result<()> {
        let (domain, placement) = (source.grid().domain(), source.placement());
        let axes = self.axes();
        let cells = axes.map(|axis| domain.shape()[axis.index()]);
        let strides = cells.map(|n| n.div_ceil(MOST_SAMPLES_PER_SIDE));
        let size = [0, 1].map(|side| cells[side].div_ceil(strides[side]));
        let parts =
            comm.gather(bytemuck::cast_slice(&self.own_samples(source, strides, size[0])))?;
        comm.on_root(|| {
            let mut values = vec![f64::NAN; size[0] * size[1]];
            for bytes in parts.iter().flat_map(|part| part.chunks(size_of::<Sample>())) {
                let [number, value]: Sample = bytemuck::pod_read_unaligned(bytes);
                values[number as usize] = value;
            }
            let spans = axes.map(|axis| {
                let (start, edge) =
                    (placement.origin[axis.index()], placement.spacing[axis.index()]);
                (axis, start..start + edge * domain.shape()[axis.index()] as f64)
            });
            let scales = Scale::lengths(spans, placement.unit);
            let title = match domain.dimensions() {
                3 => format!("{title}, cells at {} = {}", self.normal, self.layer),
                _ => title.to_owned(),
            };
            let label = self.quantity.label(source.fields()[self.quantity.field]);
            match cells {
                [across, 1] if across > 1 => {
                    profile(title, &scales[0], label, &values, strides[0] as f64 / cells[0] as f64)
                        .write(path)
                }
                _ => save(path, HeatMap { title, label, scales, size, values }.to_png()),
            }
        })?;
        Ok(())
    }

    /// The axes that run rightwards and upwards.
    fn axes(&self) -> [Axis; 2] {
        match self.normal {
            Axis::X => [Axis::Y, Axis::Z],
            Axis::Y => [Axis::X, Axis::Z],
            Axis::Z => [Axis::X, Axis::Y],
        }
    }

    fn own_samples(
        &self,
        source: &dyn GridFields,
        strides: [usize; 2],
        width: usize,
    ) -> Vec<Sample> {
        let (cells, layer) = (source.grid().chunk().cells, self.layer as i64);
        let cells = cells.intersect(&cells.with_range(self.normal.index(), layer..layer + 1));
        let [right, up] = self.axes().map(Axis::index);
        let read = |field: usize, row: Region| {
            let mut values = vec![0.0; row.len() * source.fields()[field].kind.components()];
            source.read_row(field, row, &mut values);
            values
        };
        let mask = source.fields().iter().position(|info| info.kind == FieldKind::Mask);
        let mask = mask.filter(|&mask| mask != self.quantity.field);
        let mut samples = Vec::new();
        for row in cells.rows().filter(|row| (row.lo[up] as usize).is_multiple_of(strides[1])) {
            let (values, hidden) =
                (read(self.quantity.field, row), mask.map(|mask| read(mask, row)));
            for (nth, (index, cell)) in
                row.indices().zip(values.chunks(values.len() / row.len())).enumerate()
            {
                let is_hidden = hidden.as_ref().is_some_and(|hidden| hidden[nth] != 0.0);
                if (index[right] as usize).is_multiple_of(strides[0]) && !is_hidden {
                    let number = index[up] as usize / strides[1] * width
                        + index[right] as usize / strides[0];
                    samples.push([number as f64, self.quantity.of(cell)]);
                }
            }
        }
        samples
    }
}

/// `values` are `gap` apart, as a share of the scale.
fn profile(title: String, across: &Scale, label: String, values: &[f64], gap: f64) -> Figure {
    let Scale { label: axis, range } = across;
    let position = |nth: usize| range.start + (nth as f64 + 0.5) * gap * (range.end - range.start);
    let curve = Curve::new(
        "",
        Stroke::Line,
        values.iter().enumerate().map(|(nth, &value)| [position(nth), value]),
    );
    Figure::new(title, vec![Panel::new(axis, label, vec![curve])])
}
