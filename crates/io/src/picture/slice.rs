use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Index, Region};
use haloflux_core::{Error, Result};

use super::Sketch;
use super::sketch::PixelSampling;
use crate::{FieldInfo, FieldKind, GridFields, replace_file};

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

    /// A scalar field or the magnitude of a vector, by its number.
    pub fn of_field(field: usize) -> Self {
        Self { field, component: None }
    }

    /// The number of its field.
    pub fn field(self) -> usize {
        self.field
    }

    pub(super) fn of(self, cell: &[f64]) -> f64 {
        match (self.component, cell) {
            (Some(axis), _) => cell[axis.index()],
            (None, [value]) => *value,
            (None, vector) => vector.iter().map(|v| v * v).sum::<f64>().sqrt(),
        }
    }

    pub(super) fn label(self, info: FieldInfo) -> String {
        let name = match (self.component, info.kind) {
            (Some(axis), _) => format!("{} along {axis}", info.name),
            (None, FieldKind::Vector) => format!("{} magnitude", info.name),
            (None, _) => info.name.to_owned(),
        };
        if info.unit.is_empty() { name } else { format!("{name} ({})", info.unit) }
    }
}

/// A quantity on one layer of cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    /// What is drawn.
    pub quantity: Quantity,
    /// The axis that the slice cuts.
    pub normal: Axis,
    /// The layer's index along that axis, on the finest level.
    pub layer: usize,
    /// The cells of that level that are shown.
    pub window: Region,
    /// The least and greatest value to show. Those beyond are shown as these.
    pub range: Option<[f64; 2]>,
}

impl Slice {
    /// Collective. Draws the slice with axes and a colour bar. Cells without fluid are grey.
    pub fn write(
        &self,
        comm: &dyn Comm,
        source: &dyn GridFields,
        title: &str,
        path: &Path,
    ) -> Result<()> {
        let png = self.to_png(comm, source, title)?;
        comm.agree(png.map_or(Ok(()), |png| replace_file(path, png)))
    }

    /// Collective. The bytes of that picture, on rank 0.
    pub fn to_png(
        &self,
        comm: &dyn Comm,
        source: &dyn GridFields,
        title: &str,
    ) -> Result<Option<Vec<u8>>> {
        let grids = Vec::from_iter([source].into_iter().chain(source.patches()));
        let finest = grids[grids.len() - 1];
        let sampling =
            PixelSampling::new(finest.grid().domain(), self.window, self.normal, self.layer);
        let label = self.quantity.label(source.fields()[self.quantity.field]);
        let mut sketch = (comm.rank() == 0).then(|| Sketch::blank(sampling, label));
        // Finer levels are painted over coarser ones.
        for own in grids {
            let (grid, finest) = (own.grid(), finest.grid().domain());
            let ratios = finest.ratios((finest.shape()[0] / grid.domain().shape()[0]) as i64);
            let parts = comm.gather(&self.own_samples(own, &sampling, ratios))?;
            let Some(sketch) = &mut sketch else { continue };
            for (chunk, part) in grid.decomposition().chunks().zip(parts) {
                sketch
                    .samples(chunk.cells.refined(ratios))
                    .zip(part)
                    .for_each(|(cell, value)| sketch.set(cell, value));
            }
        }
        let png = sketch.map(|mut sketch| {
            sketch.range = self.range;
            sketch.draw(finest.placement(), title)
        });
        comm.agree(
            png.transpose()
                .map_err(|cause| Error::System(format!("cannot draw `{title}`: {cause}"))),
        )
    }

    /// The cells of the `sampling` are finer than those of the `source` by these `ratios`.
    fn own_samples(
        &self,
        source: &dyn GridFields,
        sampling: &PixelSampling,
        ratios: Index,
    ) -> Vec<f64> {
        let read = |field: usize, row: Region| {
            let mut values = vec![0.0; row.len() * source.fields()[field].kind.components()];
            source.read_row(field, row, &mut values);
            values
        };
        let mask = FieldInfo::mask_of(source.fields(), self.quantity.field);
        let mut samples = Vec::new();
        for fine in sampling.rows(source.grid().chunk().cells.refined(ratios)) {
            let row = fine.coarsened(ratios);
            let values = read(self.quantity.field, row);
            let hidden = mask.map(|mask| read(mask, row));
            let components = values.len() / row.len();
            samples.extend(sampling.cells(fine).map(|cell| {
                match (cell[0] / ratios[0] - row.lo[0]) as usize {
                    nth if hidden.as_ref().is_some_and(|hidden| hidden[nth] != 0.0) => f64::NAN,
                    nth => self.quantity.of(&values[nth * components..][..components]),
                }
            }));
        }
        samples
    }
}
