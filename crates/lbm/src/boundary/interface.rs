//! The links between two levels, as the sweeps of either see them. [`Coupling`](crate::stepper::Coupling) does the rest.

use std::ops::Range;

use haloflux_core::simd::Real;

use super::rule::Note;
use crate::collision::StepPass;
use crate::model::ByRow;

/// A link that comes to a patch from its parent.
#[derive(Clone, Copy)]
pub(crate) struct RimLink {
    pub slot: usize,
    /// Its entry for each of the two steps that the patch makes in one of its parent's.
    pub entries: [u32; 2],
}

/// A patch's links from its parent. The kernel bounces them, and these rules swap what it has left for what comes in.
pub(crate) struct Rim {
    pub links: ByRow<RimLink>,
    /// Before the two steps, what comes in. After them, what went out to the same cell of the parent.
    pub entries: Vec<Note>,
}

impl Rim {
    /// What comes in first is from the nearer cell, and what goes out first reaches the farther one.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    #[inline]
    pub(super) unsafe fn swap<T: Real>(&self, pass: StepPass<T>, step: u64, rows: Range<usize>) {
        for &RimLink { slot, entries } in self.links.of_rows(rows) {
            let [near, far] = entries.map(|entry| &self.entries[entry as usize]);
            // SAFETY: the caller's promise.
            let outgoing = unsafe { pass.get(slot) };
            // SAFETY: as above.
            unsafe { pass.set(slot, near.get()) };
            if step.is_multiple_of(2) {
                near.set(far.get());
                far.set(outgoing);
            } else {
                near.set(outgoing);
            }
        }
    }
}

/// A velocity of a cell, along which it sends to a finer patch and from whose opposite it receives.
#[derive(Clone, Copy)]
pub(crate) struct PortSlots {
    /// In a step of each parity.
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
