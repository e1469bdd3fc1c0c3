//! The sides of the domain, checked and in lattice units.

use std::array::from_fn;

use haloflux_core::grid::{Axis, Domain};
use haloflux_core::{Error, Result};
use haloflux_io::space::length;
use haloflux_run::Expression;
use haloflux_run::values::{at_least, constants, require_axes, vector};

use crate::face::Face;
use crate::units::Units;
use crate::{Inlet, LbmConfig, Profile, Side};

/// What holds at a side. One that does not exist counts as a wall at rest.
#[derive(Clone, Debug)]
pub(crate) enum Condition {
    /// With its velocity.
    Wall([f64; 3]),
    Slip,
    Inlet(Inflow),
    Outlet(Outflow),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Outflow {
    /// The density less 1.
    pub excess: f64,
    pub is_absorbing: bool,
    /// Whether the velocity along the side is held at zero.
    pub is_normal: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Inflow {
    /// In the case's units.
    pub velocity: Vec<Expression>,
    pub profile: Profile,
    pub ramp_steps: f64,
}

impl Condition {
    pub fn all(config: &LbmConfig, domain: &Domain, units: &Units) -> Result<[Self; 6]> {
        let mut all = from_fn(|_| Self::Wall([0.0; 3]));
        for face in Face::ALL {
            all[face.number()] = Self::new(face, config, domain, units)?;
        }
        let inlets: Vec<_> =
            Face::ALL.into_iter().filter(|face| all[face.number()].inflow().is_some()).collect();
        match inlets[..] {
            [inlet]
                if !all.iter().any(Self::is_open_to_pressure)
                    && Self::fills(&all[inlet.number()], inlet) =>
            {
                Err(Error::setting(
                    config.sides.key(inlet.name()),
                    "the fluid has no way out: make a side an `outlet`",
                ))
            }
            _ => Ok(all),
        }
    }

    fn new(face: Face, config: &LbmConfig, domain: &Domain, units: &Units) -> Result<Self> {
        let key = config.sides.key(face.name());
        Ok(match face.side(config) {
            Side::Wall | Side::Periodic => Self::Wall([0.0; 3]),
            Side::Velocity(given) => {
                Self::Wall(wall_velocity(face, &format!("{key}.velocity"), given, units)?)
            }
            Side::Slip | Side::Symmetry => Self::Slip,
            Side::Inlet(inlet) => Self::Inlet(
                Inflow::new(inlet, config, face.crossing_steps(domain), units)
                    .map_err(|error| error.within(&format!("{key}.inlet")))?,
            ),
            Side::Outlet(outlet) => {
                let is_unsteady = |face: Face| matches!(face.side(config), Side::Inlet(inlet) if inlet.velocity.iter().any(Expression::varies_in_time));
                let excess = units.excess_at(outlet.pressure);
                units.require_moderate(&format!("{key}.outlet.pressure"), excess)?;
                Self::Outlet(Outflow {
                    excess,
                    is_absorbing: outlet
                        .absorbing
                        .unwrap_or(!Face::ALL.into_iter().any(is_unsteady)),
                    is_normal: outlet.normal.unwrap_or_else(|| ends_a_duct(face, config, domain)),
                })
            }
        })
    }

    /// Whether it is sure to bring fluid in or take it out, all the time.
    fn fills(&self, face: Face) -> bool {
        self.inflow()
            .and_then(|inflow| inflow.velocity[face.axis].constant())
            .is_some_and(|speed| speed != 0.0)
    }

    pub fn inflow(&self) -> Option<&Inflow> {
        if let Self::Inlet(inflow) = self { Some(inflow) } else { None }
    }

    pub fn is_open_to_pressure(&self) -> bool {
        matches!(self, Self::Outlet(_))
    }

    /// Whether fluid passes through it.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Inlet(_) | Self::Outlet(_))
    }

    /// How it slides, if it is a wall.
    pub fn sliding(&self) -> [f64; 3] {
        if let Self::Wall(velocity) = self { *velocity } else { [0.0; 3] }
    }
}

/// Whether walls guide the flow to this side, and nothing sends it along the side.
fn ends_a_duct(face: Face, config: &LbmConfig, domain: &Domain) -> bool {
    let beside = Face::ALL[..2 * domain.dimensions()]
        .iter()
        .filter(|other| other.axis != face.axis && !domain.is_periodic(other.axis))
        .map(|other| other.side(config));
    let blows_across = |other: Face| match other.side(config) {
        Side::Inlet(inlet) => (0..)
            .zip(&inlet.velocity)
            .any(|(axis, formula)| axis != face.axis && formula.constant() != Some(0.0)),
        _ => false,
    };
    config.has_duct()
        || beside.clone().any(Side::is_wall)
            && !beside.clone().any(|side| matches!(side, Side::Outlet(_)))
            && !Face::ALL.into_iter().any(blows_across)
}

fn wall_velocity(face: Face, key: &str, given: &[f64], units: &Units) -> Result<[f64; 3]> {
    let velocity = vector(key, given, units.dimensions)?.map(|along| along / units.speed());
    units.require_subsonic(key, length(velocity))?;
    let axis = Axis::ALL[face.axis];
    match velocity[face.axis] {
        0.0 => Ok(velocity),
        _ => Err(Error::setting(
            key,
            format!(
                "a wall slides in its own plane, so its {axis} component must be 0; the side can be an `inlet`"
            ),
        )),
    }
}

impl Inflow {
    fn new(inlet: &Inlet, config: &LbmConfig, crossing_steps: f64, units: &Units) -> Result<Self> {
        require_axes("velocity", inlet.velocity.len(), units.dimensions)?;
        if let Some(velocity) = constants(&inlet.velocity) {
            units.require_subsonic("velocity", length(velocity) / units.speed())?;
        }
        let ramp_steps = match inlet.ramp {
            Some(time) => at_least("ramp", time, 0.0)? / units.step,
            None if config.initial.velocity.is_some()
                || inlet.velocity.iter().any(Expression::varies_in_time) =>
            {
                0.0
            }
            None => (2.0 * crossing_steps).ceil(),
        };
        Ok(Self { velocity: inlet.velocity.clone(), profile: inlet.profile, ramp_steps })
    }

    /// The share of its velocity that it has after so many steps. It rises without a kink.
    pub fn ramp(&self, steps: f64) -> f64 {
        let share = if steps < self.ramp_steps { steps / self.ramp_steps } else { 1.0 };
        share * share * (3.0 - 2.0 * share)
    }
}
