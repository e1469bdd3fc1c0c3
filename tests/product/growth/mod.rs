//! How costs grow with ranks and boundaries, in counts of calls, bytes and allocations.

mod boundaries;
mod memory;
mod ranks;

use std::cell::Cell;

use haloflux::Result;
use haloflux::comm::{Comm, ExchangerKind, IntOp, Rank, in_process};
use haloflux::run::{Blueprint, Context, Tuning};
use haloflux_core::comm::transport::Transport;
use haloflux_core::comm::{Exchanger, Link};

/// What some work has cost one rank.
#[derive(Clone, Copy, Debug, Default)]
struct Cost {
    collective_calls: u64,
    /// What the rank gave to those calls and got from them.
    collective_bytes: u64,
    allocations: u64,
    allocated_bytes: u64,
}

impl Cost {
    fn counts(self) -> [u64; 4] {
        [self.collective_calls, self.collective_bytes, self.allocations, self.allocated_bytes]
    }

    /// What a rank may allocate by chance: the first to come to a collective call makes its common state.
    fn chance(self) -> [u64; 4] {
        [0, 0, 2 * self.collective_calls, self.collective_bytes + 128 * self.collective_calls]
    }

    /// The greatest of each count.
    fn greatest(costs: impl Iterator<Item = Self>) -> Self {
        costs.fold(Self::default(), |most, own| Self {
            collective_calls: most.collective_calls.max(own.collective_calls),
            collective_bytes: most.collective_bytes.max(own.collective_bytes),
            allocations: most.allocations.max(own.allocations),
            allocated_bytes: most.allocated_bytes.max(own.allocated_bytes),
        })
    }
}

/// A communicator that counts the collective calls which pass through it, and their bytes.
struct Counting<'a> {
    comm: &'a dyn Comm,
    calls_and_bytes: Cell<[u64; 2]>,
}

impl<'a> Counting<'a> {
    fn new(comm: &'a dyn Comm) -> Self {
        Self { comm, calls_and_bytes: Cell::default() }
    }

    fn count(&self, calls: u64, bytes: usize) {
        self.calls_and_bytes.update(|[made, moved]| [made + calls, moved + bytes as u64]);
    }

    /// Allocations are those of this thread, inside the transport too.
    fn measure<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<(R, Cost)> {
        let mut outcome = None;
        self.calls_and_bytes.take();
        let heap = allocation_counter::measure(|| outcome = Some(work()));
        let [collective_calls, collective_bytes] = self.calls_and_bytes.take();
        let (allocations, allocated_bytes) = (heap.count_total, heap.bytes_total);
        Ok((
            outcome.unwrap()?,
            Cost { collective_calls, collective_bytes, allocations, allocated_bytes },
        ))
    }
}

impl Comm for Counting<'_> {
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
        self.count(1, size_of_val(words));
        self.comm.all_reduce(words, op)
    }
}

impl Transport for Counting<'_> {
    fn ranks_in_process(&self) -> usize {
        self.comm.ranks_in_process()
    }

    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>> {
        self.count(1, size_of_val(links));
        self.comm.open(links)
    }

    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()> {
        self.count(1, 0);
        self.comm.among(is_member, job)
    }

    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        self.count(1, size_of_val(words));
        self.comm.node_reduce(words, op)
    }

    fn broadcast_bytes(&self, root: Rank, bytes: &mut [u8]) -> Result<()> {
        self.count(1, bytes.len());
        self.comm.broadcast_bytes(root, bytes)
    }

    fn gather_bytes(&self, bytes: &[u8], visit: &mut dyn FnMut(Rank, &[u8])) -> Result<()> {
        self.count(1, bytes.len());
        self.comm.gather_bytes(bytes, &mut |rank, part| {
            self.count(0, part.len());
            visit(rank, part);
        })
    }

    fn deliver(&self, parts: Vec<(Rank, Vec<u8>)>) -> Result<Vec<(Rank, Vec<u8>)>> {
        let bytes = |parts: &[(Rank, Vec<u8>)]| parts.iter().map(|part| part.1.len()).sum();
        self.count(1, bytes(&parts));
        self.comm.deliver(parts).inspect(|received| self.count(0, bytes(received)))
    }
}

/// What it costs each rank to set a solver up, and then to make so many steps and diagnose them.
fn costs_of(config: &(dyn Blueprint + Sync), ranks: usize, steps: u64) -> Vec<[Cost; 2]> {
    let mut tuning = Tuning::default();
    tuning.threads = Some(1);
    let job = |comm: &dyn Comm| {
        let comm = Counting::new(comm);
        let (mut solver, set_up) = comm.measure(|| config.build(&Context::new(&comm, tuning)?))?;
        let (_, stepping) =
            comm.measure(|| solver.advance(steps).and_then(|()| solver.diagnose()))?;
        Ok([set_up, stepping])
    };
    in_process(ranks, job).unwrap()
}
