use std::ffi::{c_int, c_void};

use haloflux_core::Result;
use haloflux_core::comm::{Exchanger, Link, Rank};
use mpi::ffi;

use crate::runtime::calls::{Request, byte, call};
use crate::runtime::group::MpiGroup;
use crate::runtime::slots::{LinkRanges, Staging};
use crate::runtime::timeout::{Awaited, Timeout};

/// A persistent send and a persistent receive per link.
pub(super) struct TwoSided {
    outgoing: Staging,
    incoming: Staging,
    sends: Vec<Message>,
    receives: Vec<Message>,
    timeout: Timeout,
}

/// One request per piece. MPI matches them in the order in which they are started.
struct Message {
    peer: Rank,
    pieces: Vec<Request>,
}

impl Message {
    /// # Safety
    /// `prepare` makes a persistent request for so many bytes at that address. `bytes` outlive the
    /// requests, and are lent only while they rest.
    unsafe fn new(
        group: &MpiGroup,
        peer: Rank,
        bytes: *mut [u8],
        prepare: impl Fn(*mut c_void, c_int, *mut ffi::MPI_Request) -> Result<()>,
    ) -> Result<Self> {
        let pieces = group.pieces(bytes.len()).map(|piece| {
            let (start, len) =
                (bytes.cast::<c_void>().wrapping_byte_add(piece.start), group.count(piece.len())?);
            // SAFETY: the caller's promise.
            unsafe { Request::new(|request| prepare(start, len, request)) }
        });
        Ok(Self { peer, pieces: pieces.collect::<Result<_>>()? })
    }

    fn start(&mut self) -> Result<()> {
        self.pieces.iter_mut().try_for_each(Request::start)
    }

    fn is_done(&mut self) -> Result<bool> {
        self.pieces.iter_mut().try_fold(true, |all, piece| Ok(all && piece.is_done()?))
    }

    fn wait(&mut self, timeout: Timeout) -> Result<()> {
        timeout.wait(Awaited::Peer(self.peer), || self.is_done())
    }
}

impl TwoSided {
    /// The two ends of each link must agree.
    pub fn open(group: &MpiGroup, links: &[Link], tag: c_int) -> Result<Self> {
        let (outgoing, incoming) =
            (Staging::new(LinkRanges::outgoing(links)), Staging::new(LinkRanges::incoming(links)));
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        for (nth, link) in links.iter().enumerate() {
            let (peer, comm) = (link.peer as c_int, group.raw());
            // SAFETY: the staging memory outlives the requests, and is lent only while they rest.
            unsafe {
                sends.push(Message::new(
                    group,
                    link.peer,
                    outgoing.message(nth),
                    |from, len, request| {
                        call!(MPI_Send_init(from, len, byte(), peer, tag, comm, request))
                    },
                )?);
                receives.push(Message::new(
                    group,
                    link.peer,
                    incoming.message(nth),
                    |to, len, request| {
                        call!(MPI_Recv_init(to, len, byte(), peer, tag, comm, request))
                    },
                )?);
            }
        }
        Ok(Self { outgoing, incoming, sends, receives, timeout: group.timeout })
    }

    /// Begins a round, which goes on with every `send_one`, every `receive_one` and `finish_sends`.
    pub fn expect_messages(&mut self) -> Result<()> {
        self.receives.iter_mut().try_for_each(Message::start)
    }

    pub fn send_one(&mut self, link: usize, pack: impl FnOnce(&mut [u8])) -> Result<()> {
        // SAFETY: the last round waited for this send.
        pack(unsafe { &mut *self.outgoing.message(link) });
        self.sends[link].start()
    }

    pub fn receive_one(&mut self, link: usize, unpack: impl FnOnce(&[u8])) -> Result<()> {
        self.receives[link].wait(self.timeout)?;
        // SAFETY: the message has arrived, and the next is not yet asked for.
        unpack(unsafe { &*self.incoming.message(link) });
        Ok(())
    }

    pub fn finish_sends(&mut self) -> Result<()> {
        self.sends.iter_mut().try_for_each(|send| send.wait(self.timeout))
    }
}

impl Exchanger for TwoSided {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.expect_messages()?;
        (0..self.sends.len()).try_for_each(|nth| self.send_one(nth, |message| pack(nth, message)))
    }

    fn poll(&mut self) -> Result<bool> {
        self.receives.iter_mut().try_fold(true, |all, receive| Ok(all && receive.is_done()?))
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        for nth in 0..self.receives.len() {
            self.receive_one(nth, |message| unpack(nth, message))?;
        }
        self.finish_sends()
    }

    fn close(self: Box<Self>) -> Result<()> {
        let messages = self.sends.into_iter().chain(self.receives);
        messages.flat_map(|message| message.pieces).try_for_each(Request::free)?;
        // SAFETY: no request is left.
        unsafe {
            self.outgoing.free();
            self.incoming.free();
        }
        Ok(())
    }
}
