//! The links that come off a mirror, as the storage and the exchange see them.

use std::array::from_fn;

use haloflux_core::grid::{Halo, Index, Region};

use crate::flags::CellFlags;
use crate::model::FLUID;
use crate::model::streaming::RowEnds;
use crate::setup::{LinkEnd, Mirrors};

struct MirrorHalo<'a> {
    mirrors: &'a Mirrors,
    cells: CellFlags<'a>,
    ends: RowEnds,
    axes: [bool; 3],
}

impl Halo for MirrorHalo<'_> {
    fn reach(&self, component: usize) -> Vec<Region> {
        let velocity = self.mirrors.stencil.velocities()[component];
        if (0..3).any(|axis| self.axes[axis] && velocity[axis] == 0) {
            return Vec::new();
        }
        self.ends.reach(from_fn(|axis| if self.axes[axis] { 0 } else { velocity[axis] }))
    }

    fn carries(&self, component: usize, index: Index) -> bool {
        self.mirrors.reflected_axes(index, component) == self.axes
            && self.cells.solid[index] == FLUID
            && self.mirrors.other_end(self.cells, index, component).is_some()
    }
}

impl Mirrors {
    /// The other end of the link along which `q` comes to a fluid cell, if it is open and comes off
    /// a mirror.
    pub fn other_end(&self, cells: CellFlags, cell: Index, q: usize) -> Option<LinkEnd> {
        self.far_end(cells.solid, cell, q).filter(|_| !cells.cuts.is_cut(cell, q))
    }

    /// Each open link off a mirror in a row of owned cells, by velocity and then by cell.
    pub fn links<'a>(
        &'a self,
        cells: CellFlags<'a>,
        row: Region,
    ) -> impl Iterator<Item = (Index, usize, LinkEnd)> + 'a {
        // Unless the row runs along a mirror, only its ends can touch one.
        let is_along = self.touch([1, row.lo[1], row.lo[2]]);
        let is_near =
            is_along || self.touch(row.lo) || self.touch([row.hi[0] - 1, row.lo[1], row.lo[2]]);
        let stride = if is_along { 1 } else { (row.len() - 1).max(1) };
        (1..if is_near { self.stencil.velocities().len() } else { 0 }).flat_map(move |q| {
            let own = row.range(0).step_by(stride).map(move |x| [x, row.lo[1], row.lo[2]]);
            own.filter(move |&cell| cells.solid[cell] == FLUID)
                .filter_map(move |cell| Some((cell, q, self.other_end(cells, cell, q)?)))
        })
    }

    /// What a streaming step reads of other chunks by way of them: one halo for each set of axes
    /// along which a link can be reflected at once.
    pub fn halos<'a>(
        &'a self,
        cells: CellFlags<'a>,
        ends: RowEnds,
    ) -> impl Iterator<Item = impl Halo + 'a> {
        let has_mirror = |axis: usize| self.is_mirror[axis].contains(&true);
        (1..7)
            .map(|bits| from_fn(|axis| bits >> axis & 1 == 1))
            .filter(move |axes: &[bool; 3]| (0..3).all(|axis| !axes[axis] || has_mirror(axis)))
            .map(move |axes| MirrorHalo { mirrors: self, cells, ends, axes })
    }
}
