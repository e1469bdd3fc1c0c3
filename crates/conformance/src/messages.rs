//! Exchangers on their own, byte by byte.

use haloflux_core::comm::{Comm, Exchanger, Link, Rank, TransferMode};
use haloflux_core::{Error, Result};

use super::{dawdle, mix};

/// The bytes that one rank sends to another among so many ranks, if the two are linked.
type MessageSizes = fn(Rank, Rank, usize) -> Option<usize>;

const PATTERNS: [(&str, MessageSizes); 5] = [
    ("no links", |_, _, _| None),
    ("empty links", |_, _, _| Some(0)),
    ("odd sizes", |from, to, _| Some([1, 8, 24, 63, 65, 4097, 0][mix(&[from, to]) % 7])),
    ("one-way chain", ONE_WAY_CHAIN),
    // Past every library's eager limit, and with some ranks left out.
    ("long messages", |from, to, ranks| (from + to + 1 == ranks.min(3)).then_some(70_001 + from)),
];

/// Its first rank receives nothing, so only the protocol keeps it from running ahead.
const ONE_WAY_CHAIN: MessageSizes =
    |from, to, _| (from.abs_diff(to) == 1).then_some(if from < to { 1000 } else { 0 });

struct TestMessages<'a> {
    comm: &'a dyn Comm,
    name: &'static str,
    links: Vec<Link>,
    exchanger: Box<dyn Exchanger>,
}

impl<'a> TestMessages<'a> {
    fn open(
        comm: &'a dyn Comm,
        (name, pattern): (&'static str, MessageSizes),
        mode: TransferMode,
    ) -> Result<Self> {
        let (rank, size) = (comm.rank(), comm.size());
        let link = |peer| {
            let (send_bytes, receive_bytes) =
                (pattern(rank, peer, size)?, pattern(peer, rank, size)?);
            Some(Link { peer, send_bytes, receive_bytes })
        };
        let links: Vec<_> = (0..size).filter(|&peer| peer != rank).filter_map(link).collect();
        let exchanger = comm.open_as(&links, mode)?;
        Ok(Self { comm, name, links, exchanger })
    }

    fn send(&mut self, round: usize) -> Result<()> {
        let mut packed = 0;
        self.exchanger.send(&mut |nth, message| {
            let Link { peer, send_bytes, .. } = self.links[nth];
            assert_eq!((message.len(), message.as_ptr().addr() % 64), (send_bytes, 0));
            message.copy_from_slice(&payload(self.comm.rank(), peer, round, send_bytes));
            packed += 1;
        })?;
        assert_eq!(packed, self.links.len());
        Ok(())
    }

    fn receive(&mut self, round: usize) -> Result<()> {
        let mut order = Vec::new();
        self.exchanger.receive(&mut |nth, message| {
            let Link { peer, receive_bytes, .. } = self.links[nth];
            // A slow reader is the one that gets overwritten.
            dawdle(self.comm, round, nth);
            let expected = payload(peer, self.comm.rank(), round, receive_bytes);
            let wrong = message.iter().zip(&expected).position(|(byte, expected)| byte != expected);
            assert_eq!(
                (message.len(), message.as_ptr().addr() % 64, wrong),
                (receive_bytes, 0, None),
                "{}, {}, round {round}, from rank {peer}",
                self.comm.exchanger(),
                self.name
            );
            order.push(nth);
        })?;
        assert!(order.into_iter().eq(0..self.links.len()));
        Ok(())
    }
}

fn payload(from: Rank, to: Rank, round: usize, len: usize) -> Vec<u8> {
    (0..len).map(|byte| mix(&[from, to, round, byte]) as u8).collect()
}

pub fn every_pattern_of_links(comm: &dyn Comm) -> Result<()> {
    let as_messages = PATTERNS.map(|pattern| (pattern, TransferMode::Messages));
    let collective = [PATTERNS[2], PATTERNS[4]].map(|pattern| (pattern, TransferMode::Collective));
    for (pattern, mode) in as_messages.into_iter().chain(collective) {
        let mut traffic = TestMessages::open(comm, pattern, mode)?;
        for round in 0..3 {
            traffic.send(round)?;
            while round == 1 && !traffic.exchanger.poll()? {
                std::thread::yield_now();
            }
            traffic.receive(round)?;
        }
        // The others are dropped, and left for the communicator to free.
        if traffic.name == "odd sizes" {
            traffic.exchanger.close()?;
        }
    }
    Ok(())
}

pub fn misuse_is_refused(comm: &dyn Comm) -> Result<()> {
    let mut traffic = TestMessages::open(comm, PATTERNS[2], TransferMode::Messages)?;
    assert!(matches!(traffic.receive(0), Err(Error::Misuse(_))));
    traffic.send(0)?;
    assert!(matches!(traffic.send(1), Err(Error::Abandoned)));
    traffic.receive(0)?;

    // Rank 0 sends what its peer does not expect, or on one rank, links to a rank that is not there.
    let link = |peer, send_bytes| Link { peer, send_bytes, receive_bytes: 8 };
    let links = [link(1, 16), link(0, 8)];
    assert!(comm.open(links.get(comm.rank()..=comm.rank()).unwrap_or_default()).is_err());
    Ok(())
}

/// Two exchangers are in flight at once, and finish in either order.
pub fn soak(comm: &dyn Comm, rounds: usize) -> Result<()> {
    let open = |pattern| TestMessages::open(comm, pattern, TransferMode::Messages);
    let mut both = [open(PATTERNS[2])?, open(PATTERNS[3])?];
    for round in 0..rounds {
        // The chain also runs alone, with nothing else to hold its first rank back.
        let active = if round % 16 < 8 { &mut both[..] } else { &mut both[1..] };
        for traffic in active.iter_mut() {
            dawdle(comm, round, 100);
            traffic.send(round)?;
        }
        for nth in 0..active.len() {
            dawdle(comm, round, 200);
            active[(nth + round) % active.len()].receive(round)?;
        }
    }
    Ok(())
}
