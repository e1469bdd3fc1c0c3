//! Communicators and exchangers: the traits that solvers see, and in-process ranks.

mod collectives;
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

use std::path::Path;

use crate::Result;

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
///
/// Only haloflux implements it, and later releases may add methods.
pub trait Comm {
    /// This rank.
    fn rank(&self) -> Rank;

    /// The number of ranks.
    fn size(&self) -> usize;

    /// The number of ranks in this process, this one included.
    #[doc(hidden)]
    fn ranks_in_process(&self) -> usize {
        1
    }

    /// The kind of exchanger that carries its messages. It is never `Auto`.
    fn exchanger(&self) -> ExchangerKind;

    /// Collective. The same ranks with another kind of exchanger, so that one job can compare them.
    /// If that kind cannot run here, it fails on every rank, with the cause and the remedy.
    fn with_exchanger(&self, kind: ExchangerKind) -> Result<Box<dyn Comm + '_>>;

    /// Collective. Opens an exchanger over `links`, which are sorted by peer. Fails on every rank
    /// if the two ends of any link disagree.
    #[doc(hidden)]
    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>>;

    /// Collective. As [`open`](Self::open), with another way to carry the messages.
    #[doc(hidden)]
    fn open_as(&self, links: &[Link], _carriage: Carriage) -> Result<Box<dyn Exchanger>> {
        self.open(links)
    }

    /// Collective. The members run `job` as a group of their own, numbered in the same order. The
    /// others sleep until it has ended, so that their cores are free. A member whose job fails
    /// returns at once, without the others.
    #[doc(hidden)]
    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()>;

    /// What can turn this communicator's exchanges off, if it is [`Muted`].
    #[doc(hidden)]
    fn mute_switch(&self) -> Option<MuteSwitch> {
        None
    }

    /// The unbuffered transport, if this communicator's exchanger is `put-direct`.
    #[doc(hidden)]
    fn direct(&self) -> Option<&dyn direct::DirectComm> {
        None
    }

    /// Collective. Opens a file that exists, if this transport has a way of its own to write it.
    #[doc(hidden)]
    fn open_file(&self, _path: &Path) -> Result<Option<Box<dyn CollectiveFile + '_>>> {
        Ok(None)
    }

    /// Collective; blocks. Combines each word over all ranks.
    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()>;

    /// Collective; blocks. Combines each word over the ranks that share this one's memory.
    #[doc(hidden)]
    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()>;

    /// Collective; blocks. Sends `parts[r]` to rank `r`, and returns what each rank sent here.
    /// For set-up and small output, never for a step.
    fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>>;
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
