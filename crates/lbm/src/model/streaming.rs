//! Streaming in place, by the AA pattern (Bailey and others, 2009).
//!
//! In every step a fluid cell has one slot of its own for each velocity q. It reads the incoming
//! population q there, and after the collision writes the outgoing population opposite to q.
//!
//! | Step | The slot for q, of the cell x |
//! |---|---|
//! | local | component q at x |
//! | streaming | the component opposite to q, at x - c_q |
//! | streaming, where x - c_q is solid or the link is cut | component q at x, which is halfway bounce-back |
//! | streaming, where x - c_q is beyond a [mirror](crate::setup::mirrors) | the local slot of the link's other end |
//!
//! No two cells share a slot, so cells may be updated in any order and on any thread.

use haloflux_core::grid::{Grid, Index, Layout, Region};

use super::stencil::opposite;

/// The two kinds of step, which alternate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parity {
    Local,
    Streaming,
}

impl Parity {
    pub fn other(self) -> Self {
        if self == Self::Local { Self::Streaming } else { Self::Local }
    }

    pub fn after(self, steps: usize) -> Self {
        if steps % 2 == 1 { self.other() } else { self }
    }

    /// The component of the slot for `q`, and its offset from the cell, if the link is open.
    pub fn slot(self, velocities: &[Index], q: usize) -> (usize, Index) {
        match self {
            Self::Local => (q, [0; 3]),
            Self::Streaming => (opposite(q), velocities[opposite(q)]),
        }
    }
}

/// What lies beyond the ends of a chunk's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowEnds {
    /// Ghosts, which are solid or come from an exchange.
    Ending,
    /// Their own other ends, whose slots the kernel uses in place. Copying them would touch every
    /// row, and leave no core to block in time.
    Wrapping,
}

impl RowEnds {
    pub fn of(grid: &Grid) -> Self {
        match grid.domain().is_periodic(0) && grid.decomposition().parts()[0] == 1 {
            true => Self::Wrapping,
            false => Self::Ending,
        }
    }

    /// The cell whose slots stand for those of `cell`, which may be a ghost.
    pub fn stored_at(self, layout: &Layout, [x, y, z]: Index) -> Index {
        [if self == Self::Wrapping { x.rem_euclid(layout.owned().hi[0]) } else { x }, y, z]
    }

    /// Where the slot of `velocity` lies, as far as an exchange must know.
    pub fn reach(self, [x, y, z]: Index) -> Vec<Region> {
        vec![Region::single([if self == Self::Wrapping { 0 } else { x }, y, z])]
    }
}
