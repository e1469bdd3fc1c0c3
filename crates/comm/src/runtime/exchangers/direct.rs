//! Puts from a field straight into its neighbours' ghosts, synchronised with those neighbours only.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Weak};

use haloflux_core::comm::direct::{DirectExchanger, DirectRoute, ExposedMemory};
use haloflux_core::comm::transport::handshake;
use haloflux_core::comm::{Link, Rank, sparse_all_to_all};
use haloflux_core::exchange::Selection;
use haloflux_core::{Error, Result};

use super::neighbour_barrier::NeighbourBarrier;
use crate::runtime::calls::is_running;
use crate::runtime::datatype::Datatype;
use crate::runtime::loans::WindowLease;
use crate::runtime::rank_groups::RankGroups;
use crate::runtime::registry::{Resource, Use};
use crate::runtime::timeout::{Awaited, Timeout};
use crate::runtime::watchdog::Watchdog;
use crate::runtime::window::{Peers, Window};

/// The window in which one field lives.
pub(crate) struct FieldWindow {
    window: RefCell<Option<Window>>,
    memory: NonNull<[u8]>,
    /// Lives as long as the field does.
    lease: Weak<WindowLease>,
    /// Whether an exchange has begun, which outside `run` means that its roll call failed.
    is_busy: Cell<bool>,
}

impl FieldWindow {
    /// Collective.
    pub fn allocate(groups: &RankGroups, bytes: usize) -> Result<(Rc<Self>, ExposedMemory)> {
        let window = Window::allocate(groups, bytes)?;
        let memory = NonNull::slice_from_raw_parts(window.start(), bytes);
        let loan = Arc::new(WindowLease::new());
        let lease = Arc::downgrade(&loan);
        // SAFETY: the window is zeroed and aligned. While the loan lives, neither the registry nor
        // `MPI_Finalize` frees it. It is exposed only inside `run`, which borrows it.
        let exposed = unsafe { ExposedMemory::new(memory, loan) };
        let field = Self { window: Some(window).into(), memory, lease, is_busy: false.into() };
        Ok((Rc::new(field), exposed))
    }

    pub fn is(&self, memory: &[u8]) -> bool {
        self.window.borrow().is_some() && std::ptr::eq(self.memory.as_ptr(), memory)
    }
}

impl Resource for FieldWindow {
    fn usage(self: &Rc<Self>) -> Use {
        // Freeing the window would pull the memory from under the field.
        if self.is_busy.get() || self.lease.strong_count() > 0 {
            return Use::Busy;
        }
        // Another thread may have dropped the field, and its last use must come first.
        fence(Ordering::Acquire);
        Use::Over
    }

    fn free(&self) -> Result<()> {
        self.window.take().map_or(Ok(()), Window::free)
    }
}

/// One put per neighbour, with a derived datatype at each end.
pub(crate) struct PutDirect {
    field: Rc<FieldWindow>,
    puts: Vec<Put>,
    peers: Peers,
    timeout: Timeout,
    barrier: NeighbourBarrier,
    watchdog: Watchdog,
}

struct Put {
    peer: Rank,
    from: Datatype,
    /// Where the field starts in the peer's window.
    displacement: usize,
    to: Datatype,
}

impl PutDirect {
    /// Collective. All ranks must give their part of the same window.
    pub fn open(
        groups: &RankGroups,
        field: Rc<FieldWindow>,
        element_bytes: usize,
        routes: &[DirectRoute],
    ) -> Result<Self> {
        let elements = field.memory.len() / element_bytes.max(1);
        let mut selections =
            routes.iter().flat_map(|route| route.send.iter().chain(&route.receive));
        groups.comm.agree(match selections.all(|selection| selection.fits(elements)) {
            true => Ok(()),
            false => Err(Error::Misuse("the plan selects outside the exposed field".into())),
        })?;
        let bytes_in = |selections: &[Selection]| {
            element_bytes * selections.iter().map(Selection::len).sum::<usize>()
        };
        let link = |route: &DirectRoute| Link {
            peer: route.peer,
            send_bytes: bytes_in(&route.send),
            receive_bytes: bytes_in(&route.receive),
        };
        let links: Vec<_> = routes.iter().map(link).collect();
        let start = field.window.borrow().as_ref().ok_or(Error::Closed)?.displacement(0);
        let displacements = handshake(groups.comm, &links, |_| start)?;

        // Only the receiver knows where a message goes.
        let places = routes.iter().map(|route| (route.peer, to_words(&route.receive)));
        let places = sparse_all_to_all(groups.comm, places)?;
        let mut puts = Vec::new();
        for ((route, link), displacement) in routes.iter().zip(&links).zip(displacements) {
            if link.send_bytes > 0 {
                let from = Datatype::of_selections(groups.all, &route.send, element_bytes)?;
                let to = Datatype::of_selections(
                    groups.all,
                    &from_words(places.get(route.peer).expect("the peer receives what is sent")),
                    element_bytes,
                )?;
                puts.push(Put { peer: route.peer, from, displacement, to });
            }
        }
        Ok(Self {
            field,
            puts,
            peers: Peers::new(groups.all, links.iter().map(|link| link.peer))?,
            timeout: groups.all.timeout,
            barrier: NeighbourBarrier::for_changing_groups(groups, &links),
            watchdog: groups.watchdog.clone(),
        })
    }
}

impl DirectExchanger for PutDirect {
    fn run(&mut self, memory: &mut [u8]) -> Result<()> {
        let window = self.field.window.borrow();
        let window = window.as_ref().filter(|_| is_running()).ok_or(Error::Closed)?;
        if !self.field.is(memory) {
            return Err(Error::Misuse(
                "a direct exchange runs only on the field that it was opened for".into(),
            ));
        }
        if self.field.is_busy.replace(true) {
            return Err(Error::Abandoned);
        }
        let epoch = || {
            window.post(&self.peers)?;
            window.start_access(&self.peers)?;
            for Put { peer, from, displacement, to } in &self.puts {
                // SAFETY: each end checked its own type against its field, and they hold as many
                // bytes. Both fields stay borrowed until the epochs have ended.
                unsafe {
                    window.put_scattered((memory.as_ptr(), from), *peer, (*displacement, to))?
                };
            }
            window.complete_access()?;
            self.timeout.wait(Awaited::Peers(self.peers.ranks()), || window.exposure_has_ended())
        };
        // MPI cannot cancel an epoch, so a peer could write the field after the borrow had ended.
        self.barrier.before(|| epoch().map_err(|error| self.watchdog.end_job(&error)))?;
        self.field.is_busy.set(false);
        Ok(())
    }
}

const STRIDED: usize = 0;
const INDEXED: usize = 1;

fn to_words(selections: &[Selection]) -> Vec<usize> {
    let words = |selection: &Selection| match selection {
        Selection::Strided { start, shape, strides } => {
            [&[STRIDED, *start], &shape[..], strides].concat()
        }
        Selection::Indexed { starts, width } => {
            [&[INDEXED, *width, starts.len()], &starts[..]].concat()
        }
    };
    selections.iter().flat_map(words).collect()
}

fn from_words(mut words: &[usize]) -> Vec<Selection> {
    let mut selections = Vec::new();
    loop {
        let (selection, rest) = match *words {
            [STRIDED, start, nx, ny, nz, x, y, z, ref rest @ ..] => {
                (Selection::Strided { start, shape: [nx, ny, nz], strides: [x, y, z] }, rest)
            }
            [INDEXED, width, len, ref rest @ ..] => {
                (Selection::Indexed { starts: rest[..len].into(), width }, &rest[len..])
            }
            _ => return selections,
        };
        selections.push(selection);
        words = rest;
    }
}
