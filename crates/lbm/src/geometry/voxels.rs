use haloflux_core::comm::IntOp;
use haloflux_core::grid::{Axis, Domain, Field, Grid, Region};
use haloflux_core::{Error, Result};
use haloflux_run::Context;

use super::SOLID;
use crate::Voxels;

/// A segmented scan has a few labels. One with more values is likely still in grey levels.
const MOST_LABELS: usize = 16;

/// Fails if the sample's file is missing, or plainly does not fit the domain.
pub(super) fn check(context: &Context, domain: &Domain, sample: &Voxels) -> Result<()> {
    context.inputs.voxels(&sample.file, shape(domain, sample)?).map(drop).map_err(about_the_file)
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

fn about_the_file(error: Error) -> Error {
    Error::setting("voxels.file", error.to_string())
}

/// Collective. Marks the owned cells that are not pores, and returns a warning if there is one.
pub(super) fn paint(
    context: &Context,
    grid: &Grid,
    sample: &Voxels,
    solid: &mut Field<u8>,
) -> Result<Option<String>> {
    let (shape, cells) = (shape(grid.domain(), sample)?, grid.chunk().cells);
    let (whole, mirror) = (Region::from_shape(shape), sample.mirror.map(Axis::index));
    let mut is_present = [0; 256];
    let mut read = || {
        let file = context.inputs.voxels(&sample.file, shape)?;
        // The sample itself, and then its image.
        for flip in std::iter::once(None).chain(mirror.map(Some)) {
            let reflect = |region: Region| {
                flip.map_or(region, |axis| {
                    let end = 2 * whole.hi[axis];
                    region.with_range(axis, end - region.hi[axis]..end - region.lo[axis])
                })
            };
            file.read_rows(reflect(cells).intersect(&whole), |row, voxels| {
                let marks = solid.row_mut(0, reflect(row));
                for (nth, &voxel) in voxels.iter().enumerate() {
                    is_present[usize::from(voxel)] = 1;
                    if voxel != sample.pore {
                        marks[if flip == Some(0) { voxels.len() - 1 - nth } else { nth }] = SOLID;
                    }
                }
            })?;
        }
        Ok(())
    };
    context.comm.agree(read().map_err(about_the_file))?;
    context.comm.all_reduce(&mut is_present, IntOp::Max)?;
    check_labels(
        sample,
        (0..=u8::MAX).filter(|&label| is_present[usize::from(label)] == 1).collect(),
    )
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
