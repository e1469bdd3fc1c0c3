use haloflux_core::Result;
use haloflux_core::comm::transport::{ALIGNMENT, handshake};
use haloflux_core::comm::{Exchanger, Link, Rank};

use crate::runtime::group::MpiGroup;
use crate::runtime::rank_groups::RankGroups;
use crate::runtime::slots::{LinkRanges, Staging};
use crate::runtime::timeout::Awaited;
use crate::runtime::window::Window;

/// Puts to passive targets, each followed by a flag that counts the rounds.
///
/// Each direction of a link has a flag and two slots, used in turn. Both ends raise their flag in
/// every round, which tells the other that the slot of the round before has been read.
pub(super) struct PutNotify {
    window: Window,
    group: MpiGroup,
    /// Each link's flag, first slot and second slot.
    incoming: LinkRanges,
    /// Each link's message, and last the word that flags are raised to and read into.
    outgoing: Staging,
    /// Each link's peer, and where our flag lies in its window.
    targets: Vec<(Rank, usize)>,
    round: i64,
    /// How many links, from the first, have this round's message.
    arrived: usize,
}

impl PutNotify {
    /// Collective.
    pub fn open(groups: &RankGroups, links: &[Link]) -> Result<Self> {
        let parts = |link: &Link| [size_of::<i64>(), link.receive_bytes, link.receive_bytes];
        let incoming = LinkRanges::new(links.iter().flat_map(parts));
        let window = Window::allocate(groups, incoming.bytes())?;
        window.lock_all()?;
        window.sync()?;
        let flags =
            handshake(groups.comm, links, |nth| window.displacement(incoming.start(3 * nth)))?;
        let outgoing = links.iter().map(|link| link.send_bytes).chain([size_of::<i64>()]);
        Ok(Self {
            window,
            group: *groups.all,
            incoming,
            outgoing: Staging::new(LinkRanges::new(outgoing)),
            targets: links.iter().map(|link| link.peer).zip(flags).collect(),
            round: 0,
            arrived: 0,
        })
    }

    fn slot(&self) -> usize {
        self.round as usize % 2
    }

    fn word(&self) -> *mut i64 {
        self.outgoing.message(self.targets.len()).cast()
    }

    fn has_arrived(&mut self, link: usize) -> Result<bool> {
        while self.arrived <= link {
            // SAFETY: every raising was flushed, and the flag is only ever used as a counter.
            let flag = unsafe {
                self.window.read_counter(self.word(), self.incoming.start(3 * self.arrived))?;
                *self.word()
            };
            if flag < self.round {
                // MPICH serves puts to this rank only inside certain calls.
                return self.group.make_progress().map(|()| false);
            }
            self.arrived += 1;
        }
        Ok(true)
    }
}

impl Exchanger for PutNotify {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        (self.round, self.arrived) = (self.round + 1, 0);
        for (nth, &(peer, flag)) in self.targets.iter().enumerate() {
            let message = self.outgoing.message(nth);
            let slot = flag + ALIGNMENT + self.slot() * message.len().next_multiple_of(ALIGNMENT);
            // SAFETY: the last put was flushed. The peer keeps this slot for us, and read it before
            // it raised the flag of the last round.
            unsafe {
                pack(nth, &mut *message);
                self.window.put(message, peer, slot)?;
            }
        }
        // SAFETY: no call is using the word.
        unsafe { *self.word() = self.round };
        for &(peer, flag) in &self.targets {
            // MPI does not order a put before an accumulate.
            self.window.flush(peer)?;
            // SAFETY: the word stays unchanged until the flushes below, and the flag is ours.
            unsafe { self.window.raise_counter(self.word(), peer, flag)? };
        }
        self.targets.iter().try_for_each(|&(peer, _)| self.window.flush(peer))
    }

    fn poll(&mut self) -> Result<bool> {
        self.targets.len().checked_sub(1).map_or(Ok(true), |last| self.has_arrived(last))
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        let timeout = self.group.timeout;
        for nth in 0..self.targets.len() {
            timeout.wait(Awaited::Peer(self.targets[nth].0), || self.has_arrived(nth))?;
            self.window.sync()?;
            let message = self.incoming.message(self.window.start(), 3 * nth + 1 + self.slot());
            // SAFETY: the peer writes this slot again only after our next round's flag.
            unpack(nth, unsafe { &*message });
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.window.unlock_all()?;
        // SAFETY: unlocking has ended every transfer.
        unsafe { self.outgoing.free() };
        self.window.free()
    }
}
