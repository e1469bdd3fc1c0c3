//! Communicators and exchangers: the traits that solvers see, and in-process ranks.

mod collectives;
pub mod direct;
mod file;
mod in_process;
mod kind;
mod layered;
mod meeting;
pub mod transport;

pub use collectives::{greatest_each, sparse_all_to_all};
pub use file::CollectiveFile;
pub use in_process::{in_process, in_process_with_timeout};
pub use kind::ExchangerKind;
pub use layered::{MuteSwitch, with_mute_switch, with_own_exchanger};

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
/// The trait is sealed: only haloflux implements it, and later releases may add methods.
pub trait Comm: transport::Transport {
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
