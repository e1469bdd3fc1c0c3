use std::f64::consts::PI;

use haloflux_fem::{Fem, Mode};
use haloflux_run::Solver;

use crate::{config, on, result, solved, threads};

/// With these further keys of `x_min`. Its walls are 1 apart, and its period is 2.
fn channel(drive: &str, fem: &str) -> String {
    format!(
        "mesh = {{ box = {{ cells = [6, 32], size = [2, 1] }}, part_nodes = 40 }}
         boundaries = {{ x_min.periodic = {{ with = 'x_max', {drive} }}, y_min = 'wall', y_max = 'wall' }}
         [fem]\nviscosity = 0.1\ndensity = 3\n{fem}"
    )
}

/// The inner wall has a speed of 1.
fn couette(ring: &str, sides: &str) -> String {
    format!(
        "fem.viscosity = 0.1
         mesh = {{ ring = {{ radii = [1, 2], {ring} }}, part_nodes = 40 }}
         boundaries = {{ inner.velocity = ['-y', 'x'], outer = 'wall', {sides} }}"
    )
}

const SIDES: &str = "start.periodic = {}, end.periodic = {}";

#[test]
fn a_channel_has_poiseuilles_flow_however_it_is_driven() {
    // A flow of 1 takes 12 μ L / H³.
    for (drive, fem) in [
        ("pressure_drop = 7.2", ""),
        ("", "force = [3.6, -30]"),
        ("flow_rate = 1", ""),
        ("flow_rate = 'min(t, 1)'", "time_step = 0.25\nend_time = 10"),
    ] {
        solved(&config(&channel(drive, fem)), |flow| {
            for node in flow.nodes() {
                let y = node.point[1];
                assert!(
                    (node.velocity[0] - 6.0 * y * (1.0 - y)).abs() < 2e-3
                        && node.velocity[1].abs() < 1e-6,
                    "{drive}: {node:?}"
                );
            }
            assert!((result(flow, "x_max.outflow")? - 1.0).abs() < 2e-3);
            assert!(
                !drive.starts_with("flow_rate")
                    || (result(flow, "x_min.pressure_drop")? / 7.2 - 1.0).abs() < 2e-3
            );
            Ok(())
        });
    }
}

#[test]
fn a_sector_has_the_whole_rings_couette_flow() {
    let torque = |text: &str| {
        solved(&config(text), |flow| {
            for node in flow.nodes() {
                let [x, y, _] = node.point;
                let spin = (4.0 / (x * x + y * y) - 1.0) / 3.0;
                assert!(
                    (node.velocity[0] + spin * y).hypot(node.velocity[1] - spin * x) < 2e-3,
                    "{node:?}"
                );
            }
            result(flow, "torque_z")
        })
    };
    let (whole, sixth) = (
        torque(&couette("cells = [96, 16]", "")),
        torque(&couette("cells = [16, 16], angle = 60", SIDES)),
    );
    assert!(
        (whole / (1.6 * PI / 3.0) - 1.0).abs() < 2e-3 && (6.0 * sixth / whole - 1.0).abs() < 1e-6,
        "{whole}, {sixth}"
    );
}

#[test]
fn periodic_flows_have_the_same_bits_on_any_ranks() {
    for (text, time_step, mode) in [
        (channel("flow_rate = 1", ""), None, Mode::MatrixFree),
        (couette("cells = [12, 12], angle = 72", SIDES), Some(0.1), Mode::Sparse),
    ] {
        let mut config = config(&text);
        (config.fem.time_step, config.fem.mode) = (time_step, mode);
        let outcome = |flow: &mut Fem| {
            flow.advance(3).and_then(|()| Ok((flow.state_hash()?, flow.diagnose()?)))
        };
        let [one, three, seven] =
            [1, 3, 7].map(|ranks| on(&config, ranks, threads(1), outcome).unwrap().swap_remove(0));
        assert!(one == three && one == seven, "{text}");
    }
}

#[test]
fn a_wall_across_the_seam_takes_the_pressure_of_one_period() {
    let text = channel("pressure_drop = 7.2", "forces.on = ['y_min']");
    let load = solved(&config(&text), |flow| flow.load());
    // Half of the drop's force is friction on this wall. The pressure falls from 3.6 to -3.6 along it.
    for (ours, theirs) in [(load.force[0], 3.6), (load.force[1], 0.0), (load.torque[2], 2.4)] {
        assert!((ours - theirs).abs() < 1e-6, "{load:?}");
    }
}

/// The cells are 20 times as wide as they are thick, or more.
#[test]
fn a_thin_slab_or_wedge_has_the_flow_of_its_plane() {
    for (sides, layers) in [(".periodic = {}", 1), (" = 'symmetry'", 1), (".periodic = {}", 2)] {
        let text = format!(
            "fem = {{ viscosity = 0.02, gmres_iterations = 100 }}
             mesh.box = {{ cells = [30, 20, {layers}], size = [3, 1, 0.002] }}
             [boundaries]
             x_min.inlet.velocity = ['4*y*(1-y)', 0, 0]
             x_max.outlet = {{}}\ny_min = 'wall'\ny_max = 'wall'\nz_min{sides}\nz_max{sides}"
        );
        let drop = solved(&config(&text), |flow| result(flow, "x_min.pressure"));
        assert!((drop / 0.48 - 1.0).abs() < 0.01, "{sides}: {drop}");
    }
    let wedge = couette("cells = [3, 32], angle = 0.1", SIDES);
    let torque = solved(&config(&wedge), |flow| result(flow, "torque_z"));
    assert!((3600.0 * torque / (1.6 * PI / 3.0) - 1.0).abs() < 2e-3, "{torque}");
}
