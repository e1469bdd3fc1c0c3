//! What the stepper needs of either storage.

use std::ops::Range;

use haloflux_core::exchange::Plan;
use haloflux_core::grid::{Field, Index, Region};

use crate::collision::StepPass;
use crate::model::streaming::Parity;

/// One way to keep a rank's populations. Rows are owned, and `solid` is the one that it was made for.
pub(crate) trait PopulationStorage<T>: Sync {
    /// Reads the slots for `q` that a step of this parity uses along a row, and tells how many
    /// values that gave: one for each cell, with zero for a solid, or one for each fluid cell.
    fn read_packed(
        &self,
        values: &Field<T>,
        solid: &Field<u8>,
        slot: (Parity, usize),
        row: Region,
        read: &mut [f64],
    ) -> usize;

    /// Sets the slots for `q` that a local step uses, from one value for each cell of the row.
    fn write(
        &self,
        values: &mut Field<T>,
        solid: &Field<u8>,
        q: usize,
        row: Region,
        written: &[f64],
    );

    /// Where the slot for `q` of a fluid cell lies in a step of this parity.
    fn slot(&self, solid: &Field<u8>, slot: (Parity, usize), cell: Index) -> usize;

    /// Updates some rows, numbered as in the chunk.
    ///
    /// # Safety
    /// The populations are this storage's, and nothing else uses these cells' slots meanwhile.
    unsafe fn update(&self, pass: StepPass<T>, rows: Range<usize>);

    /// What the kernel calls the cells of a whole row: all of them, or those of the fluid.
    fn places(&self, solid: &Field<u8>, row: Region) -> Range<usize>;

    /// The cell at a place that the kernel has noted.
    fn cell_at(&self, solid: &Field<u8>, place: usize) -> Index;
}

/// A storage, its untouched memory, and the exchange that comes before a streaming step.
pub(crate) struct AllocatedStorage<T> {
    pub storage: Box<dyn PopulationStorage<T>>,
    pub values: Field<T>,
    pub fetch: Plan,
}
