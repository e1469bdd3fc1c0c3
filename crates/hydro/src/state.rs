//! The only arrays of the grid's size.

use haloflux_core::Result;
use haloflux_core::grid::{Field, FieldShape, Grid, Index, Staggering};

pub(crate) const DENSITY: usize = 0;
pub(crate) const ENERGY: usize = 1;

/// One of the two fields of the [`HydroState`]. Each has two components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateField {
    Cells,
    Nodes,
}

/// The gas. Between steps, ghosts are current wherever another rank or a periodic image owns them.
pub(crate) struct HydroState {
    /// Density and specific internal energy.
    pub cells: Field<f64>,
    /// Velocity along x and y.
    pub nodes: Field<f64>,
}

impl HydroState {
    /// In the order of [`StateField`].
    pub fn shapes(ghosts: usize) -> [FieldShape; 2] {
        [Staggering::Cell, Staggering::Node]
            .map(|staggering| FieldShape::vector(2).ghosts(ghosts).at(staggering))
    }

    /// Touches no memory.
    pub fn reserve(grid: &Grid, ghosts: usize) -> Result<Self> {
        let [cells, nodes] = Self::shapes(ghosts);
        // A step writes in place, and computes some ghosts for itself.
        let field = |name, shape| grid.field(name, shape).map(Field::allow_stale_ghosts);
        Ok(Self { cells: field("cells", cells)?, nodes: field("nodes", nodes)? })
    }

    /// In the order of [`StateField`].
    pub fn parts(&self) -> [&Field<f64>; 2] {
        [&self.cells, &self.nodes]
    }

    /// Both components at a point, if this rank owns it.
    pub fn owned_values(&self, field: StateField, point: Index) -> Option<[f64; 2]> {
        let field = self.parts()[field as usize];
        field.layout().owned().contains(point).then(|| [0, 1].map(|nth| field[(nth, point)]))
    }

    pub fn parts_mut(&mut self) -> [&mut Field<f64>; 2] {
        [&mut self.cells, &mut self.nodes]
    }
}
