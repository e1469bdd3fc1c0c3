//! What every communicator can do with its few collective calls.

use std::ops::Range;

use bytemuck::Pod;

use super::{Comm, IntOp, Rank};
use crate::reduce::{ordered, unordered};
use crate::{Error, Result};

impl dyn Comm + '_ {
    /// Collective. Turns an error on any rank into an error on all: a rank that failed keeps its
    /// own, and the others get [`Error::PeerFailed`].
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let mut first_failed = [if outcome.is_err() { self.rank() as i64 } else { i64::MAX }];
        let reduced = self.all_reduce(&mut first_failed, IntOp::Min);
        let value = outcome?;
        reduced?;
        match first_failed {
            [i64::MAX] => Ok(value),
            [rank] => Err(Error::PeerFailed(rank as Rank)),
        }
    }

    /// Collective. Runs `work` on rank 0 alone, and shares its failure as `agree`
    /// does. The other ranks get `None`.
    pub fn on_root<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        self.agree((self.rank() == 0).then(work).transpose())
    }

    /// Collective. Rank 0's `values`, on every rank.
    pub fn broadcast<T: Pod>(&self, values: &[T]) -> Result<Vec<T>> {
        let part = if self.rank() == 0 { values } else { &[] };
        Ok(self.trade(&vec![part; self.size()])?.swap_remove(0))
    }

    /// Collective. The `text` of the lowest rank that has one, on every rank.
    #[doc(hidden)]
    pub fn first_text(&self, text: Option<String>) -> Result<Option<String>> {
        let [first, _] = self.range(text.as_ref().map_or(i64::MAX, |_| self.rank() as i64))?;
        if first == i64::MAX {
            return Ok(None);
        }
        let text = text.filter(|_| first == self.rank() as i64).unwrap_or_default();
        let parts = self.all_to_all(&vec![text.as_bytes(); self.size()])?;
        Ok(Some(String::from_utf8_lossy(&parts[first as usize]).into_owned()))
    }

    /// Collective. Every rank's `values` on rank 0, in rank order, and empty lists elsewhere.
    pub fn gather<T: Pod>(&self, values: &[T]) -> Result<Vec<Vec<T>>> {
        let mut parts = vec![&[][..]; self.size()];
        parts[0] = values;
        self.trade(&parts)
    }

    /// Collective. Every rank's `values` on every rank, in rank order.
    pub fn all_gather<T: Pod>(&self, values: &[T]) -> Result<Vec<Vec<T>>> {
        self.trade(&vec![values; self.size()])
    }

    /// Collective. [`all_to_all`](Comm::all_to_all) for lists of plain values.
    pub fn all_to_all_lists<T: Pod>(&self, parts: &[Vec<T>]) -> Result<Vec<Vec<T>>> {
        self.trade(&Vec::from_iter(parts.iter().map(Vec::as_slice)))
    }

    fn trade<T: Pod>(&self, parts: &[&[T]]) -> Result<Vec<Vec<T>>> {
        let parts: Vec<&[u8]> = parts.iter().map(|part| bytemuck::cast_slice(part)).collect();
        let values = |bytes: Vec<u8>| {
            bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
        };
        Ok(self.all_to_all(&parts)?.into_iter().map(values).collect())
    }

    /// Collective. The greatest of each value over the ranks. NaN is greater than all numbers.
    pub fn greatest<const N: usize>(&self, values: [f64; N]) -> Result<[f64; N]> {
        let mut words = values.map(|value| if value.is_nan() { i64::MAX } else { ordered(value) });
        self.all_reduce(&mut words, IntOp::Max)?;
        Ok(words.map(unordered))
    }

    /// Collective. The `values` of the one rank that has any, on every rank.
    #[doc(hidden)]
    pub fn of_owner<const N: usize>(&self, values: Option<[f64; N]>) -> Result<[f64; N]> {
        let mut words = values.map_or([0; N], |values| values.map(|value| value.to_bits() as i64));
        self.all_reduce(&mut words, IntOp::Sum)?;
        Ok(words.map(|word| f64::from_bits(word as u64)))
    }

    /// Collective; blocks until every rank has called it.
    pub fn barrier(&self) -> Result<()> {
        self.all_reduce(&mut [0], IntOp::Max)
    }

    /// Collective. The sum of every rank's `count`.
    pub fn total(&self, count: u64) -> Result<u64> {
        let mut words = [count as i64];
        self.all_reduce(&mut words, IntOp::Sum)?;
        Ok(words[0] as u64)
    }

    /// Collective. The stretch of each rank, when every rank's `count` of items follow one another.
    #[doc(hidden)]
    pub fn runs(&self, count: usize) -> Result<Vec<Range<usize>>> {
        let (counts, mut end) = (self.all_gather(&[count])?, 0);
        let run = |count: usize| {
            end += count;
            end - count..end
        };
        Ok(counts.into_iter().flatten().map(run).collect())
    }

    /// Collective. The least and the greatest of every rank's `value`.
    pub fn range(&self, value: i64) -> Result<[i64; 2]> {
        let mut words = [value, !value];
        self.all_reduce(&mut words, IntOp::Min)?;
        Ok([words[0], !words[1]])
    }
}
