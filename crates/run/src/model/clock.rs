//! A model's steps and its time.

use haloflux_core::Result;

use crate::elapsed::Elapsed;
use crate::soundness::require_a_length;

const SLIVER: f64 = Elapsed::USUAL_SLIVER;
/// Steps of one length are handed out in multiples of this where they can be, for a stencil to tile.
const STEPS_AT_ONCE: u64 = 16;

/// Hands out the steps that the run loop asks for, and ends them at the model's end time.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub(super) now: Elapsed,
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
        Self { now: Elapsed::default(), length: 0.0, end_time, last_step: 0, steps_at_once: 1 }
    }

    /// Takes all the steps of this length that can be made before the run loop next looks. The last step
    /// of the run reaches the end time, or passes it.
    ///
    /// How many come at once varies, so the time of a step that is to keep its bits is `length` times its
    /// number in the run.
    pub fn take_steps(&mut self, length: f64) -> Result<Span> {
        let mut span = self.begin(length)?;
        while self.now.step < self.last_step && !self.has_ended() {
            (self.now, span.steps) = (self.now.advanced(length, None, 0.0).1, span.steps + 1);
        }
        self.steps_at_once = STEPS_AT_ONCE;
        Ok(span)
    }

    /// Takes one step of this length, or a shorter one that ends exactly at the end time.
    pub fn take_step(&mut self, length: f64) -> Result<Span> {
        let span = self.begin(length)?;
        let (length, after) = self.now.advanced(length, self.end_time, SLIVER);
        self.now = after;
        Ok(Span { steps: 1, length, ..span })
    }

    fn begin(&mut self, length: f64) -> Result<Span> {
        require_a_length(length, self.now.step + 1)?;
        self.length = length;
        Ok(Span { steps: 0, length, first_step: self.now.step, start_time: self.now.time })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.end_time.is_some_and(|end| end - self.now.time <= SLIVER * self.length)
    }

    pub(super) fn steps_left(&self) -> Option<u64> {
        let guess = |end: f64| self.now.steps_to(end - SLIVER * self.length, self.length);
        self.end_time.map(|end| if self.has_ended() { 0 } else { guess(end) })
    }
}
