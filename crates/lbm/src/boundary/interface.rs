//! The links between two levels, as the sweeps of either see them. [`Coupling`](crate::stepper::Coupling) does the rest.

use std::ops::Range;

use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::Real;

use super::rule::Note;
use crate::collision::StepPass;
use crate::model::ByRow;

/// Links that come to a patch from its parent, whose slots and entries follow one another.
#[derive(Clone, Copy)]
struct RimRun {
    slot: usize,
    first: u32,
    len: u32,
}

/// A patch's links from its parent. The kernel bounces them, and these rules swap what it has left for what comes in.
pub(crate) struct Rim {
    runs: ByRow<RimRun>,
    links: usize,
    /// Each link has an entry for the first of the two steps that the patch makes in one of its parent's, and [`links`](Self::links)
    /// later one for the second. Before the steps they hold what comes in, and after them what went out to the same cell of the parent.
    pub entries: Vec<Note>,
}

impl Rim {
    /// Each of the `links` is one of the `cells` with its slot.
    pub fn new(cells: Region, links: &[(Index, usize)], entries: Vec<Note>) -> Self {
        assert!(2 * links.len() <= entries.len());
        let (mut runs, mut first) = (ByRow::new(cells), 0);
        for run in links.chunk_by(|one, next| one.0[1..] == next.0[1..] && one.1 + 1 == next.1) {
            runs.push(run[0].0, RimRun { slot: run[0].1, first, len: run.len() as u32 });
            first += run.len() as u32;
        }
        Self { runs, links: links.len(), entries }
    }

    /// What comes in first is from the nearer cell, and what goes out first reaches the farther one.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    #[inline]
    pub(super) unsafe fn swap<T: Real>(&self, pass: StepPass<T>, step: u64, rows: Range<usize>) {
        // Plain numbers, because the compiler makes no vectors of atomic ones.
        let entries = self.entries.as_ptr().cast::<f64>().cast_mut();
        for &RimRun { slot, first, len } in self.runs.of_rows(rows) {
            for nth in 0..len as usize {
                // SAFETY: the caller's promise, which covers the entries of these rows. Notes may be written through a shared reference.
                unsafe {
                    let near = entries.add(first as usize + nth);
                    let mut outgoing = pass.get(slot + nth);
                    pass.set(slot + nth, *near);
                    if step.is_multiple_of(2) {
                        outgoing = near.add(self.links).replace(outgoing);
                    }
                    *near = outgoing;
                }
            }
        }
    }
}

/// A velocity of a cell, along which it sends to a finer patch and from whose opposite it receives.
#[derive(Clone, Copy)]
pub(crate) struct PortSlots {
    /// The population's slot in a step of each parity.
    pub slots: [usize; 2],
    /// What a sliding wall adds there.
    pub push: f64,
}

/// A patch's ports to one of its children.
pub(crate) struct Ports {
    pub slots: ByRow<PortSlots>,
    /// What each sent in the last step, and then what some of other ranks did.
    pub sent: Vec<Note>,
}

impl Ports {
    /// # Safety
    /// As for [`Rim::swap`]. The cells have collided, and no rule has been written.
    #[inline]
    pub(super) unsafe fn note<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        let places = self.slots.places(rows);
        for (port, sent) in self.slots.entries[places.clone()].iter().zip(&self.sent[places]) {
            // SAFETY: the caller's promise.
            sent.set(unsafe { pass.get(port.slots[pass.parity as usize]) } - port.push);
        }
    }
}
