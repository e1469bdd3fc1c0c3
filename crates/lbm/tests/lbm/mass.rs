//! What enters, leaves.

use std::f64::consts::PI;

use haloflux_io::GridFields;
use haloflux_lbm::LbmConfig;
use haloflux_run::Solver;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{after, assert_near, case, field, measure, serial};

/// Water in a pipe 20 mm wide, at a mean speed of 2 mm/s.
fn pipe(cells: usize, length: f64, inlet: &str) -> LbmConfig {
    case(&format!(
        "viscosity = 1e-6\ndensity = 1000\nlength = 0.02\nresolution = {cells}
         solids = [{{ flow = 'inside', cylinder = {{ center = [0, 0, 0], radius = 0.01, axis = 'x', length = {length} }} }}]
         sides = {{ x_min.inlet = {{ {inlet} }}, x_max = 'outlet' }}"
    ))
}

const FLOW: f64 = PI * 1e-4 * 0.002;
const PARABOLA: &str = "velocity = [0.002, 0, 0], profile = 'parabolic'";

#[test]
fn an_inlet_delivers_the_flow_of_its_true_area_at_every_resolution() {
    let rate = format!("flow_rate = {FLOW}");
    let formula = "velocity = ['0.004 * (1 - (y^2 + z^2) / 1e-4)', 0, 0]";
    for cells in 8..=20 {
        for inlet in ["velocity = [0.002, 0, 0]", PARABOLA, &rate, formula] {
            let pipe = pipe(cells, 0.02, &format!("{inlet}, ramp = 0"));
            assert_near(measure(&pipe, 1, "x_min.outflow"), -FLOW, 1e-4);
        }
    }
}

#[test]
fn a_slot_or_a_jet_that_is_written_as_a_formula_delivers_its_own_area() {
    for (cells, velocity, area) in [
        ("4, 10", "'0.01 * (y > 3.9) * (y < 6.12)', 0", 2.22),
        ("4, 10, 10", "'0.01 * (hypot(y - 5, z - 4.7) < 2.3)', 0, 0", PI * 2.3 * 2.3),
    ] {
        let jet = case(&format!(
            "cells = [{cells}]\ntau = 0.8\nsides = {{ x_min.inlet = {{ velocity = [{velocity}], ramp = 0 }}, x_max = 'outlet' }}"
        ));
        assert_near(measure(&jet, 1, "x_min.outflow"), -0.01 * area, 1e-3);
    }
}

#[test]
fn a_stream_along_inlets_leaves_by_the_outlet_alone() {
    let stream = case(
        "cells = [9, 6]\ntau = 0.8\ninitial.velocity = [0.05, 0]
         sides = { x_min.inlet.velocity = [0.05, 0], y.inlet.velocity = [0.05, 0], x_max = 'outlet' }",
    );
    assert_near(measure(&stream, 10, "x_max.outflow"), 0.3, 1e-12);
}

#[test]
fn the_error_of_a_pipes_pressure_drop_falls_with_the_cell() {
    let errors = [8, 12, 16].map(|cells| {
        let steps = 300 * cells as u64;
        let results =
            after(&pipe(cells, 0.06, PARABOLA), steps, 1, serial(), |flow| flow.diagnose());
        let result = |name| results.as_ref().unwrap().get(name).unwrap();
        assert_near(result("x_max.outflow"), FLOW, 1e-4);
        let between_centres = 0.06 - 0.02 / cells as f64;
        let exact = 32.0 * 1e-3 * 0.002 * between_centres / 4e-4;
        ((result("x_min.pressure") - result("x_max.pressure")) / exact - 1.0).abs()
    });
    assert!(errors[0] > errors[1] && errors[1] > errors[2] && errors[2] < 0.01, "{errors:?}");
}

#[test]
fn an_inlet_into_a_closed_region_is_refused() {
    let two_pipes = case(
        "cells = [12, 12]\ntau = 0.8\nsides = { x_min.inlet.velocity = [0.01, 0], x_max = 'outlet' }
         solids = [{ box = { min = [-1, 5.9], max = [7, 6.1] } }, { box = { min = [6.9, 5.9], max = [7, 13] } }]",
    );
    let error = after(&two_pipes, 0, 2, serial(), |_| Ok(())).unwrap_err().to_string();
    assert!(error.contains("no way out"), "{error}");
}

proptest! {
    #![proptest_config(Config { cases: 16, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    /// A slanted pipe with obstacles runs past a round chamber, with less than a cell between them.
    #[test]
    fn sealed_regions_exchange_nothing_and_mass_balances(
        stencil in prop::sample::select(vec!["D2Q9", "D3Q19", "D3Q27"]),
        walls in prop::sample::select(vec!["staircase", "interpolated"]),
        (radius, slope, gap) in (3.2..4.2_f64, -8.0..8.0_f64, 0.02..0.7_f64),
        obstacles in prop::collection::vec((4.0..12.0_f64, -2.0..2.0_f64, 0.02..1.0_f64, 0.0..180.0_f64), 0..4),
        ranks in 1..4_usize,
    ) {
        let list = |x: f64, y: f64, z: f64| if stencil == "D2Q9" { format!("[{x}, {y}]") } else { format!("[{x}, {y}, {z}]") };
        let turn = |angle: f64| if stencil == "D2Q9" { format!("[{angle}]") } else { format!("[0, 0, {angle}]") };
        let shape = match stencil {
            "D2Q9" => format!("box = {{ min = [-12, {}], max = [28, {}] }}", 6.0 - radius, 6.0 + radius),
            _ => format!("cylinder = {{ center = [8, 6, 4.5], radius = {radius}, axis = 'x', length = 40 }}"),
        };
        let (across, along) = slope.to_radians().sin_cos();
        let chamber = [8.0 - across * (radius + gap + 3.0), 6.0 + along * (radius + gap + 3.0), 4.5];
        let obstacle = |&(x, y, half, angle): &(f64, f64, f64, f64)| {
            let corner = |sign: f64| list(x + sign * half, 6.0 + y + sign * 0.8, 4.5 + sign * 1.5);
            format!("{{ box = {{ min = {}, max = {} }}, rotation = {} }},", corner(-1.0), corner(1.0), turn(angle))
        };
        let config = case(&format!(
            "cells = {}\ntau = 0.9\nstencil = '{stencil}'\ncurved_walls = '{walls}'
             sides = {{ x_min.inlet.flow_rate = 0.01, x_max = 'outlet' }}
             solids = [
               {{ flow = 'inside', {shape}, rotation = {} }},
               {{ flow = 'inside', sphere = {{ center = {}, radius = 3 }} }},
               {}
             ]",
            list(16.0, 18.0, 9.0),
            turn(slope),
            list(chamber[0], chamber[1], chamber[2]),
            String::from_iter(obstacles.iter().map(obstacle)),
        ));
        after(&config, 4000, ranks, serial(), |flow| {
            let results = flow.diagnose()?;
            assert_near(results.get("x_min.outflow").unwrap(), -0.01, 1e-9);
            assert_near(results.get("x_max.outflow").unwrap(), 0.01, 1e-5);
            let (pressures, cells) = (field(flow, "pressure"), flow.grid().chunk().cells);
            for (cell, pressure) in cells.indices().zip(pressures) {
                let axes = 0..flow.grid().domain().dimensions();
                let squared: f64 = axes.map(|axis| (cell[axis] as f64 + 0.5 - chamber[axis]).powi(2)).sum();
                assert!(squared > 9.0 || pressure == 0.0, "{pressure} in {cell:?}");
            }
            Ok(())
        }).unwrap();
    }
}
