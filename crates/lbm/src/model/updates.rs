//! When heat and tracers move, and how much a cell may pass on then.

/// They are updated once in so many steps. An update reads two cells far, and time blocks allow one cell for each step.
pub(crate) const STEPS_PER_UPDATE: u64 = 2;

/// The most that a cell's conductances add up to, over its capacity. At 1 a checkerboard would never fade.
pub(crate) const MOST_EXCHANGED: f64 = 0.8;
