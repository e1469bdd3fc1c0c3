use serde::Deserialize;

use crate::Shape;

/// The cells that a generator makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CellShape {
    /// Two to a quad.
    Triangles,
    /// In 2D.
    Quads,
    /// Six to a hex.
    Tets,
    /// Six to a hex, round a node at its centre.
    Pyramids,
    /// Two to a hex.
    Prisms,
    /// In 3D.
    Hexes,
    /// Quads and triangles, or hexes, prisms and pyramids, in turn.
    Mixed,
}

impl CellShape {
    /// The shapes that take turns along the first axis.
    pub(crate) fn cycle(self, dimensions: usize) -> &'static [Shape] {
        match self {
            Self::Mixed if dimensions == 2 => &[Shape::Quad, Shape::Triangle],
            Self::Mixed => &[Shape::Hex, Shape::Prism, Shape::Pyramid],
            one => &Shape::ALL[one as usize + 1..][..1],
        }
    }
}
