use haloflux_core::comm::IntOp;
use haloflux_core::grid::{Axis, Field, Grid, Region};
use haloflux_core::{Error, Result};
use haloflux_run::Context;

use super::SOLID;
use crate::Voxels;

/// A segmented scan has a few labels. One with more values is likely still in grey levels.
const MOST_LABELS: usize = 16;

/// Collective. Marks the owned cells that are not pores, and returns a warning if there is one.
pub(super) fn paint(
    context: &Context,
    grid: &Grid,
    sample: &Voxels,
    solid: &mut Field<u8>,
) -> Result<Option<String>> {
    let (mut shape, cells) = (grid.domain().shape(), grid.chunk().cells);
    let mirror = sample.mirror.map(Axis::index);
    if let Some(axis) = mirror {
        if !shape[axis].is_multiple_of(2) {
            return Err(Error::setting(
                "voxels.mirror",
                "a mirrored axis has an even number of cells, twice the sample's",
            ));
        }
        shape[axis] /= 2;
    }
    let whole = Region::from_shape(shape);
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
    context
        .comm
        .agree(read().map_err(|error: Error| Error::setting("voxels.file", error.to_string())))?;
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
