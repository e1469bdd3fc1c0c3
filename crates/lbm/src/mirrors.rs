//! Free-slip and symmetry sides, which reflect populations as a mirror does.
//!
//! A slanted population that meets one lands in the next cell along it. So the two cells are the
//! ends of an ordinary link, and a half model has the flow of the whole.

use std::array::from_fn;

use haloflux_core::grid::{Domain, Field, Halo, Index, Region};

use crate::StencilKind;
use crate::face::Face;
use crate::geometry::{Cells, FLUID};
use crate::sides::Condition;
use crate::streaming::Rows;

/// The cell and the velocity of one end of a link.
pub(crate) type End = (Index, usize);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mirrors {
    domain: Domain,
    stencil: StencilKind,
    /// For each axis, its low and its high side.
    is_mirror: [[bool; 2]; 3],
}

impl Mirrors {
    pub fn new(domain: Domain, stencil: StencilKind, sides: &[Condition; 6]) -> Self {
        let mut is_mirror = [[false; 2]; 3];
        for face in Face::ALL {
            is_mirror[face.axis][face.end] = matches!(sides[face.number()], Condition::Slip);
        }
        Self { domain, stencil, is_mirror }
    }

    /// Whether `cell` lies next to one.
    pub fn touch(&self, cell: Index) -> bool {
        (0..3).any(|axis| {
            self.is_beyond(axis, cell[axis] - 1) || self.is_beyond(axis, cell[axis] + 1)
        })
    }

    fn is_beyond(&self, axis: usize, layer: i64) -> bool {
        let [low, high] = self.is_mirror[axis];
        low && layer < 0 || high && layer >= self.domain.shape()[axis] as i64
    }

    /// The cell of which a ghost is the image, as far as it is beyond mirrors.
    pub fn reflect(&self, ghost: Index) -> Index {
        from_fn(|axis| {
            ghost[axis] - if self.is_beyond(axis, ghost[axis]) { ghost[axis].signum() } else { 0 }
        })
    }

    /// The axes along which the population `q` is reflected on its way to `cell`.
    fn reflected_axes(&self, cell: Index, q: usize) -> [bool; 3] {
        from_fn(|axis| self.is_beyond(axis, cell[axis] - self.stencil.velocities()[q][axis]))
    }

    /// The other end of the link along which `q` comes to a fluid cell, if it is open and comes off
    /// a mirror.
    pub fn other_end(&self, cells: Cells, cell: Index, q: usize) -> Option<End> {
        self.far_end(cells.solid, cell, q).filter(|_| !cells.cuts.is_cut(cell, q))
    }

    /// The other end of that link, open or cut, if it comes off a mirror from another fluid cell.
    /// One that comes straight back simply bounces.
    pub fn far_end(&self, solid: &Field<u8>, cell: Index, q: usize) -> Option<End> {
        let (axes, velocity) = (self.reflected_axes(cell, q), self.stencil.velocities()[q]);
        let source: Index =
            from_fn(|axis| cell[axis] - if axes[axis] { 0 } else { velocity[axis] });
        let back = from_fn(|axis| if axes[axis] { velocity[axis] } else { -velocity[axis] });
        (axes != [false; 3] && source != cell && solid[source] == FLUID)
            .then(|| (source, self.stencil.number_of(back)))
    }

    /// Each open link off a mirror in a row of owned cells, by velocity and then by cell.
    pub fn links<'a>(
        &'a self,
        cells: Cells<'a>,
        row: Region,
    ) -> impl Iterator<Item = (Index, usize, End)> + 'a {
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
        cells: Cells<'a>,
        rows: Rows,
    ) -> impl Iterator<Item = impl Halo + 'a> {
        (1..7)
            .map(|bits| from_fn(|axis| bits >> axis & 1 == 1))
            .filter(|axes: &[bool; 3]| {
                (0..3).all(|axis| !axes[axis] || self.is_mirror[axis].contains(&true))
            })
            .map(move |axes| MirrorHalo { mirrors: self, cells, rows, axes })
    }
}

struct MirrorHalo<'a> {
    mirrors: &'a Mirrors,
    cells: Cells<'a>,
    rows: Rows,
    axes: [bool; 3],
}

impl Halo for MirrorHalo<'_> {
    fn reach(&self, component: usize) -> Vec<Region> {
        let velocity = self.mirrors.stencil.velocities()[component];
        match (0..3).any(|axis| self.axes[axis] && velocity[axis] == 0) {
            true => Vec::new(),
            false => {
                self.rows.reach(from_fn(|axis| if self.axes[axis] { 0 } else { velocity[axis] }))
            }
        }
    }

    fn carries(&self, component: usize, index: Index) -> bool {
        self.mirrors.reflected_axes(index, component) == self.axes
            && self.cells.solid[index] == FLUID
            && self.mirrors.other_end(self.cells, index, component).is_some()
    }
}
