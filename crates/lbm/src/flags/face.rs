//! A face of a cell at which heat and tracers meet a surface.

use haloflux_core::bytemuck::{Pod, Zeroable};
use haloflux_core::grid::{BoxSide, Index};
use haloflux_core::space::{scaled, sum};

use crate::model::stencil::upstream;
use crate::setup::Problem;

/// Where the link through a face meets a surface.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[bytemuck(crate = "haloflux_core::bytemuck")]
#[repr(C)]
pub(crate) struct Crossing {
    /// The share of the link that lies before it.
    pub share: f32,
    /// The cosine between the link and the normal. Over many faces it adds up to the surface's area, and is each one's part of a flux.
    pub cosine: f32,
    /// The unit normal, of either sign.
    pub normal: [f32; 3],
    /// A weight that adds up to that area sooner, since it fades out where the links graze the surface.
    pub area: f32,
    /// If the wall is modelled, the height at which the law has the cell's speed. Otherwise 0.
    pub height: f32,
    /// The surface's place among the borders.
    pub border: u32,
}

/// A face through which nothing flows to a cell of the same medium.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Face {
    pub cell: Index,
    pub side: BoxSide,
    pub medium: u8,
    pub crossing: Crossing,
    pub joint: Option<Joint>,
}

/// A face through which heat passes to the next cell. Both cells have the same crossing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Joint {
    /// The medium before the crossing, and the one beyond.
    pub media: [u8; 2],
    /// Whether the crossing is counted from the other cell.
    pub is_mirrored: bool,
    /// If the first medium lies beyond the second again: the area of the sheet that the link crosses, or 0 if it clips an edge.
    pub sheet: Option<f32>,
}

impl Crossing {
    /// Whether the surface is anywhere but on the face itself.
    pub fn is_off_face(&self) -> bool {
        (self.share, self.cosine) != (0.5, 1.0)
    }
}

impl Face {
    /// The cell beyond it.
    pub fn neighbour(&self) -> Index {
        upstream(self.cell, self.side.opposite().outwards())
    }

    /// The share of the link that lies between its own cell and the surface.
    pub fn own_share(&self) -> f32 {
        let is_mirrored = self.joint.is_some_and(|joint| joint.is_mirrored);
        if is_mirrored { 1.0 - self.crossing.share } else { self.crossing.share }
    }

    /// The medium to which heat passes through it.
    pub fn medium_beyond(&self) -> Option<u8> {
        self.joint.map(|joint| joint.media[usize::from(!joint.is_mirrored)])
    }

    pub fn is_thin(&self) -> bool {
        self.joint.is_some_and(|joint| joint.sheet.is_some())
    }

    /// Where the case has its crossing.
    pub fn point(&self, Problem { units, .. }: &Problem) -> [f64; 3] {
        units.in_case(sum(
            units.center_of(self.cell),
            scaled(self.side.inwards(), -f64::from(self.crossing.share)),
        ))
    }
}
