//! The gather, which brings the ghosts of an array up to date.

use std::ops::Range;

use bytemuck::Pod;
use haloflux_core::exchange::IndexLists;
use haloflux_core::simd::SimdLevel;
use haloflux_core::tuning::Executor;
use haloflux_core::{Result, Timings};

use super::Gather;

/// A [`Gather`] of one value at each node, whose work is vectorised.
pub struct Ghosts<T> {
    gather: Gather<T>,
    simd: SimdLevel,
}

impl<T: Pod + Send> Ghosts<T> {
    /// Collective. For arrays that hold the nodes of these parts, and then the ghosts of `lists`.
    pub fn new<'a>(
        on: impl Into<Executor<'a>>,
        parts: &[Range<usize>],
        lists: &IndexLists,
    ) -> Result<Self> {
        let on = on.into();
        Ok(Self {
            gather: Gather::new(&on, lists, parts.iter().map(Range::len), 1)?,
            simd: on.tuning.simd,
        })
    }

    /// Collective; blocks. Brings the ghosts of `values` up to date.
    pub fn gather(&mut self, values: &mut [T]) -> Result<()> {
        self.gather.run(values)
    }

    /// Collective; blocks. As [`Loops::write`](super::Loops::write), with a gather hidden behind it.
    pub fn write(&mut self, values: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) -> Result<()> {
        let simd = self.simd;
        self.gather.write(values, |_, part, own| {
            simd.vectorise(
                #[inline(always)]
                || work(part, own),
            );
        })
    }

    /// The time spent packing and waiting so far.
    pub fn timings(&self) -> Timings {
        self.gather.timings()
    }
}
