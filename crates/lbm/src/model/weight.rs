//! The part of the force that a pressure at rest balances.
//!
//! Along an axis that is not periodic, a uniform force is the gradient of a hydrostatic pressure and
//! moves no fluid. The lattice carries neither, so gravity costs no range of density. The pressure
//! is added to what is reported, and taken off what the case gives.

use haloflux_core::space::dot;

/// In lattice units.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight {
    pub force: [f64; 3],
    /// Three times the hydrostatic pressure at the domain's low corner.
    pub offset: f64,
}

impl Weight {
    /// Three times the hydrostatic pressure at a point, which is the density that it would add.
    pub fn excess_at(&self, point: [f64; 3]) -> f64 {
        3.0 * dot(self.force, point) + self.offset
    }
}
