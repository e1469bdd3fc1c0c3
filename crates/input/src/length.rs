//! A length that may have a unit.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

/// The names of each unit, and the powers of ten by which it lies below a metre.
const UNITS: [(&[&str], u8); 6] = [
    (&["m", "meter", "metre"], 0),
    (&["cm", "centimeter", "centimetre"], 2),
    (&["mm", "millimeter", "millimetre"], 3),
    (&["um", "µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"], 6),
    (&["nm", "nanometer", "nanometre"], 9),
    (&["å", "angstrom"], 10),
];

/// A positive number of metres, or text such as `5.3um`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Length {
    /// Its value.
    pub metres: f64,
    /// Whether a unit was named.
    pub has_unit: bool,
}

impl Length {
    /// So many of the unit with this name. `None` if that is unknown.
    pub fn of(number: f64, unit: &str) -> Option<Self> {
        let name = unit.trim().to_lowercase();
        let name = name.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(&name);
        let (_, power) = UNITS.iter().find(|own| own.0.contains(&name))?;
        // By way of text, so that 5.3um has the bits of 5.3e-6.
        let metres = format!("{number}e-{power}").parse().ok()?;
        Some(Self { metres, has_unit: true })
    }
}

impl From<f64> for Length {
    fn from(metres: f64) -> Self {
        Self { metres, has_unit: true }
    }
}

impl FromStr for Length {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.trim().trim_end_matches(char::is_alphabetic);
        let length =
            digits.trim().parse().ok().and_then(|metres| match &text.trim()[digits.len()..] {
                "" => Some(Self { metres, has_unit: false }),
                unit => Self::of(metres, unit),
            });
        length.filter(|own| own.metres.is_normal() && own.metres > 0.0)
            .ok_or("expected a positive length with m, cm, mm, um or nm, as in 5.3um, or a number of metres, as in 5.3e-6")
    }
}

/// What a case may give where a command takes text.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, or text in quotes")]
pub(crate) enum Typed {
    Number(f64),
    Text(String),
}

impl Typed {
    pub fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.clone(),
        }
    }
}

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Typed::deserialize(deserializer)?.text().parse().map_err(de::Error::custom)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Length {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Length".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "description": "Metres, or text with a unit, such as 5.3um.", "type": ["number", "string"] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_the_same_in_any_unit() {
        for text in ["5.3e-6", "5.3um", " 5.3 µm", "5.3 Microns", "0.0053mm", "5300nm", "5.3e-6m"]
        {
            assert_eq!(text.parse::<Length>().unwrap().metres, 5.3e-6, "{text}");
        }
        for text in ["", "um", "-1um", "0", "5,3um", "5 inch", "inf", "nan", "5ms"] {
            assert!(text.parse::<Length>().is_err(), "{text}");
        }
    }
}
