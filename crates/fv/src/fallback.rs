//! What multigrid falls back to when it stalls.
//!
//! A coarse level that is too crude for the flow overshoots, and holds the residual where it is. At
//! the first stall Newton's method takes over. If the case forbids that, corrections between coarse
//! levels are damped, and each later stall costs a level.

use std::collections::BTreeMap;

use crate::Smoother;

/// A residual is progress if it is below this share of the least before it: without a faster method, and with one.
const PROGRESS: [f64; 2] = [0.9, 0.3];
/// On corrections between coarse levels. A sound cycle would lose a quarter of its speed by it.
const DAMPING: f64 = 0.6;

const NAMES: [&str; 3] = ["stalls", "least_residual", "idle_cycles"];

/// The cycles without progress that make a stall.
pub(crate) fn stall_window(smoother: Smoother) -> u32 {
    match smoother {
        Smoother::Implicit => 40,
        Smoother::Explicit => 400,
    }
}

/// The first cycles, whose residuals rise while the flow forms. A bow shock takes about three
/// windows to find its place, and Newton's method would move it ten times more slowly.
pub(crate) fn forming_cycles(stall_window: u32, mach: f64, has_other: bool) -> u64 {
    let window = u64::from(stall_window);
    if has_other && mach > 1.0 { 3 * window } else { window / 2 }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StallFallback {
    stalls: u32,
    /// The last residual that was progress, or zero at the start and after a stall.
    least: f64,
    idle_cycles: u32,
}

impl StallFallback {
    /// The `residual` of a cycle, once the flow has formed.
    pub fn record(&mut self, residual: f64, stall_window: u32, has_faster: bool) {
        self.idle_cycles += 1;
        if self.least == 0.0 || residual < PROGRESS[usize::from(has_faster)] * self.least {
            (self.least, self.idle_cycles) = (residual, 0);
        } else if self.idle_cycles >= stall_window {
            *self = Self { stalls: self.stalls + 1, ..Self::default() };
        }
    }

    pub fn has_stalled(&self) -> bool {
        self.stalls > 0
    }

    /// For a residual that is about to rise because the problem has changed.
    pub fn forgive(&mut self) {
        (self.least, self.idle_cycles) = (f64::MAX, 0);
    }

    /// How many of so many `levels` are still used.
    pub fn levels(&self, levels: usize) -> usize {
        levels.saturating_sub(self.stalls.saturating_sub(1) as usize).max(1)
    }

    /// The factor on the correction that a level takes from the next.
    pub fn damping(&self, level: usize) -> f64 {
        if self.stalls > 0 && level > 0 { DAMPING } else { 1.0 }
    }

    pub fn scalars(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let values = [self.stalls.into(), self.least, self.idle_cycles.into()];
        NAMES.into_iter().zip(values)
    }

    pub fn restored(scalars: &BTreeMap<String, f64>) -> Self {
        let [stalls, least, idle] =
            NAMES.map(|name| scalars.get(name).copied().unwrap_or_default());
        Self { stalls: stalls as u32, least, idle_cycles: idle as u32 }
    }
}
