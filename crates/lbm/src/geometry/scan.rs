//! A scanned sample that is placed like any shape. Each cell takes the voxel at its centre.

use std::array::from_fn;

use haloflux_core::grid::Region;
use haloflux_core::{Error, Result};
use haloflux_io::Inputs;
use haloflux_io::space::{Bounds, difference};
use haloflux_run::values::require_axes;

use super::pose::Pose;
use super::voxels::about_the_file;
use crate::units::Units;
use crate::{Solid, Voxels};

#[derive(Clone, Debug)]
pub(super) struct Scan {
    pub pose: Pose,
    sample: Voxels,
    shape: [usize; 3],
    inputs: Inputs,
}

impl Scan {
    pub fn new(
        sample: &Voxels,
        shape: &[usize],
        solid: &Solid,
        units: &Units,
        inputs: &Inputs,
    ) -> Result<Self> {
        require_axes("voxels.shape", shape.len(), units.dimensions)?;
        if sample.mirror.is_some() {
            return Err(Error::setting(
                "voxels.mirror",
                "only a sample that fills the grid is mirrored: leave out `shape`",
            ));
        }
        if units.is_si && solid.scale.is_none() {
            return Err(Error::setting(
                "scale",
                "a sample with a `shape` needs it: the edge of a voxel in metres",
            ));
        }
        let middle = from_fn(|axis| shape.get(axis).map_or(0.0, |&voxels| 0.5 * voxels as f64));
        let shape = from_fn(|axis| shape.get(axis).copied().unwrap_or(1));
        inputs.voxels(&sample.file, shape).map_err(about_the_file)?;
        Ok(Self {
            pose: Pose::new(solid, units, middle, 1.0)?,
            sample: sample.clone(),
            shape,
            inputs: inputs.clone(),
        })
    }

    pub fn bounds(&self) -> Bounds {
        self.pose.turned_bounds(Bounds {
            min: self.pose.laid([0.0; 3]),
            max: self.pose.laid(self.shape.map(|voxels| voxels as f64)),
        })
    }

    /// Calls `visit` with each cell of `region` whose voxel is no pore. It reads only the part of
    /// the sample that they span.
    pub fn cover(
        &self,
        units: &Units,
        region: Region,
        visit: &mut dyn FnMut(Region),
    ) -> Result<()> {
        let (corner, zoom) = (self.pose.laid([0.0; 3]), self.pose.zoom());
        let voxel_at = |point: [f64; 3]| {
            difference(self.pose.unturned(point), corner).map(|along| (along / zoom).floor())
        };
        let centers = Bounds {
            min: units.center_of(region.lo),
            max: units.center_of(region.hi.map(|end| end - 1)),
        };
        let spanned = Bounds::of(centers.corners().map(voxel_at));
        let part = Region {
            lo: spanned.min.map(|along| along as i64),
            hi: spanned.max.map(|along| (along + 1.0) as i64),
        };
        let part = part.intersect(&Region::from_shape(self.shape));
        if part.is_empty() {
            return Ok(());
        }
        let mut voxels = Vec::with_capacity(part.len());
        let file = self.inputs.voxels(&self.sample.file, self.shape).map_err(about_the_file)?;
        file.read_rows(part, |_, row| voxels.extend_from_slice(row)).map_err(about_the_file)?;
        for cell in region.indices() {
            let voxel = voxel_at(units.center_of(cell)).map(|along| along as i64);
            if part.contains(voxel)
                && voxels
                    [part.row_number(voxel) * part.shape()[0] + (voxel[0] - part.lo[0]) as usize]
                    != self.sample.pore
            {
                visit(Region::single(cell));
            }
        }
        Ok(())
    }
}
