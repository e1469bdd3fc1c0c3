//! Numbers, places and sides, as messages write them.

use haloflux_core::grid::{Axis, BoxSide};

/// A number with all its digits, in the shorter of its two forms.
pub fn exact(number: f64) -> String {
    let is_plain = number == 0.0 || (1e-4..1e9).contains(&number.abs());
    if is_plain { number.to_string() } else { format!("{number:e}") }
}

/// A number to six digits, in the shorter of its two forms.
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

/// A text with an escape in place of each character that a terminal would obey. JSON stays valid.
pub fn escaped(text: &str) -> String {
    let is_obeyed = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let shown = |c: char| if is_obeyed(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    text.chars().map(shown).collect()
}

/// A message that may quote a user's file, [`escaped`] and without the middle of what is too long.
pub fn shown(message: &str) -> String {
    const MOST_CHARACTERS: usize = 600;
    const MOST_LINES: usize = 30;
    let short = |line: &str| {
        let head = line.char_indices().nth(MOST_CHARACTERS / 2).map(|found| found.0);
        let tail = line.char_indices().nth_back(MOST_CHARACTERS / 2).map(|found| found.0);
        match head.zip(tail).filter(|(head, tail)| head < tail) {
            Some((head, tail)) => escaped(&format!("{} … {}", &line[..head], &line[tail..])),
            None => escaped(line),
        }
    };
    let mut lines = Vec::from_iter(message.split('\n'));
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES / 2..lines.len() - MOST_LINES / 2, ["…"]);
    }
    Vec::from_iter(lines.into_iter().map(short)).join("\n")
}

/// Numbers to nine significant digits, so that a checkpoint's settings survive another release's
/// rounding. A number below 1e-12 of the largest is written as 0.
pub fn nine_digits(values: &[f64]) -> String {
    let largest = values.iter().fold(0.0, |most, value| value.abs().max(most));
    let rounded = |&value: &f64| match value.abs() < 1e-12 * largest || value == 0.0 {
        true => "0".into(),
        false => {
            format!("{value:.8e}").parse::<f64>().map_or(String::new(), |own| format!("{own:?}"))
        }
    };
    Vec::from_iter(values.iter().map(rounded)).join(", ")
}

/// A size in decimal units, as in `2.55 GB`.
pub fn in_bytes(bytes: u64) -> String {
    let units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
    let power = bytes.max(1).ilog10() / 3;
    let decimals = if power == 0 { 0 } else { 2 - bytes.ilog10() as usize % 3 };
    format!("{:.decimals$} {}", bytes as f64 / 1000_f64.powi(power as i32), units[power as usize])
}
