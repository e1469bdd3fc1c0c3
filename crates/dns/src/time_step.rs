//! The steps in time.

use haloflux_run::Elapsed;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TimeRules {
    pub cfl: f64,
    pub fixed: Option<f64>,
    pub end: Option<f64>,
}

impl TimeRules {
    /// Given the longest `stable` one.
    pub fn time_step(&self, stable: f64) -> f64 {
        self.fixed.unwrap_or(self.cfl * stable)
    }

    /// The length of the next step, and the clock after it.
    pub fn next(&self, clock: Elapsed, stable: f64) -> (f64, Elapsed) {
        clock.advanced(self.time_step(stable), self.end, Elapsed::USUAL_SLIVER)
    }

    /// A guess, which is zero only at the end.
    pub fn steps_left(&self, clock: Elapsed, stable: f64) -> Option<u64> {
        let guess = |end: f64| clock.steps_to(end, self.time_step(stable));
        self.end.map(|end| if clock.time >= end { 0 } else { guess(end) })
    }
}
