//! Inlets, outlets, mirrors and sponges.

use haloflux_core::grid::Region;
use haloflux_run::Solver;

use crate::{after, assert_near, case, field, measure, serial};

#[test]
fn a_uniform_stream_passes_mirrors_and_a_moving_ground_unchanged() {
    for method in
        ["collision = 'trt'", "collision = 'cumulant'\nsmagorinsky = 0.1\nsponge.thickness = 3"]
    {
        let tunnel = case(&format!(
            "cells = [9, 5, 4]\ntau = 0.52\ninitial.velocity = [0.07, 0, 0]\n{method}
             sides = {{ x_min.inlet.velocity = [0.07, 0, 0], x_max = 'outlet', y_min.velocity = [0.07, 0, 0], y_max = 'slip', z_min = 'symmetry', z_max = 'slip' }}"
        ));
        let velocities =
            after(&tunnel, 41, 1, serial(), |flow| Ok(field(flow, "velocity"))).unwrap();
        for (value, exact) in velocities.iter().zip([0.07, 0.0, 0.0].iter().cycle()) {
            assert!((value - exact).abs() < 1e-14, "{value} with {method}");
        }
    }
}

#[test]
fn a_quarter_model_has_the_flow_and_the_drag_coefficient_of_the_whole() {
    for stencil in ["D3Q19", "D3Q27"] {
        let run = |cells: usize, center: f64, sides: &str| {
            let config = case(&format!(
                "cells = [20, {cells}, {cells}]\ntau = 0.6\nstencil = '{stencil}'\ncurved_walls = 'interpolated'
                 solids = [{{ sphere = {{ center = [8.2, {center}, {center}], radius = 3.3 }} }}]
                 sides = {{ x_min.inlet = {{ velocity = [0.03, 0, 0], profile = 'parabolic', ramp = 9 }}, x_max = 'outlet'{sides} }}"
            ));
            after(&config, 64, 1, serial(), |flow| {
                let quarter = Region {
                    lo: [0, center as i64, center as i64],
                    ..Region::from_shape([20, cells, cells])
                };
                Ok((
                    crate::field_in(flow, "velocity", quarter),
                    flow.diagnose()?.get("cd").unwrap(),
                ))
            })
            .unwrap()
        };
        let (whole, quarter) =
            (run(14, 7.0, ""), run(7, 0.0, ", y_min = 'symmetry', z_min = 'symmetry'"));
        assert!(whole.0.iter().zip(&quarter.0).all(|(one, other)| (one - other).abs() < 1e-14));
        assert_near(quarter.1, whole.1, 1e-3);
    }
}

#[test]
fn two_pressures_drive_poiseuille_flow_in_si_units() {
    let channel = case(
        "size = [0.02, 0.01]\nresolution = 16\nviscosity = 1e-4\ndensity = 900\nspeed = 0.01
         sides = { x_min.outlet.pressure = 101326, x_max.outlet.pressure = 101325 }",
    );
    let results = after(&channel, 6000, 2, serial(), |flow| flow.diagnose()).unwrap();
    let exact = 0.01_f64.powi(3) / (12.0 * 900.0 * 1e-4 * 0.02);
    assert_near(results.get("x_max.outflow").unwrap(), exact, 5e-3);
    assert_near(results.get("x_min.outflow").unwrap(), -exact, 5e-3);
    // The first cell's centre is 1/64 of the way.
    assert_near(results.get("x_min.pressure").unwrap() - 101_325.0, 63.0 / 64.0, 2e-3);
}

#[test]
fn an_outlet_keeps_the_parabola_of_a_channel_with_inertia() {
    for (keys, most_error, most_sideways) in [
        ("", 0.012, 0.01),
        // Its walls lie a little short of half way.
        ("collision = 'cumulant'", 0.02, 0.01),
        ("sides.x_max.outlet.normal = false", 0.02, 0.06),
    ] {
        let channel = case(&format!(
            "size = [0.2, 0.1]\nresolution = 20\nviscosity = 2e-4\nsides.x_max.outlet.pressure = 0\n{keys}
             sides.x_min.inlet = {{ velocity = [0.1, 0], profile = 'parabolic' }}"
        ));
        let (results, velocities) = after(&channel, 20_000, 1, serial(), |flow| {
            Ok((flow.diagnose()?, field(flow, "velocity")))
        })
        .unwrap();
        let drop = results.get("x_min.pressure").unwrap() - results.get("x_max.pressure").unwrap();
        assert_near(drop, 12.0 * 2e-4 * 0.1 * 0.195 / 0.01, most_error);
        let sideways = velocities.chunks(3).map(|u| u[1].abs() / 0.1).fold(0.0, f64::max);
        assert!(sideways < most_sideways, "{sideways} with {keys}");
    }
}

#[test]
fn a_slanted_stream_leaves_by_two_outlets_unchanged() {
    let stream = case(
        "cells = [9, 7]\ntau = 0.6\ninitial.velocity = [0.05, 0.02]
         sides = { x_min.inlet.velocity = [0.05, 0.02], y_min.inlet.velocity = [0.05, 0.02], x_max = 'outlet', y_max = 'outlet' }",
    );
    assert_near(measure(&stream, 300, "max_speed"), 0.05_f64.hypot(0.02), 1e-12);
}

#[test]
fn each_opening_of_an_inlet_gets_its_own_parabola_with_the_given_mean() {
    let pipes = case(
        "cells = [6, 26, 14]\ntau = 0.8\ncurved_walls = 'interpolated'
         sides = { x_min.inlet = { velocity = [0.001, 0, 0], profile = 'parabolic' }, x_max = 'outlet' }
         solids = [
           { flow = 'inside', cylinder = { center = [0, 7, 7], radius = 6, axis = 'x' } },
           { flow = 'inside', box = { min = [-1, 16, 3], max = [9, 24, 11] } },
         ]",
    );
    let results = after(&pipes, 1500, 3, serial(), |flow| flow.diagnose()).unwrap();
    assert_near(results.get("x_max_1.outflow").unwrap(), 0.001 * 112.0, 0.02);
    assert_near(results.get("x_max_2.outflow").unwrap(), 0.001 * 64.0, 0.02);
    assert_near(results.get("max_speed").unwrap(), 0.0021, 0.05);
}

#[test]
fn an_inlet_follows_its_formula_whether_or_not_that_is_a_product() {
    let with = |formula: &str| {
        case(&format!(
            "cells = [12, 8]\ntau = 0.7\nsides = {{ x_min.inlet.velocity = ['{formula}', 0], x_max = 'outlet' }}"
        ))
    };
    let [product, sum] = [
        "1e-3 * y * (8 - y) * sin(t / 3000)",
        "1e-3 * (8 * y * sin(t / 3000) - y^2 * sin(t / 3000))",
    ]
    .map(|formula| measure(&with(formula), 2000, "x_min.outflow"));
    assert_near(sum, product, 1e-12);
    assert_near(-product, 1e-3 * 512.0 / 6.0 * (2.0_f64 / 3.0).sin(), 0.02);
}

#[test]
fn an_outlet_lets_a_sound_pulse_leave_unless_told_to_hold_its_pressure() {
    let left = |absorbing: bool| {
        let duct = case(&format!(
            "cells = [400, 1]\nsides.y = 'periodic'\ntau = 0.57\nsides.x_max.outlet.absorbing = {absorbing}
             initial = {{ pressure = '1e-4 * exp(-((x - 300) / 12)^2)', velocity = ['1e-4 * sqrt(3) * exp(-((x - 300) / 12)^2)', 0] }}"
        ));
        measure(&duct, 350, "max_speed") / measure(&duct, 0, "max_speed")
    };
    assert!(left(true) < 0.04 && left(false) > 0.8, "{} and {}", left(true), left(false));
}

#[test]
fn a_sponge_adds_the_viscosity_that_it_says() {
    // Between a lid and a wall the stress is uniform, so the speed rises as the integral of 1 / viscosity.
    let couette = case(
        "cells = [1, 40]\nsides.x = 'periodic'\nviscosity = 0.1\nsides.y_max.velocity = [0.01, 0]\nsponge = { thickness = 20, viscosity = 0.1, sides = ['y_max'] }",
    );
    for collision in [haloflux_lbm::Collision::Trt, haloflux_lbm::Collision::Cumulant] {
        let mut couette = couette.clone();
        couette.collision = collision;
        let speeds =
            after(&couette, 20_000, 1, serial(), |flow| Ok(field(flow, "velocity"))).unwrap();
        assert_near(
            speeds[3 * 10],
            0.01 * 10.5 / (20.0 + 20.0 * std::f64::consts::FRAC_PI_4),
            1e-3,
        );
    }
}

#[test]
fn a_wake_at_a_very_high_reynolds_number_passes_the_outlet() {
    let wake = case(
        "size = [1.2, 0.4]\nresolution = 8\nviscosity = 1e-7\ncollision = 'cumulant'
         sides = { x_min.inlet.velocity = [1, 0], x_max = 'outlet' }\nsolids = [{ sphere = { center = [0.3, 0.19], radius = 0.05 } }]",
    );
    assert!(measure(&wake, 8000, "max_speed") < 4.0);
}
