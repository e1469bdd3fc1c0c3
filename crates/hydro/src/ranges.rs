//! The numbers that the formulas can take.

use std::ops::RangeInclusive;

use haloflux_core::Result;
use haloflux_input::{Expression, values};

/// Scales within which no product in the formulas can overflow. They hold astronomy in any units.
pub(crate) const POSITIVE: RangeInclusive<f64> = 1e-60..=1e60;
pub(crate) const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=1e60;
pub(crate) const ANY: RangeInclusive<f64> = -1e60..=1e60;

/// `value`, if it lies in `range`. One with the wrong sign is told so, and not of those far bounds.
pub(crate) fn within(key: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64> {
    match *range.start() {
        0.0 => values::at_least(key, value, 0.0)?,
        start if start == *POSITIVE.start() => values::positive(key, value)?,
        _ => value,
    };
    values::within(key, value, range)
}

/// A formula, or a number that lies in `range`. What a formula gives is checked where it is used.
pub(crate) fn formula(
    key: &str,
    given: &Expression,
    range: RangeInclusive<f64>,
) -> Result<Expression> {
    given.constant().map(|number| within(key, number, range)).transpose()?;
    Ok(given.clone())
}

/// The formulas of a velocity, with zeros for the axes that the problem lacks.
pub(crate) fn velocity(given: &[Expression], dimensions: usize) -> Result<[Expression; 3]> {
    values::require_axes("velocity", given.len(), dimensions)?;
    let entry =
        |axis: usize| given.get(axis).map_or(Ok(0.0.into()), |own| formula("velocity", own, ANY));
    Ok([entry(0)?, entry(1)?, entry(2)?])
}

pub(crate) fn vector(
    key: &str,
    numbers: &[f64],
    dimensions: usize,
    range: RangeInclusive<f64>,
) -> Result<[f64; 3]> {
    values::require_axes(key, numbers.len(), dimensions)?;
    let entry = |axis: usize| {
        numbers.get(axis).map_or(Ok(0.0), |&number| within(key, number, range.clone()))
    };
    Ok([entry(0)?, entry(1)?, entry(2)?])
}
