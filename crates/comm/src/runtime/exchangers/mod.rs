//! The ways to move messages over MPI. Each but `direct` relies on `InOrder` to make its sends
//! and receives alternate.

mod active;
pub(super) mod direct;
mod neighbour_barrier;
mod notify;
mod shared;
mod two_sided;

use std::ffi::c_int;

use haloflux_core::comm::direct::refusal;
use haloflux_core::comm::transport::{InOrder, handshake};
use haloflux_core::comm::{Exchanger, ExchangerKind, Link, TransferMode};
use haloflux_core::{Error, Result};

use super::all_to_all::AllToAll;
use super::rank_groups::RankGroups;
use super::window::{Direction, LinkWindow, Window};
use active::{Fence, GetPscw, PutPscw};
use neighbour_barrier::Watched;
use notify::PutNotify;
use shared::SharedWindow;
use two_sided::TwoSided;

impl RankGroups<'_> {
    /// Collective. `tag` is this exchanger's own.
    pub fn open(&self, links: &[Link], tag: c_int) -> Result<Box<dyn Exchanger>> {
        // First, because a window would outlive a refusal, and MPI aborts on a peer that does not exist.
        handshake(self.comm, links, |_| 0)?;
        let window = |direction| LinkWindow::open(self, links, direction);
        match self.comm.exchanger() {
            ExchangerKind::TwoSided => Ok(InOrder::boxed(TwoSided::open(self.all, links, tag)?)),
            ExchangerKind::Shared => Ok(InOrder::boxed(SharedWindow::open(self, links, tag)?)),
            ExchangerKind::PutFence => Ok(self.watched(links, Fence(window(Direction::Put)?))),
            ExchangerKind::GetFence => Ok(self.watched(links, Fence(window(Direction::Get)?))),
            ExchangerKind::PutPscw => {
                Ok(self.watched(links, PutPscw::new(window(Direction::Put)?)?))
            }
            ExchangerKind::GetPscw => Ok(self.watched(links, GetPscw(window(Direction::Get)?))),
            ExchangerKind::PutNotify => Ok(self.watched(links, PutNotify::open(self, links)?)),
            _ => Err(refusal()),
        }
    }

    /// Collective.
    pub fn open_as(
        &self,
        links: &[Link],
        mode: TransferMode,
        tag: c_int,
    ) -> Result<Box<dyn Exchanger>> {
        match mode {
            TransferMode::Collective if self.comm.exchanger() == ExchangerKind::TwoSided => {
                handshake(self.comm, links, |_| 0)?;
                Ok(InOrder::boxed(AllToAll::open(self.all, links)?))
            }
            TransferMode::BesideFields if self.comm.exchanger() == ExchangerKind::PutDirect => {
                handshake(self.comm, links, |_| 0)?;
                Ok(self
                    .watched(links, PutPscw::new(LinkWindow::open(self, links, Direction::Put)?)?))
            }
            TransferMode::Words => {
                let mut all = *self.all;
                all.piece_limit = size_of::<u64>();
                RankGroups { all: &all, ..*self }.open(links, tag)
            }
            _ => self.open(links, tag),
        }
    }

    /// Collective. Fails on every rank if the library cannot make the windows of this exchanger.
    pub fn probe(&self) -> Result<()> {
        match self.comm.exchanger() {
            ExchangerKind::TwoSided => Ok(()),
            ExchangerKind::Threads => Err(Error::Input(
                "the exchanger `threads` joins ranks in one process, and these are MPI ranks"
                    .into(),
            )),
            ExchangerKind::Shared => self.require_unified(Window::allocate_shared(self, 0)?),
            ExchangerKind::PutNotify => self.require_unified(Window::allocate(self, 0)?),
            _ => Window::allocate(self, 0)?.free(),
        }
    }

    /// Collective. Frees `window`. For exchangers that read one slot while a peer writes another, with
    /// no epoch between. The others synchronise as the separate memory model asks.
    fn require_unified(&self, window: Window) -> Result<()> {
        let is_unified = window.is_unified();
        window.free()?;
        let refusal = || {
            Error::Input(format!(
                "the exchanger `{}` needs windows of MPI's unified memory model, and this library's are \
                 separate\nremedy: use `--exchanger two-sided`",
                self.comm.exchanger()
            ))
        };
        self.comm
            .agree(is_unified.and_then(|is_unified| is_unified.then_some(()).ok_or_else(refusal)))
    }

    /// The error for a window that could not be made.
    pub fn unavailable(&self, cause: &Error) -> Error {
        Error::Input(format!(
            "this MPI library cannot make the window that the exchanger `{}` needs: {cause}\n\
             remedy: use `--exchanger two-sided`. Open MPI may have the right component turned off, \
             as Debian's has between nodes on TCP: try `mpiexec --mca osc ^ucx`",
            self.comm.exchanger()
        ))
    }

    /// For exchangers whose calls block inside MPI, where no stall timeout reaches.
    fn watched(&self, links: &[Link], exchanger: impl Exchanger + 'static) -> Box<dyn Exchanger> {
        match self.all.timeout.limit {
            Some(_) => InOrder::boxed(Watched::new(self, links, exchanger)),
            None => InOrder::boxed(exchanger),
        }
    }
}
