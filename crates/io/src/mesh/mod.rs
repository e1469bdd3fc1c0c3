//! Fields on the nodes of an unstructured mesh, as writers see them.

mod sample;
mod shape;

pub use sample::MeshProbes;
pub(crate) use sample::Simplex;
pub use shape::{Corners, Shape};

use crate::FieldInfo;
use haloflux_core::space::Bounds;

/// One rank's points and cells of a mesh, for output. Every cell is on exactly one rank.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "LocalMesh")]
pub struct Share<'a> {
    /// 2 or 3.
    pub dimensions: usize,
    /// The rank's nodes, and its ghosts. In 2D, z is zero.
    pub points: &'a [[f64; 3]],
    /// The corners of its cells, for each of [`Shape::ALL`].
    pub(crate) cells: [&'a [u32]; Shape::ALL.len()],
}

impl<'a> Share<'a> {
    /// `cells` gives the corners of all cells of a shape, one cell after another, as places in `points`.
    pub fn new(
        dimensions: usize,
        points: &'a [[f64; 3]],
        cells: impl FnMut(Shape) -> &'a [u32],
    ) -> Self {
        Self { dimensions, points, cells: Shape::ALL.map(cells) }
    }

    /// The corners of its cells of one shape.
    pub fn cells(&self, shape: Shape) -> &'a [u32] {
        self.cells[shape as usize]
    }

    /// Each cell's shape and corners.
    pub fn each_cell(&self) -> impl Iterator<Item = (Shape, &'a [u32])> + use<'a> {
        Shape::ALL.into_iter().zip(self.cells).flat_map(|(shape, corners)| {
            corners.chunks_exact(shape.corners()).map(move |cell| (shape, cell))
        })
    }

    /// The box round one cell.
    pub(crate) fn bounds_of(&self, cell: &[u32]) -> Bounds {
        Bounds::of(cell.iter().map(|&node| self.points[node as usize]))
    }
}

/// Named fields on the nodes of a distributed mesh.
pub trait MeshFields {
    /// This rank's share of the mesh.
    fn share(&self) -> Share<'_>;

    /// What a picture shows by default, alike on all ranks.
    fn focus(&self) -> Bounds;

    /// The fields. The first is the one that a picture shows by default.
    fn fields(&self) -> &[FieldInfo];

    /// The field with this number at one of the share's points. A scalar is the first of the three.
    fn read_node(&self, field: usize, node: usize) -> [f64; 3];
}
