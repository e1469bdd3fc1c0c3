//! A scanned sample that fills the grid, cell for cell.

use haloflux_core::comm::IntOp;
use haloflux_core::grid::{Axis, Domain, Field, Grid, Index, Region};
use haloflux_core::{Error, Result};
use haloflux_io::Inputs;
use haloflux_io::picture::Sketch;
use haloflux_run::Context;

use crate::config::Voxels;
use crate::model::SOLID;

/// A segmented scan has a few labels. One with more values is likely still in grey levels.
const MOST_LABELS: usize = 16;

/// Fails if the sample's file is missing, or plainly does not fit the domain.
pub(super) fn check(inputs: &Inputs, domain: &Domain, sample: &Voxels) -> Result<()> {
    inputs.voxels(&sample.file, shape(domain, sample)?).map(drop).map_err(about_the_file)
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
    let mut is_present = [0; 256];
    let cells = grid.chunk().cells;
    let painted = read_rows(&context.inputs, grid.domain(), sample, cells, |row, voxels| {
        for (cell, &voxel) in solid.row_mut(0, row).iter_mut().zip(voxels) {
            is_present[usize::from(voxel)] = 1;
            *cell = if voxel == sample.pore { *cell } else { (*cell).max(mark) };
        }
    });
    context.comm.agree(painted)?;
    context.comm.all_reduce(&mut is_present, IntOp::Max)?;
    let labels = (0..=u8::MAX).filter(|&label| is_present[usize::from(label)] == 1);
    check_labels(sample, labels.collect())
}

/// The share of pores in a few thousand of the sample's rows.
pub(super) fn pore_share(inputs: &Inputs, domain: &Domain, sample: &Voxels) -> Result<f64> {
    const ROWS: usize = 4096;
    let shape = shape(domain, sample)?;
    let file = inputs.voxels(&sample.file, shape).map_err(about_the_file)?;
    let (whole, mut counts) = (Region::from_shape(shape), [0, 0]);
    // Odd, so that on the usual sizes the rows do not all lie in a few planes.
    let every = (whole.row_count() / ROWS) | 1;
    let count = |_, voxels: &[u8]| {
        voxels.iter().for_each(|&voxel| counts[usize::from(voxel == sample.pore)] += 1_u64)
    };
    file.read_some_rows(whole, every, count).map_err(about_the_file)?;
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
    read_rows(inputs, domain, sample, layer, |row, voxels| {
        let is_solid = |cell: &Index| voxels[(cell[0] - row.lo[0]) as usize] != sample.pore;
        sketch.samples(row).filter(is_solid).for_each(|cell| sketch.set(cell, SOLID.into()));
    })
}

/// Calls `visit` with rows of `cells` and their voxels: of the sample itself, and then of its image.
fn read_rows(
    inputs: &Inputs,
    domain: &Domain,
    sample: &Voxels,
    cells: Region,
    mut visit: impl FnMut(Region, &[u8]),
) -> Result<()> {
    let shape = shape(domain, sample)?;
    let file = inputs.voxels(&sample.file, shape).map_err(about_the_file)?;
    let whole = Region::from_shape(shape);
    for flip in std::iter::once(None).chain(sample.mirror.map(|axis| Some(axis.index()))) {
        let reflect = |region: &Region| {
            flip.map_or(*region, |axis| {
                let end = 2 * whole.hi[axis];
                region.with_range(axis, end - region.hi[axis]..end - region.lo[axis])
            })
        };
        let visit = |row: Region, voxels: &[u8]| match flip {
            Some(0) => visit(reflect(&row), &voxels.iter().rev().copied().collect::<Vec<_>>()),
            _ => visit(reflect(&row), voxels),
        };
        file.read_rows(reflect(&cells).intersect(&whole), visit).map_err(about_the_file)?;
    }
    Ok(())
}

fn check_labels(sample: &Voxels, labels: Vec<u8>) -> Result<Option<String>> {
    let (pore, count) = (sample.pore, labels.len());
    if !labels.contains(&pore) {
        let shown: Vec<_> = labels.iter().take(MOST_LABELS).map(u8::to_string).collect();
        let more = if count > MOST_LABELS { " and more" } else { "" };
        let problem = format!(
            "no voxel of {} has the pore value {pore}, so nothing can flow; its values are {}{more}",
            sample.file.display(),
            shown.join(", "),
        );
        return Err(Error::setting("voxels.pore", problem));
    }
    Ok((count > MOST_LABELS).then(|| {
        format!("has {count} voxel values, and only {pore} is pore: has the scan been segmented?")
    }))
}
