//! Shapes that the cases of several solvers have.

use serde::Deserialize;

/// A box along the axes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cuboid {
    /// The low corner.
    pub min: Vec<f64>,
    /// The high corner.
    pub max: Vec<f64>,
}

impl Cuboid {
    /// The box between two corners.
    pub fn new(min: &[f64], max: &[f64]) -> Self {
        Self { min: min.to_vec(), max: max.to_vec() }
    }
}

/// A ball, or in 2D a disc.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sphere {
    /// Its centre.
    #[serde(alias = "centre")]
    pub center: Vec<f64>,
    /// Its radius.
    pub radius: f64,
}

impl Sphere {
    /// The ball round `center`.
    pub fn new(center: &[f64], radius: f64) -> Self {
        Self { center: center.to_vec(), radius }
    }
}
