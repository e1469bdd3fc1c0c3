//! The conformance suite on in-process ranks, and on an exchanger of a user's own.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use haloflux::comm::conformance::{soak, suite};
use haloflux::comm::{Exchanger, Link, Pages, in_process, with_own_exchanger};
use haloflux::prelude::*;

#[test]
fn threads_conform() {
    for ranks in [1, 2, 3, 4, 7, 8] {
        in_process(ranks, suite).unwrap();
    }
}

#[test]
fn threads_deliver_no_stale_or_torn_halo() {
    in_process(4, |comm| soak(comm, 2000)).unwrap();
}

type Message = Pages<u8>;

/// Each message is a new buffer on a channel.
struct Channels {
    links: Vec<(Link, Sender<Message>, Receiver<Message>)>,
    spoils: bool,
}

impl Exchanger for Channels {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        for (nth, (link, sender, _)) in self.links.iter().enumerate() {
            let mut message = Pages::zeroed(link.send_bytes)?;
            pack(nth, &mut message);
            message.iter_mut().skip(4096).filter(|_| self.spoils).for_each(|byte| *byte = 0);
            sender.send(message).map_err(|_| Error::PeerFailed(link.peer))?;
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        for (nth, (link, _, receiver)) in self.links.iter().enumerate() {
            unpack(nth, &receiver.recv().map_err(|_| Error::PeerFailed(link.peer))?);
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

fn over_channels(ranks: usize, spoils: bool) -> Result<Vec<()>> {
    let receivers = Mutex::new(HashMap::new());
    in_process(ranks, |comm| {
        let own = with_own_exchanger(comm, |links| {
            let open = |link: &Link| {
                let (sender, receiver) = channel();
                receivers.lock().unwrap().insert((comm.rank(), link.peer), receiver);
                sender
            };
            let senders = Vec::from_iter(links.iter().map(open));
            comm.barrier()?;
            let receiver =
                |link: &Link| receivers.lock().unwrap().remove(&(link.peer, comm.rank())).unwrap();
            let links =
                links.iter().zip(senders).map(|(link, sender)| (*link, sender, receiver(link)));
            Ok(Channels { links: links.collect(), spoils })
        });
        assert_eq!(own.exchanger().name(), "custom");
        suite(&*own).and_then(|()| soak(&*own, 20))
    })
}

#[test]
fn an_exchanger_of_ones_own_conforms_unless_it_cuts_long_messages() {
    for ranks in [1, 3, 4] {
        over_channels(ranks, false).unwrap();
    }
    let fault = over_channels(3, true).unwrap_err().to_string();
    assert!(fault.contains("custom"), "{fault}");
}
