use std::fmt;

use haloflux_command::console::number;
use serde::Serialize;

/// One of our results beside the right one.
#[derive(Serialize)]
pub struct Check {
    what: String,
    ours: f64,
    theirs: f64,
    /// The difference, over the scale that the check gives it.
    error: f64,
    tolerance: f64,
    passed: bool,
}

impl Check {
    /// Passes if the two differ by at most `tolerance` times `scale`.
    pub fn new(
        what: impl Into<String>,
        ours: f64,
        theirs: f64,
        scale: f64,
        tolerance: f64,
    ) -> Self {
        let error = (ours - theirs).abs() / scale;
        Self { what: what.into(), ours, theirs, error, tolerance, passed: error <= tolerance }
    }

    /// Passes if the two differ by at most `tolerance`.
    pub fn absolute(what: impl Into<String>, ours: f64, theirs: f64, tolerance: f64) -> Self {
        Self::new(what, ours, theirs, 1.0, tolerance)
    }

    /// Passes if the two differ by at most this share of theirs.
    pub fn relative(what: impl Into<String>, ours: f64, theirs: f64, tolerance: f64) -> Self {
        Self::new(what, ours, theirs, theirs.abs(), tolerance)
    }

    /// Passes unless ours falls short of theirs by more than this share.
    pub fn at_least(what: impl Into<String>, ours: f64, theirs: f64, tolerance: f64) -> Self {
        let judged = if ours > theirs { theirs } else { ours };
        Self { ours, ..Self::relative(what, judged, theirs, tolerance) }
    }

    /// Passes unless ours is above theirs.
    pub fn at_most(what: impl Into<String>, ours: f64, theirs: f64) -> Self {
        let judged = if ours < theirs { theirs } else { ours };
        Self { ours, ..Self::relative(what, judged, theirs, 0.0) }
    }

    /// The check with the largest error. NaN is the largest.
    pub fn worst(checks: impl Iterator<Item = Self>) -> Self {
        checks.max_by(|a, b| a.error.total_cmp(&b.error)).expect("there is something to compare")
    }

    pub fn passed(&self) -> bool {
        self.passed
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { what, error, tolerance, .. } = self;
        let (ours, theirs) = (number(self.ours), number(self.theirs));
        let verdict = if self.passed { "pass" } else { "FAIL" };
        write!(
            f,
            "{what:<34} ours {ours:>11}  theirs {theirs:>11}  error {error:>7.1e} of {tolerance:<7.1e} {verdict}"
        )
    }
}
