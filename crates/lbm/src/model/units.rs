//! Between the units of a case and those of the lattice.

use std::array::from_fn;

use haloflux_core::grid::Index;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::{self, short};

use super::stencil::SOUND_SPEED;

/// What the lattice's units are worth in the case's. For a case in lattice units all are 1 on the finest
/// level, and no conversion changes a bit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Units {
    pub is_si: bool,
    pub dimensions: usize,
    /// The edge of a cell.
    pub cell: f64,
    /// The length of a step.
    pub step: f64,
    pub density: f64,
    /// The low corner of the domain.
    pub origin: [f64; 3],
    /// The pressure where the lattice's density is 1.
    pub base_pressure: f64,
}

impl Units {
    pub fn lattice(dimensions: usize) -> Self {
        Self {
            is_si: false,
            dimensions,
            cell: 1.0,
            step: 1.0,
            density: 1.0,
            origin: [0.0; 3],
            base_pressure: 0.0,
        }
    }

    pub fn speed(&self) -> f64 {
        self.cell / self.step
    }

    pub fn viscosity(&self) -> f64 {
        self.cell * self.speed()
    }

    pub fn pressure(&self) -> f64 {
        self.density * self.speed() * self.speed()
    }

    /// In 2D it is a length, and forces and flows are per depth.
    pub fn area(&self) -> f64 {
        if self.dimensions == 3 { self.cell * self.cell } else { self.cell }
    }

    /// In 2D it is an area.
    pub fn volume(&self) -> f64 {
        self.area() * self.cell
    }

    /// The lattice's density, less 1, at a pressure of the case.
    pub fn excess_at(&self, pressure: f64) -> f64 {
        3.0 * (pressure - self.base_pressure) / self.pressure()
    }

    /// The case's pressure where the lattice's density is `1 + excess`.
    pub fn pressure_at(&self, excess: f64) -> f64 {
        excess / 3.0 * self.pressure() + self.base_pressure
    }

    /// In cells from the low corner. In 2D, z is zero.
    pub fn center_of(&self, cell: Index) -> [f64; 3] {
        from_fn(|axis| if axis < self.dimensions { cell[axis] as f64 + 0.5 } else { 0.0 })
    }

    /// Where the case has a point of the lattice.
    pub fn in_case(&self, point: [f64; 3]) -> [f64; 3] {
        from_fn(|axis| self.origin[axis] + point[axis] * self.cell)
    }

    /// Where the lattice has a point of the case.
    pub fn in_cells(&self, point: [f64; 3]) -> [f64; 3] {
        from_fn(|axis| self.cells_in(point[axis] - self.origin[axis]))
    }

    /// Metres are rounded to a millionth of a cell, so that a face that is meant to pass through
    /// cell centres does.
    pub fn cells_in(&self, length: f64) -> f64 {
        const GRAIN: f64 = (1 << 20) as f64;
        if self.is_si { (length / self.cell * GRAIN).round() / GRAIN } else { length / self.cell }
    }

    /// The first step at or after a time of the case.
    pub fn steps_in(&self, time: f64) -> u64 {
        haloflux_run::steps_in(time, self.step)
    }

    /// A point of the lattice, for a message.
    pub fn place(&self, point: [f64; 3]) -> String {
        phrases::point(&self.in_case(point)[..self.dimensions]) + self.named(" m", "")
    }

    /// The word for a unit.
    pub fn named(&self, si: &'static str, lattice: &'static str) -> &'static str {
        if self.is_si { si } else { lattice }
    }

    /// Fails unless a speed in cells per step, which the case gives at `key`, is below that of sound.
    pub fn require_subsonic(&self, key: &str, speed: f64) -> Result<()> {
        let problem = match self.is_si {
            _ if speed < SOUND_SPEED => return Ok(()),
            _ if !speed.is_finite() => format!("a speed must be finite, and is {speed}"),
            true => format!(
                "{} m/s is {} cells per step, which is not below the lattice's speed of sound, 0.577: raise `speed`, or lower `lattice_speed` or `tau`",
                short(speed * self.speed()),
                short(speed)
            ),
            false => format!(
                "speeds are in cells per step, and {speed} is not below that of sound, 0.577: try 0.1 or less"
            ),
        };
        Err(Error::setting(key, problem))
    }

    /// Fails unless a lattice density, less 1, that a pressure at `key` leads to is moderate.
    pub fn require_moderate(&self, key: &str, excess: f64) -> Result<()> {
        if excess.abs() < 0.5 {
            return Ok(());
        }
        let remedy = self.named(
            "lower `lattice_speed` or `tau`",
            "pressures are in lattice units, so keep them below 0.01",
        );
        let density = short(1.0 + excess);
        let problem =
            format!("it makes the lattice's density {density}, which should be near 1: {remedy}");
        Err(Error::setting(key, problem))
    }
}
