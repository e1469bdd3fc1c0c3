//! How long each step is, and when the run ends.

use crate::Control;
use crate::physics::stability::USUAL_CFL;

/// Unless a first step is given, it is this share of the stable one, which knows nothing yet of
/// the speeds that a jump in pressure will make.
const FIRST_SHARE: f64 = 0.1;
/// A step this small, against the time so far, would never get anywhere.
const LEAST_SHARE_OF_TIME: f64 = 1e-12;
/// Keeps the step finite in cold gas at rest.
const LEAST_SQUARED_RATE: f64 = 1e-200;

/// A step that has been made.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepRecord {
    /// Its number, from 1.
    pub step: u64,
    /// The time at its start.
    pub start_time: f64,
    /// Its length.
    pub time_step: f64,
    /// What set that.
    pub control: Control,
    /// The cell that allowed the shortest step, counted from zero.
    pub cell: [i64; 2],
}

/// When a run ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Never,
    /// The last step is shortened to land on this time.
    Exactly(f64),
    /// After the first step that passes this time, as in CloverLeaf.
    Past(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TimeRules {
    pub cfl: f64,
    /// The cap on the first step.
    pub first: Option<f64>,
    pub rise: f64,
    pub longest: f64,
    pub shortest: f64,
    pub end: End,
}

/// All that the time needs to go on from a state.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    pub step: u64,
    pub time: f64,
    /// The last step, before any shortening to land on the end time.
    pub time_step: f64,
}

/// The length of the next step, and the cap that set it, if no cell did.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tick {
    pub time_step: f64,
    pub cap: Option<Control>,
    /// The clock after it.
    pub clock: Clock,
}

impl TimeRules {
    /// `squared_rate` is the greatest 1/τ² of any cell's limits.
    pub fn stable(&self, squared_rate: f64) -> f64 {
        self.cfl / USUAL_CFL / squared_rate.max(LEAST_SQUARED_RATE).sqrt()
    }

    pub fn next(&self, clock: Clock, squared_rate: f64) -> Tick {
        let stable = self.stable(squared_rate);
        let risen = match clock.step {
            0 => self.first.unwrap_or(FIRST_SHARE * stable),
            _ => self.rise * clock.time_step,
        };
        let choices =
            [(stable, None), (self.longest, Some(Control::Maximum)), (risen, Some(Control::Rise))];
        let (time_step, cap) =
            choices.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are three");
        let after = Clock { step: clock.step + 1, time: clock.time + time_step, time_step };
        match self.end {
            // Rounding must not leave a sliver of a step to make.
            End::Exactly(end) if after.time >= end - 1e-9 * time_step => Tick {
                time_step: end - clock.time,
                cap: Some(Control::EndTime),
                clock: Clock { time: end, ..after },
            },
            _ => Tick { time_step, cap, clock: after },
        }
    }

    /// A shorter step than this stops the run.
    pub fn floor(&self, clock: Clock) -> f64 {
        self.shortest.max(LEAST_SHARE_OF_TIME * clock.time)
    }

    pub fn has_ended(&self, clock: Clock) -> bool {
        match self.end {
            End::Never => false,
            End::Exactly(end) => clock.time >= end,
            // CloverLeaf's margin is 1e-16 in single precision.
            End::Past(end) => clock.step > 0 && clock.time + f64::from(1e-16_f32) > end,
        }
    }

    /// A guess, from the last step's length. It is zero only at the end.
    pub fn steps_left(&self, clock: Clock) -> Option<u64> {
        let (End::Exactly(end) | End::Past(end)) = self.end else { return None };
        Some(if self.has_ended(clock) {
            0
        } else {
            (((end - clock.time) / clock.time_step).ceil() as u64).max(1)
        })
    }
}
