//! Where a sparse matrix has blocks.

use std::ops::Range;

use haloflux_core::simd::prefetch;

use super::block::{Block, Short, plus, streamed};

/// In blocks.
const LOOKAHEAD: usize = 96;

/// A row for each owned node. Its columns are owned nodes and ghosts, in order of their global
/// numbers, so a row is summed alike on any number of ranks.
#[derive(Clone)]
pub struct Pattern {
    /// Where the blocks of each row start, and then where those of the last end.
    pub starts: Vec<usize>,
    /// The column of each block.
    pub columns: Vec<u32>,
}

impl Default for Pattern {
    fn default() -> Self {
        Self { starts: vec![0], columns: Vec::new() }
    }
}

impl Pattern {
    /// Adds a row with these columns.
    pub fn push(&mut self, row: impl IntoIterator<Item = u32>) {
        self.columns.extend(row);
        self.starts.push(self.columns.len());
    }

    /// Adds all rows of `other`.
    pub fn append(&mut self, other: &Self) {
        let first = self.columns.len();
        self.starts.extend(other.starts[1..].iter().map(|start| first + start));
        self.columns.extend(&other.columns);
    }

    /// The places of the blocks of some rows.
    #[inline(always)]
    pub fn span(&self, rows: &Range<usize>) -> Range<usize> {
        self.starts[rows.start]..self.starts[rows.end]
    }

    /// The places of the blocks of one row.
    #[inline(always)]
    pub fn places(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// The columns of one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.columns[self.places(row)]
    }

    /// The place of a block within its row.
    pub fn slot(&self, row: usize, column: usize) -> usize {
        self.row(row)
            .iter()
            .position(|&own| own as usize == column)
            .expect("the nodes are neighbours")
    }

    /// Asks for the values of `vector` that a later row will read.
    #[inline(always)]
    pub fn fetch_ahead<T>(&self, place: usize, vector: &[T]) {
        if let Some(&column) = self.columns.get(place + LOOKAHEAD) {
            prefetch(vector.as_ptr().wrapping_add(column as usize));
        }
    }

    /// One row of the matrix with these `blocks`, times `vector`.
    #[inline(always)]
    pub(super) fn row_times<const N: usize, const W: usize>(
        &self,
        row: usize,
        blocks: &[Block<N, W>],
        vector: &[Short<W>],
    ) -> Short<W> {
        let mut sum = [0.0; W];
        for (block, &column) in blocks[self.places(row)].iter().zip(self.row(row)) {
            sum = plus(sum, streamed(block, &vector[column as usize]));
        }
        sum
    }
}
