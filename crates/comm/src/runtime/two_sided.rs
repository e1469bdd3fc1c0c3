use std::ffi::c_int;

use haloflux_core::Result;
use haloflux_core::comm::transport::introduce;
use haloflux_core::comm::{Comm, Exchanger, Link};

use super::calls::{Request, byte, call, count};
use super::group::Group;
use super::slots::{Slots, Staging};

/// One persistent send and one persistent receive per link.
pub(super) struct TwoSided {
    outgoing: Staging,
    incoming: Staging,
    sends: Vec<Request>,
    receives: Vec<Request>,
}

impl TwoSided {
    /// Collective.
    pub fn open(comm: &dyn Comm, group: &Group, links: &[Link], tag: c_int) -> Result<Self> {
        introduce(comm, links, |_| 0)?;
        let (outgoing, incoming) =
            (Staging::new(Slots::outgoing(links)), Staging::new(Slots::incoming(links)));
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        for (nth, link) in links.iter().enumerate() {
            let (peer, comm) = (link.peer as c_int, group.raw());
            let (from, to) = (outgoing.message(nth), incoming.message(nth));
            // SAFETY: the staging memory outlives the requests, and is lent only while they rest.
            unsafe {
                sends.push(Request::new(|request| {
                    call!(MPI_Send_init(
                        from.cast(),
                        count(from.len())?,
                        byte(),
                        peer,
                        tag,
                        comm,
                        request
                    ))
                })?);
                receives.push(Request::new(|request| {
                    call!(MPI_Recv_init(
                        to.cast(),
                        count(to.len())?,
                        byte(),
                        peer,
                        tag,
                        comm,
                        request
                    ))
                })?);
            }
        }
        Ok(Self { outgoing, incoming, sends, receives })
    }
}

impl Exchanger for TwoSided {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.receives.iter_mut().try_for_each(Request::start)?;
        for (nth, send) in self.sends.iter_mut().enumerate() {
            // SAFETY: the last `receive` waited for this send.
            pack(nth, unsafe { &mut *self.outgoing.message(nth) });
            send.start()?;
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        self.receives.iter_mut().try_fold(true, |all, receive| Ok(all && receive.is_done()?))
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        for (nth, receive) in self.receives.iter_mut().enumerate() {
            receive.wait()?;
            // SAFETY: the message has arrived, and the next is not yet asked for.
            unpack(nth, unsafe { &*self.incoming.message(nth) });
        }
        self.sends.iter_mut().try_for_each(Request::wait)
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.sends.into_iter().chain(self.receives).try_for_each(Request::free)?;
        // SAFETY: no request is left.
        unsafe {
            self.outgoing.free();
            self.incoming.free();
        }
        Ok(())
    }
}
