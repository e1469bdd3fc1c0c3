//! The tables `heat` and `tracers` of a solver. All values are in SI units.

use std::collections::BTreeMap;

use haloflux_input::{Cuboid, Expression, Sphere};
use serde::Deserialize;

/// The temperature. It may be in kelvins or in degrees Celsius, but in the same throughout.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Heat {
    /// The fluid's thermal diffusivity, in m^2/s.
    pub diffusivity: Option<f64>,
    /// In place of `diffusivity`: the fluid's conductivity, in W/(m K).
    pub conductivity: Option<f64>,
    /// The fluid's specific heat, in J/(kg K). It is needed if anything is given in watts. Default: 1.
    #[serde(alias = "specific_heat")]
    pub heat_capacity: Option<f64>,
    /// The temperature at the start, and of fluid that enters where none is given: a number, or a formula in x, y and z.
    pub initial: Option<Expression>,
    /// The heat released in the fluid, in W/m^3: a number, or a formula in x, y, z and t.
    pub source: Option<Expression>,
    /// Parts of the fluid in which a given power is released.
    pub sources: Vec<LocalSource>,
    /// Makes warm fluid rise, by Boussinesq's approximation.
    pub buoyancy: Option<Buoyancy>,
    /// What holds on a boundary, by its name. A wall without an entry is adiabatic.
    pub boundaries: BTreeMap<String, HeatBoundary>,
    /// The solids that conduct, by their names.
    pub solids: BTreeMap<String, Conductor>,
    /// What Nusselt numbers refer to.
    pub nusselt: Nusselt,
}

/// The force on the fluid is -density * expansion * (T - reference) * gravity.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Buoyancy {
    /// The coefficient of thermal expansion, in 1/K.
    pub expansion: f64,
    /// In m/s^2. It points down.
    pub gravity: Vec<f64>,
    /// The temperature at which the fluid neither rises nor sinks. Default: that of the fluid that enters, or else the initial one.
    pub reference: Option<f64>,
}

/// One of a temperature, a flux, a power, and a transfer coefficient. Each is a number, or a formula in x, y, z and t.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct HeatBoundary {
    /// The boundary's temperature.
    pub temperature: Option<Expression>,
    /// The heat that enters, in W/m^2.
    pub heat_flux: Option<Expression>,
    /// The heat that enters through the whole boundary, evenly, in W or in 2D W/m.
    #[serde(alias = "power")]
    pub heat_flow: Option<Expression>,
    /// In W/(m^2 K). The flux that enters is this times `ambient` less the boundary's temperature.
    pub transfer_coefficient: Option<Expression>,
    /// The temperature beyond a `transfer_coefficient`.
    pub ambient: Option<Expression>,
}

/// A solid through which heat is conducted.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Conductor {
    /// In W/(m K).
    pub conductivity: f64,
    /// In kg/m^3. A steady case needs none.
    pub density: Option<f64>,
    /// The specific heat, in J/(kg K). A steady case needs none.
    #[serde(alias = "specific_heat")]
    pub heat_capacity: Option<f64>,
    /// The heat released evenly in the whole solid, in W or in 2D W/m: a number, or a formula in t.
    pub power: Option<Expression>,
    /// The heat released, in W/m^3: a number, or a formula in x, y, z and t.
    pub source: Option<Expression>,
    /// The temperature at the start. Default: the fluid's.
    pub initial: Option<Expression>,
}

/// A source that is spread evenly over the fluid in one of a `box`, a `sphere` and a mesh's `region`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LocalSource {
    /// A box along the axes.
    pub r#box: Option<Cuboid>,
    /// A ball, or in 2D a disc.
    pub sphere: Option<Sphere>,
    /// The name of a region of the mesh.
    pub region: Option<String>,
    /// What is released each second: watts, or an amount of a tracer. In 2D it is for each metre. A number, or a formula in t.
    #[serde(alias = "rate")]
    pub power: Expression,
}

/// The references of all Nusselt numbers. By default they follow from the kind of flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Nusselt {
    /// In m.
    pub length: Option<f64>,
    /// The temperature from which a wall's is counted.
    pub temperature: Option<f64>,
}

/// A substance that the flow carries, and that does not act on it. Its concentration is an amount in each m^3, in any unit.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Tracer {
    /// In m^2/s.
    pub diffusivity: f64,
    /// The share that decays each second, in 1/s. Default: 0.
    #[serde(default)]
    pub decay: f64,
    /// The concentration at the start: a number, or a formula in x, y and z. Default: 0.
    pub initial: Option<Expression>,
    /// What is released in each m^3 and second: a number, or a formula in x, y, z and t.
    pub source: Option<Expression>,
    /// Parts of the fluid in which a given amount is released each second.
    #[serde(default)]
    pub sources: Vec<LocalSource>,
    /// What holds on a boundary, by its name. Without an entry a wall is sealed, and the fluid that enters is clean.
    #[serde(default)]
    pub boundaries: BTreeMap<String, TracerBoundary>,
}

/// One of a concentration, a flux, a flow, and a transfer coefficient. Each is a number, or a formula in x, y, z and t.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct TracerBoundary {
    /// The concentration on the boundary.
    pub concentration: Option<Expression>,
    /// What enters through each m^2 in a second.
    pub flux: Option<Expression>,
    /// What enters through the whole boundary in a second, evenly.
    pub flow: Option<Expression>,
    /// In m/s. The flux that enters is this times `ambient` less the boundary's concentration.
    pub transfer_coefficient: Option<Expression>,
    /// The concentration beyond a `transfer_coefficient`.
    pub ambient: Option<Expression>,
}
