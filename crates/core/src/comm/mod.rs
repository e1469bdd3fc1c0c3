//! Communicators and exchangers: the traits that solvers see, and in-process ranks.

pub mod direct;
mod file;
mod in_process;
mod kind;
mod muted;
pub mod transport;

pub use file::CollectiveFile;
pub use in_process::{in_process, in_process_with_timeout};
pub use kind::ExchangerKind;
pub use muted::{MuteSwitch, Muted};

use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;

use crate::{Error, Result};

/// A rank's number, from zero.
pub type Rank = usize;

/// The two messages that pass between this rank and one peer in every round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// Another rank.
    pub peer: Rank,
    /// The length of the outgoing message, which may be zero.
    pub send_bytes: usize,
    /// The length of the incoming message, which may be zero.
    pub receive_bytes: usize,
}

/// How the messages of a round are handed to the transport. One that has no such way ignores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Carriage {
    /// One transfer per link.
    #[default]
    Messages,
    /// One collective call, for links that join most pairs of ranks.
    Collective,
    /// One transfer per 8 bytes. It is there to measure what whole messages save.
    Words,
}

/// How integers are combined across ranks. There is no floating-point reduction, because its
/// result would depend on the rank count: see [`ExactSum`](crate::reduce::ExactSum).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    /// The sum, which must not overflow.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

impl IntOp {
    /// Combines each of `others` into its word.
    pub(crate) fn apply(self, words: &mut [i64], others: &[i64]) {
        let combine = match self {
            Self::Sum => i64::wrapping_add,
            Self::Min => i64::min,
            Self::Max => i64::max,
        };
        words.iter_mut().zip(others).for_each(|(word, &other)| *word = combine(*word, other));
    }
}

/// A group of ranks that work on one problem. It stays on the thread that made it.
pub trait Comm {
    /// This rank.
    fn rank(&self) -> Rank;

    /// The number of ranks.
    fn size(&self) -> usize;

    /// The number of ranks in this process, this one included.
    fn ranks_in_process(&self) -> usize {
        1
    }

    /// The kind of exchanger that [`open`](Self::open) makes. It is never `Auto`.
    fn exchanger(&self) -> ExchangerKind;

    /// Collective. The same ranks with another kind of exchanger, so that one job can compare them.
    /// If that kind cannot run here, it fails on every rank, with the cause and the remedy.
    fn with_exchanger(&self, kind: ExchangerKind) -> Result<Box<dyn Comm + '_>>;

    /// Collective. Opens an exchanger over `links`, which are sorted by peer. Fails on every rank
    /// if the two ends of any link disagree.
    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>>;

    /// Collective. As [`open`](Self::open), with another way to carry the messages.
    fn open_as(&self, links: &[Link], _carriage: Carriage) -> Result<Box<dyn Exchanger>> {
        self.open(links)
    }

    /// Collective. The members run `job` as a group of their own, numbered in the same order. The
    /// others sleep until it has ended, so that their cores are free. A member whose job fails
    /// returns at once, without the others.
    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()>;

    /// What can turn this communicator's exchanges off, if it is [`Muted`].
    fn mute_switch(&self) -> Option<MuteSwitch> {
        None
    }

    /// The unbuffered transport, if this communicator's exchanger is `put-direct`.
    fn direct(&self) -> Option<&dyn direct::DirectComm> {
        None
    }

    /// Collective. Opens a file that exists, if this transport has a way of its own to write it.
    fn open_file(&self, _path: &Path) -> Result<Option<Box<dyn CollectiveFile + '_>>> {
        Ok(None)
    }

    /// Collective; blocks. Combines each word over all ranks.
    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()>;

    /// Collective; blocks. Combines each word over the ranks that share this one's memory.
    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()>;

    /// Collective; blocks. Sends `parts[r]` to rank `r`, and returns what each rank sent here.
    /// For set-up and small output, never for a step.
    fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>>;
}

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

    /// Collective. Runs `work` on rank 0 alone, and shares its failure as [`agree`](Self::agree)
    /// does. The other ranks get `None`.
    pub fn on_root<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        self.agree((self.rank() == 0).then(work).transpose())
    }

    /// Collective. Rank 0's `bytes`, on every rank.
    pub fn broadcast(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let part = if self.rank() == 0 { bytes } else { &[] };
        Ok(self.all_to_all(&vec![part; self.size()])?.swap_remove(0))
    }

    /// Collective. The `text` of the lowest rank that has one, on every rank.
    pub fn first_text(&self, text: Option<String>) -> Result<Option<String>> {
        let [first, _] = self.range(text.as_ref().map_or(i64::MAX, |_| self.rank() as i64))?;
        if first == i64::MAX {
            return Ok(None);
        }
        let text = text.filter(|_| first == self.rank() as i64).unwrap_or_default();
        let parts = self.all_to_all(&vec![text.as_bytes(); self.size()])?;
        Ok(Some(String::from_utf8_lossy(&parts[first as usize]).into_owned()))
    }

    /// Collective. Every rank's `bytes` on rank 0, in rank order, and empty parts elsewhere.
    pub fn gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut parts = vec![&[][..]; self.size()];
        parts[0] = bytes;
        self.all_to_all(&parts)
    }

    /// Collective. [`all_to_all`](Comm::all_to_all) for lists of plain values.
    pub fn all_to_all_lists<T: Pod>(&self, parts: &[Vec<T>]) -> Result<Vec<Vec<T>>> {
        let parts: Vec<&[u8]> = parts.iter().map(|part| bytemuck::cast_slice(part)).collect();
        let values = |bytes: &Vec<u8>| {
            bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
        };
        Ok(self.all_to_all(&parts)?.iter().map(values).collect())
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
    pub fn runs(&self, count: usize) -> Result<Vec<Range<usize>>> {
        let (counts, mut end) = (self.all_to_all_lists(&vec![vec![count]; self.size()])?, 0);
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

/// Moves messages of fixed lengths between fixed peers, round after round. It owns every buffer,
/// each aligned to 64 bytes, and lends one only for the length of a callback.
///
/// `send` and `receive` alternate. Either may wait for a peer, so all ranks make these calls, on all
/// their exchangers, in the same order.
pub trait Exchanger {
    /// Calls `pack` with each link's number and outgoing buffer, and starts the transfers.
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()>;

    /// Makes progress. True once polling can do no more: every message has arrived, or the
    /// transport cannot tell before `receive`.
    fn poll(&mut self) -> Result<bool>;

    /// Blocks. Calls `unpack` with each incoming message in link order, however they arrive.
    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()>;

    /// Collective. Frees the buffers.
    fn close(self: Box<Self>) -> Result<()>;
}
