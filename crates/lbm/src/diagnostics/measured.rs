//! One body whose load is measured, and what its numbers in a sample mean.

use std::array::from_fn;

use haloflux_core::grid::Axis;
use haloflux_core::space::{cross, dot, sum};
use haloflux_input::{Expression, VectorExpression};
use haloflux_run::Diagnostics;
use haloflux_run::forces::Reference;

use crate::model::Units;
use crate::motion::PATH;

/// A body's first numbers in a sample: its force and then its torque.
pub(super) const LOAD: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// It has its load, in the lattice units of level 0.
    AtRest,
    /// It has its power too, in the case's units. The `arm` leads from its pivot to the point that its torque refers to.
    Spinner { spin: Vec<Expression>, arm: [f64; 3] },
    /// It has its [`PATH`], in the case's units.
    Mover { is_listed: bool },
}

/// What is known of a measured body from the start.
#[derive(Clone, Debug)]
pub(crate) struct Measured {
    pub name: String,
    /// In the case's units. It has no area if it has no coefficients.
    pub reference: Reference,
    /// The share of the domain's cross-section that it covers.
    pub blockage: f64,
    pub kind: Kind,
    /// The place of its first number in a sample.
    pub(super) first: usize,
}

/// The `nth` vector of some numbers.
fn vector(numbers: &[f64], nth: usize) -> [f64; 3] {
    from_fn(|axis| numbers[3 * nth + axis])
}

impl Measured {
    /// Its numbers in a sample.
    pub(super) fn width(&self) -> usize {
        match self.kind {
            Kind::AtRest => LOAD,
            Kind::Spinner { .. } => LOAD + 1,
            Kind::Mover { .. } => PATH,
        }
    }

    /// In the case's units.
    pub(super) fn load(&self, units: &Units, sample: &[f64]) -> [f64; LOAD] {
        let force = units.pressure() * units.area();
        let factors = if matches!(self.kind, Kind::Mover { .. }) {
            [1.0; 2]
        } else {
            [force, force * units.cell]
        };
        from_fn(|nth| sample[self.first + nth] * factors[nth / 3] + 0.0)
    }

    /// The power of a spinner that has this `load`, in the last of so many `steps`.
    pub(super) fn power_of_spin(&self, units: &Units, load: &[f64], steps: u64) -> Option<f64> {
        let Kind::Spinner { spin, arm } = &self.kind else { return None };
        let torque = sum(vector(load, 1), cross(*arm, vector(load, 0)));
        let spin = spin.value([0.0; 3], (steps as f64 - 0.5) * units.step);
        Some(0.0 - dot(torque, spin) * units.pressure() * units.volume())
    }

    /// The work that it does on the fluid in a second, unless it is at rest.
    pub(super) fn power(&self, sample: &[f64]) -> Option<f64> {
        let own = &sample[self.first..];
        match self.kind {
            Kind::AtRest => None,
            Kind::Spinner { .. } => Some(own[LOAD]),
            Kind::Mover { .. } => Some(
                0.0 - dot(vector(own, 0), vector(own, 3)) - dot(vector(own, 1), vector(own, 4)),
            ),
        }
    }

    /// The results of its `load`, and of its motion in a `sample`.
    pub(super) fn results(&self, units: &Units, load: [f64; LOAD], sample: &[f64]) -> Diagnostics {
        let mut results = self.reference.results(units.density, &load);
        results.extend(self.power(sample).map(|power| ("power", power)));
        let names = ["position", "velocity", "spin", "angle"];
        for (nth, name) in (2..).zip(names).filter(|_| matches!(self.kind, Kind::Mover { .. })) {
            let axes = if units.dimensions == 3 {
                0..3
            } else if nth < 4 {
                0..2
            } else {
                2..3
            };
            let own = vector(&sample[self.first..], nth);
            results.extend(axes.map(|axis| (format!("{name}_{}", Axis::ALL[axis]), own[axis])));
        }
        results
    }
}
