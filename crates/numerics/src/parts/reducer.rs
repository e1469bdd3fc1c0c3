//! Sums over all nodes.

use std::time::Duration;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::reduce::ExactSum;
use haloflux_core::{Result, timed};

use super::Loops;

/// The reduction. Each part sums its own terms in their order, and those sums are added exactly.
pub struct Reducer<'a> {
    /// The ranks.
    pub comm: &'a dyn Comm,
    /// The time that its reductions have taken.
    pub time: Duration,
}

impl Reducer<'_> {
    /// Collective; blocks. `count` totals in one reduction. `work` writes the sums of a part.
    pub fn sums(
        &mut self,
        loops: &Loops,
        count: usize,
        work: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        self.totals(&loops.sums(count, work), count)
    }

    /// Collective; blocks. `count` totals, from what [`Loops::sums`] gave.
    pub fn totals(&mut self, partials: &[f64], count: usize) -> Result<Vec<f64>> {
        self.add_up(by_term(partials, count))
    }

    /// Collective; blocks. The totals of every rank's `sums`, in one reduction.
    pub fn add_up(&mut self, sums: impl IntoIterator<Item = ExactSum>) -> Result<Vec<f64>> {
        timed(&mut self.time, || {
            ExactSum::totals_by(sums, |words| self.comm.all_reduce(words, IntOp::Sum))
        })
    }
}

/// One exact sum for each of the `count` terms that every part has in `partials`.
pub fn by_term(partials: &[f64], count: usize) -> impl Iterator<Item = ExactSum> {
    (0..count).map(move |nth| partials.iter().skip(nth).step_by(count).copied().collect())
}
