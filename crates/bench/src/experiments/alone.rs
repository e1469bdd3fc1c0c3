//! A solver on one core, as the only rank of a job of its own.

use std::time::Duration;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_core::simd::SimdLevel;
use haloflux_run::{Blueprint, Context, Solver, Tuning};

use crate::stopwatch::rate_over;

/// Runs `job` on this thread, as the only rank of a job.
pub(super) fn alone<R: Send>(
    simd: SimdLevel,
    job: impl Fn(&Context) -> Result<R> + Sync,
) -> Result<R> {
    let mut tuning = Tuning::default();
    (tuning.threads, tuning.simd) = (Some(1), simd);
    Ok(in_process(1, |comm| job(&Context::new(comm, tuning)?))?.swap_remove(0))
}

/// The median speed of `solver` over this `time`, after a quarter of it. It makes at least
/// `least_steps` at once.
pub(super) fn steps_per_second(
    solver: &mut dyn Solver,
    least_steps: u64,
    time: Duration,
) -> Result<f64> {
    let steps = least_steps.next_multiple_of(solver.status().steps_at_once);
    let mut advance = || solver.advance(steps).map(|()| steps as f64);
    rate_over(time / 4, &mut advance)?;
    let rate = rate_over(time, advance)?;
    // It fails if the flow is no longer sound.
    solver.diagnose().map(|_| rate)
}

/// The speed of a problem that fits the cache.
pub(super) fn updates_per_second(
    blueprint: &dyn Blueprint,
    context: &Context,
    time: Duration,
) -> Result<f64> {
    let mut solver = blueprint.build(context)?;
    Ok(solver.description().updates_per_step as f64 * steps_per_second(&mut *solver, 4, time)?)
}
