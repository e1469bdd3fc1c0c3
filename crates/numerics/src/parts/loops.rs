//! Loops over the parts of a rank's nodes.

use std::ops::Range;

use haloflux_core::simd::SimdLevel;
use haloflux_core::team::{Shares, Team};
use haloflux_core::tuning::Executor;

/// Shares a rank's parts among its threads. Work that is to be vectorised is `#[inline(always)]`.
#[derive(Clone)]
pub struct Loops {
    /// The owned nodes of each part.
    pub parts: Vec<Range<usize>>,
    /// The rank's threads.
    pub team: Team,
    /// The instruction set.
    pub simd: SimdLevel,
}

impl Loops {
    /// For `parts` that follow one another from zero.
    pub fn new<'a>(on: impl Into<Executor<'a>>, parts: Vec<Range<usize>>) -> Self {
        let on = on.into();
        Self { parts, team: on.team, simd: on.tuning.simd }
    }

    /// The nodes of all parts.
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
