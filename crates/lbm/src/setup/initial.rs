//! The flow at step 0.

use std::f64::consts::TAU;

use haloflux_core::grid::{Domain, Index};
use haloflux_core::space::length;
use haloflux_core::{Error, Result};
use haloflux_input::values::require_axes;
use haloflux_input::{Expression, VectorExpression};

use crate::config::Initial;
use crate::model::{Units, Weight};

#[derive(Clone, Debug)]
pub(crate) struct InitialFlow {
    units: Units,
    weight: Weight,
    /// In the case's units. It is empty for fluid at rest.
    velocity: Vec<Expression>,
    pressure: Option<Expression>,
    /// The vortices' peak speeds, and their wavenumbers, along x and y.
    vortex_speeds: [f64; 2],
    wavenumbers: [f64; 2],
}

impl InitialFlow {
    pub fn new(initial: &Initial, domain: &Domain, units: Units, weight: Weight) -> Result<Self> {
        if let Some(velocity) = &initial.velocity {
            require_axes("initial.velocity", velocity.len(), units.dimensions)?;
        }
        let wavenumbers = [0, 1].map(|axis| TAU / domain.shape()[axis] as f64);
        let speed = initial.taylor_green.unwrap_or(0.0) / units.speed();
        let flow = Self {
            units,
            weight,
            velocity: initial.velocity.clone().unwrap_or_default(),
            pressure: initial.pressure.clone(),
            // This ratio of the two speeds leaves the flow free of divergence.
            vortex_speeds: [speed, speed * wavenumbers[0] / wavenumbers[1]],
            wavenumbers,
        };
        units.require_subsonic("initial.velocity", flow.uniform_speed())?;
        let top_speed = if speed.is_nan() { speed } else { flow.top_speed() };
        units.require_subsonic("initial.taylor_green", top_speed)?;
        Ok(flow)
    }

    fn uniform_speed(&self) -> f64 {
        self.velocity.constant().map_or(0.0, length) / self.units.speed()
    }

    /// An upper bound, but for formulas.
    pub fn top_speed(&self) -> f64 {
        self.uniform_speed() + self.vortex_speeds[0].abs().max(self.vortex_speeds[1].abs())
    }

    pub fn is_at_rest(&self) -> bool {
        self.top_speed() == 0.0 && self.velocity.constant().is_some() && self.pressure.is_none()
    }

    /// The density less 1, and the velocity.
    pub fn at(&self, cell: Index) -> Result<(f64, [f64; 3])> {
        let (units, center) = (&self.units, self.units.center_of(cell));
        let point = units.in_case(center);
        let [u, v, w] = self.velocity.value(point, 0.0).map(|along| along / units.speed());
        let excess = self.pressure.as_ref().map_or(0.0, |pressure| {
            let at_rest =
                if pressure.varies_in_space() { self.weight.excess_at(center) } else { 0.0 };
            units.excess_at(pressure.value(point, 0.0)) - at_rest
        });
        let located = |error| at_place(error, units, center);
        units.require_subsonic("initial.velocity", length([u, v, w])).map_err(located)?;
        units.require_moderate("initial.pressure", excess).map_err(located)?;
        if self.vortex_speeds == [0.0; 2] {
            return Ok((excess, [u, v, w]));
        }
        let [x, y] = [0, 1].map(|axis| self.wavenumbers[axis] * center[axis]);
        let [a, b] = self.vortex_speeds;
        let pressure = 0.25 * (a * a * libm::cos(2.0 * x) + b * b * libm::cos(2.0 * y));
        let velocity =
            [u + a * libm::sin(x) * libm::cos(y), v - b * libm::cos(x) * libm::sin(y), w];
        Ok((excess + 3.0 * pressure, velocity))
    }
}

/// Tells at which point of the lattice a formula gave a bad value.
pub(crate) fn at_place(error: Error, units: &Units, point: [f64; 3]) -> Error {
    match error {
        Error::Setting { key, problem } => {
            Error::setting(key, format!("at {}, {problem}", units.place(point)))
        }
        other => other,
    }
}
