//! Ranks as threads of one process.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::ExchangerKind;
use super::by_rank::ByRank;
use super::communicator::{Comm, IntOp, Transport};
use super::exchanger::{Exchanger, Link, Rank};
use super::meeting::Meetings;
use super::transport::{Backoff, Buffer, InOrder, MailboxPair, RawMailbox, handshake};
use crate::lock::locked;
use crate::sorting::sort_by_key;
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
    let everyone = Arc::new(RankGroup::of((0..ranks).collect()));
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

/// Ranks that make collective calls together.
struct RankGroup {
    /// Each one's number in the world. They rise.
    ranks: Vec<Rank>,
    slots: Vec<RankSlot>,
    meetings: Meetings,
}

impl RankGroup {
    fn of(ranks: Vec<Rank>) -> Self {
        let slots = ranks.iter().map(|_| RankSlot::default()).collect();
        Self { slots, meetings: Meetings::new(ranks.len()), ranks }
    }
}

/// A value, and the rank that sent it.
type Letter = (Rank, Box<dyn Any + Send>);

#[derive(Default)]
struct RankSlot {
    /// For even and odd meetings: a rank can be one call ahead of another, never two.
    inboxes: [Mutex<Vec<Letter>>; 2],
    /// Filled only while a [`Lender`] lives.
    loan: Mutex<Option<LentBytes>>,
}

/// Bytes on which another rank's call has a borrow.
struct LentBytes(*const [u8]);

// SAFETY: it stands for a `&[u8]`, which is `Send`.
unsafe impl Send for LentBytes {}

/// Lends bytes through a slot. It never leaves the call that made it, so it cannot be forgotten.
struct Lender<'a>(&'a RankSlot, PhantomData<&'a [u8]>);

impl<'a> Lender<'a> {
    fn new(slot: &'a RankSlot, bytes: &'a [u8]) -> Self {
        *locked(&slot.loan) = Some(LentBytes(bytes));
        Self(slot, PhantomData)
    }
}

impl Drop for Lender<'_> {
    /// Waits for a reader, which holds the lock.
    fn drop(&mut self) {
        *locked(&self.0.loan) = None;
    }
}

/// The state of a meeting at which nothing is shared. Its name tells one call from another.
struct Barrier(&'static str);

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
    group: Arc<RankGroup>,
    /// Within the group.
    rank: Rank,
    /// The meetings that it has left. `None` while it is in one, or if it gave up waiting there.
    meetings: Rc<Cell<Option<u64>>>,
}

impl ThreadComm {
    fn new(world: &Arc<World>, group: &Arc<RankGroup>, rank: Rank) -> Self {
        let meetings = Rc::new(Cell::new(Some(0)));
        Self { world: world.clone(), group: group.clone(), rank, meetings }
    }

    /// This rank and `peer`, as the world numbers them.
    fn ends(&self, peer: Rank) -> [Rank; 2] {
        [self.rank, peer].map(|rank| self.group.ranks[rank])
    }

    /// The number of the next meeting. A rank that gave up waiting at one cannot attend another.
    fn next_meeting(&self) -> Result<u64> {
        self.meetings.get().ok_or_else(|| match self.world.first_failed.get() {
            Some(&failed) => Error::PeerFailed(failed),
            None => Error::Misuse("an earlier collective call has not ended".into()),
        })
    }

    /// Blocks. The state to which every rank has added, as in [`Meetings::attend`].
    fn meet<S: Any + Send + Sync>(
        &self,
        pace: fn() -> Backoff,
        start: impl FnOnce() -> S,
        add: impl FnOnce(&mut S) -> bool,
    ) -> Result<Arc<S>> {
        let (meeting, meetings) = (self.next_meeting()?, &self.group.meetings);
        self.meetings.set(None);
        meetings.attend(self.rank, start, add);
        while let Some(peer) = meetings.missing(meeting) {
            let has_come = || meetings.missing(meeting) != Some(peer);
            self.world.wait_for(self.ends(peer), pace(), has_come)?;
        }
        self.meetings.set(Some(meeting + 1));
        meetings.outcome().map_err(|[one, other]| {
            Error::Misuse(format!("ranks {one} and {other} made different collective calls"))
        })
    }

    fn barrier(&self, call: &'static str, pace: fn() -> Backoff) -> Result<()> {
        self.meet(pace, || Barrier(call), |barrier| barrier.0 == call).map(drop)
    }

    /// Blocks. Moves each value to its rank, and returns what was sent here, in order of the senders.
    fn post<T: Any + Send>(
        &self,
        letters: impl IntoIterator<Item = (Rank, T)>,
    ) -> Result<Vec<(Rank, T)>> {
        let parity = self.next_meeting()? as usize % 2;
        let inbox = |rank: Rank| locked(&self.group.slots[rank].inboxes[parity]);
        letters
            .into_iter()
            .for_each(|(peer, value)| inbox(peer).push((self.rank, Box::new(value))));
        let met = self.meet(Backoff::default, || PhantomData::<fn(T)>, |_| true);
        let mut letters = std::mem::take(&mut *inbox(self.rank));
        met?;
        sort_by_key(&mut letters, |(sender, _)| *sender);
        let opened = |(sender, value): Letter| Some((sender, *value.downcast().ok()?));
        Ok(letters.into_iter().filter_map(opened).collect())
    }
}

impl Comm for ThreadComm {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> usize {
        self.group.ranks.len()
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

    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        if self.size() == 1 {
            return Ok(());
        }
        let add = |(first_op, totals): &mut (IntOp, Option<Vec<i64>>)| match totals {
            Some(totals) => {
                op.apply(totals, words);
                (*first_op, totals.len()) == (op, words.len())
            }
            None => totals.replace(words.to_vec()).is_none(),
        };
        let state = self.meet(Backoff::default, || (op, None), add)?;
        words.copy_from_slice(state.1.as_deref().unwrap_or_default());
        Ok(())
    }
}

impl Transport for ThreadComm {
    fn ranks_in_process(&self) -> usize {
        self.size()
    }

    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>> {
        let mut starts = vec![0];
        for link in links {
            starts.push(starts[starts.len() - 1] + RawMailbox::footprint(link));
        }
        let remote_starts = handshake(self, links, |nth| starts[nth])?;
        let own = Arc::new(Buffer::zeroed(starts[links.len()]));
        // Every link has another end, so there is one for each, in their order.
        let theirs = self.post(links.iter().map(|link| (link.peer, own.clone())))?;
        assert!(theirs.iter().map(|end| end.0).eq(links.iter().map(|link| link.peer)));
        let connect = |(nth, link): (usize, &Link)| {
            let memory = [theirs[nth].1.clone(), own.clone()];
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
        let own = self.group.ranks[self.rank];
        let members = self.meet(Backoff::default, ByRank::default, |members| {
            *members.entry(own) = is_member;
            true
        })?;
        let group = || {
            RankGroup::of(
                members.iter().filter(|member| *member.1).map(|member| member.0).collect(),
            )
        };
        let group = self.meet(Backoff::default, group, |_| true)?;
        if let Ok(rank) = group.ranks.binary_search(&own) {
            job(&Self::new(&self.world, &group, rank))?;
        }
        self.barrier("among", Backoff::asleep)
    }

    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        self.all_reduce(words, op)
    }

    fn broadcast_bytes(&self, root: Rank, bytes: &mut [u8]) -> Result<()> {
        let (terms, is_root) = ((root, bytes.len()), self.rank == root);
        let mut copy = (is_root && self.size() > 1).then(|| bytes.to_vec());
        let add = |state: &mut (_, Option<Vec<u8>>)| {
            state.1 = state.1.take().or(copy.take());
            state.0 == terms
        };
        let state = self.meet(Backoff::default, || (terms, None), add)?;
        if let Some(sent) = state.1.as_ref().filter(|_| !is_root) {
            bytes.copy_from_slice(sent);
        }
        Ok(())
    }

    fn gather_bytes(&self, bytes: &[u8], visit: &mut dyn FnMut(Rank, &[u8])) -> Result<()> {
        let (slots, meeting) = (&self.group.slots, self.next_meeting()?);
        let _lender = Lender::new(&slots[self.rank], bytes);
        self.barrier("gather", Backoff::default)?;
        if self.rank == 0 {
            // So a collective call inside `visit` fails.
            self.meetings.set(None);
            for (rank, slot) in slots.iter().enumerate() {
                let loan = locked(&slot.loan);
                // A rank takes its bytes back early only if it has given up waiting.
                let LentBytes(bytes) = *loan.as_ref().ok_or(Error::PeerFailed(rank))?;
                // SAFETY: the lender borrows the bytes until it has emptied the slot, for which it
                // needs the lock that is held here.
                visit(rank, unsafe { &*bytes });
            }
            self.meetings.set(Some(meeting + 1));
        }
        self.barrier("end of gather", Backoff::default)
    }

    fn deliver(&self, parts: Vec<(Rank, Vec<u8>)>) -> Result<Vec<(Rank, Vec<u8>)>> {
        self.post(parts)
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
