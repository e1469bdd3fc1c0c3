//! What a communicator has opened. Dropping an exchanger or a field frees nothing, because freeing
//! a window is collective, and would deadlock while a panic unwinds. The communicator frees them,
//! at a moment when all ranks do.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use haloflux_core::comm::{Exchanger, IntOp};
use haloflux_core::{Error, Result};

use super::calls::is_running;
use super::group::MpiGroup;
use super::loans::WindowLease;

/// How far one rank is from being done with a resource.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// Freeing it now would hang, or be unsound.
    Busy,
    /// Its user still holds it.
    Idle,
    Over,
}

pub(super) trait Resource {
    fn usage(self: &Rc<Self>) -> Use;
    /// Collective, unless it is freed already.
    fn free(&self) -> Result<()>;
}

/// Resources under numbers, which are the same on every rank.
pub(super) struct ResourceTable<R>(RefCell<Vec<Option<Rc<R>>>>);

impl<R> Default for ResourceTable<R> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<R: Resource> ResourceTable<R> {
    /// Collective. Frees what every rank is done with, and returns the lowest number that is vacant.
    pub fn make_room(&self, group: &MpiGroup) -> Result<usize> {
        let mut entries = self.0.borrow_mut();
        let is_over =
            |entry: &Option<Rc<R>>| entry.as_ref().is_some_and(|entry| entry.usage() == Use::Over);
        let mut over: Vec<_> = entries.iter().map(|entry| i64::from(is_over(entry))).collect();
        group.all_reduce(&mut over, IntOp::Min)?;
        for (entry, _) in entries.iter_mut().zip(over).filter(|entry| entry.1 == 1) {
            entry.take().map_or(Ok(()), |resource| resource.free())?;
        }
        Ok(entries.iter().position(Option::is_none).unwrap_or(entries.len()))
    }

    pub fn insert(&self, number: usize, resource: Rc<R>) {
        let mut entries = self.0.borrow_mut();
        let len = entries.len().max(number + 1);
        entries.resize(len, None);
        entries[number] = Some(resource);
    }

    pub fn find(&self, is_wanted: impl Fn(&R) -> bool) -> Option<(usize, Rc<R>)> {
        let entries = self.0.borrow();
        let mut numbered =
            entries.iter().enumerate().filter_map(|(number, entry)| Some((number, entry.clone()?)));
        numbered.find(|entry| is_wanted(&entry.1))
    }

    pub fn is_busy(&self) -> bool {
        self.0.borrow().iter().flatten().any(|entry| entry.usage() == Use::Busy)
    }

    /// Collective.
    pub fn free_all(&self) -> Result<()> {
        self.0.take().iter().flatten().try_for_each(|entry| entry.free())
    }
}

/// An exchanger that its user and its communicator both hold.
pub(super) struct Registered {
    exchanger: RefCell<Option<Box<dyn Exchanger>>>,
    is_busy: Cell<bool>,
}

impl Registered {
    pub fn new(exchanger: Box<dyn Exchanger>) -> Rc<Self> {
        Rc::new(Self { exchanger: Some(exchanger).into(), is_busy: false.into() })
    }

    fn with<R>(&self, call: impl FnOnce(&mut dyn Exchanger) -> Result<R>) -> Result<R> {
        // A callback is lent a window's memory, and may be the host's code.
        let _loan = WindowLease::new();
        call(
            self.exchanger
                .borrow_mut()
                .as_deref_mut()
                .filter(|_| is_running())
                .ok_or(Error::Closed)?,
        )
    }
}

impl Resource for Registered {
    fn usage(self: &Rc<Self>) -> Use {
        match (self.is_busy.get(), Rc::strong_count(self)) {
            (true, _) => Use::Busy,
            (false, 1) => Use::Over,
            (false, _) => Use::Idle,
        }
    }

    fn free(&self) -> Result<()> {
        self.exchanger.take().filter(|_| is_running()).map_or(Ok(()), Exchanger::close)
    }
}

/// The user's hold.
pub(super) struct Handle(pub Rc<Registered>);

impl Exchanger for Handle {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.0.is_busy.set(true);
        self.0.with(|exchanger| exchanger.send(pack))
    }

    fn poll(&mut self) -> Result<bool> {
        self.0.with(|exchanger| exchanger.poll())
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.0.with(|exchanger| exchanger.receive(unpack))?;
        self.0.is_busy.set(false);
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.0.free()
    }
}
