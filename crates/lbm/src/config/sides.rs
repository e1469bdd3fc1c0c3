//! What happens at the sides of the domain.

use haloflux_core::grid::BoxSide;
use haloflux_input::Expression;
use serde::Deserialize;

/// What a side is, wherever fluid touches it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Side {
    /// The fluid sticks to it.
    #[default]
    #[serde(alias = "no_slip", alias = "no-slip")]
    Wall,
    /// A wall that slides in its own plane with this velocity.
    Velocity(Vec<f64>),
    /// It joins the side opposite, which must be periodic too.
    Periodic,
    /// The fluid slides along it without friction.
    Slip,
    /// A mirror plane, which is the same as `slip`.
    Symmetry,
    /// The velocity is given.
    #[serde(alias = "inflow")]
    Inlet(Inlet),
    /// The pressure is given. Fluid may enter through it too.
    #[serde(alias = "outflow")]
    Outlet(Outlet),
}

impl Side {
    pub(crate) fn is_wall(&self) -> bool {
        matches!(self, Self::Wall | Self::Velocity(_))
    }

    pub(crate) fn is_open(&self) -> bool {
        matches!(self, Self::Inlet(_) | Self::Outlet(_))
    }
}

/// A side with a given velocity.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Inlet {
    /// Numbers, or formulas in x, y, z and t. With a parabolic profile it is the mean.
    #[serde(default)]
    pub velocity: Vec<Expression>,
    /// In place of `velocity`, the volume that enters at right angles: in m^3/s, or in 2D m^2/s. A
    /// number or a formula in t.
    pub flow_rate: Option<Expression>,
    /// The shape that multiplies it, on each opening of the side.
    #[serde(default)]
    pub profile: Profile,
    /// The time in which it rises from rest. By default sound crosses the domain twice meanwhile,
    /// unless the flow starts with a velocity or a formula has t in it.
    pub ramp: Option<f64>,
    /// Eddies that the inflow carries. By default there are none.
    pub turbulence: Option<Turbulence>,
}

/// Isotropic eddies with von Kármán's spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Turbulence {
    /// The root mean square of each component, over the mean speed: 0.05 for 5%.
    pub intensity: f64,
    /// The integral length of the eddies.
    #[serde(alias = "length")]
    pub scale: f64,
}

impl Turbulence {
    /// Eddies of this strength and size.
    pub fn new(intensity: f64, scale: f64) -> Self {
        Self { intensity, scale }
    }
}

/// A flat part of a solid's surface that is an inlet or an outlet, at any angle.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Opening {
    /// A point on it, in the case's coordinates. By default it is the solid of its own name in an STL file.
    #[serde(alias = "point")]
    pub at: Option<Vec<f64>>,
    /// An inlet, whose velocity is given.
    #[serde(alias = "inflow")]
    pub inlet: Option<Inlet>,
    /// An outlet, whose pressure is given.
    #[serde(alias = "outflow")]
    pub outlet: Option<Outlet>,
}

impl Inlet {
    /// A uniform inlet, of numbers or formulas.
    pub fn new(velocity: impl IntoIterator<Item: Into<Expression>>) -> Self {
        let velocity = velocity.into_iter().map(Into::into).collect();
        Self { velocity, flow_rate: None, profile: Profile::Uniform, ramp: None, turbulence: None }
    }

    /// A uniform inlet that delivers this volume in a unit of time.
    pub fn with_flow_rate(rate: impl Into<Expression>) -> Self {
        Self { flow_rate: Some(rate.into()), ..Self::new([0.0; 0]) }
    }
}

/// How the velocity varies over an opening.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Profile {
    /// Not at all.
    #[default]
    Uniform,
    /// A product of parabolas on a rectangle, and otherwise a paraboloid on the nearest ellipse.
    Parabolic,
}

/// A side with a given pressure.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Outlet {
    /// A number or a formula, by default 0. Under gravity it holds in the middle of the opening, and
    /// the rest is hydrostatic, unless the formula has x, y or z in it.
    pub pressure: Expression,
    /// Whether sound leaves through it, so that only its mean pressure is held. By default it
    /// does, unless a formula has t in it or pressures drive the flow.
    pub absorbing: Option<bool>,
    /// Whether the flow crosses it at right angles, as at the end of a duct. Otherwise it is free
    /// of shear. By default it does inside a solid, at the end of a walled channel, and where
    /// pressures drive the flow.
    pub normal: Option<bool>,
}

impl Default for Outlet {
    fn default() -> Self {
        Self { pressure: 0.0.into(), absorbing: None, normal: None }
    }
}

/// A layer in which the viscosity rises towards a side, so that eddies fade before they reach it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sponge {
    /// How far it reaches into the domain.
    pub thickness: f64,
    /// Where it lies. By default, at the outlets.
    pub sides: Option<Vec<BoxSide>>,
    /// What it adds at the side itself. By default, 0.05 in lattice units.
    pub viscosity: Option<f64>,
}

impl Sponge {
    /// One of this thickness at every outlet.
    pub fn new(thickness: f64) -> Self {
        Self { thickness, sides: None, viscosity: None }
    }
}
