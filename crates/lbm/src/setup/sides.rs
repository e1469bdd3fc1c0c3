//! The sides of the domain, checked and in lattice units.

use std::array::from_fn;

use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::length;
use haloflux_core::{Error, Result};
use haloflux_input::values::{at_least, positive, require_axes, vector};
use haloflux_input::{Expression, VectorExpression};

use super::drive::{Drive, Port};
use crate::config::{Inlet, LbmConfig, Profile, Side, Solid, Turbulence};
use crate::model::{Units, Weight, steps_across};
use crate::shapes::Cap;

/// What holds at a side. One that does not exist counts as a wall at rest.
#[derive(Clone, Debug)]
pub(crate) enum Condition {
    /// With its velocity.
    Wall([f64; 3]),
    Slip,
    Inlet(Inflow),
    Outlet(Outflow),
}

#[derive(Clone, Debug)]
pub(crate) struct Outflow {
    /// In the case's units.
    pub pressure: Expression,
    /// The point of the lattice at which it has that pressure, unless the formula tells the place.
    datum: [f64; 3],
    pub is_absorbing: bool,
    /// Whether the velocity along the side is held at zero.
    pub is_normal: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Inflow {
    /// In the case's units: the velocity, or the flow rate as a vector.
    pub velocity: Vec<Expression>,
    /// The `velocity` after any ramp.
    pub settled: Vec<Expression>,
    pub is_flow_rate: bool,
    pub profile: Profile,
    pub ramp_steps: f64,
    /// Whether it rises before the time starts instead.
    pub is_spun_up: bool,
    /// With its scale in cells.
    pub turbulence: Option<Turbulence>,
}

/// What the conditions are made from.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub config: &'a LbmConfig,
    pub domain: &'a Domain,
    pub units: &'a Units,
    pub drive: &'a Drive,
    pub weight: &'a Weight,
}

/// Fails unless each inlet has a velocity with one formula for each axis, or else a flow rate.
pub(crate) fn require_inflows(config: &LbmConfig, dimensions: usize) -> Result<()> {
    for face in BoxSide::ALL {
        let Side::Inlet(inlet) = config.side(face) else { continue };
        let table = format!("{}.inlet", config.sides.key(face));
        require_inflow(inlet, dimensions).map_err(|error| error.within(&table))?;
    }
    for (name, inlet) in
        config.openings.iter().filter_map(|(name, own)| Some((name, own.inlet.as_ref()?)))
    {
        require_inflow(inlet, dimensions)
            .map_err(|error| error.within(&format!("openings.{name}.inlet")))?;
    }
    Ok(())
}

fn require_inflow(inlet: &Inlet, dimensions: usize) -> Result<()> {
    let (key, problem) = match (&inlet.flow_rate, inlet.velocity.len()) {
        (None, 0) => ("velocity", "an inlet needs it, or else a `flow_rate`"),
        (None, axes) => return require_axes("velocity", axes, dimensions),
        (Some(_), 1..) => {
            ("flow_rate", "give `flow_rate` or `velocity`, not both; `--set KEY=` removes a key")
        }
        (Some(rate), 0) if rate.varies_in_space() => (
            "flow_rate",
            "it is that of the whole side, so its formula has t in it and no x, y or z",
        ),
        (Some(_), 0) => return Ok(()),
    };
    Err(Error::setting(key, problem))
}

impl Setting<'_> {
    /// Whether heat or tracers are followed for some time, in a flow that only the default ramp would start.
    fn spins_up(self) -> bool {
        let Self { config, drive, .. } = self;
        let sides = BoxSide::ALL.into_iter().filter_map(|face| match config.side(face) {
            Side::Inlet(inlet) => Some(inlet),
            _ => None,
        });
        let mut inlets = sides.chain(config.openings.values().filter_map(|own| own.inlet.as_ref()));
        (config.heat.is_some() || !config.tracers.is_empty())
            && config.end_time.is_some()
            && !(config.is_steady || config.frozen_flow)
            && config.initial.velocity.is_none()
            && !drive.ports.iter().any(Port::is_timed)
            && !config.solids.iter().any(Solid::has_motion)
            && inlets.all(|inlet| inlet.ramp.is_none())
    }
}

impl Condition {
    pub fn all(setting @ Setting { config, .. }: Setting) -> Result<[Self; 6]> {
        let mut all = from_fn(|_| Self::Wall([0.0; 3]));
        for face in BoxSide::ALL {
            all[face.number()] = Self::new(face, setting)?;
        }
        if let [inlet] = Vec::from_iter(config.inlet_sides())[..]
            && config.openings.is_empty()
            && !all.iter().any(Self::is_open_to_pressure)
            && all[inlet.number()].fills(inlet)
        {
            let problem = "the fluid has no way out: make a side an `outlet`";
            return Err(Error::setting(config.sides.key(inlet), problem));
        }
        Ok(all)
    }

    fn new(face: BoxSide, setting: Setting) -> Result<Self> {
        let Setting { config, units, drive, .. } = setting;
        let key = config.sides.key(face);
        Ok(match config.side(face) {
            Side::Wall | Side::Periodic => Self::Wall([0.0; 3]),
            Side::Velocity(given) => {
                Self::Wall(wall_velocity(face, &format!("{key}.velocity"), given, units)?)
            }
            Side::Slip | Side::Symmetry => Self::Slip,
            open => Self::of_port(open, drive.port(face), setting)
                .map_err(|error| error.within(&key))?,
        })
    }

    /// The conditions of the `caps`.
    pub fn of_caps(caps: &[Cap], setting: Setting) -> Result<Vec<Self>> {
        let ports = setting.drive.ports.iter().filter(|port| port.face.is_none());
        let of_cap = |(cap, port): (&Cap, _)| {
            Self::of_port(&cap.side, port, setting).map_err(|error| error.within(&cap.key()))
        };
        caps.iter().zip(ports).map(of_cap).collect()
    }

    /// `side` is an inlet or an outlet.
    fn of_port(side: &Side, port: &Port, setting: Setting) -> Result<Self> {
        let Setting { config, domain, units, drive, weight } = setting;
        let outlet = match side {
            Side::Inlet(inlet) => {
                let inflow = Inflow::new(inlet, port, setting);
                return inflow.map(Self::Inlet).map_err(|error| error.within("inlet"));
            }
            Side::Outlet(outlet) => outlet,
            _ => unreachable!("only open sides have ports"),
        };
        // Sound that leaves takes the inertia of a whole domain of fluid with it.
        let is_held = drive.is_by_pressures || drive.ports.iter().any(Port::is_timed);
        let is_normal = || {
            drive.is_by_pressures || port.face.is_none_or(|face| ends_a_duct(face, config, domain))
        };
        let outflow = Outflow {
            pressure: outlet.pressure.clone(),
            datum: port.datum,
            is_absorbing: outlet.absorbing.unwrap_or(!is_held),
            is_normal: outlet.normal.unwrap_or_else(is_normal),
        };
        for time in [0.0].into_iter().chain(drive.telling_times.iter().copied()) {
            units.require_moderate(
                "outlet.pressure",
                outflow.excess(units, weight, outflow.datum, time),
            )?;
        }
        Ok(Self::Outlet(outflow))
    }

    /// Whether it is sure to bring fluid in or take it out, all the time.
    fn fills(&self, face: BoxSide) -> bool {
        let normal = |inflow: &Inflow| inflow.velocity[face.axis().index()].constant();
        self.inflow().and_then(normal).is_some_and(|speed| speed != 0.0)
    }

    pub fn inflow(&self) -> Option<&Inflow> {
        if let Self::Inlet(inflow) = self { Some(inflow) } else { None }
    }

    pub fn is_wall(&self) -> bool {
        matches!(self, Self::Wall(_))
    }

    pub fn is_slip(&self) -> bool {
        matches!(self, Self::Slip)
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
fn ends_a_duct(face: BoxSide, config: &LbmConfig, domain: &Domain) -> bool {
    let beside = BoxSide::ALL[..2 * domain.dimensions()]
        .iter()
        .filter(|other| other.axis() != face.axis() && !domain.is_periodic(other.axis().index()))
        .map(|&other| config.side(other));
    let blows_across = |other: BoxSide| {
        let Side::Inlet(inlet) = config.side(other) else { return false };
        let mut parts = inlet.velocity.iter().enumerate();
        parts.any(|(axis, part)| axis != face.axis().index() && part.constant() != Some(0.0))
    };
    config.has_duct()
        || beside.clone().any(Side::is_wall)
            && !beside.clone().any(|side| matches!(side, Side::Outlet(_)))
            && !BoxSide::ALL.into_iter().any(blows_across)
}

fn wall_velocity(face: BoxSide, key: &str, given: &[f64], units: &Units) -> Result<[f64; 3]> {
    let velocity = vector(key, given, units.dimensions)?.map(|along| along / units.speed());
    units.require_subsonic(key, length(velocity))?;
    let axis = face.axis();
    if velocity[axis.index()] == 0.0 {
        return Ok(velocity);
    }
    let problem = format!(
        "a wall slides in its own plane, so its {axis} component must be 0; the side can be an `inlet`"
    );
    Err(Error::setting(key, problem))
}

fn in_cells(Turbulence { intensity, scale }: Turbulence, units: &Units) -> Result<Turbulence> {
    if !(intensity > 0.0 && intensity <= 0.5) {
        return Err(Error::setting(
            "turbulence.intensity",
            "it is a share of the speed, above 0 and up to 0.5: 5% is 0.05",
        ));
    }
    Ok(Turbulence::new(intensity, positive("turbulence.scale", scale)? / units.cell))
}

impl Outflow {
    /// The lattice's density, less 1, that it holds at a point of its side.
    pub fn excess(&self, units: &Units, weight: &Weight, point: [f64; 3], time: f64) -> f64 {
        let point = if self.pressure.varies_in_space() { point } else { self.datum };
        units.excess_at(self.pressure.value(units.in_case(point), time)) - weight.excess_at(point)
    }
}

impl Inflow {
    fn new(inlet: &Inlet, port: &Port, setting: Setting) -> Result<Self> {
        let (Setting { config, domain, units, .. }, is_spun_up) = (setting, setting.spins_up());
        if let Some(velocity) = inlet.velocity.constant() {
            units.require_subsonic("velocity", length(velocity) / units.speed())?;
        }
        let ramp_steps = match inlet.ramp {
            _ if config.frozen_flow || is_spun_up => 0.0,
            Some(time) => at_least("ramp", time, 0.0)? / units.step,
            None if config.initial.velocity.is_some() || port.is_timed() => 0.0,
            None => (2.0 * steps_across(port.face, domain)).ceil(),
        };
        let (velocity, settled) = (port.formulas.clone(), port.settled.clone());
        let (is_flow_rate, profile) = (inlet.flow_rate.is_some(), inlet.profile);
        let turbulence = inlet.turbulence.map(|given| in_cells(given, units)).transpose()?;
        Ok(Self { velocity, settled, is_flow_rate, profile, ramp_steps, is_spun_up, turbulence })
    }

    /// The key under which the case gives its flow.
    pub fn key(&self) -> &'static str {
        if self.is_flow_rate { "flow_rate" } else { "velocity" }
    }

    /// The share of its velocity that it has after so many steps. It rises without a kink.
    pub fn ramp(&self, steps: f64) -> f64 {
        let share = if steps < self.ramp_steps { steps / self.ramp_steps } else { 1.0 };
        share * share * (3.0 - 2.0 * share)
    }

    /// The integral of the [ramp](Self::ramp): the steps in which its full velocity would deliver as much.
    pub fn full_steps(&self, steps: f64) -> f64 {
        if steps >= self.ramp_steps || self.ramp_steps == 0.0 {
            return steps - 0.5 * self.ramp_steps;
        }
        let share = steps / self.ramp_steps;
        steps * share * share * (1.0 - 0.5 * share)
    }
}
