//! The `[dns]` table of a case. A gas takes any consistent units, and flames take SI units. Vectors
//! have one entry per axis.

use std::collections::BTreeMap;
use std::path::PathBuf;

use haloflux_core::grid::BoxSide;
use haloflux_input::Expression;
use haloflux_run::{Averages, Sides};
use serde::Deserialize;

/// A direct simulation. It takes either `gas` or `flamelets`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DnsConfig {
    /// Cells along each axis. The grid's points are their middles.
    pub cells: Vec<usize>,
    /// The edges of the domain.
    pub size: Vec<f64>,
    /// Its low corner. By default, zero.
    pub origin: Option<Vec<f64>>,
    /// The axes whose cells differ.
    #[serde(default)]
    pub stretch: Stretches,
    /// What the sides do. By default they are periodic.
    #[serde(default)]
    pub sides: Sides<Side>,
    /// How firmly open sides hold their pressure or speed, in crossings of the domain by sound. More
    /// reflects more. By default 0.15, or 1 with a jet.
    pub relaxation: Option<f64>,
    /// An ideal gas.
    pub gas: Option<IdealGas>,
    /// A mixture that burns.
    pub flamelets: Option<Flamelets>,
    /// The state at time zero, in x, y and z. Outlets and sponges take it for the surroundings.
    #[serde(default)]
    pub initial: State,
    /// What enters by the inlets, in x, y, z and t. What it leaves out is as in `initial`.
    pub inlet: Option<State>,
    /// A jet that enters by the low end of x. The rest of the inlet is its co-flow.
    pub jet: Option<Jet>,
    /// A body force per volume: numbers, or formulas in x, y, z and t.
    pub force: Option<Vec<Expression>>,
    /// A body force per mass.
    pub gravity: Option<Vec<f64>>,
    /// The mean velocity of all the mass, which a uniform force holds along each periodic axis. It
    /// fixes the mass flow.
    pub bulk_velocity: Option<Vec<f64>>,
    /// Layers in which the velocity and the pressure are drawn towards their initial values.
    #[serde(default)]
    pub sponges: Vec<Sponge>,
    /// What removes the shortest waves.
    #[serde(default)]
    pub filter: Filter,
    /// Running means and variances. By default there are none.
    pub averages: Option<Averages>,
    /// The last step lands on this time.
    pub end_time: Option<f64>,
    /// A step's share of the longest stable one. By default, 0.9.
    pub cfl: Option<f64>,
    /// The length of every step, in place of `cfl`.
    pub time_step: Option<f64>,
}

impl DnsConfig {
    /// A periodic box, with no fluid, state or end yet.
    pub fn new(cells: &[usize], size: &[f64]) -> Self {
        Self { cells: cells.to_vec(), size: size.to_vec(), ..Self::default() }
    }
}

/// An ideal gas with constant specific heats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct IdealGas {
    /// It may be zero.
    pub dynamic_viscosity: f64,
    /// Makes the viscosity depend on the temperature.
    pub sutherland: Option<Sutherland>,
    /// Makes the viscosity a power of the temperature, in place of that.
    pub power_law: Option<PowerLaw>,
    /// The ratio of specific heats. By default, 1.4.
    pub gamma: Option<f64>,
    /// Pressure over density and temperature. By default 287.05, as for air in J/(kg K).
    pub gas_constant: Option<f64>,
    /// The Prandtl number. By default, 0.72.
    pub prandtl: Option<f64>,
}

impl IdealGas {
    /// Air, but for its viscosity, which is constant.
    pub fn with_viscosity(dynamic_viscosity: f64) -> Self {
        Self { dynamic_viscosity, ..Self::default() }
    }
}

/// Sutherland's law: the viscosity goes as T^1.5 / (T + `constant`).
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sutherland {
    /// The temperature at which the gas has its `dynamic_viscosity`.
    pub temperature: f64,
    /// A temperature: 110.4 K for air.
    pub constant: f64,
}

impl Sutherland {
    /// The law with these keys.
    pub fn new(temperature: f64, constant: f64) -> Self {
        Self { temperature, constant }
    }
}

/// A viscosity that goes as a power of the temperature.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PowerLaw {
    /// The temperature at which the gas has its `dynamic_viscosity`.
    pub temperature: f64,
    /// The power, from 0 to 1. It is about 0.7 for air.
    pub exponent: f64,
}

impl PowerLaw {
    /// The law with these keys.
    pub fn new(temperature: f64, exponent: f64) -> Self {
        Self { temperature, exponent }
    }
}

/// Chemistry by a table of premixed flames of one fuel in air.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Flamelets {
    /// CSV files, or those built in: `syngas-0.6`, `syngas-0.8`, `syngas-1.0` and `methane-1.0`.
    pub flames: Vec<PathBuf>,
    /// The true speed of sound over the simulated one. Steps grow with it. By default, 1.
    pub sound_speed_reduction: Option<f64>,
    /// The weight of each species' mass fraction in the progress variable. By default 1 for H2O and
    /// CO2, where the flames have them, and also for CO and H2 if the sum would not rise without them.
    pub progress_species: Option<BTreeMap<String, f64>>,
}

/// A state, as numbers or formulas. A gas takes two of `pressure`, `temperature` and `density`. A
/// mixture takes `progress`, and `mixture_fraction` or `equivalence_ratio`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct State {
    /// By default, at rest.
    pub velocity: Option<Vec<Expression>>,
    /// A mixture's pressure is counted from that of its flames, and is zero by default.
    pub pressure: Option<Expression>,
    /// Of a gas.
    pub temperature: Option<Expression>,
    /// Of a gas.
    pub density: Option<Expression>,
    /// From 0, fresh, which is the default, to 1, burnt.
    pub progress: Option<Expression>,
    /// The share of the mass that came in as fuel.
    pub mixture_fraction: Option<Expression>,
    /// The ratio of fuel to air, over the stoichiometric one.
    pub equivalence_ratio: Option<Expression>,
}

/// What a side does.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Side {
    /// It joins the side opposite, which must be periodic too.
    #[default]
    Periodic,
    /// Fluid enters as `inlet` says. Sound leaves, unless it would spoil a change of speed or a flame's supply.
    #[serde(alias = "inflow")]
    Inlet,
    /// Fluid and sound leave. Fluid that is drawn in is as it was there at time zero.
    #[serde(alias = "outflow")]
    Outlet,
    /// The fluid sticks to it.
    #[serde(alias = "no_slip", alias = "no-slip")]
    Wall(Wall),
    /// The fluid slides along it without friction. Unless it has a temperature, it is a mirror plane.
    #[serde(alias = "symmetry")]
    Slip(Wall),
}

/// A wall, in numbers or formulas in x, y, z and t. By default it is at rest, and no heat crosses it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Wall {
    /// The temperature at which it is held.
    pub temperature: Option<Expression>,
    /// The velocity with which it slides in its own plane.
    pub velocity: Option<Vec<Expression>>,
}

/// A periodic axis cannot be stretched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Stretches {
    /// Along x.
    pub x: Option<Stretching>,
    /// Along y.
    pub y: Option<Stretching>,
    /// Along z.
    pub z: Option<Stretching>,
}

/// Cells that are narrowest at the walls or at one place, and widen smoothly from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Stretching {
    /// The widest cell over the narrowest.
    pub ratio: f64,
    /// The coordinate of the narrowest. By default they are at the axis' no-slip walls, or else in its middle.
    #[serde(alias = "centre")]
    pub center: Option<f64>,
}

/// A round jet, or in 2D a plane one. What it leaves out is as in its co-flow.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Jet {
    /// Of the nozzle, or the width of the slot.
    pub diameter: f64,
    /// Along x.
    pub velocity: f64,
    /// Its y, and in 3D its z. By default, the middle of the side.
    #[serde(alias = "centre")]
    pub center: Option<Vec<f64>>,
    /// The momentum thickness of its shear layer. By default, a twentieth of the diameter.
    pub thickness: Option<f64>,
    /// The slope of its edge in the initial state. By default, 0.08.
    pub spread: Option<f64>,
    /// Of a gas.
    pub temperature: Option<f64>,
    /// Of a mixture.
    pub progress: Option<f64>,
    /// Of a mixture.
    pub mixture_fraction: Option<f64>,
    /// In place of that.
    pub equivalence_ratio: Option<f64>,
    /// The RMS of each component of the velocity in its shear layer, over its own. By default, none.
    pub perturbation: Option<f64>,
    /// Picks the perturbation's random waves.
    #[serde(default)]
    pub seed: u64,
}

/// A layer along some sides. Its strength rises as the square of the depth.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sponge {
    /// How far it reaches into the domain.
    pub thickness: f64,
    /// Where it lies. By default, at the outlets.
    pub sides: Option<Vec<BoxSide>>,
    /// Its rate at the side, per unit of time.
    pub strength: f64,
}

impl Sponge {
    /// One at every outlet.
    pub fn new(thickness: f64, strength: f64) -> Self {
        Self { thickness, sides: None, strength }
    }
}

/// A compact filter of tenth order.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Filter {
    /// Steps between its uses. With 0 it is off.
    pub every: u64,
    /// From 0 to below 0.5. The higher, the less it removes.
    pub alpha: f64,
}

impl Default for Filter {
    fn default() -> Self {
        Self { every: 5, alpha: 0.49 }
    }
}
