//! Numbers, places and sides, as messages write them.

use haloflux_core::grid::{Axis, BoxSide};

/// A number with all its digits, in the shorter of its two forms.
pub fn exact(number: f64) -> String {
    if number == 0.0 || (1e-4..1e9).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
    }
}

/// The same, to six digits.
pub fn short(number: f64) -> String {
    exact(format!("{number:.5e}").parse().unwrap_or(number))
}

/// Several, with `joint` between them.
pub fn shorts(numbers: &[f64], joint: &str) -> String {
    Vec::from_iter(numbers.iter().copied().map(short)).join(joint)
}

/// The kinds of a grid's sides, as in `x: inlet and outlet; y: periodic`.
pub fn sides(dimensions: usize, kind: impl Fn(BoxSide) -> &'static str) -> String {
    let axis = |&axis: &Axis| match BoxSide::both(axis).map(&kind) {
        [low, high] if low == high => format!("{axis}: {low}"),
        [low, high] => format!("{axis}: {low} and {high}"),
    };
    Vec::from_iter(Axis::ALL[..dimensions].iter().map(axis)).join("; ")
}

/// A point, as in `[0.5, 2]`.
pub fn point(coordinates: &[f64]) -> String {
    format!("[{}]", shorts(coordinates, ", "))
}

/// A cell, counted from 0, with where it is.
pub fn cell(index: &[i64], center: &[f64]) -> String {
    format!("cell {index:?} at {}", point(center))
}
