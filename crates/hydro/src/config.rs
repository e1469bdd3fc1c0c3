//! The `[hydro]` table of a case, in any consistent units. Vectors have one number per axis.

use haloflux_input::{Cuboid, Expression, Sphere};
use haloflux_run::Sides;
use serde::Deserialize;

/// A problem of gas dynamics.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HydroConfig {
    /// Cells along each axis: one number, two or three.
    pub cells: Vec<usize>,
    /// The edges of the domain.
    pub size: Vec<f64>,
    /// Its low corner. By default, zero.
    pub origin: Option<Vec<f64>>,
    /// Whether x is a radius. By default it is not.
    #[serde(default)]
    pub geometry: Geometry,
    /// A uniform acceleration. By default there is none.
    pub gravity: Option<Vec<f64>>,
    /// The ratio of specific heats. By default, 1.4.
    pub gamma: Option<f64>,
    /// What the sides do. By default they are walls.
    #[serde(default)]
    pub sides: Sides<Side>,
    /// The gas at time zero. The first state fills the domain, and each other is painted over it.
    pub states: Vec<GasState>,
    /// The last step lands on this time.
    pub end_time: Option<f64>,
    /// Whether the kinetic energy that the remap destroys heats the gas. By default it does. Without
    /// that, as in CloverLeaf, strong shocks converge to the wrong jump.
    pub conserve_energy: Option<bool>,
    /// The share of a cell that sound may cross in a step. By default, 0.7.
    pub cfl: Option<f64>,
    /// The cap on the first step. By default, a tenth of the stable one.
    pub initial_time_step: Option<f64>,
    /// The cap on every step.
    pub max_time_step: Option<f64>,
    /// The cap on a step over the one before. By default, 1.5.
    pub time_step_rise: Option<f64>,
}

impl HydroConfig {
    /// A closed box with no end time.
    pub fn new(cells: &[usize], size: &[f64], states: Vec<GasState>) -> Self {
        Self {
            cells: cells.to_vec(),
            size: size.to_vec(),
            origin: None,
            geometry: Geometry::default(),
            gravity: None,
            gamma: None,
            sides: Sides::default(),
            states,
            end_time: None,
            conserve_energy: None,
            cfl: None,
            initial_time_step: None,
            max_time_step: None,
            time_step_rise: None,
        }
    }
}

/// What the grid's axes stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Geometry {
    /// They are straight, and at right angles.
    #[default]
    #[serde(alias = "cartesian")]
    Planar,
    /// In 1D or 2D, x is the distance from an axis, and y runs along that.
    #[serde(alias = "cylindrical")]
    Axisymmetric,
    /// In 1D, x is the distance from a centre.
    Spherical,
}

/// What a side does.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Side {
    /// A wall. The gas has no viscosity, so it slips: `slip` and `symmetry` mean the same.
    #[default]
    #[serde(alias = "slip", alias = "symmetry", alias = "reflecting")]
    Wall,
    /// It joins the side opposite, which must be periodic too.
    Periodic,
    /// Gas and waves leave through it, and gas enters as it is just inside.
    #[serde(alias = "outflow")]
    Outlet,
    /// Given gas enters through it.
    #[serde(alias = "inflow")]
    Inlet(Inlet),
}

/// The gas that enters by a side, in numbers or formulas in x, y, z and t. What is left out is as
/// beside the side at time zero. Slower than sound, it keeps its velocity and its energy per mass, and
/// takes its pressure from the flow.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Inlet {
    /// Mass per volume.
    pub density: Option<Expression>,
    /// The pressure.
    pub pressure: Option<Expression>,
    /// Internal energy per mass, in place of the pressure.
    pub energy: Option<Expression>,
    /// The velocity, which the side's nodes keep.
    pub velocity: Option<Vec<Expression>>,
}

/// The gas in a region, in numbers or formulas in x, y and z. It takes one of `pressure`, `energy` and `deposit`, and unless it is the
/// first, one of `box`, `circle` or `sphere`, and `point`. A cell is painted if its centre lies in or on the shape.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GasState {
    /// Mass per volume.
    pub density: Expression,
    /// The pressure.
    pub pressure: Option<Expression>,
    /// Internal energy per mass.
    pub energy: Option<Expression>,
    /// The internal energy of all its cells together, however many they are.
    pub deposit: Option<f64>,
    /// By default, at rest.
    pub velocity: Option<Vec<Expression>>,
    /// The key `box`.
    #[serde(rename = "box")]
    pub rectangle: Option<Cuboid>,
    /// A disc, or in 3D a ball.
    #[serde(alias = "sphere")]
    pub circle: Option<Sphere>,
    /// The one cell that holds this point.
    pub point: Option<Vec<f64>>,
}

impl GasState {
    /// Still gas, with no shape yet.
    pub fn at_rest(density: f64, pressure: f64) -> Self {
        Self { density: density.into(), pressure: Some(pressure.into()), ..Self::default() }
    }
}
