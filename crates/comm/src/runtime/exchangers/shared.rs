use std::ffi::c_int;

use haloflux_core::Result;
use haloflux_core::comm::transport::{MailboxPair, RawMailbox, handshake};
use haloflux_core::comm::{Exchanger, Link, Rank};

use super::two_sided::TwoSided;
use crate::runtime::group::MpiGroup;
use crate::runtime::rank_groups::RankGroups;
use crate::runtime::slots::LinkRanges;
use crate::runtime::timeout::Awaited;
use crate::runtime::window::{Peers, Window};

/// Looks at a flag after which a waiting rank also calls MPI, which costs as much as dozens of them.
const LOOKS_BEFORE_PROGRESS: u32 = 256;

/// Mailboxes in a shared window within the node, and two-sided messages to other nodes.
///
/// A message is packed straight into the window, and unpacked from there.
pub(super) struct SharedWindow {
    window: Window,
    group: MpiGroup,
    ways: Vec<LinkPath>,
    between_nodes: TwoSided,
}

enum LinkPath {
    Mailbox(Rank, MailboxPair<RawMailbox>),
    /// The link's number among those between nodes.
    Message(usize),
}

impl SharedWindow {
    /// Collective.
    pub fn open(groups: &RankGroups, links: &[Link], tag: c_int) -> Result<Self> {
        let on_node =
            Peers::new(groups.all, links.iter().map(|link| link.peer))?.ranks_in(groups.node)?;
        let footprint =
            |(link, near): (&Link, &Option<Rank>)| near.map_or(0, |_| RawMailbox::footprint(link));
        let inboxes = LinkRanges::new(links.iter().zip(&on_node).map(footprint));
        let window = Window::allocate_shared(groups, inboxes.bytes())?;
        let outboxes = handshake(groups.comm, links, |nth| inboxes.start(nth))?;

        let (mut ways, mut far_links) = (Vec::new(), Vec::new());
        for (nth, link) in links.iter().enumerate() {
            let Some(neighbour) = on_node[nth] else {
                ways.push(LinkPath::Message(far_links.len()));
                far_links.push(*link);
                continue;
            };
            // SAFETY: each end set aside one zeroed footprint for this link alone, their lengths were
            // checked against each other, and the window is freed only with the mailboxes.
            let mailboxes = unsafe {
                let outbox = window.start_of(neighbour)?.add(outboxes[nth]);
                RawMailbox::pair(*link, outbox, window.start().add(inboxes.start(nth)))
            };
            ways.push(LinkPath::Mailbox(link.peer, mailboxes));
        }
        Ok(Self {
            window,
            group: *groups.all,
            ways,
            between_nodes: TwoSided::open(groups.all, &far_links, tag)?,
        })
    }
}

impl Exchanger for SharedWindow {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        // The slow messages leave first.
        self.between_nodes.expect_messages()?;
        for (nth, way) in self.ways.iter().enumerate() {
            if let LinkPath::Message(far) = way {
                self.between_nodes.send_one(*far, |message| pack(nth, message))?;
            }
        }
        for (nth, way) in self.ways.iter_mut().enumerate() {
            if let LinkPath::Mailbox(_, mailboxes) = way {
                mailboxes.post(|message| pack(nth, message));
            }
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        let is_missing = |way: &LinkPath| matches!(way, LinkPath::Mailbox(_, mailboxes) if !mailboxes.has_arrived());
        Ok(self.between_nodes.poll()? && !self.ways.iter().any(is_missing))
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        for (nth, way) in self.ways.iter_mut().enumerate() {
            match way {
                LinkPath::Message(far) => {
                    self.between_nodes.receive_one(*far, |message| unpack(nth, message))?
                }
                LinkPath::Mailbox(peer, mailboxes) => {
                    let mut looks = 0_u32;
                    self.group.timeout.wait(Awaited::Peer(*peer), || {
                        // The peer may itself be held up by a message that MPI has yet to send from here.
                        looks = looks.wrapping_add(1);
                        if looks >= LOOKS_BEFORE_PROGRESS {
                            self.group.make_progress()?;
                        }
                        Ok(mailboxes.has_arrived())
                    })?;
                    mailboxes.take(|message| unpack(nth, message));
                }
            }
        }
        self.between_nodes.finish_sends()
    }

    fn close(self: Box<Self>) -> Result<()> {
        Box::new(self.between_nodes).close()?;
        self.window.free()
    }
}
