//! Broadcast, gather and the sparse all-to-all. Every call is nonblocking, so that a wait can time out,
//! and uses memory of its own, which leaks if it does.

use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;

use haloflux_core::bytemuck::{bytes_of, pod_read_unaligned};
use haloflux_core::comm::{IntOp, Rank};
use haloflux_core::{Error, Result};
use mpi::ffi;

use super::calls::{Request, byte, call, is_running};
use super::group::MpiGroup;
use super::timeout::Awaited;

/// The tag of a message that names its sender and the length of a part. It is the greatest tag that
/// every MPI library has.
const HEADER_TAG: c_int = 32_767;
/// The tag of a part, and of the signal that asks for one. Ranks make their collective calls in one order,
/// and MPI keeps the order of the messages between two ranks, so one tag serves all calls.
const PART_TAG: c_int = HEADER_TAG - 1;
/// The tags from 1 to this are the exchangers'.
pub(super) const EXCHANGER_TAGS: usize = PART_TAG as usize - 1;

/// A broadcast is staged in pieces of at most this many bytes.
const BROADCAST_PIECE: usize = 1 << 20;
/// A gather asks for so many parts at once, to hide the latency of small ones.
const PARTS_AHEAD: usize = 4;
/// It asks for a second part only if all that it holds then fit in this many bytes.
const BYTES_AHEAD: usize = 1 << 20;

/// Bytes on their way in or out. If it is dropped unfinished they leak, because MPI may still use them.
struct PendingBytes {
    bytes: ManuallyDrop<Vec<u8>>,
    pieces: Vec<Request>,
}

impl PendingBytes {
    /// Calls `start` for each piece of `bytes` that one call can take.
    ///
    /// # Safety
    /// `start` begins one request that uses no memory but so many bytes at that address.
    unsafe fn begin(
        group: &MpiGroup,
        bytes: Vec<u8>,
        start: impl Fn(*mut c_void, c_int, *mut ffi::MPI_Request) -> Result<()>,
    ) -> Result<Self> {
        let mut bytes = ManuallyDrop::new(bytes);
        let first = bytes.as_mut_ptr();
        let pieces = group.pieces(bytes.len()).map(|piece| {
            let (at, len) = (first.wrapping_add(piece.start).cast(), group.count(piece.len())?);
            // SAFETY: the bytes are on the heap, and are neither used nor freed before every request is done.
            unsafe { Request::new(|request| start(at, len, request)) }
        });
        Ok(Self { pieces: pieces.collect::<Result<_>>()?, bytes })
    }

    /// Blocks, and gives the bytes back.
    fn wait(mut self, group: &MpiGroup, awaited: Awaited) -> Result<Vec<u8>> {
        for piece in &mut self.pieces {
            group.timeout.wait(awaited, || piece.is_done())?;
        }
        Ok(ManuallyDrop::into_inner(self.bytes))
    }
}

impl MpiGroup {
    fn begin_send(&self, peer: Rank, tag: c_int, bytes: Vec<u8>) -> Result<PendingBytes> {
        // SAFETY: the call reads just the piece that it is given.
        unsafe {
            PendingBytes::begin(self, bytes, |from, len, request| {
                call!(MPI_Isend(from, len, byte(), peer as c_int, tag, self.raw(), request))
            })
        }
    }

    /// With no `peer`, the message may be any rank's, and must fit one piece.
    fn begin_receive(&self, peer: Option<Rank>, tag: c_int, len: usize) -> Result<PendingBytes> {
        // SAFETY: the source is a constant of the library, and the call writes just the piece that it is given.
        unsafe {
            let source = peer.map_or(ffi::RSMPI_ANY_SOURCE, |peer| peer as c_int);
            PendingBytes::begin(self, vec![0; len], |to, len, request| {
                call!(MPI_Irecv(to, len, byte(), source, tag, self.raw(), request))
            })
        }
    }

    /// Collective. Overwrites `bytes`, which are as long on every rank, with those of `root`.
    pub fn broadcast(&self, root: Rank, bytes: &mut [u8]) -> Result<()> {
        for piece in bytes.chunks_mut(self.piece_limit.min(BROADCAST_PIECE)) {
            // SAFETY: the call uses just the piece that it is given.
            let transfer = unsafe {
                PendingBytes::begin(self, piece.to_vec(), |at, len, request| {
                    call!(MPI_Ibcast(at, len, byte(), root as c_int, self.raw(), request))
                })?
            };
            piece.copy_from_slice(&transfer.wait(self, Awaited::Everyone)?);
        }
        Ok(())
    }

    /// Collective. Rank 0 visits every rank's `bytes` in order. A rank sends only when it is asked,
    /// because MPI would keep the short messages of all others on rank 0 meanwhile.
    pub fn gather_in_turn(&self, bytes: &[u8], visit: &mut dyn FnMut(Rank, &[u8])) -> Result<()> {
        let lengths = self.gather_word(bytes.len() as i64)?;
        if self.rank != 0 {
            return if bytes.is_empty() { Ok(()) } else { self.send_when_asked(bytes) };
        }
        let mut visit = |rank: Rank, bytes: &[u8]| {
            visit(rank, bytes);
            // The visitor is the host's code, which can end MPI.
            is_running().then_some(()).ok_or(Error::Closed)
        };
        visit(0, bytes)?;
        let len = |rank: Rank| lengths[rank] as usize;
        let mut senders = (1..self.size).filter(|&rank| len(rank) > 0).peekable();
        let (mut asked, mut held) = (VecDeque::new(), 0);
        for rank in 1..self.size {
            while let Some(next) = senders.next_if(|&next| {
                asked.is_empty() || asked.len() < PARTS_AHEAD && held + len(next) <= BYTES_AHEAD
            }) {
                let part = self.begin_receive(Some(next), PART_TAG, len(next))?;
                asked.push_back((self.signal(next, PART_TAG)?, part));
                held += len(next);
            }
            if len(rank) == 0 {
                visit(rank, &[])?;
                continue;
            }
            let (mut signal, part) = asked.pop_front().expect("it has been asked");
            self.timeout.wait(Awaited::Peer(rank), || signal.is_done())?;
            visit(rank, &part.wait(self, Awaited::Peer(rank))?)?;
            held -= len(rank);
        }
        Ok(())
    }

    fn send_when_asked(&self, bytes: &[u8]) -> Result<()> {
        let mut signal = self.await_signal(0, PART_TAG)?;
        self.timeout.wait(Awaited::Peer(0), || signal.is_done())?;
        self.begin_send(0, PART_TAG, bytes.to_vec())?.wait(self, Awaited::Peer(0)).map(drop)
    }

    /// Collective. Sends each part to its rank, and returns those sent here, in order of their senders.
    /// Besides one reduction of a word per rank, only ranks that have something to say talk.
    pub fn sparse_all_to_all(&self, parts: Vec<(Rank, Vec<u8>)>) -> Result<Vec<(Rank, Vec<u8>)>> {
        let (mut received, parts): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|(peer, _)| *peer == self.rank);
        let mut senders = vec![0; self.size];
        parts.iter().for_each(|(peer, _)| senders[*peer] += 1);
        // No rank leaves this before all have come, so no header of a later call can be taken for one of these.
        self.all_reduce(&mut senders, IntOp::Sum)?;
        let mut sends = Vec::new();
        for (peer, part) in parts {
            let header = bytes_of(&[self.rank, part.len()]).to_vec();
            sends.push((peer, self.begin_send(peer, HEADER_TAG, header)?));
            sends.push((peer, self.begin_send(peer, PART_TAG, part)?));
        }
        let mut receives = Vec::new();
        for _ in 0..senders[self.rank] {
            let header = self.begin_receive(None, HEADER_TAG, size_of::<[usize; 2]>())?;
            let [peer, len] = pod_read_unaligned(&header.wait(self, Awaited::Everyone)?);
            receives.push((peer, self.begin_receive(Some(peer), PART_TAG, len)?));
        }
        for (peer, send) in sends {
            send.wait(self, Awaited::Peer(peer))?;
        }
        for (peer, part) in receives {
            received.push((peer, part.wait(self, Awaited::Peer(peer))?));
        }
        received.sort_unstable_by_key(|(peer, _)| *peer);
        Ok(received)
    }
}
