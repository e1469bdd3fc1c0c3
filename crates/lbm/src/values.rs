//! Checks of the single values in a config, and their words in messages.

use haloflux_core::{Error, Result};

/// 1 / sqrt(3), in cells per step.
pub(crate) const SOUND_SPEED: f64 = 0.577_350_269_189_625_8;

/// Fails unless the list at `key` has an entry for each axis.
pub(crate) fn require_axes(key: &str, entries: usize, dimensions: usize) -> Result<()> {
    match entries == dimensions {
        true => Ok(()),
        false => Err(Error::setting(
            key,
            format!("a {dimensions}D grid needs {dimensions} numbers here, not {entries}"),
        )),
    }
}

/// The numbers at `key`, one per axis, padded with zero.
pub(crate) fn vector(key: &str, numbers: &[f64], dimensions: usize) -> Result<[f64; 3]> {
    require_axes(key, numbers.len(), dimensions)?;
    if !numbers.iter().all(|number| number.is_finite()) {
        return Err(Error::setting(key, "every number must be finite"));
    }
    Ok([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0.0)))
}

pub(crate) fn vector_if_given(
    key: &str,
    numbers: &Option<Vec<f64>>,
    dimensions: usize,
) -> Result<Option<[f64; 3]>> {
    numbers.as_deref().map(|numbers| vector(key, numbers, dimensions)).transpose()
}

pub(crate) fn positive(key: &str, number: f64) -> Result<f64> {
    match number > 0.0 && number.is_finite() {
        true => Ok(number),
        false => Err(Error::setting(key, format!("must be a positive number, not {number}"))),
    }
}

pub(crate) fn positive_if_given(key: &str, number: Option<f64>) -> Result<Option<f64>> {
    number.map(|number| positive(key, number)).transpose()
}

pub(crate) fn not_negative(key: &str, number: f64) -> Result<f64> {
    match number >= 0.0 && number.is_finite() {
        true => Ok(number),
        false => Err(Error::setting(key, format!("must be 0 or a positive number, not {number}"))),
    }
}

/// A number to six digits, without trailing zeros.
pub(crate) fn short(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Several, with `joint` between them.
pub(crate) fn shorts(numbers: &[f64], joint: &str) -> String {
    numbers.iter().copied().map(short).collect::<Vec<_>>().join(joint)
}
