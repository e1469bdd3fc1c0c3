//! Loops that write rows of a level, and bring their ghosts up to date.

use bytemuck::{Pod, cast_slice_mut};
use haloflux_core::exchange::IndexLists;
use haloflux_core::{Result, Timings};
use haloflux_numerics::parts::Gather;
use haloflux_run::Context;

use crate::lanes::NodeRow;
use crate::part::PartBatches;

/// The values in a row.
pub(crate) const ROW_VALUES: usize = size_of::<NodeRow>() / size_of::<f64>();

pub(super) struct RowGather(Gather<f64>);

impl RowGather {
    /// Collective. For arrays with so many `values` at each node.
    pub fn new(
        context: &Context,
        lists: &IndexLists,
        parts: &[PartBatches],
        values: usize,
    ) -> Result<Self> {
        Gather::new(context, lists, parts.iter().map(PartBatches::len), values).map(Self)
    }

    /// Collective; blocks. Calls `work` with a thread's number, a part's, and that part's rows.
    pub fn fill<T: Pod>(
        &mut self,
        rows: &mut [T],
        work: &(dyn Fn(usize, usize, &mut [T]) + Sync),
    ) -> Result<()> {
        self.0.write(cast_slice_mut(rows), |thread, part, values| {
            work(thread, part, cast_slice_mut(values))
        })
    }

    pub fn timings(&self) -> Timings {
        self.0.timings()
    }
}
