//! What the cells of an outlet keep from step to step.

use haloflux_core::grid::{Index, Region};

use super::rule::Note;
use crate::model::ByRow;

/// One of the numbers that each cell keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutletMemory {
    /// The cell's outward speed, averaged over the recent past. On a side, only an absorbing outlet uses it.
    MeanOutflow,
    /// The mass that left through its links in the last step.
    LastOutflow,
}

pub(super) struct OutletCell {
    pub index: Index,
    pub patch: usize,
    /// One bit for each velocity that has a rule.
    pub links: u32,
    /// The cell's notes, in the order of [`OutletMemory`].
    pub memories: [Note; 2],
}

/// A rank's cells of one outlet.
pub(crate) struct OutletCells {
    /// The name of the side or the cap.
    pub name: String,
    /// A box that holds them on all ranks.
    pub region: Region,
    pub keeps_mean: bool,
    pub(super) all: ByRow<OutletCell>,
}

impl OutletCells {
    /// Adds a cell whose flow starts with this speed `outwards`.
    pub(super) fn push(&mut self, index: Index, patch: usize, links: u32, outwards: f64) {
        let cell = OutletCell { index, patch, links, memories: Default::default() };
        cell.memories.iter().for_each(|memory| memory.set(outwards));
        self.all.push(index, cell);
    }

    /// Calls `visit` with the patch of each cell, and what left by it in the last step.
    pub(super) fn outflows(&self, visit: &mut dyn FnMut(usize, f64)) {
        for cell in &self.all.entries {
            visit(cell.patch, cell.memories[OutletMemory::LastOutflow as usize].get());
        }
    }

    /// The cells in an owned row, each after its place in the row.
    fn cells_in(&self, row: Region) -> impl Iterator<Item = (usize, &OutletCell)> {
        let cells = self.all.of_row_of(row.lo).iter().filter(move |own| row.contains(own.index));
        cells.map(move |cell| ((cell.index[0] - row.lo[0]) as usize, cell))
    }

    /// One memory along such a row. Other cells get zero.
    pub fn save_row(&self, memory: OutletMemory, row: Region, values: &mut [f64]) {
        values.fill(0.0);
        self.cells_in(row).for_each(|(x, cell)| values[x] = cell.memories[memory as usize].get());
    }

    pub fn restore_row(&self, memory: OutletMemory, row: Region, values: &[f64]) {
        self.cells_in(row).for_each(|(x, cell)| cell.memories[memory as usize].set(values[x]));
    }
}
