//! The only arrays of the grid's size.

use haloflux_core::Result;
use haloflux_core::grid::{Field, FieldShape, Grid, Staggering};

pub(crate) const DENSITY: usize = 0;
pub(crate) const ENERGY: usize = 1;

/// One of the two fields of the [`HydroState`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateField {
    Cells,
    Nodes,
}

/// The gas. Between steps, ghosts are current wherever another rank or a periodic image owns them.
pub(crate) struct HydroState {
    /// Density and specific internal energy.
    pub cells: Field<f64>,
    /// Velocity along each axis.
    pub nodes: Field<f64>,
}

impl HydroState {
    /// In the order of [`StateField`].
    pub fn shapes(axes: usize, ghosts: usize) -> [FieldShape; 2] {
        [(2, Staggering::Cell), (axes, Staggering::Node)].map(|(components, staggering)| {
            FieldShape::vector(components).ghosts(ghosts).at(staggering)
        })
    }

    /// Touches no memory.
    pub fn reserve(grid: &Grid, ghosts: usize) -> Result<Self> {
        let [cells, nodes] = Self::shapes(grid.domain().dimensions(), ghosts);
        // A step writes in place, and computes some ghosts for itself.
        let field = |name, shape| grid.field(name, shape).map(Field::allow_stale_ghosts);
        Ok(Self { cells: field("cells", cells)?, nodes: field("nodes", nodes)? })
    }

    /// In the order of [`StateField`].
    pub fn parts(&self) -> [&Field<f64>; 2] {
        [&self.cells, &self.nodes]
    }

    /// The first components at a point, if this rank owns it. Indices and components that are missing are zero.
    pub fn owned_values<const N: usize>(
        &self,
        field: StateField,
        indices: &[i64],
    ) -> Option<[f64; N]> {
        let (field, point) =
            (self.parts()[field as usize], [0, 1, 2].map(|axis| *indices.get(axis).unwrap_or(&0)));
        let value =
            |nth: usize| if nth < field.layout().components() { field[(nth, point)] } else { 0.0 };
        field.layout().owned().contains(point).then(|| std::array::from_fn(value))
    }

    pub fn parts_mut(&mut self) -> [&mut Field<f64>; 2] {
        [&mut self.cells, &mut self.nodes]
    }
}
