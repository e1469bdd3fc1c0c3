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
//! | streaming, where x - c_q is beyond a [mirror](crate::mirrors) | the local slot of the link's other end |
//!
//! No two cells share a slot, so cells may be updated in any order and on any thread.

use haloflux_core::grid::{Grid, Halo, Index, Layout, Region};

use crate::geometry::{Cells, FLUID};
use crate::stencil::{opposite, upstream};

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
pub(crate) enum Rows {
    /// Ghosts, which are solid or come from an exchange.
    Ending,
    /// Their own other ends, whose slots the kernel uses in place. Copying them would touch every
    /// row, and leave no core to block in time.
    Wrapping,
}

impl Rows {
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

/// The slots on other chunks that a streaming step uses. They come before it and go back after it.
///
/// Each component is read at one offset, so a D3Q19 face carries 5 and an edge 1. A link that ends
/// in a solid or is cut carries nothing: its slot stays at home, where the returning value would spoil it.
pub(crate) struct StreamingHalo<'a> {
    pub velocities: &'static [Index],
    pub cells: Cells<'a>,
    pub rows: Rows,
}

impl Halo for StreamingHalo<'_> {
    fn reach(&self, component: usize) -> Vec<Region> {
        self.rows.reach(self.velocities[component])
    }

    fn carries(&self, component: usize, cell: Index) -> bool {
        let Cells { solid, cuts } = self.cells;
        solid[cell] == FLUID
            && solid[upstream(cell, self.velocities[component])] == FLUID
            && !cuts.is_cut(cell, component)
    }
}

#[cfg(test)]
mod tests {
    use haloflux_core::exchange::Cost;
    use haloflux_core::grid::{Decomposition, Diagonals, Domain, FieldShape, Split};

    use super::*;
    use crate::StencilKind;
    use crate::geometry::Cuts;

    /// What the first rank sends, with 10^3 fluid cells on every rank of a periodic box.
    fn cost(parts: [usize; 3], diagonals: Diagonals) -> Cost {
        let domain = Domain::periodic(&parts.map(|parts| 10 * parts)).unwrap();
        let decomposition =
            Decomposition::new(domain, parts.iter().product(), Split(parts)).unwrap();
        let grid = Grid::of_rank(decomposition, 0).with_diagonals(diagonals);
        let solid = grid.field("solid", FieldShape::scalar().ghosts(1)).unwrap();
        let cuts = Cuts::none(StencilKind::D3Q19, solid.layout().stored());
        let halo = StreamingHalo {
            velocities: StencilKind::D3Q19.velocities(),
            cells: Cells { solid: &solid, cuts: &cuts },
            rows: Rows::of(&grid),
        };
        let layout = grid.layout::<f64>(FieldShape::vector(19).ghosts(1)).unwrap();
        grid.halo_plan(&halo, &[layout]).unwrap().cost(0)
    }

    #[test]
    fn a_face_carries_five_populations() {
        let slabs = cost([1, 1, 3], Diagonals::Direct);
        assert_eq!((slabs.messages, slabs.sent), (2, 2 * 5 * 100));

        let relayed = cost([3; 3], Diagonals::Relay);
        assert_eq!((relayed.stages, relayed.messages, relayed.sent), (3, 6, 6 * 5 * 100));

        // A population that crosses an edge makes one trip, where the relay makes two.
        let direct = cost([3; 3], Diagonals::Direct);
        assert_eq!((direct.stages, direct.messages, direct.sent), (1, 18, 6 * 5 * 100 - 12 * 10));
    }
}
