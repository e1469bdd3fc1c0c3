use std::ops::Range;

use haloflux_core::grid::{Index, Region};

/// A list that is sorted by the rows of a chunk. An empty one takes no memory.
#[derive(Clone, Debug)]
pub(crate) struct ByRow<E> {
    pub entries: Vec<E>,
    cells: Region,
    /// Where each row's entries start, up to the last row that has any.
    starts: Vec<usize>,
}

impl<E> ByRow<E> {
    pub fn new(cells: Region) -> Self {
        Self { entries: Vec::new(), cells, starts: Vec::new() }
    }

    pub fn region(&self) -> Region {
        self.cells
    }

    /// `cell` lies in the row of the last entry, or in a later one.
    pub fn push(&mut self, cell: Index, entry: E) {
        let rows = self.cells.row_number(cell) + 1;
        assert!(rows >= self.starts.len(), "rows come in order");
        self.starts.resize(rows, self.entries.len());
        self.entries.push(entry);
    }

    /// The places of the entries of some rows, numbered as in the chunk.
    #[inline]
    pub fn places(&self, rows: Range<usize>) -> Range<usize> {
        let start = |row: usize| self.starts.get(row).copied().unwrap_or(self.entries.len());
        start(rows.start)..start(rows.end)
    }

    #[inline]
    pub fn of_rows(&self, rows: Range<usize>) -> &[E] {
        &self.entries[self.places(rows)]
    }

    /// The places of the entries of the row that holds an owned cell.
    pub fn places_in_row_of(&self, cell: Index) -> Range<usize> {
        let row = self.cells.row_number(cell);
        self.places(row..row + 1)
    }

    /// The entries of the row that holds an owned cell.
    #[inline]
    pub fn of_row_of(&self, cell: Index) -> &[E] {
        &self.entries[self.places_in_row_of(cell)]
    }
}
