//! What happens at the sides of the domain.

use haloflux_run::Expression;
use schemars::JsonSchema;
use serde::Deserialize;

/// What each side is. Those of a periodic axis do not exist.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sides {
    /// The side where x is least.
    pub x_min: Side,
    /// The side opposite.
    pub x_max: Side,
    /// The side where y is least.
    pub y_min: Side,
    /// The side opposite.
    pub y_max: Side,
    /// The side where z is least.
    pub z_min: Side,
    /// The side opposite.
    pub z_max: Side,
}

/// What a side is, wherever fluid touches it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Side {
    /// The fluid sticks to it. `walls` can make it slide.
    #[default]
    Wall,
    /// The fluid slides along it without friction.
    Slip,
    /// A mirror plane, which is the same as `slip`.
    Symmetry,
    /// The velocity is given.
    Inlet(Inlet),
    /// The pressure is given. Fluid may enter through it too.
    Outlet(Outlet),
}

/// A side with a given velocity.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Inlet {
    /// Numbers, or formulas in x, y, z and t. With a parabolic profile it is the mean.
    pub velocity: Vec<Expression>,
    /// The shape that multiplies it, on each opening of the side.
    #[serde(default)]
    pub profile: Profile,
    /// The time in which it rises from rest. By default sound crosses the domain twice meanwhile,
    /// unless the flow starts with a velocity or a formula has t in it.
    pub ramp: Option<f64>,
}

impl Inlet {
    /// A uniform inlet.
    pub fn new(velocity: &[f64]) -> Self {
        Self {
            velocity: velocity.iter().copied().map(Expression::from).collect(),
            profile: Profile::Uniform,
            ramp: None,
        }
    }
}

/// How the velocity varies over an opening.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Outlet {
    /// By default, 0.
    pub pressure: f64,
    /// Whether sound leaves through it, so that only its mean pressure is held. By default it
    /// does, unless an inlet's formula has t in it.
    pub absorbing: Option<bool>,
    /// Whether the flow crosses it at right angles, as at the end of a duct. Otherwise it is free
    /// of shear. By default it does inside a solid, and at the end of a walled channel.
    pub normal: Option<bool>,
}

/// The name of a side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SideName {
    /// The side where x is least.
    XMin,
    /// The side opposite.
    XMax,
    /// The side where y is least.
    YMin,
    /// The side opposite.
    YMax,
    /// The side where z is least.
    ZMin,
    /// The side opposite.
    ZMax,
}

/// A layer in which the viscosity rises towards a side, so that eddies fade before they reach it.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sponge {
    /// How far it reaches into the domain.
    pub thickness: f64,
    /// Where it lies. By default, at the outlets.
    pub sides: Option<Vec<SideName>>,
    /// What it adds at the side itself. By default, 0.05 in lattice units.
    pub viscosity: Option<f64>,
}

impl Sponge {
    /// One of this thickness at every outlet.
    pub fn new(thickness: f64) -> Self {
        Self { thickness, sides: None, viscosity: None }
    }
}

/// How the sides that are walls move.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Walls {
    /// The side where x is least.
    pub x_min: Wall,
    /// The side opposite.
    pub x_max: Wall,
    /// The side where y is least.
    pub y_min: Wall,
    /// The side opposite.
    pub y_max: Wall,
    /// The side where z is least.
    pub z_min: Wall,
    /// The side opposite.
    pub z_max: Wall,
}

/// A side to which the fluid sticks.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Wall {
    /// How it slides in its own plane. By default it rests.
    pub velocity: Option<Vec<f64>>,
}
