//! Checks of the single values in a config. Each gives its value back, or
//! an [`Error::Setting`] at `key`.

use std::fmt::Display;
use std::ops::RangeInclusive;

use haloflux_core::{Error, Result};

use crate::phrases::exact;

/// A finite number above zero.
pub fn positive(key: &str, value: f64) -> Result<f64> {
    require(key, value, value > 0.0, "positive")
}

/// A finite number above zero, or none.
pub fn positive_if_given(key: &str, value: Option<f64>) -> Result<Option<f64>> {
    value.map(|value| positive(key, value)).transpose()
}

/// A finite number from `least` on.
pub fn at_least(key: &str, value: f64, least: f64) -> Result<f64> {
    require(key, value, value >= least, format_args!("at least {}", exact(least)))
}

/// A number in `range`.
pub fn within(key: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64> {
    let [least, most] = [*range.start(), *range.end()].map(exact);
    require(key, value, range.contains(&value), format_args!("from {least} to {most}"))
}

/// A count of at least one.
pub fn count(key: &str, value: u64) -> Result<u64> {
    at_least(key, value as f64, 1.0).map(|_| value)
}

fn require(key: &str, value: f64, is_fit: bool, wanted: impl Display) -> Result<f64> {
    match (is_fit, value.is_finite()) {
        (true, true) => Ok(value),
        (true, false) => Err(Error::setting(key, format!("must be finite, not {value}"))),
        (false, _) => Err(Error::setting(key, format!("must be {wanted}, not {}", exact(value)))),
    }
}

/// Fails unless a list has an entry for each axis.
pub fn require_axes(key: &str, entries: usize, dimensions: usize) -> Result<()> {
    let problem = || format!("needs one entry for each axis: {dimensions}, not {entries}");
    if entries == dimensions { Ok(()) } else { Err(Error::setting(key, problem())) }
}

/// One finite number for each axis, padded with zeros.
pub fn vector(key: &str, numbers: &[f64], dimensions: usize) -> Result<[f64; 3]> {
    require_axes(key, numbers.len(), dimensions)?;
    numbers.iter().try_for_each(|&number| require(key, number, true, "").map(drop))?;
    Ok([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0.0)))
}

/// One finite number for each axis, padded with zeros, or none.
pub fn vector_if_given(
    key: &str,
    numbers: &Option<Vec<f64>>,
    dimensions: usize,
) -> Result<Option<[f64; 3]>> {
    numbers.as_deref().map(|numbers| vector(key, numbers, dimensions)).transpose()
}
