//! Ranks as threads of one process.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::transport::{Backoff, Buffer, InOrder, MailboxPair, RawMailbox, introduce};
use super::{Comm, Exchanger, ExchangerKind, IntOp, Link, Rank};
use crate::{Error, Result};

/// As much as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// Runs `job` on `ranks` threads, and returns their results in rank order.
///
/// An error or panic on one rank wakes every rank that waits for it, and is the error returned.
///
/// ```
/// # use haloflux_core as haloflux;
/// let totals = haloflux::comm::in_process(3, |comm| comm.total(comm.rank() as u64))?;
/// assert_eq!(totals, [3, 3, 3]);
/// # Ok::<(), haloflux::Error>(())
/// ```
pub fn in_process<R: Send>(
    ranks: usize,
    job: impl Fn(&dyn Comm) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    in_process_with_timeout(ranks, None, job)
}

/// As [`in_process`], but a rank that waits longer than `stall_timeout` for another fails with
/// [`Error::Stalled`]. Threads cannot be killed, so the call still lasts until all have ended.
pub fn in_process_with_timeout<R: Send>(
    ranks: usize,
    stall_timeout: Option<Duration>,
    job: impl Fn(&dyn Comm) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if ranks == 0 {
        return Err(Error::Input("a run needs at least one rank".into()));
    }
    let members = (0..ranks).map(|_| Member::default()).collect();
    let world = Arc::new(World { members, stall_timeout, first_failed: OnceLock::new() });
    let everyone = Arc::new(Group::of((0..ranks).collect()));
    let run_rank = |rank: Rank| {
        let comm = ThreadComm::new(&world, &everyone, rank);
        let outcome = catch_unwind(AssertUnwindSafe(|| job(&comm)));
        world.leave(rank, outcome.unwrap_or_else(|payload| Err(Error::from_panic(rank, &*payload))))
    };
    // Ranks block, so they are threads of their own and never tasks of a pool.
    let outcomes: Vec<Result<R>> = std::thread::scope(|scope| {
        let spawn = |rank| {
            let builder = std::thread::Builder::new().name(format!("rank {rank}"));
            let thread =
                builder.stack_size(STACK_BYTES).spawn_scoped(scope, move || run_rank(rank));
            thread.or_else(|cause| {
                world.leave(rank, Err(Error::System(format!("cannot start rank {rank}: {cause}"))))
            })
        };
        let others: Vec<_> = (1..ranks).map(spawn).collect();
        let first = run_rank(0);
        let others = others.into_iter().map(|thread| thread?.join().expect("panics are caught"));
        std::iter::once(first).chain(others).collect()
    });
    let (values, errors): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
    let errors = errors.into_iter().filter_map(Result::err);
    match errors.min_by_key(|error| matches!(error, Error::PeerFailed(_))) {
        Some(cause) => Err(cause),
        None => values.into_iter().collect(),
    }
}

type Parcel = Arc<dyn Any + Send + Sync>;

/// Ranks that make collective calls together.
struct Group {
    /// Each one's number in the world.
    ranks: Vec<Rank>,
    seats: Vec<Seat>,
}

impl Group {
    fn of(ranks: Vec<Rank>) -> Self {
        Self { seats: ranks.iter().map(|_| Seat::default()).collect(), ranks }
    }
}

#[derive(Default)]
struct Seat {
    /// Collective calls entered.
    meetings: AtomicU64,
    /// What it brought to its last two: a rank can be one call ahead of another, never two.
    parcels: [Mutex<Option<Parcel>>; 2],
}

#[derive(Default)]
struct Member {
    /// One more than the rank that it has long waited for, or zero.
    awaited: AtomicUsize,
    has_left: AtomicBool,
}

struct World {
    members: Vec<Member>,
    stall_timeout: Option<Duration>,
    first_failed: OnceLock<Rank>,
}

impl World {
    fn leave<R>(&self, rank: Rank, outcome: Result<R>) -> Result<R> {
        if outcome.is_err() {
            self.first_failed.get_or_init(|| rank);
        }
        self.members[rank].has_left.store(true, Ordering::Release);
        outcome
    }

    /// Waits until `peer` has made `is_ready` true, or can no longer do so.
    fn wait_for(
        &self,
        [rank, peer]: [Rank; 2],
        mut backoff: Backoff,
        is_ready: impl Fn() -> bool,
    ) -> Result<()> {
        while !is_ready() {
            if self.members[peer].has_left.load(Ordering::Acquire) && !is_ready() {
                return Err(match self.first_failed.get() {
                    Some(&failed) => Error::PeerFailed(failed),
                    None => {
                        Error::Misuse(format!("rank {rank} waits for rank {peer}, which has ended"))
                    }
                });
            }
            backoff.pause();
            if let Some(limit) = self.stall_timeout {
                self.members[rank].awaited.store(peer + 1, Ordering::Relaxed);
                if backoff.has_outlasted(limit) {
                    return Err(self.stall(rank, peer, limit));
                }
            }
        }
        if self.stall_timeout.is_some() {
            self.members[rank].awaited.store(0, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Follows the ranks that wait for one another to the one that holds them all up.
    fn stall(&self, mut rank: Rank, mut peer: Rank, limit: Duration) -> Error {
        for _ in 0..self.members.len() {
            match self.members[peer].awaited.load(Ordering::Relaxed).checked_sub(1) {
                Some(next) => (rank, peer) = (peer, next),
                None => break,
            }
        }
        Error::Stalled { rank, peers: vec![peer], limit }
    }
}

#[derive(Clone)]
struct ThreadComm {
    world: Arc<World>,
    group: Arc<Group>,
    /// Within the group.
    rank: Rank,
    meetings: Rc<Cell<u64>>,
}

impl ThreadComm {
    fn new(world: &Arc<World>, group: &Arc<Group>, rank: Rank) -> Self {
        Self { world: world.clone(), group: group.clone(), rank, meetings: Rc::default() }
    }

    /// This rank and `peer`, as the world numbers them.
    fn ends(&self, peer: Rank) -> [Rank; 2] {
        [self.rank, peer].map(|rank| self.group.ranks[rank])
    }

    /// Every rank's `value`, in rank order.
    fn share<T: Any + Send + Sync>(&self, value: T) -> Result<Vec<Arc<T>>> {
        self.share_at_pace(value, Backoff::default)
    }

    fn share_at_pace<T: Any + Send + Sync>(
        &self,
        value: T,
        pace: fn() -> Backoff,
    ) -> Result<Vec<Arc<T>>> {
        let meeting = self.meetings.get();
        self.meetings.set(meeting + 1);
        let seats = &self.group.seats;
        let parcel_of = |rank: Rank| {
            seats[rank].parcels[meeting as usize % 2].lock().expect("no holder panics")
        };
        *parcel_of(self.rank) = Some(Arc::new(value));
        seats[self.rank].meetings.store(meeting + 1, Ordering::Release);
        let collect = |(peer, seat): (Rank, &Seat)| {
            let has_come = || seat.meetings.load(Ordering::Acquire) > meeting;
            self.world.wait_for(self.ends(peer), pace(), has_come)?;
            let parcel = parcel_of(peer).clone().and_then(|parcel| parcel.downcast().ok());
            parcel.ok_or_else(|| self.out_of_step(peer))
        };
        seats.iter().enumerate().map(collect).collect()
    }

    fn out_of_step(&self, peer: Rank) -> Error {
        Error::Misuse(format!("ranks {} and {peer} made different collective calls", self.rank))
    }
}

impl Comm for ThreadComm {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> usize {
        self.group.ranks.len()
    }

    fn ranks_in_process(&self) -> usize {
        self.size()
    }

    fn exchanger(&self) -> ExchangerKind {
        ExchangerKind::Threads
    }

    fn with_exchanger(&self, kind: ExchangerKind) -> Result<Box<dyn Comm + '_>> {
        match kind.needs_mpi() {
            false => Ok(Box::new(self.clone())),
            true => Err(Error::Input(format!(
                "the exchanger `{kind}` needs MPI: build with `--features mpi` and run under mpiexec"
            ))),
        }
    }

    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>> {
        let mut starts = vec![0];
        for link in links {
            starts.push(starts[starts.len() - 1] + RawMailbox::footprint(link));
        }
        let remote_starts = introduce(self, links, |nth| starts[nth])?;
        let inboxes = self.share(Buffer::zeroed(starts[links.len()]))?;
        let connect = |(nth, link): (usize, &Link)| {
            let memory = [inboxes[link.peer].clone(), inboxes[self.rank].clone()];
            // SAFETY: each end set aside one zeroed footprint for this link alone, their lengths
            // were checked against each other, and `memory` keeps both alive.
            let mailboxes = unsafe {
                let outbox = memory[0].start().add(remote_starts[nth]);
                RawMailbox::pair(*link, outbox, memory[1].start().add(starts[nth]))
            };
            ThreadLink { ends: self.ends(link.peer), mailboxes, _memory: memory }
        };
        let links = links.iter().enumerate().map(connect).collect();
        Ok(InOrder::boxed(ThreadExchanger { world: self.world.clone(), links }))
    }

    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()> {
        let wishes = self.share(is_member)?;
        let members: Vec<Rank> = (0..self.size()).filter(|&rank| *wishes[rank]).collect();
        let in_world = members.iter().map(|&rank| self.group.ranks[rank]);
        let group =
            self.share((self.rank == 0).then(|| Arc::new(Group::of(in_world.collect()))))?;
        if let (Ok(rank), Some(group)) = (members.binary_search(&self.rank), &*group[0]) {
            job(&Self::new(&self.world, group, rank))?;
        }
        self.share_at_pace((), Backoff::asleep).map(drop)
    }

    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        if self.size() == 1 {
            return Ok(());
        }
        for (peer, theirs) in self.share((op, words.to_vec()))?.iter().enumerate() {
            if theirs.0 != op || theirs.1.len() != words.len() {
                return Err(self.out_of_step(peer));
            }
            if peer != self.rank {
                op.apply(words, &theirs.1);
            }
        }
        Ok(())
    }

    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        self.all_reduce(words, op)
    }

    fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        assert_eq!(parts.len(), self.size(), "all_to_all takes one part per rank");
        let everyone = self.share(parts.iter().map(|part| part.to_vec()).collect::<Vec<_>>())?;
        Ok(everyone.iter().map(|theirs| theirs[self.rank].clone()).collect())
    }
}

struct ThreadLink {
    ends: [Rank; 2],
    mailboxes: MailboxPair<RawMailbox>,
    _memory: [Arc<Buffer>; 2],
}

struct ThreadExchanger {
    world: Arc<World>,
    links: Vec<ThreadLink>,
}

impl Exchanger for ThreadExchanger {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        for (nth, link) in self.links.iter_mut().enumerate() {
            link.mailboxes.post(|bytes| pack(nth, bytes));
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        Ok(self.links.iter().all(|link| link.mailboxes.has_arrived()))
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        for (nth, link) in self.links.iter_mut().enumerate() {
            self.world.wait_for(link.ends, Backoff::default(), || link.mailboxes.has_arrived())?;
            link.mailboxes.take(|bytes| unpack(nth, bytes));
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
