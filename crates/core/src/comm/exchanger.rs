//! What moves messages between fixed peers.

use crate::error::Result;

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
pub enum TransferMode {
    /// One transfer per link.
    #[default]
    Messages,
    /// One collective call, for links that join most pairs of ranks.
    Collective,
    /// As `Messages`, for an exchange that goes with those of exposed fields. `put-direct` refuses any other that has no
    /// such field, and carries this one as `put-pscw` does.
    BesideFields,
    /// One transfer per 8 bytes. It is there to measure what whole messages save.
    Words,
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
