//! How far a run has come, and how its steps land on an end time.

/// The first step at or after `time`. The margin is for 0.3 / 0.1, which is not quite 3.
pub fn steps_in(time: f64, time_step: f64) -> u64 {
    (time / time_step * (1.0 - 1e-12)).ceil() as u64
}

/// The steps that a solver has made, and the time that they have taken it to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[doc(alias = "clock")]
pub struct Elapsed {
    /// The steps so far.
    pub step: u64,
    /// The time after them.
    pub time: f64,
}

impl Elapsed {
    /// A share of a step that is rounding, and too short to be made by itself.
    pub const USUAL_SLIVER: f64 = 1e-6;

    /// The next step's length, and the clock after it. The step has this `length`, unless it would pass
    /// `end` or leave less than the share `sliver` of a step: then it lands exactly on `end`.
    pub fn advanced(self, length: f64, end: Option<f64>, sliver: f64) -> (f64, Self) {
        let step = self.step + 1;
        match end.filter(|end| self.time + length >= end - sliver * length) {
            Some(end) => (end - self.time, Self { step, time: end }),
            None => (length, Self { step, time: self.time + length }),
        }
    }

    /// The steps of this `length` that it takes to reach `end`, and at least one.
    pub fn steps_to(self, end: f64, length: f64) -> u64 {
        (((end - self.time) / length).ceil() as u64).max(1)
    }
}
