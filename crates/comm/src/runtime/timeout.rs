use std::time::Duration;

use haloflux_core::comm::Rank;
use haloflux_core::comm::transport::Backoff;
use haloflux_core::{Error, Result};

/// How long one rank of a job waits for the others.
#[derive(Clone, Copy)]
pub(super) struct Timeout {
    pub rank: Rank,
    pub size: usize,
    pub limit: Option<Duration>,
}

/// Whom a rank waits for.
#[derive(Clone, Copy)]
pub(super) enum Awaited<'a> {
    Peer(Rank),
    Peers(&'a [Rank]),
    Everyone,
}

impl Timeout {
    /// Calls `is_done` until it holds. MPI's own waits cannot time out, and MPICH's never yield,
    /// which costs milliseconds per call when ranks share a core.
    #[inline]
    pub fn wait(&self, awaited: Awaited, is_done: impl FnMut() -> Result<bool>) -> Result<()> {
        self.wait_at_pace(Backoff::default(), awaited, is_done)
    }

    #[inline]
    pub fn wait_at_pace(
        &self,
        mut backoff: Backoff,
        awaited: Awaited,
        mut is_done: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        while !is_done()? {
            backoff.pause();
            if self.limit.is_some_and(|limit| backoff.has_outlasted(limit)) {
                return Err(self.stall(awaited));
            }
        }
        Ok(())
    }

    pub fn stall(&self, awaited: Awaited) -> Error {
        let peers = match awaited {
            Awaited::Peer(peer) => vec![peer],
            Awaited::Peers(peers) => peers.to_vec(),
            Awaited::Everyone => (0..self.size).filter(|&peer| peer != self.rank).collect(),
        };
        Error::Stalled { rank: self.rank, peers, limit: self.limit.unwrap_or_default() }
    }
}
