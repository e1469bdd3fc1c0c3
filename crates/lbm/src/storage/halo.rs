//! The populations that a streaming step exchanges with other ranks.

use haloflux_core::grid::{Halo, Index, Region};

use crate::flags::CellFlags;
use crate::model::FLUID;
use crate::model::stencil::upstream;
use crate::model::streaming::RowEnds;
use crate::setup::Mirrors;

/// The slots on other chunks that a streaming step uses. They come before it and go back after it.
///
/// Each component is read at one offset, so a D3Q19 face carries 5 and an edge 1. A link that ends
/// in a solid or is cut carries nothing: its slot stays at home, where the returning value would spoil it.
pub(crate) struct StreamingHalo<'a> {
    pub velocities: &'static [Index],
    pub cells: CellFlags<'a>,
    pub ends: RowEnds,
}

impl Halo for StreamingHalo<'_> {
    fn reach(&self, component: usize) -> Vec<Region> {
        self.ends.reach(self.velocities[component])
    }

    fn carries(&self, component: usize, cell: Index) -> bool {
        let CellFlags { solid, cuts } = self.cells;
        solid[cell] == FLUID
            && solid[upstream(cell, self.velocities[component])] == FLUID
            && !cuts.is_cut(cell, component)
    }
}

/// Which links to other chunks an exchange carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Links {
    All,
    /// Not those between chunks that share the same rows, which are exchanged box by box.
    ButRowEnds,
}

/// Whether a cell lies in one of a chunk's rows, or beyond its ends.
pub(crate) fn is_in_rows(chunk: Region, [_, y, z]: Index) -> bool {
    chunk.range(1).contains(&y) && chunk.range(2).contains(&z)
}

/// What `halo` carries of [`Links::ButRowEnds`].
pub(crate) struct WithoutRowEnds<'a> {
    pub halo: &'a dyn Halo,
    pub chunk: Region,
    pub mirrors: &'a Mirrors,
}

impl Halo for WithoutRowEnds<'_> {
    fn reach(&self, component: usize) -> Vec<Region> {
        self.halo.reach(component)
    }

    fn carries(&self, q: usize, cell: Index) -> bool {
        let (other, _) = self.mirrors.reflected_end(cell, q, self.mirrors.reflected_axes(cell, q));
        !(is_in_rows(self.chunk, cell) && is_in_rows(self.chunk, other))
            && self.halo.carries(q, cell)
    }
}

#[cfg(test)]
mod tests {
    use haloflux_core::exchange::Cost;
    use haloflux_core::grid::{Decomposition, Diagonals, Domain, FieldShape, Grid, Split};

    use super::*;
    use crate::flags::Cuts;
    use crate::model::StencilKind;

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
            cells: CellFlags { solid: &solid, cuts: &cuts },
            ends: RowEnds::of(&grid),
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
