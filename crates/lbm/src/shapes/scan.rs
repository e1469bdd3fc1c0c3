//! A scanned sample that is placed like any shape. Each cell takes the voxel at its centre.

use std::array::from_fn;
use std::sync::Arc;

use haloflux_core::grid::{BoxSide, Index, Region};
use haloflux_core::space::{Bounds, difference};
use haloflux_core::{Error, Result};
use haloflux_input::Segmentation;
use haloflux_input::values::require_axes;
use haloflux_io::{Inputs, VoxelFile};

use super::pose::Pose;
use super::voxels::{about_the_file, open, require_true_shape};
use crate::config::{FlowSide, Solid, Voxels};
use crate::model::Units;
use crate::model::stencil::upstream;

#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub pose: Pose,
    file: Arc<VoxelFile>,
    rule: Segmentation,
    shape: [usize; 3],
    /// Whether the fluid is in the voxels that are no pores.
    is_duct: bool,
}

/// The part of a sample that some cells span.
struct Excerpt {
    part: Region,
    is_filled: Vec<bool>,
}

impl Excerpt {
    /// Whether a voxel is in the sample, and no pore.
    fn is_filled(&self, voxel: Index) -> bool {
        let part = &self.part;
        part.contains(voxel)
            && self.is_filled
                [part.row_number(voxel) * part.shape()[0] + (voxel[0] - part.lo[0]) as usize]
    }

    /// Whether a segment between two like voxels passes through one of the other kind, by the
    /// traversal of Amanatides and Woo (1987).
    fn differs_between(&self, [from, to]: [[f64; 3]; 2]) -> bool {
        let [mut voxel, last] = [from, to].map(|point| point.map(|along| along.floor() as i64));
        let kind = self.is_filled(voxel);
        while voxel != last && self.is_filled(voxel) == kind {
            let exit = |&axis: &usize| {
                let face = voxel[axis] + i64::from(last[axis] > voxel[axis]);
                (face as f64 - from[axis]) / (to[axis] - from[axis])
            };
            let open = (0..3).filter(|&axis| voxel[axis] != last[axis]);
            let axis = open.min_by(|a, b| exit(a).total_cmp(&exit(b))).unwrap_or(0);
            voxel[axis] += (last[axis] - voxel[axis]).signum();
        }
        voxel != last && self.is_filled(last) == kind
    }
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
            let problem = "only a sample that fills the grid is mirrored: leave out `shape`";
            return Err(Error::setting("voxels.mirror", problem));
        }
        if units.is_si && solid.scale.is_none() {
            let problem = "a sample with a `shape` needs it: the edge of a voxel in metres";
            return Err(Error::setting("scale", problem));
        }
        let middle = from_fn(|axis| shape.get(axis).map_or(0.0, |&voxels| 0.5 * voxels as f64));
        let shape = from_fn(|axis| shape.get(axis).copied().unwrap_or(1));
        let (file, rule) = open(inputs, sample, shape)?;
        require_true_shape(sample, &file)?;
        Ok(Self {
            pose: Pose::new(solid, units, middle)?,
            file,
            rule,
            shape,
            is_duct: solid.flow == FlowSide::Inside,
        })
    }

    pub fn bounds(&self) -> Bounds {
        let size = self.shape.map(|voxels| voxels as f64);
        self.pose.turned_bounds(Bounds { min: self.pose.laid([0.0; 3]), max: self.pose.laid(size) })
    }

    /// The centre of a cell, in voxels from the sample's corner.
    fn place_of(&self, cell: Index) -> [f64; 3] {
        let point = self.pose.unturned(self.pose.units.center_of(cell));
        difference(point, self.pose.laid([0.0; 3])).map(|along| along / self.pose.zoom())
    }

    fn voxel_of(&self, cell: Index) -> Index {
        self.place_of(cell).map(|along| along.floor() as i64)
    }

    /// Reads only the part of the sample that the centres of `region` span.
    fn excerpt(&self, region: Region) -> Result<Excerpt> {
        let corner =
            |nth: usize| from_fn(|axis| [region.lo[axis], region.hi[axis] - 1][nth >> axis & 1]);
        let spanned = Bounds::of((0..8).map(|nth| self.place_of(corner(nth))));
        let part = Region {
            lo: spanned.min.map(|along| along.floor() as i64),
            hi: spanned.max.map(|along| (along.floor() + 1.0) as i64),
        };
        let part = part.intersect(&Region::from_shape(self.shape));
        let mut is_filled = Vec::with_capacity(part.len());
        if !part.is_empty() {
            let add =
                |_, row: &[f32]| is_filled.extend(row.iter().map(|&own| !self.rule.is_pore(own)));
            self.file.read_rows(part, add).map_err(about_the_file)?;
        }
        Ok(Excerpt { part, is_filled })
    }

    /// Calls `visit` with each cell of `region` whose voxel is no pore.
    pub fn cover(&self, region: Region, visit: &mut dyn FnMut(Region)) -> Result<()> {
        let excerpt = self.excerpt(region)?;
        let filled = region.indices().filter(|&cell| excerpt.is_filled(self.voxel_of(cell)));
        filled.for_each(|cell| visit(Region::single(cell)));
        Ok(())
    }

    /// Calls `visit` with each cell of `region`, and each velocity along an axis that comes to it
    /// from another cell of fluid through a voxel of solid.
    pub fn thin_walls(&self, region: Region, visit: &mut dyn FnMut(Index, Index)) -> Result<()> {
        if self.pose.zoom() >= 1.0 && !self.pose.is_turned() {
            return Ok(());
        }
        let dimensions = self.pose.units.dimensions;
        let excerpt = self.excerpt(region.grow([1, 1, i64::from(dimensions == 3)]))?;
        let is_fluid = |&cell: &Index| excerpt.is_filled(self.voxel_of(cell)) == self.is_duct;
        for cell in region.indices().filter(is_fluid) {
            for face in &BoxSide::ALL[..2 * dimensions] {
                // Both ends follow the link the same way, so they agree on it.
                let other = upstream(cell, face.outwards());
                let ends = [cell.min(other), cell.max(other)];
                if excerpt.differs_between(ends.map(|end| self.place_of(end))) {
                    visit(cell, face.outwards());
                }
            }
        }
        Ok(())
    }
}
