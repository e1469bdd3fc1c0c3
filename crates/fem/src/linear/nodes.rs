//! Loops over the parts of a rank's nodes, and the communication between them.

use std::ops::Range;
use std::time::Duration;

use bytemuck::Pod;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::exchange::{Exchange, IndexLists};
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::{Shares, Team};
use haloflux_core::{Result, Timings, timed};
use haloflux_mesh::Sweep;
use haloflux_run::Context;

/// Shares a rank's parts among its threads. Work that is to be vectorised is `#[inline(always)]`.
#[derive(Clone)]
pub(crate) struct Loops {
    pub parts: Vec<Range<usize>>,
    pub team: Team,
    pub simd: SimdLevel,
}

impl Loops {
    pub fn new(context: &Context, parts: Vec<Range<usize>>) -> Self {
        Self { parts, team: context.team.clone(), simd: context.tuning.simd }
    }

    pub fn owned(&self) -> usize {
        self.parts.last().map_or(0, |part| part.end)
    }

    /// `values`, to be taken part by part.
    pub fn share<'a, T>(&self, values: &'a mut [T]) -> Shares<'a, T> {
        Shares::new(values, self.parts.iter().cloned())
    }

    /// Calls `work` with a thread's number and a part's.
    pub fn each(&self, work: impl Fn(usize, usize) + Sync) {
        let task = |thread, part| {
            self.simd.vectorise(
                #[inline(always)]
                || work(thread, part),
            )
        };
        self.team.for_each_with_thread(self.parts.len(), task, || {});
    }

    /// Calls `work` with a part's number and its `values`.
    pub fn write<T: Send>(&self, values: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
        let values = self.share(values);
        self.each(
            #[inline(always)]
            |_, part| work(part, values.take(part)),
        );
    }

    /// So many sums of each part, which `work` writes, part after part.
    pub fn sums(&self, count: usize, work: impl Fn(usize, &mut [f64]) + Sync) -> Vec<f64> {
        let mut partials = vec![0.0; count * self.parts.len()];
        let shares = Shares::new(&mut partials, super::stretches(self.parts.iter().map(|_| count)));
        self.each(
            #[inline(always)]
            |_, part| work(part, shares.take(part)),
        );
        partials
    }

    /// Calls `work` with each owned node and its value.
    pub fn update<T: Send>(&self, values: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
        self.write(
            values,
            #[inline(always)]
            |part, values| {
                for (node, value) in self.parts[part].clone().zip(values) {
                    work(node, value);
                }
            },
        );
    }
}

/// The gather, which brings the ghosts of an array up to date.
pub(crate) struct Ghosts<T> {
    sweep: Sweep,
    exchange: Exchange<T>,
    simd: SimdLevel,
}

impl<T: Pod + Send> Ghosts<T> {
    /// Collective.
    pub fn new(context: &Context, parts: &[Range<usize>], lists: &IndexLists) -> Result<Self> {
        let plan = lists.gather(1);
        Ok(Self {
            sweep: Sweep::new(context, parts.iter().map(Range::len), &plan),
            exchange: Exchange::new(context.comm, plan)?,
            simd: context.tuning.simd,
        })
    }

    /// Collective; blocks.
    pub fn gather(&mut self, values: &mut [T]) -> Result<()> {
        self.exchange.run([values])
    }

    /// Collective; blocks. As [`Loops::write`], with a gather hidden behind it.
    pub fn write(&mut self, values: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) -> Result<()> {
        let simd = self.simd;
        self.sweep.exchanging(&mut self.exchange, values, |_, part, own| {
            simd.vectorise(
                #[inline(always)]
                || work(part, own),
            );
        })
    }

    pub fn timings(&self) -> Timings {
        self.exchange.timings()
    }
}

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
