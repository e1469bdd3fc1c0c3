use std::ffi::c_int;
use std::path::Path;
use std::rc::Rc;

use haloflux_core::comm::direct::{
    DirectComm, DirectExchanger, DirectRoute, ExposedMemory, refusal,
};
use haloflux_core::comm::transport::{Backoff, Transport};
use haloflux_core::comm::{
    CollectiveFile, Comm, Exchanger, ExchangerKind, IntOp, Link, Rank, TransferMode,
};
use haloflux_core::{Error, Result};
use mpi::traits::Communicator;

use super::calls::{is_running, require_main_thread};
use super::collectives::EXCHANGER_TAGS;
use super::exchangers::direct::{FieldWindow, PutDirect};
use super::file::MpiFile;
use super::group::MpiGroup;
use super::loans::guard_finalize;
use super::rank_groups::RankGroups;
use super::registry::{Handle, Registered, ResourceTable};
use super::timeout::Awaited;
use super::watchdog::Watchdog;
use crate::CommOptions;

/// MPI ranks as a [`Comm`], for a program that starts MPI itself.
///
/// It never starts or ends MPI, and its messages cannot meet the host's. So when a call fails on one
/// rank, ending the others is up to the host. It aborts the job only where going on would corrupt
/// memory: if MPI ends while a field lives in one of its windows, or if a `put-direct` exchange fails
/// while peers can still write the field.
///
/// ```no_run
/// use haloflux_comm::mpi::{self, topology::Color, traits::Communicator};
/// use haloflux_comm::{CommOptions, MpiComm};
/// use haloflux_core::comm::Comm;
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
/// let world = universe.world();
/// let half = world.split_by_color(Color::with_value(world.rank() % 2)).unwrap();
/// let comm = MpiComm::new(&half, CommOptions::default())?;
/// println!("rank {} of {}", comm.rank(), comm.size());
/// comm.close()?;
/// # Ok::<(), haloflux_core::Error>(())
/// ```
pub struct MpiComm {
    ranks: Rc<Ranks>,
    kind: ExchangerKind,
}

/// What is the same whatever the exchanger.
struct Ranks {
    all: MpiGroup,
    node: MpiGroup,
    watchdog: Watchdog,
    exchangers: ResourceTable<Registered>,
    fields: ResourceTable<FieldWindow>,
}

impl MpiComm {
    /// Collective over `host`, which may be any part of the world. Only the thread that started MPI may
    /// call it, and MPI must allow other threads, as `Threading::Funneled` does.
    pub fn new(host: &impl Communicator, options: CommOptions) -> Result<Self> {
        let unfit = || Error::Misuse("haloflux needs an intracommunicator of a running MPI".into());
        if !is_running() {
            return Err(unfit());
        }
        require_main_thread()?;
        if host.test_inter() {
            return Err(unfit());
        }
        guard_finalize()?;
        let all = MpiGroup::duplicate(host, options)?;
        Self::of(all, Watchdog::new(all.timeout), options.exchanger)
    }

    fn of(all: MpiGroup, watchdog: Watchdog, kind: ExchangerKind) -> Result<Self> {
        let ranks = Ranks {
            node: all.node()?,
            watchdog,
            all,
            exchangers: ResourceTable::default(),
            fields: ResourceTable::default(),
        };
        Self { ranks: Rc::new(ranks), kind: ExchangerKind::TwoSided }.using(kind)
    }

    /// Collective. Frees its windows and communicators, which dropping it would leak. Call it before
    /// MPI ends. Every exchange must be finished, and every exposed field dropped.
    pub fn close(self) -> Result<()> {
        (&self as &dyn Comm).agree(self.require_idle())?;
        let Ranks { all, node, watchdog, exchangers, fields } = &*self.ranks;
        watchdog.over(None, || {
            exchangers.free_all()?;
            fields.free_all()?;
            // SAFETY: the exchangers that held copies are closed, and so is this.
            unsafe { node.free().and(all.free()) }
        })
    }

    /// Fails if closing could hang.
    pub(super) fn require_idle(&self) -> Result<()> {
        match (self.ranks.exchangers.is_busy(), self.ranks.fields.is_busy()) {
            (true, _) => Err(Error::Abandoned),
            (_, true) => Err(Error::Misuse("an exposed field outlived its communicator".into())),
            _ => Ok(()),
        }
    }

    pub(super) fn spans_nodes(&self) -> bool {
        self.ranks.node.size < self.ranks.all.size
    }

    pub(super) fn watchdog(&self) -> Watchdog {
        self.ranks.watchdog.clone()
    }

    fn using(&self, kind: ExchangerKind) -> Result<Self> {
        if kind == ExchangerKind::Auto {
            return self.using(ExchangerKind::Shared).or_else(|error| match error {
                Error::Input(_) | Error::PeerFailed(_) => self.using(ExchangerKind::TwoSided),
                other => Err(other),
            });
        }
        let comm = Self { ranks: self.ranks.clone(), kind };
        comm.at_groups(|groups| groups.probe()).map(|()| comm)
    }

    /// Runs set-up calls, which may block until all ranks make them.
    fn at_groups<R>(&self, call: impl FnOnce(&RankGroups) -> Result<R>) -> Result<R> {
        let Ranks { all, node, watchdog, .. } = self.running()?;
        watchdog.over(None, || call(&RankGroups { comm: self, all, node, watchdog }))
    }

    fn running(&self) -> Result<&Ranks> {
        is_running().then_some(&*self.ranks).ok_or(Error::Closed)
    }

    /// An exchanger's number gives its tag, which keeps its messages apart from others in flight.
    fn register(
        &self,
        open: impl FnOnce(&RankGroups, c_int) -> Result<Box<dyn Exchanger>>,
    ) -> Result<Box<dyn Exchanger>> {
        self.at_groups(|groups| {
            let number = self.ranks.exchangers.make_room(groups.all)?;
            if number >= EXCHANGER_TAGS {
                return Err(Error::Misuse(format!(
                    "at most {EXCHANGER_TAGS} exchangers can be open"
                )));
            }
            let held = Registered::new(open(groups, number as c_int + 1)?);
            self.ranks.exchangers.insert(number, held.clone());
            Ok(Box::new(Handle(held)) as _)
        })
    }
}

impl Comm for MpiComm {
    fn rank(&self) -> Rank {
        self.ranks.all.rank
    }

    fn size(&self) -> usize {
        self.ranks.all.size
    }

    fn exchanger(&self) -> ExchangerKind {
        self.kind
    }

    fn with_exchanger(&self, kind: ExchangerKind) -> Result<Box<dyn Comm + '_>> {
        Ok(Box::new(self.using(kind)?))
    }

    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        self.running()?.all.all_reduce(words, op)
    }
}

impl Transport for MpiComm {
    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>> {
        self.register(|groups, tag| groups.open(links, tag))
    }

    fn open_as(&self, links: &[Link], mode: TransferMode) -> Result<Box<dyn Exchanger>> {
        self.register(|groups, tag| groups.open_as(links, mode, tag))
    }

    fn among(&self, is_member: bool, job: &mut dyn FnMut(&dyn Comm) -> Result<()>) -> Result<()> {
        let Ranks { all, watchdog, .. } = self.running()?;
        let group = watchdog.over(None, || all.split(is_member.into()))?;
        if is_member {
            let members = Self::of(group, watchdog.for_group(), self.kind)?;
            job(&members)?;
            members.close()?;
        } else {
            // SAFETY: there is no other copy.
            watchdog.over(None, || unsafe { group.free() })?;
        }
        let mut ended = all.begin_reduce(&[0], IntOp::Max)?;
        all.timeout.wait_at_pace(Backoff::asleep(), Awaited::Everyone, || ended.is_done())?;
        ended.wait(all.timeout).map(drop)
    }

    fn direct(&self) -> Option<&dyn DirectComm> {
        (self.kind == ExchangerKind::PutDirect).then_some(self)
    }

    fn open_file(&self, path: &Path) -> Result<Option<Box<dyn CollectiveFile + '_>>> {
        let Ranks { all, watchdog, .. } = self.running()?;
        Ok(MpiFile::open(all, watchdog, path)?.map(|file| Box::new(file) as _))
    }

    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        self.running()?.node.all_reduce(words, op)
    }

    fn broadcast_bytes(&self, root: Rank, bytes: &mut [u8]) -> Result<()> {
        self.running()?.all.broadcast(root, bytes)
    }

    fn gather_bytes(&self, bytes: &[u8], visit: &mut dyn FnMut(Rank, &[u8])) -> Result<()> {
        self.running()?.all.gather_in_turn(bytes, visit)
    }

    fn deliver(&self, parts: Vec<(Rank, Vec<u8>)>) -> Result<Vec<(Rank, Vec<u8>)>> {
        self.running()?.all.sparse_all_to_all(parts)
    }
}

impl DirectComm for MpiComm {
    fn expose(&self, bytes: usize) -> Result<ExposedMemory> {
        self.at_groups(|groups| {
            let number = self.ranks.fields.make_room(groups.all)?;
            let (window, memory) = FieldWindow::allocate(groups, bytes)?;
            self.ranks.fields.insert(number, window);
            Ok(memory)
        })
    }

    fn connect(
        &self,
        memory: &[u8],
        element_bytes: usize,
        routes: &[DirectRoute],
    ) -> Result<Box<dyn DirectExchanger>> {
        self.at_groups(|groups| {
            let (number, field) = groups
                .comm
                .agree(self.ranks.fields.find(|field| field.is(memory)).ok_or_else(refusal))?;
            let [least, most] = groups.comm.range(number as i64)?;
            if least != most {
                return Err(Error::Misuse(
                    "the ranks opened a direct exchange on different fields".into(),
                ));
            }
            Ok(Box::new(PutDirect::open(groups, field, element_bytes, routes)?) as _)
        })
    }
}
