//! Messages between all ranks in one collective call.

use std::ffi::c_int;
use std::mem::ManuallyDrop;

use haloflux_core::Result;
use haloflux_core::comm::transport::ALIGNMENT;
use haloflux_core::comm::{Exchanger, IntOp, Link, Rank};

use super::calls::{Request, call};
use super::datatype::Datatype;
use super::group::MpiGroup;
use super::slots::{LinkRanges, Staging};
use super::timeout::Awaited;

/// An exchanger on `MPI_Ialltoallv`. Its `send` and `receive` must alternate.
pub(super) struct AllToAll {
    group: MpiGroup,
    peers: Vec<Rank>,
    /// What is counted: so many bytes that even the last displacement fits a count.
    unit: Datatype,
    outgoing: RankBuffers,
    incoming: RankBuffers,
    request: Option<Request>,
}

/// One slot per rank. It leaks unless it is freed, because MPI may still use it.
struct RankBuffers {
    memory: Staging,
    counts_and_starts: ManuallyDrop<[Vec<c_int>; 2]>,
}

impl RankBuffers {
    fn new(group: &MpiGroup, unit: usize, lengths: &[usize]) -> Result<Self> {
        let slots = LinkRanges::aligned_to(unit, lengths.iter().copied());
        let counts =
            lengths.iter().map(|len| group.count(len.div_ceil(unit))).collect::<Result<_>>()?;
        let starts = (0..group.size)
            .map(|rank| group.count(slots.start(rank) / unit))
            .collect::<Result<_>>()?;
        Ok(Self {
            memory: Staging::new(slots),
            counts_and_starts: ManuallyDrop::new([counts, starts]),
        })
    }
}

impl AllToAll {
    /// Collective. The two ends of each link must agree. A rank may link to itself.
    pub fn open(group: &MpiGroup, links: &[Link]) -> Result<Self> {
        let mut lengths = [(); 2].map(|()| vec![0; group.size]);
        for link in links {
            (lengths[0][link.peer], lengths[1][link.peer]) = (link.send_bytes, link.receive_bytes);
        }
        let [sent, received] = &lengths;
        // Padding adds at most one unit per rank, and has half of the limit for that.
        let most_bytes = sent.iter().sum::<usize>().max(received.iter().sum());
        let mut unit =
            [most_bytes.div_ceil(group.count_limit / 2).next_multiple_of(ALIGNMENT) as i64];
        group.all_reduce(&mut unit, IntOp::Max)?;
        let unit = ALIGNMENT.max(unit[0] as usize);
        Ok(Self {
            group: *group,
            peers: links.iter().map(|link| link.peer).collect(),
            unit: Datatype::bytes(unit)?,
            outgoing: RankBuffers::new(group, unit, sent)?,
            incoming: RankBuffers::new(group, unit, received)?,
            request: None,
        })
    }
}

impl Exchanger for AllToAll {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        for (nth, &peer) in self.peers.iter().enumerate() {
            // SAFETY: the last call has finished.
            pack(nth, unsafe { &mut *self.outgoing.memory.message(peer) });
        }
        let [[sent, from], [received, to]] = [&self.outgoing, &self.incoming]
            .map(|side| side.counts_and_starts.each_ref().map(|list| list.as_ptr()));
        let (outgoing, incoming) = (self.outgoing.memory.start(), self.incoming.memory.start());
        let (unit, comm) = (self.unit.raw(), self.group.raw());
        // SAFETY: the lists describe the two blocks, and none of them is freed before the call ends.
        self.request = Some(unsafe {
            Request::new(|request| {
                call!(MPI_Ialltoallv(
                    outgoing.cast(),
                    sent,
                    from,
                    unit,
                    incoming.cast(),
                    received,
                    to,
                    unit,
                    comm,
                    request
                ))
            })?
        });
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        self.request.as_mut().map_or(Ok(true), Request::is_done)
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        let timeout = self.group.timeout;
        timeout.wait(Awaited::Everyone, || self.poll())?;
        for (nth, &peer) in self.peers.iter().enumerate() {
            // SAFETY: the call has finished.
            unpack(nth, unsafe { &*self.incoming.memory.message(peer) });
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        for side in [self.outgoing, self.incoming] {
            ManuallyDrop::into_inner(side.counts_and_starts);
            // SAFETY: no call is under way.
            unsafe { side.memory.free() };
        }
        Ok(())
    }
}
