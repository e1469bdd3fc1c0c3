//! A model's steps and its time.

use haloflux_core::Result;

use crate::soundness::require_a_length;

/// A run ends when less than this share of a step is left.
const SLACK: f64 = 1e-6;
/// Steps of one length are handed out in multiples of this where they can be, for a stencil to tile.
const STEPS_AT_ONCE: u64 = 16;

/// Hands out the steps that the run loop asks for, and ends them at the model's end time.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub(super) step: u64,
    pub(super) time: f64,
    /// The last step's length as it was asked for, or zero before any.
    pub(super) length: f64,
    pub(super) end_time: Option<f64>,
    /// The step at which the run loop wants to look at the state.
    pub(super) last_step: u64,
    pub(super) steps_at_once: u64,
}

/// Some steps of one length.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Span {
    /// How many they are.
    pub steps: u64,
    /// The length of each.
    pub length: f64,
    /// The steps that the run had made before them.
    pub first_step: u64,
    /// The time at which they start.
    pub start_time: f64,
}

impl Clock {
    pub(super) fn new(end_time: Option<f64>) -> Self {
        Self { step: 0, time: 0.0, length: 0.0, end_time, last_step: 0, steps_at_once: 1 }
    }

    /// Takes all the steps of this length that can be made before the run loop next looks. The last step
    /// of the run reaches the end time, or passes it.
    ///
    /// How many come at once varies, so the time of a step that is to keep its bits is `length` times its
    /// number in the run.
    pub fn take_steps(&mut self, length: f64) -> Result<Span> {
        let mut span = self.begin(length)?;
        while self.step < self.last_step && !self.has_ended() {
            (self.step, self.time, span.steps) =
                (self.step + 1, self.time + length, span.steps + 1);
        }
        self.steps_at_once = STEPS_AT_ONCE;
        Ok(span)
    }

    /// Takes one step of this length, or a shorter one that ends exactly at the end time.
    pub fn take_step(&mut self, length: f64) -> Result<Span> {
        let span = self.begin(length)?;
        let end = self.end_time.filter(|&end| end - self.time < length * (1.0 + SLACK));
        (self.step, self.time) = (self.step + 1, end.unwrap_or(self.time + length));
        Ok(Span { steps: 1, length: end.map_or(length, |end| end - span.start_time), ..span })
    }

    fn begin(&mut self, length: f64) -> Result<Span> {
        require_a_length(length, self.step + 1)?;
        self.length = length;
        Ok(Span { steps: 0, length, first_step: self.step, start_time: self.time })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.end_time.is_some_and(|end| end - self.time <= SLACK * self.length)
    }

    pub(super) fn steps_left(&self) -> Option<u64> {
        let guess = |end: f64| (((end - self.time) / self.length - SLACK).ceil() as u64).max(1);
        self.end_time.map(|end| if self.has_ended() { 0 } else { guess(end) })
    }
}
