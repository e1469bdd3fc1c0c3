//! Keeps the mass of a closed domain, which interpolated walls do not quite conserve.
//!
//! Mending each cell's loss would cost the second order. So the whole mass is measured now and
//! then, and all wall links make up evenly for what is missing and what will be.

use std::collections::BTreeMap;

/// Steps between two measurements.
const PERIOD: u64 = 500;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Leak {
    /// The sum of the densities less 1, at step 0.
    mass: f64,
    /// On all ranks.
    links: u64,
    /// Over that, at the last measurement.
    surplus: f64,
    /// What the links add from then to the next.
    supply: f64,
}

impl Leak {
    pub fn new(mass: f64, links: u64) -> Self {
        Self { mass, links, surplus: 0.0, supply: 0.0 }
    }

    pub fn steps_until_due(step: u64) -> u64 {
        PERIOD - step % PERIOD
    }

    /// Takes the walls to go on leaking as they have since the last measurement.
    pub fn measured(&mut self, mass: f64) {
        let surplus = mass - self.mass;
        let gained = surplus - self.surplus - self.supply;
        (self.surplus, self.supply) = (surplus, -surplus - gained);
    }

    /// What a link adds in a step.
    pub fn source(&self) -> f64 {
        self.supply / (PERIOD * self.links) as f64
    }

    pub fn scalars(&self) -> [(String, f64); 2] {
        [("leak.surplus".into(), self.surplus), ("leak.supply".into(), self.supply)]
    }

    pub fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        [self.surplus, self.supply] =
            self.scalars().map(|(name, _)| scalars.get(&name).copied().unwrap_or(0.0));
    }
}
