//! The keys of the `forces` table.

use std::fmt;

use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use haloflux_input::values::{at_least, positive_if_given, vector, vector_if_given};

/// How the force on a body is measured, and what its coefficients refer to.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Forces {
    /// The boundaries or solids of the body. Default: those in the stream, without a tunnel's own walls.
    pub on: Option<Vec<String>>,
    /// The direction of drag. Default: that of the stream.
    pub drag: Option<Vec<f64>>,
    /// Which way is up. Lift is along it, less its part along the drag. Default: what the case shows.
    pub up: Option<Direction>,
    /// The direction of lift, less its part along the drag. It wins over `up`.
    pub lift: Option<Vec<f64>>,
    /// The speed of the coefficients. Default: that of the stream, after any ramp.
    pub speed: Option<f64>,
    /// The length of the Reynolds and Strouhal numbers. Default: the body's least width across the stream.
    pub length: Option<f64>,
    /// The area of the coefficients. Default: the body's frontal area.
    pub area: Option<f64>,
    /// The point about which torque is taken. Default: the middle of the body.
    #[serde(alias = "centre")]
    pub center: Option<Vec<f64>>,
    /// Steps between the rows of `forces.csv`. Default: 8 in lbm, and 1 in fem.
    #[serde(deserialize_with = "at_least_one")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1), transform = without_default))]
    pub every: u64,
    /// The time from which means, spreads and the Strouhal number are taken. Default: that of
    /// `averages`, or else half of the run.
    pub from: Option<f64>,
}

impl Forces {
    /// Fails if a value is unfit for a case of so many dimensions.
    pub fn validate(&self, dimensions: usize) -> Result<()> {
        positive_if_given("forces.speed", self.speed)?;
        positive_if_given("forces.length", self.length)?;
        positive_if_given("forces.area", self.area)?;
        at_least("forces.from", self.from.unwrap_or(0.0), 0.0)?;
        vector_if_given("forces.center", &self.center, dimensions)?;
        vector_if_given("forces.drag", &self.drag, dimensions)?;
        vector_if_given("forces.lift", &self.lift, dimensions)?;
        self.up.iter().try_for_each(|up| up.vector("forces.up", dimensions).map(drop))
    }

    /// [`every`](Self::every), or the solver's `usual` steps if that is still 0, as by default.
    pub fn every_or(&self, usual: u64) -> u64 {
        if self.every == 0 { usual } else { self.every }
    }
}

fn at_least_one<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    match u64::deserialize(deserializer)? {
        0 => Err(de::Error::custom("must be at least 1, not 0")),
        steps => Ok(steps),
    }
}

#[cfg(feature = "schema")]
fn without_default(schema: &mut schemars::Schema) {
    schema.remove("default");
}

/// A direction in space. A case writes `"z"`, `"-y"` or `[0, 1, 1]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Direction {
    /// Towards rising coordinates.
    Along(Axis),
    /// Towards falling coordinates.
    Against(Axis),
    /// One number for each axis.
    Vector(Vec<f64>),
}

impl Direction {
    /// The direction as a vector, of any length. A case gives it under `key`.
    pub fn vector(&self, key: &str, dimensions: usize) -> Result<[f64; 3]> {
        let (axis, sign) = match self {
            Self::Along(axis) => (axis, 1.0),
            Self::Against(axis) => (axis, -1.0),
            Self::Vector(numbers) => return vector(key, numbers, dimensions),
        };
        if axis.index() >= dimensions {
            return Err(Error::setting(key, format!("a {dimensions}D case has no {axis}")));
        }
        Ok([0, 1, 2].map(|nth| if nth == axis.index() { sign } else { 0.0 }))
    }
}

impl<'de> Deserialize<'de> for Direction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AxisOrVector;
        impl<'de> Visitor<'de> for AxisOrVector {
            type Value = Direction;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an axis such as \"z\" or \"-y\", or a vector")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Direction, E> {
                let name = text.strip_prefix(['+', '-']).unwrap_or(text).to_lowercase();
                match Axis::ALL.into_iter().find(|axis| axis.to_string() == name) {
                    Some(axis) if text.starts_with('-') => Ok(Direction::Against(axis)),
                    Some(axis) => Ok(Direction::Along(axis)),
                    None => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
                }
            }

            fn visit_seq<A: SeqAccess<'de>>(self, numbers: A) -> Result<Direction, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(numbers))
                    .map(Direction::Vector)
            }
        }
        deserializer.deserialize_any(AxisOrVector)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Direction {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Direction".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "An axis, or a vector.",
            "anyOf": [
                { "enum": ["x", "y", "z", "-x", "-y", "-z"] },
                { "type": "array", "items": { "type": "number" } }
            ]
        })
    }
}
