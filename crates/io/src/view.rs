use crate::mesh::MeshFields;
use crate::{FieldInfo, GridFields};

/// A solver's fields, wherever they lie.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// On the cells of a grid.
    Grid(&'a dyn GridFields),
    /// On the nodes of a mesh.
    Mesh(&'a dyn MeshFields),
}

impl<'a> View<'a> {
    /// The fields.
    pub fn fields(self) -> &'a [FieldInfo] {
        match self {
            Self::Grid(source) => source.fields(),
            Self::Mesh(source) => source.fields(),
        }
    }

    /// The axes of the grid or the mesh.
    pub fn dimensions(self) -> usize {
        match self {
            Self::Grid(source) => source.grid().domain().dimensions(),
            Self::Mesh(source) => source.share().dimensions,
        }
    }
}
