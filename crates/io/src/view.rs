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

    /// This rank's values of the field with this name: cell by cell with x fastest, or at each of the share's
    /// points, with the components of each together. `None` if there is no such field.
    pub fn values(self, name: &str) -> Option<Vec<f64>> {
        let field = self.fields().iter().position(|field| field.name == name)?;
        let width = self.fields()[field].kind.components();
        Some(match self {
            Self::Grid(source) => {
                let cells = source.grid().chunk().cells;
                let mut values = vec![0.0; width * cells.len()];
                let rows = cells.rows().zip(values.chunks_mut(width * cells.shape()[0].max(1)));
                rows.for_each(|(row, values)| source.read_row(field, row, values));
                values
            }
            Self::Mesh(source) => {
                let read = |node| source.read_node(field, node).into_iter().take(width);
                (0..source.share().points.len()).flat_map(read).collect()
            }
        })
    }

    /// The axes of the grid or the mesh.
    pub fn dimensions(self) -> usize {
        match self {
            Self::Grid(source) => source.grid().domain().dimensions(),
            Self::Mesh(source) => source.share().dimensions,
        }
    }
}
