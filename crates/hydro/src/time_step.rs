//! How long each step is, and when the run ends.

use haloflux_run::Elapsed;

use crate::control::Control;
use crate::physics::stability::USUAL_CFL;

/// Unless a first step is given, it is this share of the stable one, which knows nothing yet of
/// the speeds that a jump in pressure will make.
const FIRST_SHARE: f64 = 0.1;
/// A step this small, against the time so far, would never get anywhere.
const LEAST_SHARE_OF_TIME: f64 = 1e-12;
/// A last step of less than this share of a full one joins the step before it.
const SLIVER: f64 = 1e-9;
/// Keeps the step finite in cold gas at rest.
const LEAST_SQUARED_RATE: f64 = 1e-200;

/// A step that has been made.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepRecord {
    /// Its number, from 1.
    pub step: u64,
    /// The time at the step's start.
    pub start_time: f64,
    /// The step's length.
    pub time_step: f64,
    /// What limited the step's length.
    pub control: Control,
    /// The cell that allowed the shortest step, counted from zero along x and y.
    pub cell: [i64; 2],
    /// The index along z of the cell that allowed the shortest step.
    pub layer: i64,
}

/// When a run ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EndRule {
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
    pub end: EndRule,
}

/// The next step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tick {
    pub time_step: f64,
    /// The step's length.before any shortening to land on the end time.
    pub full_step: f64,
    /// The cap that set it, if no cell did.
    pub cap: Option<Control>,
    /// The clock after it.
    pub clock: Elapsed,
}

impl TimeRules {
    /// `squared_rate` is the greatest 1/τ² of any cell's limits.
    pub fn stable(&self, squared_rate: f64) -> f64 {
        self.cfl / USUAL_CFL / squared_rate.max(LEAST_SQUARED_RATE).sqrt()
    }

    pub fn next(&self, clock: Elapsed, last_step: f64, squared_rate: f64) -> Tick {
        let stable = self.stable(squared_rate);
        let risen = match clock.step {
            0 => self.first.unwrap_or(FIRST_SHARE * stable),
            _ => self.rise * last_step,
        };
        let choices =
            [(stable, None), (self.longest, Some(Control::Maximum)), (risen, Some(Control::Rise))];
        let (full_step, cap) =
            choices.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are three");
        let end = if let EndRule::Exactly(end) = self.end { Some(end) } else { None };
        let (time_step, clock) = clock.advanced(full_step, end, SLIVER);
        let cap = if end == Some(clock.time) { Some(Control::EndTime) } else { cap };
        Tick { time_step, full_step, cap, clock }
    }

    /// A shorter step than this stops the run.
    pub fn floor(&self, clock: Elapsed) -> f64 {
        self.shortest.max(LEAST_SHARE_OF_TIME * clock.time)
    }

    pub fn has_ended(&self, clock: Elapsed) -> bool {
        match self.end {
            EndRule::Never => false,
            EndRule::Exactly(end) => clock.time >= end,
            // CloverLeaf's margin is 1e-16 in single precision.
            EndRule::Past(end) => clock.step > 0 && clock.time + f64::from(1e-16_f32) > end,
        }
    }

    /// A guess, from the last step's length. It is zero only at the end.
    pub fn steps_left(&self, clock: Elapsed, last_step: f64) -> Option<u64> {
        let (EndRule::Exactly(end) | EndRule::Past(end)) = self.end else { return None };
        Some(if self.has_ended(clock) { 0 } else { clock.steps_to(end, last_step) })
    }
}
