//! Lines and numbers, as the command and the progress of a run print them.

use std::io::{Write, stderr, stdout};
use std::process::ExitCode;

use haloflux_core::{Error, Result};
use haloflux_input::phrases::{escaped, shown};
use haloflux_run::Description;

/// Prints a line. A reader that has gone, as in `| head`, must not end a simulation.
pub fn print(line: impl std::fmt::Display) {
    _ = writeln!(stdout(), "{}", escaped(&line.to_string()));
}

/// Prints an error in one piece.
pub fn print_error(error: &Error) {
    // One write, so that a launcher cannot split it.
    _ = stderr().write_all(format!("error: {}\n", shown(&error.to_string())).as_bytes());
}

/// The status for `outcome`, whose error is printed.
pub fn exit_code(outcome: Result<()>) -> ExitCode {
    outcome
        .inspect_err(print_error)
        .map_or_else(|error| error.exit_status().into(), |()| ExitCode::SUCCESS)
}

/// Prints a labelled line, in the columns that all such lines share.
pub fn print_fact(label: &str, value: impl std::fmt::Display) {
    print(shown(&format!("{label:<20} {value}")));
}

/// Prints a solver's name and its facts.
pub fn print_description(description: &Description) {
    print_fact("solver", description.solver);
    description.facts.iter().for_each(|(label, value)| print_fact(label, value));
}

/// Prints a warning.
pub fn warn(warning: &str) {
    _ = writeln!(stderr(), "warning: {}", shown(warning));
}

/// A number to six significant digits, or a whole one as it is.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size < 1e9 && size.fract() == 0.0 => (value + 0.0).to_string(),
        // The margin keeps a value that rounds up to a power of ten from gaining a digit.
        size @ 1e-3..9e5 => {
            format!("{value:.0$}", (5 - (size * 1.000_000_5).log10().floor() as i32) as usize)
        }
        _ => format!("{value:.5e}"),
    }
}

/// A duration, in its two largest units.
pub fn clock(seconds: f64) -> String {
    match seconds as u64 {
        0..60 => format!("{seconds:.1} s"),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

/// A count with its noun, as in `3 ranks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
