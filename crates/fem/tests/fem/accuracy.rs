use std::f64::consts::PI;

use haloflux_core::space::distance;
use haloflux_fem::{Fem, NodeState};
use haloflux_mesh::CellShape;
use haloflux_run::Solver;

use crate::{CHANNEL, config, result, solved};

fn worst(flow: &Fem, error: impl Fn(&NodeState) -> f64) -> f64 {
    flow.nodes().map(|node| error(&node)).map(f64::abs).max_by(f64::total_cmp).unwrap()
}

#[test]
fn shear_under_gravity_is_exact_on_every_kind_of_cell() {
    let mut config = config(
        "fem = { viscosity = 0.1, density = 1000, force = [0, -9810, 0], residual_drop = 12, forces.on = ['y_min'] }
        mesh.box = { cells = [6, 3, 3], size = [2, 1, 1], jitter = 0.1 }
        [boundaries]
        x_min.inlet.velocity = ['y', 0, 0]
        x_max.outlet.pressure = '9810 * (1 - y)'
        y_min = 'wall'
        y_max.velocity = [1, 0, 0]
        z_min = 'slip'
        z_max = 'symmetry'",
    );
    for shape in [CellShape::Tets, CellShape::Hexes, CellShape::Mixed] {
        config.mesh.shape = Some(shape);
        solved(&config, |flow| {
            assert!(worst(flow, |node| distance(node.velocity, [node.point[1], 0.0, 0.0])) < 1e-9);
            assert!(worst(flow, |node| node.pressure - 9810.0 * (1.0 - node.point[1])) < 1e-5);
            assert!((result(flow, "x_max.outflow")? - 0.5).abs() < 1e-9);
            // The weight of 2 m^3 of water, and friction of 100 Pa. The inlet's own friction is along y.
            let [drag, weight, _] = flow.load()?.force;
            assert!(
                (weight / -19_620.0 - 1.0).abs() < 1e-3 && (drag - 200.0).abs() < 1e-5,
                "{drag} {weight}"
            );
            Ok(())
        });
    }
}

#[test]
fn a_drop_of_pressure_drives_poiseuilles_flow_in_any_units() {
    for (metres, pascals) in [(1.0, 1e-3), (1e-6, 1e3)] {
        let config = config(&format!(
            "fem = {{ viscosity = 1e-6, density = 1000 }}
            mesh.box = {{ cells = [48, 24], size = [{}, {:e}] }}
            boundaries = {{ x_min.outlet.pressure = {:e}, x_max.outlet = {{}}, y_min = 'wall', y_max = 'wall' }}",
            0.04 * metres,
            0.01 * metres,
            pascals,
        ));
        let height: f64 = 0.01 * metres;
        let [rate, force] =
            solved(&config, |flow| Ok([result(flow, "x_max.outflow")?, flow.load()?.force[0]]));
        let exact = pascals / (4.0 * height) * height.powi(3) / 12e-3;
        assert!((rate / exact - 1.0).abs() < 0.01, "{rate} against {exact}");
        assert!((force / (pascals * height) - 1.0).abs() < 1e-3, "{force}");
    }
}

#[test]
fn the_torque_between_two_cylinders_is_couettes() {
    let mut config = config(
        "fem = { viscosity = 0.5, density = 2, forces.on = ['inner'] }
        mesh.ring = { cells = [128, 16], radii = [1, 2] }
        boundaries = { inner.velocity = ['-y', 'x'], outer = 'wall' }",
    );
    for (body, sign) in [("inner", -1.0), ("outer", 1.0)] {
        config.fem.forces.on = Some(vec![body.into()]);
        let torque = solved(&config, |flow| flow.load()).torque[2];
        assert!((torque / (sign * 4.0 * PI * 4.0 / 3.0) - 1.0).abs() < 0.005, "{body}: {torque}");
    }
}

#[test]
fn a_curved_slip_wall_lets_the_fluid_turn_as_a_whole() {
    for (cells, inner, ends) in [
        ("48, 6", "'-y', 'x'", ""),
        ("48, 6, 2", "'-z', 0, 'x'", "y_min = 'slip', y_max = 'slip',"),
    ] {
        let config = config(&format!(
            "fem.viscosity = 1
            mesh.ring = {{ cells = [{cells}], radii = [1, 2] }}
            boundaries = {{ {ends} inner.velocity = [{inner}], outer = 'slip' }}"
        ));
        let up = if ends.is_empty() { 1 } else { 2 };
        let rate = |&NodeState { point, velocity, .. }: &NodeState| {
            (point[0] * velocity[up] - point[up] * velocity[0])
                / (point[0].powi(2) + point[up].powi(2))
        };
        let error = solved(&config, |flow| Ok(worst(flow, |node| rate(node) - 1.0)));
        assert!(error < 0.01, "{cells}: {error}");
    }
}

#[test]
fn an_enclosed_vortex_decays_at_second_order_with_a_mean_pressure_of_zero() {
    let errors = [8, 16, 32].map(|cells| {
        let config = config(&format!(
            "mesh.box = {{ cells = [{cells}, {cells}], size = [{PI}, {PI}] }}
            boundaries = {{ x_min = 'slip', x_max = 'slip', y_min = 'slip', y_max = 'slip' }}
            [fem]
            viscosity = 0.5
            time_step = {}
            end_time = 1
            initial = {{ velocity = ['sin(x) * cos(y)', '-cos(x) * sin(y)'], pressure = 7 }}",
            1.0 / f64::from(cells)
        ));
        solved(&config, |flow| {
            let decay = (-flow.time()).exp();
            let velocity = |&[x, y, _]: &[f64; 3]| {
                [decay * x.sin() * y.cos(), -decay * x.cos() * y.sin(), 0.0]
            };
            let pressure =
                |&[x, y, _]: &[f64; 3]| 0.25 * decay * decay * ((2.0 * x).cos() + (2.0 * y).cos());
            let mean =
                flow.nodes().map(|node| (node.pressure - pressure(&node.point)).abs()).sum::<f64>()
                    / flow.nodes().count() as f64;
            Ok([worst(flow, |node| distance(node.velocity, velocity(&node.point))), mean])
        })
    });
    assert!(errors.windows(2).all(|pair| pair[0][0] > 3.5 * pair[1][0]), "{errors:?}");
    assert!(errors[2][0] < 2e-3 && errors[2][1] < 2e-3, "{errors:?}");
}

#[test]
fn time_steps_of_any_length_end_at_the_steady_flow() {
    let mut config = config(CHANNEL);
    let steady = solved(&config, |flow| result(flow, "cd"));
    for step in [0.5, 5.0] {
        (config.fem.time_step, config.fem.end_time) = (Some(step), Some(100.0));
        let drag = solved(&config, |flow| result(flow, "cd"));
        assert!((drag / steady - 1.0).abs() < 1e-6, "{step}: {drag} against {steady}");
    }
}
