//! What "steady" means, and what a solver tells the run loop about it.
//!
//! With `run.steady_tolerance` a run is steady once all of these hold. A failure names the first
//! that does not.
//!
//! | Condition | What the solver gives |
//! |---|---|
//! | No input has changed lately, or will before the run's end | A [`TimedInput`] for each in [`Description::inputs`](crate::Description::inputs) |
//! | Fresh samples of the monitor have settled | [`Description::monitor`](crate::Description::monitor), and [`monitor_every`](crate::Description::monitor_every) if it is sampled |
//! | Further results have settled, and no swing of theirs is growing | [`Description::watched`](crate::Description::watched), such as `cd`, `cl` and `cs` |
//! | The solver has no objection | [`Hooks::why_unsteady`](crate::solver::Hooks::why_unsteady), which can return [`flow_imbalance`] |
//!
//! A symmetric flow can rest on an unstable state for ever, so a solver adds a [`Seed`] to it once.

mod history;
mod momenta;
mod seed;

pub use haloflux_input::TimedInput;
pub use history::Steadiness;
pub(crate) use history::unsettled_component;
pub use momenta::Momenta;
pub use seed::Seed;

/// An objection for [`Hooks::why_unsteady`](crate::solver::Hooks::why_unsteady), if the `outflows` of all
/// openings, negative at inlets, add up to more than `tolerance` times the flow through them.
pub fn flow_imbalance(outflows: impl IntoIterator<Item = f64>, tolerance: f64) -> Option<String> {
    let (entering, leaving) = outflows.into_iter().fold((0.0, 0.0), |(entering, leaving), flow| {
        (entering + (-flow).max(0.0), leaving + flow.max(0.0))
    });
    let share = f64::abs(entering - leaving) / f64::max(entering, leaving);
    (share > tolerance).then(|| {
        format!("inflow and outflow differ by {share:.1e}, against a tolerance of {tolerance:e}")
    })
}
