//! The time step of a case in SI units.

use haloflux_core::grid::BoxSide;
use haloflux_core::space::length;
use haloflux_core::{Error, Result};
use haloflux_input::values::positive_if_given;

use super::drive::Drive;
use super::scalars::Scalars;
use super::scales::Scales;
use super::wall_layers::TURBULENT_DUCT;
use crate::config::LbmConfig;
use crate::model::stencil::SOUND_SPEED;

/// Mach 0.087, at which compressibility changes an unsteady drag by a few tenths of a per cent.
const DEFAULT_LATTICE_SPEED: f64 = 0.05;
/// A laminar duct's core is twice as fast as its mean, its branches are faster still, and friction adds up.
const DEFAULT_LATTICE_SPEED_IN_A_DUCT: f64 = 0.02;
/// No formula of an inlet is to pass this speed. The core of a square duct's parabola has 0.1125.
const MOST_DEFAULT_PEAK: f64 = 0.12;
/// Nor is any point of a body to pass this, round which the fluid is faster still.
const MOST_DEFAULT_TIP: f64 = 0.07;
/// Nor is the mean in a throat to pass this, whose jet is up to twice as fast.
const MOST_DEFAULT_IN_A_THROAT: f64 = 0.07;
/// A slow flow takes a shorter step than its speed asks for, to keep to this viscosity, at which
/// tau is 1, and to this difference of density between its openings.
const MOST_DEFAULT_VISCOSITY: f64 = 1.0 / 6.0;
const MOST_DEFAULT_EXCESS: f64 = 0.01;
/// The square of the phase that a pulsation's sound gains across the domain. The flow at either end
/// is then within a half of this of an incompressible one.
const MOST_SQUARED_PHASE: f64 = 0.008;
/// A pulsation shortens the default step by at most this factor.
const MOST_SHORTENING: f64 = 16.0;
/// The phase that the sound of a swaying body may gain across the domain, which would resonate at π. In a domain so large that the
/// step would shorten by more than the factor below, the echo is faint.
const MOST_BODY_PHASE: f64 = 2.0;
const MOST_SHORTENING_BY_BODY: f64 = 4.0;

/// The step, and a warning if a pulsation needs a shorter one. The speeds are the one that the case states, and that of its buoyancy.
pub(crate) fn time_step(
    config: &LbmConfig,
    scales: &Scales,
    (drive, scalars): (&Drive, &Scalars),
    [speed, rising]: [Option<f64>; 2],
) -> Result<(f64, Option<String>)> {
    let Some(viscosity) = positive_if_given("viscosity", config.viscosity)? else {
        let problem = "a case in SI units needs it, in m^2/s: air has 1.5e-5, and water 1e-6";
        return Err(Error::setting("viscosity", problem));
    };
    let (units, edges) = (&scales.units, &scales.extent.edges()[..scales.units.dimensions]);
    let at_viscosity = |in_lattice: f64| in_lattice * units.cell * units.cell / viscosity;
    let at_swing = step_for_swing(config, scales, drive, viscosity);
    let lattice_speed = positive_if_given("lattice_speed", config.lattice_speed)?;
    let at_rise =
        rising.map_or(f64::INFINITY, |rising| DEFAULT_LATTICE_SPEED * units.cell / rising);
    let at_scalars =
        scalars.longest_step(units.cell, units.dimensions, config.end_time).min(at_rise);
    // Without a speed, only buoyancy may drive the flow.
    let is_pushed = drive.force != drive.weight && config.force.is_some()
        || drive.fall > 0.0 && rising.is_none();
    let is_undriven = !scalars.all.is_empty() && !is_pushed;
    let step = match (config.tau, lattice_speed, speed.or(lattice_speed.and(rising))) {
        (Some(_), Some(_), _) => {
            let problem = "give `tau` or `lattice_speed`, not both: each sets the time step";
            return Err(Error::setting("tau", problem));
        }
        (Some(tau), None, _) => at_viscosity((require_tau("tau", tau)? - 0.5) / 3.0),
        (None, Some(in_lattice), Some(speed)) => in_lattice * units.cell / speed,
        (None, None, Some(speed)) => {
            let resistance = channel_resistance(config, edges);
            let drop = drive.fall.max(resistance * viscosity * units.density * speed);
            let at_pressure =
                units.cell * (MOST_DEFAULT_EXCESS * units.density / (3.0 * drop)).sqrt();
            let is_turbulent =
                config.wall_model.unwrap_or(speed * scales.length >= TURBULENT_DUCT * viscosity);
            let in_lattice = match config.has_duct() && !is_turbulent {
                true => DEFAULT_LATTICE_SPEED_IN_A_DUCT,
                false => DEFAULT_LATTICE_SPEED,
            };
            let steady = (in_lattice * units.cell / speed)
                .min(at_viscosity(MOST_DEFAULT_VISCOSITY))
                .min(at_pressure)
                .min(MOST_DEFAULT_IN_A_THROAT * units.cell / drive.throat_speed)
                .min(MOST_DEFAULT_PEAK * units.cell / drive.peak_speed)
                .min(MOST_DEFAULT_TIP * units.cell / drive.body_speed)
                .min(at_scalars);
            let at_sway = MOST_BODY_PHASE * SOUND_SPEED * units.cell
                / (drive.body_swing * scales.extent.longest_edge());
            let steady = steady.min(at_sway.max(steady / MOST_SHORTENING_BY_BODY));
            config.recorded_step.unwrap_or(steady.min(at_swing).max(steady / MOST_SHORTENING))
        }
        (None, None, None) if config.darcy_flow.is_some() => {
            at_viscosity(MOST_DEFAULT_VISCOSITY).min(at_scalars)
        }
        (None, None, None) if is_undriven => {
            config.recorded_step.unwrap_or(at_viscosity(MOST_DEFAULT_VISCOSITY).min(at_scalars))
        }
        (None, _, None) => {
            return Err(Error::setting(
                "speed",
                "give the flow's typical speed in m/s, which sets the time step: no inlet, sliding wall, moving body, gravity or uniform initial velocity tells it",
            ));
        }
    };
    if !step.is_normal() {
        let problem = format!("with this speed and resolution a step would last {step:e} s");
        return Err(Error::setting("viscosity", problem));
    }
    // At three times the step the error is about 3%.
    let warning = speed.filter(|_| step > 3.0 * at_swing).map(|speed| {
        format!(
            "an input pulsates too fast for the lattice's sound to cross the domain, so the fluid is far from incompressible: set `lbm.lattice_speed` to {:.1e}, or shorten the domain",
            at_swing * speed / units.cell
        )
    });
    Ok((step, warning))
}

/// Poiseuille's 12 / H² for each pair of the domain's walls, added up.
fn channel_friction(config: &LbmConfig, edges: &[f64]) -> f64 {
    let is_walled = |axis: usize| (0..2).all(|end| config.side(BoxSide::at(axis, end)).is_wall());
    let gaps = edges.iter().enumerate().filter(|(axis, _)| is_walled(*axis));
    gaps.map(|(_, gap)| 12.0 / (gap * gap)).sum()
}

/// The pressure, over the viscosity, the density and the speed, that pushes an inflow between the
/// domain's walls.
fn channel_resistance(config: &LbmConfig, edges: &[f64]) -> f64 {
    let lengths = config.inlet_sides().filter_map(|face| edges.get(face.axis().index()));
    lengths.fold(0.0, |most, edge| most.max(channel_friction(config, edges) * edge))
}

/// The longest step at which the fluid follows a pulsation as an incompressible one would. A wave
/// in a duct has k² c² = ω |iω + r|, where r is the friction per mass and speed.
fn step_for_swing(config: &LbmConfig, scales: &Scales, drive: &Drive, viscosity: f64) -> f64 {
    let ([frequency, weight], units) = (drive.swing, &scales.units);
    let edges = &scales.extent.edges()[..units.dimensions];
    let friction = match config.has_duct() {
        true => viscosity * (32.0 / (scales.length * scales.length)),
        false => viscosity * channel_friction(config, edges),
    };
    let way = |face: Option<BoxSide>| {
        face.map_or(length(scales.extent.edges()), |face| {
            scales.extent.edges()[face.axis().index()]
        })
    };
    let ways = drive.ports.iter().map(|port| way(port.face));
    let rate = (weight * frequency * frequency.hypot(friction) / MOST_SQUARED_PHASE).sqrt();
    SOUND_SPEED * units.cell / (ways.fold(0.0, f64::max) * rate)
}

pub(crate) fn require_tau(key: &str, tau: f64) -> Result<f64> {
    if tau > 0.5 && tau.is_finite() {
        return Ok(tau);
    }
    let problem = format!("tau must be above 0.5, where the viscosity is zero, but is {tau}");
    Err(Error::setting(key, problem))
}
