//! Where a sparse matrix has blocks.

use std::ops::Range;

use super::block::{Block, Number, plus, streamed};

/// A row for each owned node. Its columns are owned nodes and ghosts, in order of their global
/// numbers, so a row is summed alike on any number of ranks.
#[derive(Clone)]
pub(crate) struct Pattern {
    /// Of each row, and then the end of the last.
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
}

impl Default for Pattern {
    fn default() -> Self {
        Self { starts: vec![0], columns: Vec::new() }
    }
}

impl Pattern {
    pub fn push(&mut self, row: impl IntoIterator<Item = u32>) {
        self.columns.extend(row);
        self.starts.push(self.columns.len());
    }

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

    #[inline(always)]
    pub fn places(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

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

    /// One row of the matrix with these `blocks`, times `vector`.
    #[inline(always)]
    pub fn row_times<T: Number, const N: usize>(
        &self,
        row: usize,
        blocks: &[Block<T, N>],
        vector: &[[T; 4]],
    ) -> [T; 4] {
        let mut sum = [T::default(); 4];
        for (block, &column) in blocks[self.places(row)].iter().zip(&self.columns[self.places(row)])
        {
            sum = plus(sum, streamed(block, &vector[column as usize]));
        }
        sum
    }
}
