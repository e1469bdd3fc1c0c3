//! Whole vectors of cells, whose slots for each velocity follow one another.

use crate::model::stencil::MOST_VELOCITIES;

/// How far ahead of a vector each of its slots is prefetched.
pub(crate) const PREFETCH_BYTES: usize = 448;

/// Some vectors of cells in a row.
pub(crate) struct VectorRun<'a, T> {
    pub cells: *mut T,
    /// From a cell to its slot for each velocity.
    pub slots: &'a [isize; MOST_VELOCITIES],
    pub vectors: usize,
    /// What the watch calls the first cell.
    pub place: usize,
    /// From each slot to the value to prefetch with it: the hardware loses track of 19 streams.
    pub ahead: usize,
}

/// The slots of a buffer that has so many cells for each velocity.
pub(crate) const fn slots_every(cells: usize) -> [isize; MOST_VELOCITIES] {
    let (mut slots, mut q) = ([0; MOST_VELOCITIES], 0);
    while q < MOST_VELOCITIES {
        slots[q] = (q * cells) as isize;
        q += 1;
    }
    slots
}
