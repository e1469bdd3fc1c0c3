use std::path::Path;

use crate::Result;
use crate::comm::direct::DirectComm;
use crate::comm::{Carriage, CollectiveFile, Comm, Exchanger, IntOp, Link, MuteSwitch, Rank};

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
    fn open_as(&self, links: &[Link], _carriage: Carriage) -> Result<Box<dyn Exchanger>> {
        self.open(links)
    }

    /// Collective. The members run `job` as a group of their own, numbered in the same order. The
    /// others sleep until it has ended, so that their cores are free. A member whose job fails
    /// returns at once, without the others.
    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()>;

    /// What can turn this communicator's exchanges off, if it [has a switch](crate::comm::with_mute_switch).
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
