//! The calls that a group of ranks makes together.

use std::path::Path;

use super::direct::DirectComm;
use super::exchanger::{Exchanger, Link, Rank, TransferMode};
use super::file::CollectiveFile;
use super::kind::ExchangerKind;
use super::mute::MuteSwitch;
use crate::error::Result;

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
///
/// The trait is sealed: only haloflux implements it, and later releases may add methods.
pub trait Comm: Transport {
    /// This rank.
    fn rank(&self) -> Rank;

    /// The number of ranks.
    fn size(&self) -> usize;

    /// The kind of exchanger that carries its messages. It is never `Auto`.
    fn exchanger(&self) -> ExchangerKind;

    /// Collective. A communicator of these ranks with another kind of exchanger, so that one job can
    /// compare them. If that kind cannot run here, it fails on every rank, with the cause and the remedy.
    fn with_exchanger(&self, kind: ExchangerKind) -> Result<Box<dyn Comm + '_>>;

    /// Collective; blocks. Combines each word over all ranks.
    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()>;

    /// Collective; blocks. Sends `parts[r]` to rank `r`, and returns what each rank sent here.
    /// For set-up and small output, never for a step.
    fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        assert_eq!(parts.len(), self.size(), "all_to_all takes one part per rank");
        let filled = parts.iter().enumerate().filter(|(_, part)| !part.is_empty());
        let sent = filled.map(|(peer, part)| (peer, part.to_vec())).collect();
        let mut received = vec![Vec::new(); self.size()];
        for (peer, part) in self.deliver(sent)? {
            received[peer] = part;
        }
        Ok(received)
    }
}

/// The calls of a [`Comm`] that only haloflux's own crates make. The facade does not export this
/// trait, which seals `Comm`.
pub trait Transport {
    /// The number of ranks in this process, this one included.
    fn ranks_in_process(&self) -> usize {
        1
    }

    /// Collective. Opens an exchanger over `links`, which are sorted by peer. Fails on every rank
    /// if the two ends of any link disagree.
    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>>;

    /// Collective. As [`open`](Self::open), with another way to carry the messages.
    fn open_as(&self, links: &[Link], _mode: TransferMode) -> Result<Box<dyn Exchanger>> {
        self.open(links)
    }

    /// Collective. The members run `job` as a group of their own, numbered in the same order. The
    /// others sleep until it has ended, so that their cores are free. A member whose job fails
    /// returns at once, without the others.
    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()>;

    /// What can turn this communicator's exchanges off, if it [has a switch](crate::comm::layered::with_mute_switch).
    fn mute_switch(&self) -> Option<MuteSwitch> {
        None
    }

    /// The unbuffered transport, if this communicator's exchanger is `put-direct`.
    fn direct(&self) -> Option<&dyn DirectComm> {
        None
    }

    /// Collective. Opens a file that exists, if this transport has a way of its own to write it.
    fn open_file(&self, _path: &Path) -> Result<Option<Box<dyn CollectiveFile + '_>>> {
        Ok(None)
    }

    /// Collective; blocks. Combines each word over the ranks that share this one's memory.
    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()>;

    /// Collective; blocks. Overwrites `bytes`, which are as long on every rank, with those of `root`.
    fn broadcast_bytes(&self, root: Rank, bytes: &mut [u8]) -> Result<()>;

    /// Collective; blocks. Rank 0 visits every rank's `bytes` in rank order, and holds only a few
    /// parts at a time.
    fn gather_bytes(&self, bytes: &[u8], visit: &mut dyn FnMut(Rank, &[u8])) -> Result<()>;

    /// Collective; blocks. A sparse all-to-all: sends each part to its rank, which may be this one and
    /// is named at most once. Returns the parts that were sent here, in order of their senders.
    fn deliver(&self, parts: Vec<(Rank, Vec<u8>)>) -> Result<Vec<(Rank, Vec<u8>)>>;
}
