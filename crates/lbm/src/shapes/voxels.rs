//! A scanned sample that fills the grid, cell for cell.

use std::sync::Arc;

use haloflux_core::grid::{Axis, Domain, Field, Grid, Index, Region};
use haloflux_core::{Error, Result};
use haloflux_input::{Census, Segmentation};
use haloflux_io::picture::Sketch;
use haloflux_io::{Inputs, VoxelFile};
use haloflux_run::Context;

use crate::config::Voxels;
use crate::model::SOLID;

/// Fails if the sample's file is missing, or plainly does not fit the domain.
pub(super) fn check(inputs: &Inputs, domain: &Domain, sample: &Voxels) -> Result<()> {
    require_true_shape(sample, &open(inputs, sample, shape(domain, sample)?)?.0)
}

pub(super) fn require_true_shape(sample: &Voxels, file: &VoxelFile) -> Result<()> {
    if sample.trust_shape {
        Ok(())
    } else {
        file.require_true_shape().map_err(|error| error.within("voxels"))
    }
}

/// The file of a `sample`, and the rule for its pores.
pub(super) fn open(
    inputs: &Inputs,
    sample: &Voxels,
    shape: [usize; 3],
) -> Result<(Arc<VoxelFile>, Segmentation)> {
    let rule = Segmentation::new(sample.pore.as_ref(), sample.threshold)
        .map_err(|error| error.within("voxels"))?;
    Ok((inputs.voxels(&sample.file, Some(shape)).map_err(about_the_file)?, rule))
}

fn shape(domain: &Domain, sample: &Voxels) -> Result<[usize; 3]> {
    let mut shape = domain.shape();
    if let Some(axis) = sample.mirror.map(Axis::index) {
        if !shape[axis].is_multiple_of(2) {
            let problem = "a mirrored axis has an even number of cells, twice the sample's";
            return Err(Error::setting("voxels.mirror", problem));
        }
        shape[axis] /= 2;
    }
    Ok(shape)
}

pub(super) fn about_the_file(error: Error) -> Error {
    error.at("voxels.file")
}

/// Collective. Marks the owned cells that are not pores, and returns a warning if there is one.
pub(crate) fn paint(
    context: &Context,
    grid: &Grid,
    sample: &Voxels,
    mark: u8,
    solid: &mut Field<u8>,
) -> Result<Option<String>> {
    let (_, rule) =
        context.comm.agree(open(&context.inputs, sample, shape(grid.domain(), sample)?))?;
    let (cells, mut census) = (grid.chunk().cells, Census::default());
    let mut pores = vec![0; cells.shape()[0]];
    let painted = read_rows(&context.inputs, grid.domain(), sample, cells, |row, voxels| {
        census.mark(&rule, voxels, &mut pores);
        for (cell, &is_pore) in solid.row_mut(0, row).iter_mut().zip(&pores) {
            *cell = if is_pore == 1 { *cell } else { (*cell).max(mark) };
        }
    });
    context.comm.agree(painted)?;
    let census = census.total(context.comm)?;
    census.require_pores(&rule, &sample.file.display()).map_err(|error| error.within("voxels"))?;
    Ok(census.doubt(&rule))
}

/// The share of pores in a few of the sample's slices.
pub(super) fn pore_share(inputs: &Inputs, domain: &Domain, sample: &Voxels) -> Result<f64> {
    const SLICES: i64 = 7;
    let (file, rule) = open(inputs, sample, shape(domain, sample)?)?;
    let (whole, mut counts) = (Region::from_shape(file.shape()), [0_u64; 2]);
    let slices = SLICES.min(whole.hi[2]);
    for z in (0..slices).map(|nth| (2 * nth + 1) * whole.hi[2] / (2 * slices)) {
        let count = |_, voxels: &[f32]| {
            voxels.iter().for_each(|&own| counts[usize::from(rule.is_pore(own))] += 1)
        };
        file.read_rows(whole.with_range(2, z..z + 1), count).map_err(about_the_file)?;
    }
    Ok(counts[1] as f64 / (counts[0] + counts[1]) as f64)
}

/// Marks the sketch's cells in `layer` that are not pores.
pub(super) fn sketch(
    inputs: &Inputs,
    domain: &Domain,
    sample: &Voxels,
    layer: Region,
    sketch: &mut Sketch,
) -> Result<()> {
    let (_, rule) = open(inputs, sample, shape(domain, sample)?)?;
    read_rows(inputs, domain, sample, layer, |row, voxels| {
        let is_solid = |cell: &Index| !rule.is_pore(voxels[(cell[0] - row.lo[0]) as usize]);
        sketch.samples(row).filter(is_solid).for_each(|cell| sketch.set(cell, SOLID.into()));
    })
}

/// Calls `visit` with rows of `cells` and their voxels: of the sample itself, and then of its image.
fn read_rows(
    inputs: &Inputs,
    domain: &Domain,
    sample: &Voxels,
    cells: Region,
    mut visit: impl FnMut(Region, &[f32]),
) -> Result<()> {
    let shape = shape(domain, sample)?;
    let (file, _) = open(inputs, sample, shape)?;
    let whole = Region::from_shape(shape);
    for flip in std::iter::once(None).chain(sample.mirror.map(|axis| Some(axis.index()))) {
        let reflect = |region: &Region| {
            flip.map_or(*region, |axis| {
                let end = 2 * whole.hi[axis];
                region.with_range(axis, end - region.hi[axis]..end - region.lo[axis])
            })
        };
        let visit = |row: Region, voxels: &[f32]| match flip {
            Some(0) => visit(reflect(&row), &voxels.iter().rev().copied().collect::<Vec<_>>()),
            _ => visit(reflect(&row), voxels),
        };
        file.read_rows(reflect(&cells).intersect(&whole), visit).map_err(about_the_file)?;
    }
    Ok(())
}
