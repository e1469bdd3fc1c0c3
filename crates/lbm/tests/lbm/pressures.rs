//! Outlets impose the pressures that were asked for.

use std::f64::consts::{PI, TAU};

use haloflux_run::Solver;

use crate::{after, assert_near, case, field, measure, serial};

const WATER: &str = "viscosity = 1e-6\ndensity = 1000\nsides.x_max = 'outlet'";

#[test]
fn two_pressures_drive_poiseuilles_flow_up_to_re_300() {
    let pipe = "length = 0.01\nresolution = 8
        solids = [{ flow = 'inside', cylinder = { center = [0, 0, 0], radius = 0.005, axis = 'x', length = 0.02 } }]";
    for (duct, friction, area) in
        [("size = [0.02, 0.01]\nresolution = 16", 12.0, 0.01), (pipe, 32.0, PI * 25e-6)]
    {
        for speed in [0.001, 0.008, 0.03] {
            let drop = friction * 1e-3 * speed * 0.02 / 1e-4;
            let flow = case(&format!(
                "{WATER}\n{duct}\nspeed = {speed}\nend_time = 80\nsides.x_min.outlet.pressure = {drop}"
            ));
            assert_near(measure(&flow, u64::MAX, "x_max.outflow"), speed * area, 0.01);
        }
    }
}

#[test]
fn a_pulsating_pressure_drives_womersleys_flow() {
    let (height, length, frequency) = (0.005, 0.02, TAU / 2.0);
    let channel = case(&format!(
        "{WATER}\nsize = [{length}, {height}]\nresolution = 20\nspeed = 0.01\nend_time = 24
         sides.x_min.outlet.pressure = '0.5 * sin(pi * t)'"
    ));
    let flows = after(&channel, 0, 1, serial(), |flow| {
        let mut flows = Vec::new();
        while flow.status().steps_left != Some(0) {
            flow.advance(50)?;
            let outflow = flow.diagnose()?.get("x_max.outflow").unwrap();
            flows.extend((flow.time() > 22.0).then_some(outflow));
        }
        Ok(flows)
    });
    let swing = flows
        .unwrap()
        .into_iter()
        .fold([0.0_f64; 2], |[low, high], flow| [low.min(flow), high.max(flow)]);
    // The flow of a plug, times |1 - tanh(z) / z| for z = (1 + i) a / 2.
    let a = height * (frequency / 2e-6).sqrt();
    let [sum, difference] =
        [1.0, -1.0].map(|sign| (a.sinh() + sign * a.sin()) / (a * (a.cosh() + a.cos())));
    let exact = height * 0.5 / (1000.0 * length * frequency) * (1.0 - sum).hypot(difference);
    assert_near(0.5 * (swing[1] - swing[0]), exact, 0.01);
}

#[test]
fn gravity_changes_no_velocity_and_adds_the_hydrostatic_pressure() {
    let [light, heavy] = ["0", "-9810"].map(|weight| {
        let channel = case(&format!(
            "{WATER}\nsize = [0.02, 0.01]\nresolution = 10\nforce = [0, {weight}]\nsides.x_min.inlet.flow_rate = 1e-5"
        ));
        let fields = |flow: &mut haloflux_lbm::Lbm| Ok(["velocity", "pressure"].map(|name| field(flow, name)));
        after(&channel, 500, 1, serial(), fields).unwrap()
    });
    assert_eq!(light[0], heavy[0]);
    // The outlet has its given pressure at its middle.
    for (cell, (light, heavy)) in light[1].iter().zip(&heavy[1]).enumerate() {
        assert_near(heavy - light, 9.81 * (4.5 - (cell / 20) as f64), 1e-9);
    }
}

#[test]
fn the_weight_along_a_sloping_channel_drives_the_flow_between_its_outlets() {
    let channel = case(&format!(
        "{WATER}\nsize = [0.02, 0.01]\nresolution = 16\nspeed = 0.001\nend_time = 100\nforce = [0.12, -9810]\nsides.x_min = 'outlet'"
    ));
    assert_near(measure(&channel, u64::MAX, "x_max.outflow"), 1e-5, 0.01);
}

#[test]
fn a_tank_whose_outlets_are_hydrostatic_stays_at_rest() {
    let tank = case(&format!(
        "{WATER}\nsize = [0.1, 0.1]\nresolution = 10\nspeed = 0.001\nforce = [0, -9810]\nsides.y_max = 'outlet'"
    ).replace("x_max = 'outlet'", "x_max.outlet.pressure = 490.5"));
    assert!(measure(&tank, 500, "max_speed") < 1e-9);
}

#[test]
fn an_upright_tee_that_an_inlet_feeds_splits_its_flow_evenly() {
    let tee = case(
        "viscosity = 1e-6\ndensity = 1000\nsize = [0.01, 0.03]\nresolution = 10\nforce = [0, -9810]
         sides = { x_min.inlet.flow_rate = 2e-5, y = 'outlet' }",
    );
    assert_near(measure(&tee, 4000, "y_min.outflow"), 1e-5, 1e-3);
}

#[test]
fn a_thin_gate_between_two_pressures_bears_their_whole_difference() {
    let gate = case(
        "cells = [20, 6]\ntau = 0.8\nsides = { x_min.outlet.pressure = 0.001, x_max = 'outlet' }
         solids = [{ name = 'gate', box = { min = [10.1, -1], max = [10.2, 7] } }]",
    );
    assert_near(measure(&gate, 4000, "force_x"), 0.006, 1e-6);
}
