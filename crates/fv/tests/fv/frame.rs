//! The rotating frame.

use std::f64::consts::PI;

use haloflux_run::{Solver, Tuning};

use crate::{alone, assert_near, config, results, with_solver};

const COUETTE: &str = "
    mesh.ring = { cells = [48, 12], radii = [0.5, 1] }
    boundaries = { inner = 'wall', outer = 'wall' }
    flow = { mach = 0.1, reynolds = 50 }
    fv.frame = { spin = [1], walls = ['inner'] }";

const AEROFOIL: &str = "
    mesh.naca = { digits = '2412', cells = [64, 32] }
    boundaries = { airfoil = 'wall', farfield.farfield = {} }
    fv.residual_drop = 6";

/// It moves at the free stream's speed through still air, on an arm of ten thousand chords.
const WHIRLED: &str = "boundaries.farfield.farfield.velocity = [0, 0]\nfv.frame = { spin = [1e-4], pivot = [0.5, -1e4] }";

#[test]
fn either_cylinder_of_couette_flow_has_its_torque() {
    let exact = 2.0 * 4.0 * PI * 0.02 * 0.25 / 0.75;
    for (choice, spin) in [("", 1.0), ("fv.frame = { spin = [-2], walls = ['outer'] }", 2.0)] {
        let results = results(&[COUETTE, choice], 60);
        assert_near(results["torque"], -spin * exact, 0.01);
        assert_near(results["power"], spin * spin * exact, 0.01);
    }
}

#[test]
fn an_aerofoil_on_a_long_arm_has_the_forces_of_one_in_a_stream() {
    for flow in ["flow.mach = 0.8", "flow = { mach = 0.15, reynolds = 6e6, turbulence = 'sa' }"] {
        let [in_stream, whirled] =
            ["", WHIRLED].map(|frame| results(&[AEROFOIL, flow, frame], 300));
        assert_near(whirled["cl"], in_stream["cl"], 0.005);
        assert_near(whirled["power"], in_stream["cd"], 0.005);
    }
}

#[test]
fn a_frame_gives_the_same_bits_on_any_ranks() {
    let config = config(&[COUETTE, "mesh.part_nodes = 60"]);
    let hash = |ranks| {
        let mut tuning = Tuning::default();
        tuning.threads = Some(1);
        with_solver(&config, (ranks, tuning), |flow| {
            flow.advance(4).and_then(|()| flow.state_hash())
        })
    };
    assert_eq!(hash(3).unwrap(), hash(1).unwrap());
}

#[test]
fn a_flow_that_cannot_be_steady_in_the_frame_is_refused() {
    for (texts, cause) in [
        ([AEROFOIL, "flow.mach = 0.3\nfv.frame.spin = [1]"], "crosses its axis"),
        ([COUETTE, "fv.frame.pivot = [0.3, 0]"], "`outer` is at rest"),
        ([COUETTE, "fv.method = 'multigrid'"], "a rotating frame"),
    ] {
        let message = alone(&config(&texts), |_| Ok(())).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
