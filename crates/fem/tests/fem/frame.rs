//! The rotating frame.

use std::f64::consts::PI;

use haloflux_run::Solver;

use crate::{config, on, result, solved, threads};

pub fn couette(frame: &str) -> String {
    format!(
        "mesh = {{ ring = {{ cells = [96, 20], radii = [0.5, 1] }}, part_nodes = 200 }}
        boundaries = {{ inner = 'wall', outer = 'wall' }}
        fem = {{ viscosity = 0.02, density = 3, frame = {{ {frame} }} }}"
    )
}

#[test]
fn either_cylinder_of_couette_flow_has_its_torque_and_power() {
    let exact = 4.0 * PI * 3.0 * 0.02 * 0.25 / 0.75;
    for (wall, spin) in [("inner", 1.0), ("outer", -2.0)] {
        let config = config(&couette(&format!("spin = [{spin}], walls = ['{wall}']")));
        let [torque, power] =
            solved(&config, |flow| Ok([result(flow, "torque_z")?, result(flow, "power")?]));
        assert!((torque / (spin * exact) + 1.0).abs() < 0.01, "{torque}");
        assert!((power / (spin * spin * exact) - 1.0).abs() < 0.01, "{power}");
    }
}

#[test]
fn a_frame_gives_the_same_bits_on_any_ranks() {
    let config = config(&couette("spin = [1], walls = ['inner']"));
    let hash = |ranks| {
        on(&config, ranks, threads(1), |flow| flow.advance(2).and_then(|()| flow.state_hash()))
    };
    assert_eq!(hash(3).unwrap()[0], hash(1).unwrap()[0]);
}

#[test]
fn a_wall_at_rest_must_be_round_about_the_axis() {
    let config = config(&couette("spin = [1], pivot = [0.3, 0], walls = ['inner']"));
    let message = on(&config, 2, threads(1), |_| Ok(())).unwrap_err().to_string();
    assert!(message.contains("`outer` is at rest"), "{message}");
}
