//! Finite volumes through the command: resumed runs of Newton's method, and runs that start from another.

use crate::harness::*;
use crate::mesh_cases::assert_near;

fn with_aerofoil() -> Scratch {
    let scratch = Scratch::new();
    let case = "flow = { mach = 0.5, alpha = 2 }
        mesh = { naca.cells = [48, 24], part_nodes = 200 }
        boundaries = { airfoil = 'wall', farfield = 'farfield' }
        output = { pictures = [], plot_history = false }
        [fv]";
    scratch.write("case.toml", case);
    scratch
}

#[test]
fn every_kind_of_run_resumes_with_the_bits_of_an_unbroken_one() {
    for (settings, stops) in [
        ("flow.reynolds=1e6 flow.turbulence=sst", [3, 14]),
        ("flow.reynolds=1e6 flow.cl=0.3", [9, 17]),
        ("flow.cl=0.3", [30, 60]),
        (
            "flow.reynolds=1e6 fv.time_step=0.1 fv.end_time=1.4 boundaries.farfield={farfield.pressure='1+t/99'}",
            [1, 9],
        ),
        // Multigrid blows up, and hands over.
        ("flow.mach=10 flow.alpha=40 fv.flux=roe fv.residual_drop=3", [2, 70]),
    ] {
        let scratch = with_aerofoil();
        let run = format!("run case.toml --set {}", settings.replace(' ', " --set "));
        let unbroken = scratch.summary(&run);
        for (stop, ranks) in stops.into_iter().zip([2, 3]) {
            scratch
                .run(&format!("{run} --resume --out o --steps {stop} --ranks {ranks}"))
                .succeeds();
        }
        scratch.run(&format!("{run} --resume --out o")).succeeds();
        let resumed = scratch.json("o/summary.json");
        assert_eq!(resumed["resumed_from"], stops[1], "{settings}");
        for key in ["state_hash", "steps", "results"] {
            assert_eq!(resumed[key], unbroken[key], "{key} of {settings}");
        }
    }
}

#[test]
fn a_run_starts_from_another_and_ends_where_it_would_have() {
    for flow in
        ["flow.gamma=1.4", "flow.reynolds=1e6", "flow.reynolds=1e6 --set flow.turbulence=sst"]
    {
        let scratch = with_aerofoil();
        let run = format!("run case.toml --set {flow}");
        scratch.run(&format!("{run} --out first")).succeeds();
        let next = format!("{run} --set flow.alpha=2.2 --set flow.mach=0.48");
        let (cold, warm) = (
            scratch.summary(&next),
            scratch.summary(&format!("{next} --set fv.start_from=first --ranks 3")),
        );
        assert_near(&warm, "cl", result(&cold, "cl"), 1e-5);
        let early_error = |start: &str| {
            let early = scratch.summary(&format!("{next} --steps 5{start}"));
            (result(&early, "cl") - result(&cold, "cl")).abs()
        };
        assert!(5.0 * early_error(" --set fv.start_from=first") < early_error(""), "{flow}");
        let other = format!("{run} --set fv.start_from=first --set mesh.naca.cells=[48,20]");
        scratch.run(&other).fails(2, &["fv.start_from", "another mesh"]);

        let from_first = format!("{next} --set fv.start_from=first --out cut");
        scratch.run(&format!("{from_first} --steps 3")).succeeds();
        std::fs::remove_dir_all(scratch.path("first")).unwrap();
        scratch.run(&format!("{from_first} --resume")).succeeds();
        assert_eq!(scratch.json("cut/summary.json")["state_hash"], warm["state_hash"]);
        scratch.run(&format!("{from_first}2 --resume")).fails(2, &["fv.start_from", "first"]);
    }
}

#[test]
fn a_steady_wake_that_would_shed_is_pointed_out() {
    let scratch = Scratch::new();
    let case = "flow.mach = 0.1
        mesh.ring = { cells = [48, 32], radii = [0.5, 30] }
        boundaries = { inner = 'wall', outer = 'farfield' }
        [fv]";
    scratch.write("case.toml", case);
    for (reynolds, sheds) in [(40, false), (100, true)] {
        let summary = scratch.summary(&format!("run case.toml --set flow.reynolds={reynolds}"));
        assert_eq!(summary["warnings"].to_string().contains("fv.time_step"), sheds, "{reynolds}");
    }
}
