//! Tests of the lattice Boltzmann solver as a library.

mod allocations;
mod geometry;
mod physics;
mod reference;
mod same_bits;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_lbm::{Lbm, LbmConfig};
use haloflux_run::{Context, Solver, Tuning};

/// Runs `job` on every rank, after `steps` steps, and returns what rank 0 got.
fn after<R: Send>(
    config: &LbmConfig,
    steps: u64,
    ranks: usize,
    tuning: Tuning,
    job: impl Fn(&mut Lbm) -> Result<R> + Sync,
) -> Result<R> {
    let results = in_process(ranks, |comm| {
        let mut flow = Lbm::new(config, &Context::new(comm, tuning)?)?;
        flow.advance(steps)?;
        job(&mut flow)
    });
    Ok(results?.swap_remove(0))
}

fn serial() -> Tuning {
    let mut tuning = Tuning::default();
    tuning.threads = Some(1);
    tuning
}

/// One diagnostic after `steps` steps.
fn measure(config: &LbmConfig, steps: u64, name: &str) -> f64 {
    after(config, steps, 1, serial(), |flow| flow.diagnose()).unwrap().get(name).unwrap()
}
