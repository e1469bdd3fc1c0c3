//! The momentum and the angular momentum of a flow, which show any loss of its symmetry.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{Bounds, cross, difference, length, scaled};

use crate::diagnostics::Diagnostics;

/// A jet that leans to one side changes the energy only at second order, but these at first.
pub struct Momenta {
    sums: [ExactSum; 6],
    domain: Bounds,
}

impl Momenta {
    /// The names of the components of one [watched](crate::Description::watched) vector.
    pub const NAMES: [&str; 6] = [
        "the momentum along x",
        "the momentum along y",
        "the momentum along z",
        "the angular momentum about x",
        "the angular momentum about y",
        "the angular momentum about z",
    ];

    /// About the middle of `domain`, with arms in shares of its diagonal.
    pub fn new(domain: Bounds) -> Self {
        Self { sums: Default::default(), domain }
    }

    /// Takes in the `momentum` of the fluid at a point.
    pub fn add(&mut self, point: [f64; 3], momentum: [f64; 3]) {
        let arm =
            scaled(difference(point, self.domain.center()), 1.0 / length(self.domain.edges()));
        let parts = [momentum, cross(arm, momentum)];
        self.sums.iter_mut().zip(parts.as_flattened()).for_each(|(sum, &part)| sum.add(part));
    }

    /// Collective.
    pub fn totals(self, comm: &dyn Comm) -> Result<Diagnostics> {
        Ok(Self::NAMES.into_iter().zip(ExactSum::totals(self.sums, comm)?).collect())
    }
}
