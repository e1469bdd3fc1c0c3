//! The keys that say what the sides do.

use std::fmt;

use haloflux_core::grid::{Axis, BoxSide};
use haloflux_core::{Error, Result};
use haloflux_input::values::require_axes;
use haloflux_input::{Expression, VectorExpression};
use haloflux_io::Placement;

use crate::physics::FluidModel;
use crate::{DnsConfig, Side, Wall};

/// What a side does, apart from its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SideKind {
    Periodic,
    Inlet,
    Outlet,
    Wall,
    Slip,
}

impl SideKind {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Inlet | Self::Outlet)
    }

    pub fn is_wall(self) -> bool {
        matches!(self, Self::Wall | Self::Slip)
    }
}

/// A wall whose keys have been checked.
#[derive(Clone, Debug)]
pub(crate) struct WallRule {
    pub side: BoxSide,
    /// The key that gave it, as in `sides.y.wall`.
    key: String,
    pub is_slip: bool,
    /// The spacing at the wall. It is negative at the high end of an axis.
    pub step_inwards: f64,
    pub temperature: Option<Expression>,
    /// Its velocity, which is empty for a wall at rest.
    velocity: Vec<Expression>,
}

/// What a wall imposes at one place and time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WallValues {
    pub velocity: [f64; 3],
    /// The gas's internal energy, if the wall has a temperature.
    pub energy: Option<f64>,
}

impl WallRule {
    pub fn at(&self, fluid: &FluidModel, position: [f64; 3], time: f64) -> WallValues {
        let energy = match (fluid, &self.temperature) {
            (FluidModel::Gas(gas), Some(own)) => {
                Some(gas.specific_heat * own.value(position, time))
            }
            _ => None,
        };
        WallValues { velocity: self.velocity[..].value(position, time), energy }
    }

    /// The key whose formula gives no sound value there, and what it gives.
    pub fn fault(&self, position: [f64; 3], time: f64) -> Option<(String, String)> {
        let velocity = self.velocity[..].value(position, time);
        let (key, problem) = match self.temperature.as_ref().map(|own| own.value(position, time)) {
            Some(value) if !(value > 0.0 && value.is_finite()) => {
                ("temperature", format!("must be positive, not {value}"))
            }
            _ if velocity.iter().all(|speed| speed.is_finite()) => return None,
            _ => ("velocity", format!("must be finite, not {velocity:?}")),
        };
        Some((format!("{}.{key}", self.key), problem))
    }
}

/// Checkpoints hold these words.
impl fmt::Display for WallRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.temperature {
            Some(temperature) => write!(f, "temperature {temperature}")?,
            None => f.write_str("adiabatic")?,
        }
        self.velocity.iter().try_for_each(|speed| write!(f, "; velocity {speed}"))
    }
}

pub(super) fn kinds(config: &DnsConfig) -> Result<[[SideKind; 2]; 3]> {
    let kind = |side: Option<&Side>| match side {
        None | Some(Side::Periodic) => SideKind::Periodic,
        Some(Side::Inlet) => SideKind::Inlet,
        Some(Side::Outlet) => SideKind::Outlet,
        Some(Side::Wall(_)) => SideKind::Wall,
        Some(Side::Slip(_)) => SideKind::Slip,
    };
    let dimensions = config.cells.len().max(1);
    config.sides.periodic_axes(dimensions, |side| kind(side) == SideKind::Periodic)?;
    Ok(Axis::ALL.map(|axis| BoxSide::both(axis).map(|side| kind(config.sides.of(side)))))
}

pub(super) fn walls(
    config: &DnsConfig,
    fluid: &FluidModel,
    placement: &Placement,
) -> Result<Vec<WallRule>> {
    let mut walls = Vec::new();
    for side in BoxSide::ALL {
        let (Wall { temperature, velocity }, is_slip) = match config.sides.of(side) {
            Some(Side::Wall(wall)) => (wall.clone(), false),
            Some(Side::Slip(wall)) => (wall.clone(), true),
            _ => continue,
        };
        let key = format!("{}.{}", config.sides.key(side), if is_slip { "slip" } else { "wall" });
        let refuse =
            |own: &str, problem: &str| Err(Error::setting(format!("{key}.{own}"), problem));
        let is_inviscid = config.gas.is_some_and(|gas| gas.dynamic_viscosity == 0.0);
        if is_inviscid && (!is_slip || temperature.is_some()) {
            let problem = "a gas without viscosity feels no friction and conducts no heat: make the side `slip`, with no temperature, or give the gas a viscosity";
            return Err(Error::setting(config.sides.key(side), problem));
        }
        if temperature.is_some() && matches!(fluid, FluidModel::Mixture(_)) {
            return refuse(
                "temperature",
                "the flames' table has no loss of heat, so its walls are adiabatic",
            );
        }
        if let Some(velocity) = &velocity {
            require_axes(&format!("{key}.velocity"), velocity.len(), config.cells.len())?;
            if is_slip {
                return refuse("velocity", "a slip wall drags nothing along: make it a `wall`");
            }
            if velocity[side.axis().index()].constant() != Some(0.0) {
                let problem = format!(
                    "a wall slides in its own plane, so its velocity along {} must be 0: use an `inlet` to blow through it",
                    side.axis()
                );
                return refuse("velocity", &problem);
            }
        }
        let velocity = velocity.unwrap_or_default();
        let (axis, end) = (side.axis().index(), side.end());
        let [spacing, _] = placement.slopes(axis, (end * config.cells[axis]) as f64);
        let step_inwards = [spacing, -spacing][end];
        walls.push(WallRule { side, key, is_slip, step_inwards, temperature, velocity });
    }
    Ok(walls)
}
