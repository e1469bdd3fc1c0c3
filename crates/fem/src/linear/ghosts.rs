//! The gather, which brings the ghosts of an array up to date.

use std::ops::Range;

use bytemuck::Pod;
use haloflux_core::exchange::IndexLists;
use haloflux_core::simd::SimdLevel;
use haloflux_core::{Result, Timings};
use haloflux_mesh::Gather;
use haloflux_run::Context;

pub(crate) struct Ghosts<T> {
    gather: Gather<T>,
    simd: SimdLevel,
}

impl<T: Pod + Send> Ghosts<T> {
    /// Collective.
    pub fn new(context: &Context, parts: &[Range<usize>], lists: &IndexLists) -> Result<Self> {
        Ok(Self {
            gather: Gather::new(context, lists, parts.iter().map(Range::len), 1)?,
            simd: context.tuning.simd,
        })
    }

    /// Collective; blocks.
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

    pub fn timings(&self) -> Timings {
        self.gather.timings()
    }
}
