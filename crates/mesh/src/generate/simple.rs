//! A box, a flat plate and a ring.

use std::array::from_fn;

use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};
use haloflux_input::values::{positive, positive_if_given};
use serde::Deserialize;

use super::{Generator, MeshPlan, StructuredBlock, one, require_cells, stretched};
use crate::CellShape;

/// A rectangle or a box. Its boundaries are `x_min`, `x_max`, `y_min` and so on.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BoxMesh {
    /// Cells along each of two or three axes.
    pub cells: Vec<usize>,
    /// Its length along each. Default: 1.
    pub size: Option<Vec<f64>>,
    /// Its low corner. Default: 0.
    pub origin: Option<Vec<f64>>,
    /// Nodes are moved at random by up to this share of a cell, which is at most 0.2.
    #[serde(default)]
    pub jitter: f64,
}

impl BoxMesh {
    /// The unit square or cube.
    pub fn new(cells: &[usize]) -> Self {
        Self { cells: cells.into(), size: None, origin: None, jitter: 0.0 }
    }
}

impl Generator for BoxMesh {
    fn cells(&self) -> &[usize] {
        &self.cells
    }

    fn layout(&self, cells: &[usize], shape: CellShape) -> Result<MeshPlan> {
        let per_axis = |key, given: &Option<Vec<f64>>, usual| match given {
            None => Ok(vec![usual; cells.len()]),
            Some(all) if all.len() == cells.len() && all.iter().all(|v| v.is_finite()) => {
                Ok(all.clone())
            }
            Some(_) => Err(Error::setting(key, "it needs a finite number for each of `cells`")),
        };
        let size = per_axis("size", &self.size, 1.0)?;
        let origin = per_axis("origin", &self.origin, 0.0)?;
        size.iter().try_for_each(|&length| positive("size", length).map(drop))?;
        if !(0.0..=0.2).contains(&self.jitter) {
            return Err(Error::setting("jitter", "it must be from 0 to 0.2, or cells may tangle"));
        }
        let (counts, jitter) = (cells.to_vec(), self.jitter);
        let block = StructuredBlock::new(cells, move |index| {
            from_fn(|axis| {
                let Some(&count) = counts.get(axis) else { return 0.0 };
                let shift =
                    if index[axis] % count == 0 { 0.0 } else { jitter * noise(index, axis) };
                origin[axis] + size[axis] * ((index[axis] as f64 + shift) / count as f64)
            })
        });
        let block = block.with_ends(0, ["x_min", "x_max"]).with_ends(1, ["y_min", "y_max"]);
        Ok(block.with_ends(2, ["z_min", "z_max"]).of_shape(shape))
    }
}

/// From -1 to 1, and the same whenever it is asked for.
fn noise([i, j, k]: [usize; 3], axis: usize) -> f64 {
    let mut hash = StateHash::default();
    hash.add_bits((i as u64) << 32 | j as u64, (3 * k + axis) as u64);
    hash.value() as i64 as f64 / i64::MAX as f64
}

/// The region above a flat plate from x = 0 to 1, and a quarter of that before it. Its boundaries
/// are `plate`, `symmetry` before the plate, `inlet`, `outlet` and `farfield`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlateMesh {
    /// Cells along the stream and away from the plate. A third count draws the mesh out along y,
    /// between `y_min` and `y_max`.
    pub cells: Vec<usize>,
    /// How far it reaches from the plate.
    #[serde(default = "PlateMesh::usual_height")]
    pub height: f64,
    /// The height of the top cells over that of the cells on the plate.
    #[serde(default = "PlateMesh::usual_stretch")]
    pub stretch: f64,
    /// Its width in 3D.
    #[serde(default = "one")]
    pub span: f64,
}

impl PlateMesh {
    /// The length before the plate, which has the same share of the cells.
    const LEAD: f64 = 0.25;
    /// The cells at the inlet and the outlet, over those at the leading edge.
    const STREAMWISE_STRETCH: f64 = 12.0;

    /// With the usual height and stretch.
    pub fn new(cells: &[usize]) -> Self {
        let (height, stretch) = (Self::usual_height(), Self::usual_stretch());
        Self { cells: cells.into(), height, stretch, span: 1.0 }
    }

    fn usual_height() -> f64 {
        0.25
    }

    fn usual_stretch() -> f64 {
        100.0
    }
}

impl Generator for PlateMesh {
    fn cells(&self) -> &[usize] {
        &self.cells
    }

    fn layout(&self, cells: &[usize], shape: CellShape) -> Result<MeshPlan> {
        let Self { height, stretch, span, .. } = *self;
        require_cells(cells, 4)?;
        for (key, value) in [("height", height), ("stretch", stretch), ("span", span)] {
            positive(key, value)?;
        }
        let (along, across, edge) = (cells[0], cells[1], (cells[0] as f64 * Self::LEAD) as usize);
        let block = StructuredBlock::plane(cells, span, move |[i, j]| {
            let (length, count) = if i < edge { (-Self::LEAD, edge) } else { (1.0, along - edge) };
            let x = stretched(i.abs_diff(edge) as f64 / count as f64, Self::STREAMWISE_STRETCH);
            [length * x, height * stretched(j as f64 / across as f64, stretch)]
        });
        let block = block.with_ends(0, ["inlet", "outlet"]).with_ends(1, ["plate", "farfield"]);
        Ok(block.with_start("plate", "symmetry", edge).of_shape(shape))
    }
}

/// The region between two circles round the origin. Its boundaries are `inner` and `outer`, and
/// for a sector also `start`, on the x axis, and `end`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RingMesh {
    /// Cells round and across it. A third count draws the mesh out
    /// along y, between `y_min` and `y_max`.
    pub cells: Vec<usize>,
    /// The inner and the outer radius.
    pub radii: [f64; 2],
    /// The angle of a sector, in degrees. Default: the whole ring.
    pub angle: Option<f64>,
    /// The radial size of the outer cells over that of the inner ones. Default: the ratio of the radii, which keeps their shape.
    pub stretch: Option<f64>,
    /// Its width in 3D.
    #[serde(default = "one")]
    pub span: f64,
}

impl RingMesh {
    /// A whole ring.
    pub fn new(cells: &[usize], radii: [f64; 2]) -> Self {
        Self { cells: cells.into(), radii, angle: None, stretch: None, span: 1.0 }
    }
}

impl Generator for RingMesh {
    fn cells(&self) -> &[usize] {
        &self.cells
    }

    fn layout(&self, cells: &[usize], shape: CellShape) -> Result<MeshPlan> {
        let ([inner, outer], angle) = (self.radii, self.angle.unwrap_or(360.0));
        require_cells(cells, 3)?;
        positive("span", self.span)?;
        if !(0.0 < inner && inner < outer && outer.is_finite()) {
            return Err(Error::setting("radii", "they must be above zero, the smaller first"));
        }
        if !(angle > 0.0 && angle <= 360.0) {
            return Err(Error::setting("angle", "it must be above 0 and at most 360 degrees"));
        }
        let stretch = positive_if_given("stretch", self.stretch)?;
        let (round, across) = (cells[0] as f64, cells[1] as f64);
        let mut block = StructuredBlock::plane(cells, self.span, move |[i, j]| {
            let radius = match stretch {
                Some(ratio) => inner + (outer - inner) * stretched(j as f64 / across, ratio),
                None => inner * libm::pow(outer / inner, j as f64 / across),
            };
            let (sine, cosine) = libm::sincos(angle.to_radians() * i as f64 / round);
            [radius * cosine, radius * sine]
        });
        block.is_closed = angle == 360.0;
        let block = block.with_ends(1, ["inner", "outer"]);
        let block = if block.is_closed { block } else { block.with_ends(0, ["start", "end"]) };
        Ok(block.of_shape(shape))
    }
}
