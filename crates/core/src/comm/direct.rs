//! What `put-direct` needs of a transport. It is the one exchanger that sees field memory, so the
//! transport owns that memory, and a whole exchange happens inside one call that borrows it.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use super::exchanger::Rank;
use crate::selection::Selection;
use crate::{Error, Result};

/// A transport that writes straight into other ranks' fields.
pub trait DirectComm {
    /// Collective. At least `bytes` zeros that other ranks can write. They are freed some time after
    /// every rank has dropped its own.
    fn expose(&self, bytes: usize) -> Result<ExposedMemory>;

    /// Collective. Prepares `routes`, sorted by peer, over all of some exposed `memory`.
    fn connect(
        &self,
        memory: &[u8],
        element_bytes: usize,
        routes: &[DirectRoute],
    ) -> Result<Box<dyn DirectExchanger>>;
}

/// The elements that pass between this rank and one peer.
#[derive(Clone, Debug)]
pub struct DirectRoute {
    /// Another rank.
    pub peer: Rank,
    /// What is put to it, in order.
    pub send: Vec<Selection>,
    /// Where its puts land, in order.
    pub receive: Vec<Selection>,
}

/// Prepared puts.
pub trait DirectExchanger {
    /// Collective; blocks. Runs them all. `memory` must be what they were prepared for.
    fn run(&mut self, memory: &mut [u8]) -> Result<()>;
}

/// Memory that a transport has lent to a field.
#[derive(Debug)]
pub struct ExposedMemory {
    pub(crate) bytes: NonNull<[u8]>,
    pub(crate) lease: Arc<dyn Any + Send + Sync>,
}

impl ExposedMemory {
    /// # Safety
    /// `bytes` are zeros, aligned to 64, and stay valid while this `lease` lives. Nothing else uses
    /// them, except inside a call that has borrowed them.
    pub unsafe fn new(bytes: NonNull<[u8]>, lease: Arc<dyn Any + Send + Sync>) -> Self {
        Self { bytes, lease }
    }
}

/// The error for any exchange that `put-direct` cannot carry.
pub fn refusal() -> Error {
    Error::Input(
        "the exchanger `put-direct` moves one exposed field at a time, so it serves only lbm \
         and the benchmarks: use `put-pscw`, which buffers, or `auto`"
            .into(),
    )
}
