//! Ranks that stop communicating, which is the bound on what any exchanger can reach.

use std::cell::Cell;
use std::rc::Rc;

use super::transport::Transport;
use super::{Carriage, Comm, Exchanger, ExchangerKind, IntOp, Link, Rank, direct::DirectComm};
use crate::Result;

/// Tells whether a [`Muted`] communicator has fallen silent.
#[derive(Clone, Debug, Default)]
pub struct MuteSwitch(Rc<Cell<bool>>);

impl MuteSwitch {
    pub(crate) fn is_on(&self) -> bool {
        self.0.get()
    }
}

/// A communicator that works until [`mute`](Self::mute) is called. From then on its exchanges pack,
/// move and unpack nothing, and a reduction leaves each rank's own words. So a solver that was set
/// up on it runs the same kernels on the same blocks, and gets wrong results.
pub struct Muted<'a> {
    comm: &'a dyn Comm,
    switch: MuteSwitch,
}

impl<'a> Muted<'a> {
    /// The ranks of `comm`, not yet silent.
    pub fn new(comm: &'a dyn Comm) -> Self {
        Self { comm, switch: MuteSwitch::default() }
    }

    /// All ranks must call it at the same point, with no exchange in flight.
    pub fn mute(&self) {
        self.switch.0.set(true);
    }
}

impl Comm for Muted<'_> {
    fn rank(&self) -> Rank {
        self.comm.rank()
    }

    fn size(&self) -> usize {
        self.comm.size()
    }

    fn exchanger(&self) -> ExchangerKind {
        self.comm.exchanger()
    }

    fn with_exchanger(&self, kind: ExchangerKind) -> Result<Box<dyn Comm + '_>> {
        self.comm.with_exchanger(kind)
    }

    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        if self.switch.is_on() { Ok(()) } else { self.comm.all_reduce(words, op) }
    }
}

impl Transport for Muted<'_> {
    fn ranks_in_process(&self) -> usize {
        self.comm.ranks_in_process()
    }

    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>> {
        self.comm.open(links)
    }

    fn open_as(&self, links: &[Link], carriage: Carriage) -> Result<Box<dyn Exchanger>> {
        self.comm.open_as(links, carriage)
    }

    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()> {
        self.comm.among(is_member, job)
    }

    fn mute_switch(&self) -> Option<MuteSwitch> {
        Some(self.switch.clone())
    }

    fn direct(&self) -> Option<&dyn DirectComm> {
        self.comm.direct()
    }

    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        if self.switch.is_on() { Ok(()) } else { self.comm.node_reduce(words, op) }
    }

    fn broadcast_bytes(&self, root: Rank, bytes: &mut [u8]) -> Result<()> {
        self.comm.broadcast_bytes(root, bytes)
    }

    fn gather_bytes(&self, bytes: &[u8], visit: &mut dyn FnMut(Rank, &[u8])) -> Result<()> {
        self.comm.gather_bytes(bytes, visit)
    }

    fn deliver(&self, parts: Vec<(Rank, Vec<u8>)>) -> Result<Vec<(Rank, Vec<u8>)>> {
        self.comm.deliver(parts)
    }
}
