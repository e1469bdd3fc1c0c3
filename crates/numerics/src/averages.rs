//! Sums over time in every cell, from which a solver forms means and variances.

use haloflux_core::grid::Region;
use haloflux_core::team::{Shares, Team};
use haloflux_core::transpose::Rows;
use haloflux_core::{Pages, Result};

/// Several running sums in each of a rank's cells. They start at zero, and take no memory until then.
#[doc(alias = "statistics", alias = "mean")]
pub struct Accumulators {
    rows: Rows,
    values: Pages<f64>,
}

impl Accumulators {
    /// For the cells of `rows`, with one sum for each of its fields.
    pub fn new(rows: Rows) -> Result<Self> {
        Ok(Self { rows, values: Pages::zeroed(rows.storage_len())? })
    }

    /// Sets every sum to zero.
    pub fn clear(&mut self) {
        self.values.fill(0.0);
    }

    /// The distance from one sum of a cell to its next, in the values that [`sample`](Self::sample) lends.
    pub fn pitch(&self) -> usize {
        self.rows.pitch()
    }

    /// Calls `add` on the team's threads with a thread's scratch, each row of cells, and its sums.
    /// The sum `n` of the row's cell `x` is at `n * pitch + x`.
    pub fn sample<S: Default + Send>(
        &mut self,
        team: &Team,
        add: impl Fn(&mut S, Region, &mut [f64]) + Sync,
    ) {
        let (rows, cells) = (self.rows, self.rows.region());
        let stretches = (0..cells.row_count()).map(|row| rows.stretch(cells, row..row + 1));
        let shares = Shares::new(&mut self.values, stretches);
        let add_row = |scratch: &mut S, row: usize| add(scratch, cells.row(row), shares.take(row));
        team.fold(cells.row_count(), S::default, add_row).for_each(drop);
    }

    /// One sum along a row.
    pub fn row(&self, sum: usize, row: Region) -> &[f64] {
        &self.values[self.rows.offset(sum, row.lo)..][..row.len()]
    }

    /// One sum along a row, to restore from a checkpoint.
    pub fn row_mut(&mut self, sum: usize, row: Region) -> &mut [f64] {
        &mut self.values[self.rows.offset(sum, row.lo)..][..row.len()]
    }
}
