//! Free-slip and symmetry sides, which reflect populations as a mirror does.
//!
//! A slanted population that meets one lands in the next cell along it. So the two cells are the
//! ends of an ordinary link, and a half model has the flow of the whole.

use std::array::from_fn;

use haloflux_core::grid::{Domain, Field, Index};

use super::sides::Condition;
use crate::model::{FLUID, StencilKind};

/// The cell and the velocity of one end of a link.
pub(crate) type LinkEnd = (Index, usize);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mirrors {
    domain: Domain,
    pub(crate) stencil: StencilKind,
    /// For each axis, its low and its high side.
    pub(crate) is_mirror: [[bool; 2]; 3],
}

impl Mirrors {
    pub fn new(domain: Domain, stencil: StencilKind, sides: &[Condition; 6]) -> Self {
        let is_mirror = from_fn(|axis| from_fn(|end| sides[2 * axis + end].is_slip()));
        Self { domain, stencil, is_mirror }
    }

    /// Whether `cell` lies next to a mirror.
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
    pub(crate) fn reflected_axes(&self, cell: Index, q: usize) -> [bool; 3] {
        from_fn(|axis| self.is_beyond(axis, cell[axis] - self.stencil.velocities()[q][axis]))
    }

    /// The other end of that link, open or cut, if it comes off a mirror from another fluid cell.
    /// One that comes straight back simply bounces.
    pub fn far_end(&self, solid: &Field<u8>, cell: Index, q: usize) -> Option<LinkEnd> {
        let axes = self.reflected_axes(cell, q);
        let end = (axes != [false; 3]).then(|| self.reflected_end(cell, q, axes));
        end.filter(|&(source, _)| source != cell && solid[source] == FLUID)
    }

    /// Where that link would end if it were reflected along `axes`.
    pub fn reflected_end(&self, cell: Index, q: usize, axes: [bool; 3]) -> LinkEnd {
        let velocity = self.stencil.velocities()[q];
        let source = from_fn(|axis| cell[axis] - if axes[axis] { 0 } else { velocity[axis] });
        let back = from_fn(|axis| if axes[axis] { velocity[axis] } else { -velocity[axis] });
        (source, self.stencil.number_of(back))
    }
}
