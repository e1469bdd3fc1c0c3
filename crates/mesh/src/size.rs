//! How large a mesh is.

use haloflux_core::grid::Domain;
use haloflux_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Shape;

/// The counts from which a mesh's cost follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Size {
    /// 2 or 3.
    pub dimensions: usize,
    /// Nodes that some cell uses.
    pub nodes: usize,
    /// Cells of each of [`Shape::ALL`].
    pub cells: [usize; Shape::ALL.len()],
    /// Faces with a cell on one side only.
    pub boundary_faces: usize,
}

impl Size {
    /// On one rank, where nodes and the faces of cells are numbered in 32 bits.
    pub(crate) const MOST_CELLS: usize = 1 << 29;
    /// On all ranks. A checkpoint holds them as one row.
    pub(crate) const MOST_NODES: usize = 1 << 30;

    /// The error for a case whose `key` asks for more.
    pub(crate) fn too_large(key: &str) -> Error {
        Error::setting(key, format!("the mesh would have more than {} nodes", Self::MOST_NODES))
    }

    fn sum(&self, each: impl Fn(Shape) -> usize) -> usize {
        Shape::ALL.into_iter().zip(self.cells).map(|(shape, count)| each(shape) * count).sum()
    }

    /// All cells.
    pub fn cell_count(&self) -> usize {
        self.sum(|_| 1)
    }

    /// The corners of all cells.
    pub fn corners(&self) -> usize {
        self.sum(Shape::corners)
    }

    /// Its edges, by Euler's formula, which is off by one for each hole.
    pub fn edges(&self) -> usize {
        let faces = (self.sum(|shape| shape.faces().len()) + self.boundary_faces) / 2;
        match self.dimensions {
            2 => faces,
            _ => (self.nodes + faces).saturating_sub(self.cell_count() + 1),
        }
    }

    /// Its nodes as one row, of which each rank takes a stretch.
    pub fn node_row(&self) -> Result<Domain> {
        Domain::bounded(&[self.nodes])
    }

    /// What its points and cells take in a snapshot.
    pub fn snapshot_bytes(&self) -> u64 {
        (24 * self.nodes + 4 * self.corners() + 9 * self.cell_count()) as u64
    }

    /// The most that the rank takes which holds it whole and cuts it.
    pub fn cutting_bytes(&self) -> u64 {
        (110 * self.nodes + 12 * self.corners()) as u64
    }

    /// The most that all ranks together take to put their shares in order.
    pub(crate) fn sharing_bytes(&self) -> u64 {
        (100 * self.nodes + 12 * self.corners() + 32 * self.cell_count()) as u64
    }

    /// What a whole mesh holds.
    pub(crate) fn held_bytes(&self) -> u64 {
        (24 * self.nodes + 4 * self.corners() + 20 * self.boundary_faces) as u64
    }

    /// What it takes besides, to find and name its boundary.
    pub(crate) fn skinning_bytes(&self) -> u64 {
        let sides = self.sum(|shape| shape.faces().len());
        (16 * self.nodes + sides + 160 * self.boundary_faces) as u64
    }

    /// The number of simplices into which a cell is split.
    pub(crate) fn simplices_in(shape: Shape) -> usize {
        match shape {
            Shape::Line | Shape::Triangle | Shape::Tet => 1,
            Shape::Quad | Shape::Pyramid => 2,
            Shape::Prism => 3,
            Shape::Hex => 6,
        }
    }

    /// Once its cells are split into triangles or tets. The boundary's faces are nearly right.
    pub(crate) fn in_simplices(&self) -> Self {
        let count = self.sum(Self::simplices_in);
        let mut cells = [0; Shape::ALL.len()];
        cells[Shape::simplex(self.dimensions) as usize] = count;
        let per_face = if self.cells[Shape::Hex as usize] > 0 { 2 } else { 1 };
        Self { cells, boundary_faces: per_face * self.boundary_faces, ..*self }
    }

    /// After one uniform refinement. The nodes are right to within the boundary's.
    pub(crate) fn refined(&self) -> Self {
        let quad_faces = self.sum(|shape| shape.faces().iter().filter(|f| f.len() == 4).count());
        let count = |shape: Shape| self.cells[shape as usize];
        let mut cells = self.cells.map(|count| count << self.dimensions);
        cells[Shape::Pyramid as usize] = 6 * count(Shape::Pyramid);
        cells[Shape::Tet as usize] += 4 * count(Shape::Pyramid);
        let centres = quad_faces / 2 + count(Shape::Quad) + count(Shape::Hex);
        Self {
            dimensions: self.dimensions,
            nodes: self.nodes + self.edges() + centres,
            cells,
            boundary_faces: self.boundary_faces << (self.dimensions - 1),
        }
    }
}

/// As in "5233 nodes, 10216 triangles".
impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} nodes", self.nodes)?;
        let mut present = Shape::ALL.into_iter().zip(self.cells).filter(|(_, count)| *count > 0);
        present.try_for_each(|(shape, count)| write!(f, ", {count} {}", shape.plural()))
    }
}
