//! Communicators that pass all but a few calls on to another.

use std::path::Path;

use super::communicator::{Comm, IntOp, Transport};
use super::direct::DirectComm;
use super::exchanger::{Exchanger, Link, Rank, TransferMode};
use super::mute::MuteSwitch;
use super::transport::{InOrder, handshake};
use super::{CollectiveFile, ExchangerKind};
use crate::Result;

/// The ranks of `comm`, with all exchanges carried by exchangers of your own.
///
/// `open` is collective. It gets links that are sorted by peer, and that have been checked against
/// their other ends. Its exchanger is spared any call that is out of order. Reductions and other
/// collective calls stay with `comm`.
pub fn with_own_exchanger<'a, E: Exchanger + 'static>(
    comm: &'a dyn Comm,
    open: impl Fn(&[Link]) -> Result<E> + 'a,
) -> Box<dyn Comm + 'a> {
    let open = move |links: &[Link]| {
        handshake(comm, links, |_| 0)?;
        comm.agree(open(links)).map(InOrder::boxed)
    };
    Box::new(Layered { comm, open: Some(Box::new(open)), switch: None })
}

/// The ranks of `comm`, which work until the switch mutes them. From then on their exchanges pack, move
/// and unpack nothing, and a reduction leaves each rank's own words. So a solver runs the same kernels
/// on the same blocks, and gets wrong results, at the speed that bounds what any exchanger can reach.
pub fn with_mute_switch(comm: &dyn Comm) -> (Box<dyn Comm + '_>, MuteSwitch) {
    let switch = MuteSwitch::default();
    (Box::new(Layered { comm, open: None, switch: Some(switch.clone()) }), switch)
}

type Open<'a> = Box<dyn Fn(&[Link]) -> Result<Box<dyn Exchanger>> + 'a>;

struct Layered<'a> {
    comm: &'a dyn Comm,
    open: Option<Open<'a>>,
    switch: Option<MuteSwitch>,
}

impl Layered<'_> {
    fn is_muted(&self) -> bool {
        self.switch.as_ref().is_some_and(MuteSwitch::is_on)
    }
}

impl Comm for Layered<'_> {
    fn rank(&self) -> Rank {
        self.comm.rank()
    }

    fn size(&self) -> usize {
        self.comm.size()
    }

    fn exchanger(&self) -> ExchangerKind {
        if self.open.is_some() { ExchangerKind::Custom } else { self.comm.exchanger() }
    }

    fn with_exchanger(&self, kind: ExchangerKind) -> Result<Box<dyn Comm + '_>> {
        self.comm.with_exchanger(kind)
    }

    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        if self.is_muted() { Ok(()) } else { self.comm.all_reduce(words, op) }
    }
}

impl Transport for Layered<'_> {
    fn ranks_in_process(&self) -> usize {
        self.comm.ranks_in_process()
    }

    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>> {
        self.open_as(links, TransferMode::Messages)
    }

    fn open_as(&self, links: &[Link], mode: TransferMode) -> Result<Box<dyn Exchanger>> {
        self.open.as_ref().map_or_else(|| self.comm.open_as(links, mode), |open| open(links))
    }

    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()> {
        self.comm.among(is_member, job)
    }

    fn mute_switch(&self) -> Option<MuteSwitch> {
        self.switch.clone()
    }

    fn direct(&self) -> Option<&dyn DirectComm> {
        self.comm.direct().filter(|_| self.open.is_none())
    }

    fn open_file(&self, path: &Path) -> Result<Option<Box<dyn CollectiveFile + '_>>> {
        self.comm.open_file(path)
    }

    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        if self.is_muted() { Ok(()) } else { self.comm.node_reduce(words, op) }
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
