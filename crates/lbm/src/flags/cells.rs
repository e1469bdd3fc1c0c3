use haloflux_core::grid::{Field, Index};

use super::cuts::Cuts;
use crate::model::FLUID;

/// One rank's cells and links, with one layer of ghosts.
#[derive(Clone, Copy)]
pub(crate) struct CellFlags<'a> {
    pub solid: &'a Field<u8>,
    pub cuts: &'a Cuts,
}

impl CellFlags<'_> {
    /// Whether an open link joins a fluid cell to its `neighbour`.
    pub fn are_joined(&self, cell: Index, neighbour: Index) -> bool {
        self.solid[neighbour] == FLUID && !self.cuts.separates(cell, neighbour)
    }
}
