//! How one vector of cells differs from open fluid.
//!
//! Each row has a table that gives the usual slot for each velocity: the open one, unless a wall or
//! a mirror runs along the whole row. Where a link's real slot is another, its usual one mostly lies
//! in a solid or a ghost that nothing else uses. The population is then lent to that slot for the
//! collision. A cut link has no such slot to spare, and a solid cell has no slots at all. Their
//! vectors are staged: they collide in a buffer, which is filled and emptied under masks.

use haloflux_core::simd::LaneMask;

use crate::model::stencil::MOST_VELOCITIES;

/// From a cell's offset to its slot for each velocity.
pub(super) type SlotTable = [isize; MOST_VELOCITIES];

/// A population that is lent to its usual slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Loan {
    /// The number of the offset from its cell to its real slot.
    pub home: u16,
    pub q: u8,
    pub lane: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct LanePattern {
    /// The number of its row's [`SlotTable`].
    pub table: u32,
    /// The lanes that are updated.
    pub fluid: LaneMask,
    pub is_staged: bool,
    /// Where its table of what moving walls add starts, if one touches it.
    pub pushes: Option<u32>,
    pub loans: Vec<Loan>,
    /// For each velocity, the lanes of a staged vector that use their own slot, and not the usual one.
    pub bounced: [LaneMask; MOST_VELOCITIES],
}

impl LanePattern {
    /// Turns the bounced links into loans, if that is cheaper than staging. `own_slots` are the
    /// numbers of the offsets to a cell's own slots.
    pub fn lend_or_stage(&mut self, lanes: usize, most_loans: u32, own_slots: &[u16]) {
        let links: u32 = self.bounced.iter().map(|lanes| lanes.count_ones()).sum();
        self.is_staged |= self.fluid.count_ones() as usize != lanes || links > most_loans;
        if self.is_staged {
            return;
        }
        for (q, (bounced, &home)) in (0..).zip(self.bounced.iter_mut().zip(own_slots)) {
            self.loans.extend(lanes_in(std::mem::take(bounced)).map(|lane| Loan {
                home,
                q,
                lane: lane as u8,
            }));
        }
    }
}

/// The numbers of the lanes of a mask.
#[inline(always)]
pub(super) fn lanes_in(mut mask: LaneMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
