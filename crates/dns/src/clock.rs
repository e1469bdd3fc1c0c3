//! The steps in time.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TimeRules {
    pub cfl: f64,
    pub fixed: Option<f64>,
    pub end: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    pub step: u64,
    pub time: f64,
}

impl TimeRules {
    /// Given the longest `stable` one.
    pub fn time_step(&self, stable: f64) -> f64 {
        self.fixed.unwrap_or(self.cfl * stable)
    }

    /// The length of the next step, and the clock after it.
    pub fn next(&self, clock: Clock, stable: f64) -> (f64, Clock) {
        let (time_step, step) = (self.time_step(stable), clock.step + 1);
        match self.end {
            // Rounding must not leave a sliver of a step to make.
            Some(end) if clock.time + time_step >= end - 1e-6 * time_step => {
                (end - clock.time, Clock { step, time: end })
            }
            _ => (time_step, Clock { step, time: clock.time + time_step }),
        }
    }

    /// A guess, which is zero only at the end.
    pub fn steps_left(&self, clock: Clock, stable: f64) -> Option<u64> {
        let guess = |end: f64| (((end - clock.time) / self.time_step(stable)).ceil() as u64).max(1);
        self.end.map(|end| if clock.time >= end { 0 } else { guess(end) })
    }
}
