//! Sums over all nodes.

use std::time::Duration;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::reduce::ExactSum;
use haloflux_core::{Result, timed};

use super::Loops;

/// The reduction. Each part sums its own terms in their order, and those sums are added exactly.
pub(crate) struct Reducer<'a> {
    pub comm: &'a dyn Comm,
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

    /// Collective; blocks. The same from [`Loops::sums`].
    pub fn totals(&mut self, partials: &[f64], count: usize) -> Result<Vec<f64>> {
        timed(&mut self.time, || {
            let sums =
                (0..count).map(|nth| partials.iter().skip(nth).step_by(count).copied().collect());
            ExactSum::totals_by(sums, |words| self.comm.all_reduce(words, IntOp::Sum))
        })
    }
}
