use crate::Result;
use crate::comm::{Comm, IntOp, ordered, unordered};

/// The greatest of some values, and the global id of its place. Of equal values the lowest id
/// wins, and NaN beats everything.
#[derive(Clone, Copy, Debug, Default)]
#[doc(alias = "MaxLoc", alias = "argmax")]
pub struct Peak(Option<(i64, std::cmp::Reverse<u64>)>);

impl Peak {
    /// Takes in the `value` at the place `id`.
    #[inline]
    pub fn offer(&mut self, value: f64, id: u64) {
        let order = if value.is_nan() { i64::MAX } else { ordered(value) };
        self.merge(Self(Some((order, std::cmp::Reverse(id)))));
    }

    /// Takes in all that `other` was offered.
    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.0 = self.0.max(other.0);
    }

    /// Collective; blocks. The value and id of the peak over all ranks, if anything was offered.
    pub fn global(self, comm: &dyn Comm) -> Result<Option<(f64, u64)>> {
        let mut order = [self.0.map_or(i64::MIN, |(order, _)| order)];
        comm.all_reduce(&mut order, IntOp::Max)?;
        let winner = self.0.filter(|&(mine, _)| mine == order[0]);
        let mut id = [winner.map_or(i64::MAX, |(_, id)| id.0 as i64)];
        comm.all_reduce(&mut id, IntOp::Min)?;
        let value = unordered(order[0]);
        Ok((id != [i64::MAX]).then_some((value, id[0] as u64)))
    }
}
