//! One thread's part in a pass.

use std::time::Duration;

use super::frame::SharedState;
use super::runner::{Orders, TileRun};
use super::stages::ProfiledPhase;
use super::tiles::Tile;
use super::watch::Findings;

const LINE_BYTES: usize = 64;

/// One thread's scratch rows, and what it has found.
pub(crate) struct Worker {
    scratch: Vec<f64>,
    pub findings: Findings,
    /// The time in each [`ProfiledPhase`], in the passes that were timed.
    pub profile: [Duration; ProfiledPhase::COUNT],
}

impl Worker {
    pub fn new(scratch_len: usize) -> Self {
        Self {
            scratch: vec![0.0; scratch_len + LINE_BYTES / size_of::<f64>()],
            findings: Findings::default(),
            profile: Default::default(),
        }
    }

    /// Takes `tile` through the pass.
    ///
    /// # Safety
    /// No other thread uses the points that the tile owns.
    pub unsafe fn run(&mut self, tile: &Tile, state: SharedState, orders: &Orders) {
        let aligned = self.scratch.as_ptr().align_offset(LINE_BYTES);
        let scratch = &mut self.scratch[aligned..][..tile.scratch_len()];
        let profile = orders.is_timed.then_some(&mut self.profile);
        // SAFETY: the caller's promise.
        let run = unsafe { TileRun::new(tile, state, orders, scratch, profile) };
        self.findings.merge(orders.simd.run(run));
    }
}
