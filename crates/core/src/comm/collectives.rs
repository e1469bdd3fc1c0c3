//! What every communicator can do with its few collective calls.

use std::ops::Range;

use bytemuck::Pod;

use super::by_rank::ByRank;
use super::communicator::{Comm, IntOp};
use super::exchanger::Rank;
use super::order::{ordered, unordered};
use crate::{Error, Result};

impl dyn Comm + '_ {
    /// Collective. Turns an error on any rank into an error on all: a rank that failed keeps its
    /// own, and the others get [`Error::PeerFailed`].
    #[doc(alias = "sync_errors")]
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
        self.broadcast_from(0, values)
    }

    fn broadcast_from<T: Pod>(&self, root: Rank, values: &[T]) -> Result<Vec<T>> {
        let mut len = values.len();
        self.broadcast_bytes(root, bytemuck::bytes_of_mut(&mut len))?;
        let mut values = if self.rank() == root { values.to_vec() } else { vec![T::zeroed(); len] };
        if len > 0 {
            self.broadcast_bytes(root, bytemuck::cast_slice_mut(&mut values))?;
        }
        Ok(values)
    }

    /// Collective. The `text` of the lowest rank that has one, on every rank.
    pub fn first_text(&self, text: Option<String>) -> Result<Option<String>> {
        let [first, _] = self.range(text.as_ref().map_or(i64::MAX, |_| self.rank() as i64))?;
        if first == i64::MAX {
            return Ok(None);
        }
        let bytes = self.broadcast_from(first as Rank, text.unwrap_or_default().as_bytes())?;
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Collective. Every rank's `values` on rank 0, in rank order, and empty lists elsewhere.
    pub fn gather<T: Pod>(&self, values: &[T]) -> Result<Vec<Vec<T>>> {
        let mut lists = vec![Vec::new(); self.size()];
        self.gather_in_turn(bytemuck::cast_slice(values), &mut |rank, bytes| {
            lists[rank] = values_in(bytes).collect();
        })?;
        Ok(lists)
    }

    /// Collective; blocks. Rank 0 calls `visit` with every rank's number and `bytes`, in rank order,
    /// and holds only a few parts at a time. The other ranks never call it, and their cost does not
    /// grow with the number of ranks.
    ///
    /// `visit` must make no collective call. A stall timeout counts a rank's whole wait for its turn.
    pub fn gather_in_turn(&self, bytes: &[u8], visit: &mut dyn FnMut(Rank, &[u8])) -> Result<()> {
        self.gather_bytes(bytes, visit)
    }

    /// Collective. Every rank's `values` on every rank, in rank order.
    pub fn all_gather<T: Pod>(&self, values: &[T]) -> Result<Vec<Vec<T>>> {
        let (runs, mut all) = (self.runs(values.len())?, Vec::new());
        self.gather_in_turn(bytemuck::cast_slice(values), &mut |_, bytes| {
            all.extend(values_in::<T>(bytes));
        })?;
        let all = self.broadcast(&all)?;
        Ok(runs.into_iter().map(|run| all[run].to_vec()).collect())
    }

    /// Collective. [`all_to_all`](Comm::all_to_all) for lists of plain values.
    pub fn all_to_all_lists<T: Pod>(&self, parts: &[Vec<T>]) -> Result<Vec<Vec<T>>> {
        assert_eq!(parts.len(), self.size(), "all_to_all takes one part per rank");
        let mut lists = vec![Vec::new(); self.size()];
        for (peer, list) in sparse_all_to_all(self, parts.iter().enumerate())? {
            lists[peer] = list;
        }
        Ok(lists)
    }

    /// Collective. The greatest of each value over the ranks. NaN is greater than all numbers.
    #[doc(alias = "all_reduce_max", alias = "MPI_MAX")]
    pub fn greatest<const N: usize>(&self, values: [f64; N]) -> Result<[f64; N]> {
        let mut words = values.map(ordered_with_nan);
        self.all_reduce(&mut words, IntOp::Max)?;
        Ok(words.map(unordered))
    }

    /// Collective. The `values` of the one rank that has any, on every rank.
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
    #[doc(alias = "all_reduce_sum", alias = "MPI_SUM")]
    pub fn total(&self, count: u64) -> Result<u64> {
        let mut words = [count as i64];
        self.all_reduce(&mut words, IntOp::Sum)?;
        Ok(words[0] as u64)
    }

    /// Collective. The stretch of each rank, when every rank's `count` of items follow one another.
    pub fn runs(&self, count: usize) -> Result<Vec<Range<usize>>> {
        let (mut counts, mut end) = (vec![0; self.size()], 0);
        self.gather_in_turn(bytemuck::bytes_of(&count), &mut |rank, bytes| {
            counts[rank] = bytemuck::pod_read_unaligned(bytes);
        })?;
        self.broadcast_bytes(0, bytemuck::cast_slice_mut(&mut counts))?;
        let run = |count: usize| {
            end += count;
            end - count..end
        };
        Ok(counts.into_iter().map(run).collect())
    }

    /// Collective. The least and the greatest of every rank's `value`.
    #[doc(alias = "all_reduce_min_max")]
    pub fn range(&self, value: i64) -> Result<[i64; 2]> {
        let mut words = [value, !value];
        self.all_reduce(&mut words, IntOp::Min)?;
        Ok([words[0], !words[1]])
    }
}

/// Collective; blocks. Sends each list to its rank, which is named at most once, and returns the lists
/// that were sent here by their senders. An empty list is not sent. For set-up, never for a step.
pub fn sparse_all_to_all<T: Pod>(
    comm: &dyn Comm,
    lists: impl IntoIterator<Item = (Rank, impl AsRef<[T]>)>,
) -> Result<ByRank<Vec<T>>> {
    let filled = lists.into_iter().filter(|(_, list)| !list.as_ref().is_empty());
    let parts = filled.map(|(peer, list)| (peer, bytemuck::cast_slice(list.as_ref()).to_vec()));
    let mut received = ByRank::default();
    for (peer, bytes) in comm.deliver(parts.collect())? {
        *received.entry(peer) = values_in(&bytes).collect();
    }
    Ok(received)
}

/// Collective. The answer to each of the `questions`, from the rank that `rank_of` names. `answer` gets all that came to this rank. For set-up.
pub fn ask<Q: Pod, A: Pod>(
    comm: &dyn Comm,
    questions: &[Q],
    rank_of: &dyn Fn(&Q) -> Rank,
    answer: &mut dyn FnMut(&[Q]) -> Result<Vec<A>>,
) -> Result<Vec<A>> {
    let (mut sent, mut places) = (ByRank::<Vec<Q>>::default(), ByRank::<Vec<usize>>::default());
    for (place, question) in questions.iter().enumerate() {
        let rank = rank_of(question);
        sent.entry(rank).push(*question);
        places.entry(rank).push(place);
    }
    let (mut received, mut askers) = (Vec::new(), Vec::new());
    for (rank, list) in sparse_all_to_all::<Q>(comm, sent)? {
        askers.push((rank, received.len()..received.len() + list.len()));
        received.extend(list);
    }
    let given = answer(&received)?;
    let replies =
        sparse_all_to_all::<A>(comm, askers.into_iter().map(|(rank, own)| (rank, &given[own])))?;
    let mut answers = vec![A::zeroed(); questions.len()];
    places
        .values()
        .flatten()
        .zip(replies.into_values().flatten())
        .for_each(|(&place, reply)| answers[place] = reply);
    Ok(answers)
}

/// Collective. The greatest of each of any number of `values` over the ranks, in one reduction.
pub fn greatest_each(comm: &dyn Comm, values: &mut [f64]) -> Result<()> {
    let mut words = Vec::from_iter(values.iter().copied().map(ordered_with_nan));
    comm.all_reduce(&mut words, IntOp::Max)?;
    values.iter_mut().zip(words).for_each(|(value, word)| *value = unordered(word));
    Ok(())
}

fn ordered_with_nan(value: f64) -> i64 {
    if value.is_nan() { i64::MAX } else { ordered(value) }
}

fn values_in<T: Pod>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}
