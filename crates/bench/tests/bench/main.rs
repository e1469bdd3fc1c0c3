//! The laboratory's arithmetic. Nothing here asserts a time that was measured.

mod fit;
mod model;
mod profiles;
mod study;

use haloflux_bench::{Allocation, MachineProfile, StepCost};
use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_run::{Blueprint, Context, Tuning};

fn shipped(name: &str) -> MachineProfile {
    MachineProfile::read(&MachineProfile::shipped(name).unwrap()).unwrap()
}

fn price(
    problem: &(dyn Blueprint + Sync),
    profile: &MachineProfile,
    allocation: Allocation,
    ranks: usize,
) -> Result<StepCost> {
    let costs = in_process(1, |comm| {
        StepCost::of(
            &problem.outline(&Context::new(comm, Tuning::default())?)?,
            profile,
            &allocation,
            ranks,
        )
    });
    Ok(costs?.remove(0))
}

#[track_caller]
fn assert_close(value: f64, expected: f64, share: f64) {
    assert!((value - expected).abs() <= share * expected.abs(), "{value:e} is not {expected:e}");
}
