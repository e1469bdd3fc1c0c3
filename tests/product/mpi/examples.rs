//! The programs in `examples/` give on many ranks what they give on one.

use haloflux::comm::in_process;
use haloflux::lbm::{Lbm, LbmConfig, Side};
use haloflux::run::{Context, Solver, Tuning};

use super::mpiexec;
use crate::examples::{example, printed};
use crate::harness::*;

#[test]
fn the_examples_without_features_print_the_same_on_any_ranks() {
    for (name, ranks) in [
        ("heat", 8),
        ("poisson", 3),
        ("spectral", 3),
        ("tracers", 4),
        ("arrays", 3),
        ("own_mesh", 3),
        ("pencils", 6),
    ] {
        assert_eq!(Ended::of(&mut mpiexec(ranks, example(name))).succeeds().stdout, printed(name));
    }
}

#[test]
fn a_solver_of_ones_own_resumes_on_other_ranks() {
    let scratch = Scratch::new();
    for (ranks, arguments) in [(1, "whole 20"), (3, "parts 10"), (2, "parts 20")] {
        scratch.run_by(mpiexec(ranks, example("own_solver")), arguments).succeeds();
    }
    let [whole, parts] = ["whole", "parts"].map(|out| scratch.json(&format!("{out}/summary.json")));
    assert_eq!((&parts["state_hash"], &parts["resumed_from"]), (&whole["state_hash"], &10.into()));
}

#[test]
fn a_host_hears_from_the_flow_on_half_of_its_ranks() {
    let mut cavity = LbmConfig::new(&[64, 64]);
    (cavity.tau, cavity.sides.y_max) = (Some(0.6), Some(Side::Velocity(vec![0.1, 0.0])));
    let alone = in_process(1, |comm| {
        let mut flow = Lbm::new(&cavity, &Context::new(comm, Tuning::default())?)?;
        flow.advance(300).and_then(|()| flow.diagnose())
    });
    let energy = alone.unwrap()[0].get("kinetic_energy").unwrap();
    let heard = Ended::of(&mut mpiexec(4, example("mpi_host"))).succeeds().stdout;
    assert!(heard.lines().count() == 3 && heard.ends_with(&format!(" {energy:?}\n")), "{heard}");
}
