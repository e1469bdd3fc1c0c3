//! The wall model, eddies at an inlet, and the Reynolds stresses.

use haloflux_core::grid::Axis;
use haloflux_io::{GridFields, profile};
use haloflux_run::Solver;

use crate::{after, assert_near, case, field, results, serial};

/// The bulk speed in a channel whose half height and friction speed are 1.
fn channel(reynolds: f64, keys: &str) -> f64 {
    let viscosity = 1.0 / reynolds;
    let found = results(&format!(
        "size = [0.1, 2]\ncell_size = 0.05\nviscosity = {viscosity}\nforce = [1, 0]\nlattice_speed = 0.08\nsides.x = 'periodic'\n{keys}"
    ));
    found.get("mean_velocity_x").unwrap()
}

#[test]
fn a_channel_has_lee_and_mosers_bulk_speed_or_if_it_is_slow_poiseuilles() {
    assert_near(channel(1994.76, "speed = 20\nend_time = 100"), 21.796, 0.02);
    assert_near(channel(6.0, "speed = 2\nend_time = 20"), 2.0, 0.002);
}

/// Blasius's friction factor is 0.0266 at Re 20,000.
#[test]
fn a_pipe_of_water_loses_the_pressure_that_blasius_gives() {
    let found = results(
        "size = [0.00167, 0.025, 0.025]\nlength = 0.02\nresolution = 24\nviscosity = 1e-6\ndensity = 1000\nforce = [665, 0, 0]
        initial.velocity = [1, 0, 0]\nend_time = 1.5\nprecision = 'f32'\nsides.x = 'periodic'
        solids = [{ flow = 'inside', cylinder = { center = [0, 0.0122, 0.0127], radius = 0.01, axis = 'x' } }]",
    );
    assert_near(found.get("mean_velocity_x").unwrap(), 1.0, 0.06);
}

#[test]
fn an_inlet_has_the_intensity_that_it_is_given_and_a_steady_flow_rate() {
    let config = case(
        "cells = [24, 24, 24]\ntau = 0.5005\ncollision = 'cumulant'\nprecision = 'f32'\ninitial.velocity = [0.1, 0, 0]\naverages = { from = 200, every = 20 }
        sides = { x_min.inlet = { velocity = [0.1, 0, 0], turbulence = { intensity = 0.05, scale = 4 } }, x_max = 'outlet', y = 'periodic', z = 'periodic' }",
    );
    let (rms, results) = after(&config, 1500, 1, serial(), |flow| {
        Ok((field(flow, "velocity_rms"), flow.diagnose()?))
    })
    .unwrap();
    for axis in 0..3 {
        let squares = rms.chunks(3).skip(3).step_by(24).map(|own| own[axis] * own[axis]);
        assert_near((squares.sum::<f64>() / 576.0).sqrt(), 0.005, 0.2);
    }
    assert_near(results.get("x_max.outflow").unwrap(), 57.6, 0.005);
}

/// A stream carries a shear wave past each cell, whose velocity along y is half that along x.
#[test]
fn reynolds_stresses_are_the_covariances_and_planes_average_them_on_any_level() {
    let keys = "cells = [64, 32]\ntau = 0.51\ncollision = 'cumulant'\nsides = { x = 'periodic', y = 'periodic' }\naverages.every = 1
        initial.velocity = ['0.05 + 1e-4 * sin(2 * pi * (x / 64 - y / 32))', '5e-5 * sin(2 * pi * (x / 64 - y / 32))']";
    for (more, steps) in
        [("", 1280), ("\nrefine = [{ box = { min = [16, 8], max = [32, 20] }, level = 1 }]", 640)]
    {
        let config = case(&format!("{keys}{more}"));
        let stresses = haloflux_core::comm::in_process(2, |comm| {
            let mut flow =
                haloflux_lbm::Lbm::new(&config, &haloflux_run::Context::new(comm, serial())?)?;
            flow.advance(steps)?;
            let number = |name| flow.fields().iter().position(|field| field.name == name).unwrap();
            ["reynolds_xx", "reynolds_xy"]
                .into_iter()
                .map(|name| profile(comm, &flow, number(name), Axis::Y))
                .collect::<Result<Vec<_>, _>>()
        });
        let stresses = stresses.unwrap().remove(0);
        assert_eq!(stresses[0].len(), 32);
        for (normal, shear) in stresses[0].iter().zip(&stresses[1]) {
            assert_near(shear[0], 0.5 * normal[0], 0.05);
            assert!((3e-9..5e-9).contains(&normal[0]), "{normal:?}");
        }
    }
}

/// At Re 1,000,000 a plate's layer is 0.023 of its length thick.
#[test]
fn a_body_whose_layer_the_grid_cannot_hold_gets_a_warning() {
    let is_warned_of = |levels: u32| {
        let config = case(&format!(
            "size = [12, 8]\nviscosity = 1e-6\nresolution = {}\nlevels = {levels}\nsolids = [{{ sphere = {{ center = [4, 4], radius = 0.5 }} }}]
            sides = {{ x_min.inlet.velocity = [1, 0], x_max = 'outlet', y = 'slip' }}",
            5 << levels
        ));
        let warnings =
            after(&config, 0, 1, serial(), |flow| Ok(flow.description().warnings.clone()));
        warnings.unwrap().iter().any(|warning| warning.contains("cells thick"))
    };
    assert_eq!([3, 5].map(is_warned_of), [true, false]);
}

#[test]
fn a_turbulent_pipe_of_few_cells_gets_a_warning() {
    let is_warned_of = |(cells, speed): (u32, f64)| {
        let config = case(&format!(
            "size = [0.02, 0.025, 0.025]\nlength = 0.02\nresolution = {cells}\nviscosity = 1e-6
            sides = {{ x_min.inlet.velocity = [{speed}, 0, 0], x_max = 'outlet' }}
            solids = [{{ flow = 'inside', cylinder = {{ center = [0, 0.0125, 0.0125], radius = 0.01, axis = 'x' }} }}]"
        ));
        let warnings =
            after(&config, 0, 1, serial(), |flow| Ok(flow.description().warnings.clone()));
        warnings.unwrap().iter().any(|warning| warning.contains("cells wide"))
    };
    assert_eq!([(16, 1.0), (24, 1.0), (16, 0.005)].map(is_warned_of), [true, false, false]);
}

/// What reaches its corners first, far ahead of any sound, is too small to square.
#[test]
fn a_plate_far_from_the_inlet_outlasts_the_start() {
    let config = case(
        "size = [2.2, 0.03]\nviscosity = 1.5e-5\ncell_size = 0.002\nsolids = [{ box = { min = [1, 0.012], max = [2, 0.018] } }]
        sides = { x_min.inlet.velocity = [20, 0], x_max = 'outlet', y = 'slip' }",
    );
    let results = after(&config, 1200, 1, serial(), |flow| flow.diagnose()).unwrap();
    assert!((0.0..20.0).contains(&results.get("max_speed").unwrap()));
}
