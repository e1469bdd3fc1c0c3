use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::rc::Rc;

use haloflux_core::comm::transport::InOrder;
use haloflux_core::comm::{Comm, Exchanger, IntOp, Link, Rank};
use haloflux_core::{Error, Result};

use super::group::Group;
use super::pscw::PutPscw;
use super::two_sided::TwoSided;
use crate::ExchangerKind;

/// Every MPI library has tags up to this.
const MOST_TAGS: c_int = 32_767;

/// MPI ranks as a [`Comm`]. It owns its exchangers, and frees them in [`close`](Self::close).
pub(crate) struct MpiComm {
    group: Group,
    node: Group,
    kind: ExchangerKind,
    next_tag: Cell<c_int>,
    /// In order of opening, which is the same on every rank.
    exchangers: RefCell<Vec<Handle>>,
}

impl MpiComm {
    /// Collective.
    pub fn new(comm: &impl mpi::traits::Communicator, kind: ExchangerKind) -> Result<Self> {
        let kind = if kind == ExchangerKind::Auto { ExchangerKind::TwoSided } else { kind };
        let group = Group::duplicate(comm)?;
        Ok(Self {
            node: group.node()?,
            group,
            kind,
            next_tag: Cell::new(0),
            exchangers: RefCell::default(),
        })
    }

    /// Whether no exchange is under way, so that closing cannot hang.
    pub fn is_idle(&self) -> bool {
        self.exchangers.borrow().iter().all(|handle| !handle.0.is_busy.get())
    }

    /// Collective. Frees all that is still open.
    pub fn close(self) -> Result<()> {
        for handle in self.exchangers.into_inner().into_iter().filter(Handle::is_open) {
            Box::new(handle).close()?;
        }
        self.node.free()?;
        self.group.free()
    }

    /// A tag of its own keeps an exchanger's messages apart from those of others in flight.
    fn new_tag(&self) -> c_int {
        self.next_tag.replace((self.next_tag.get() + 1) % MOST_TAGS)
    }
}

impl Comm for MpiComm {
    fn rank(&self) -> Rank {
        self.group.rank
    }

    fn size(&self) -> usize {
        self.group.size
    }

    fn exchanger_name(&self) -> &'static str {
        self.kind.name()
    }

    fn open(&self, links: &[Link]) -> Result<Box<dyn Exchanger>> {
        let exchanger = match self.kind {
            ExchangerKind::TwoSided => {
                InOrder::boxed(TwoSided::open(self, &self.group, links, self.new_tag())?)
            }
            ExchangerKind::PutPscw => InOrder::boxed(PutPscw::open(self, &self.group, links)?),
            other => {
                return Err(Error::Input(format!("the exchanger `{other}` does not run over MPI")));
            }
        };
        let handle = Handle(Rc::new(Shared {
            exchanger: RefCell::new(Some(exchanger)),
            is_busy: Cell::new(false),
        }));
        let mut exchangers = self.exchangers.borrow_mut();
        exchangers.retain(Handle::is_open);
        exchangers.push(handle.clone());
        Ok(Box::new(handle))
    }

    fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        self.group.all_reduce(words, op)
    }

    fn node_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        self.node.all_reduce(words, op)
    }

    fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        self.group.all_to_all(parts)
    }
}

/// An exchanger that its user and its communicator both hold. Dropping one frees nothing: freeing
/// a window is collective, and would deadlock while a panic unwinds.
#[derive(Clone)]
struct Handle(Rc<Shared>);

struct Shared {
    exchanger: RefCell<Option<Box<dyn Exchanger>>>,
    is_busy: Cell<bool>,
}

impl Handle {
    fn is_open(&self) -> bool {
        // One that is borrowed is in the middle of a call.
        self.0.exchanger.try_borrow().map_or(true, |exchanger| exchanger.is_some())
    }

    fn with<R>(&self, call: impl FnOnce(&mut dyn Exchanger) -> Result<R>) -> Result<R> {
        call(self.0.exchanger.borrow_mut().as_deref_mut().ok_or(Error::Closed)?)
    }
}

impl Exchanger for Handle {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.0.is_busy.set(true);
        self.with(|exchanger| exchanger.send(pack))
    }

    fn poll(&mut self) -> Result<bool> {
        self.with(|exchanger| exchanger.poll())
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.with(|exchanger| exchanger.receive(unpack))?;
        self.0.is_busy.set(false);
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.0.exchanger.take().ok_or(Error::Closed)?.close()
    }
}
