//! Grids with several levels.

use haloflux_core::comm::in_process;
use haloflux_io::probe;
use haloflux_lbm::{Lbm, LbmConfig};
use haloflux_run::{Context, Solver};

use crate::{assert_near, case, results, serial};

const PERIODIC: &str = "sides = { x = 'periodic', y = 'periodic' }";

/// The velocity's two components and the pressure at the case's end, at each x of a line.
fn along_x(config: &LbmConfig, y: f64) -> Vec<[f64; 3]> {
    let points = Vec::from_iter((0..config.cells[0]).map(|x| [x as f64 + 0.5, y, 0.5]));
    let sampled = in_process(1, |comm| {
        let mut flow = Lbm::new(config, &Context::new(comm, serial())?)?;
        flow.advance(u64::MAX)?;
        let [velocities, pressures] = [0, 2].map(|field| probe(comm, &flow, field, &points));
        Ok(velocities?
            .iter()
            .zip(pressures?)
            .map(|(own, pressure)| [own[0], own[1], pressure[0]])
            .collect())
    });
    sampled.unwrap().remove(0)
}

#[test]
fn a_uniform_stream_stays_uniform_along_a_sliding_wall_and_a_mirror() {
    let found = results(
        "cells = [64, 32, 32]\ntau = 0.6\nend_time = 40\ninitial.velocity = [0.05, 0, 0]
         sides = { x = 'periodic', y_min.velocity = [0.05, 0, 0], y_max = 'slip', z = 'symmetry' }
         refine = [{ box = { min = [28, 0, 0], max = [36, 32, 8] }, level = 2 }]",
    );
    for name in ["max_speed", "mean_velocity_x"] {
        assert_near(found.get(name).unwrap(), 0.05, 1e-13);
    }
}

#[test]
fn mass_and_momentum_are_kept_to_rounding() {
    for (cells, corners, more) in [
        ("96, 64", ["40, 24", "56, 40"], ""),
        ("48, 32, 32", ["20, 12, 12", "28, 20, 20"], ", 0.01"),
    ] {
        let keys = |end| {
            format!(
                "cells = [{cells}]\ntau = 0.53\nend_time = {end}\nsides = {{ x = 'periodic', y = 'periodic'{} }}
                 initial = {{ taylor_green = 0.04, velocity = [0.03, -0.02{more}] }}
                 refine = [{{ box = {{ min = [{}], max = [{}] }}, level = 2 }}]",
                if more.is_empty() { "" } else { ", z = 'periodic'" }, corners[0], corners[1]
            )
        };
        let (early, late) = (results(&keys(4)), results(&keys(160)));
        for name in ["mean_density", "mean_velocity_x", "mean_velocity_y"] {
            assert_near(late.get(name).unwrap(), early.get(name).unwrap(), 1e-13);
        }
        assert!(late.get("kinetic_energy") < early.get("kinetic_energy"));
    }
}

#[test]
fn a_cavity_keeps_its_mass_where_its_lid_and_walls_cross_levels() {
    let keys = "cells = [64, 64]\ntau = 0.7\nsides.y_max.velocity = [0.05, 0]\nend_time = 6000";
    let refined = results(&format!(
        "{keys}\nrefine = [{{ box = {{ min = [0, 48], max = [20, 64] }}, level = 1 }}]"
    ));
    assert_near(refined.get("mean_density").unwrap(), 1.0, 1e-13);
    assert_near(
        refined.get("kinetic_energy").unwrap(),
        results(keys).get("kinetic_energy").unwrap(),
        0.02,
    );
}

#[test]
fn a_sound_pulse_crosses_either_way_and_little_comes_back() {
    for (start, way) in [(90, 1.0), (166, -1.0)] {
        let pulse = format!("1e-4 * exp(-((x - {start}) / 8)^2)");
        let config = case(&format!(
            "cells = [256, 4]\ntau = 0.51\nend_time = 130\n{PERIODIC}
             initial = {{ pressure = '{pulse}', velocity = ['{way} * sqrt(3) * {pulse}', 0] }}
             refine = [{{ box = {{ min = [16, 0], max = [128, 4] }}, level = 1 }}]"
        ));
        let line = along_x(&config, 2.0);
        let wave = |way: f64| {
            line.iter()
                .map(|[u, _, p]| 0.5e4 * (p + way * u / 3_f64.sqrt()).abs())
                .fold(0.0, f64::max)
        };
        assert!(wave(way) > 0.95 && wave(-way) < 0.01, "{} and {}", wave(way), wave(-way));
    }
}

#[test]
fn a_vortex_crosses_either_way_and_leaves_nothing_behind() {
    for (start, way) in [(84.0, 1.0), (172.0, -1.0)] {
        let spin = format!("0.02 / 12 * exp(0.5 - ((x - {start})^2 + (y - 48)^2) / 288)");
        let keys = format!(
            "cells = [256, 96]\ntau = 0.5001\ncollision = 'cumulant'\nend_time = 1760\n{PERIODIC}
             initial.velocity = ['{way} * 0.05 - (y - 48) * {spin}', '(x - {start}) * {spin}']"
        );
        let refined = along_x(
            &case(&format!(
                "{keys}\nrefine = [{{ box = {{ min = [16, 0], max = [128, 96] }}, level = 1 }}]"
            )),
            48.0,
        );
        let errors = refined
            .iter()
            .zip(along_x(&case(&keys), 48.0))
            .map(|(ours, uniform)| (ours[1] - uniform[1]).abs() / 0.02);
        let behind =
            errors.clone().skip(if way > 0.0 { 0 } else { 128 }).take(128).fold(0.0, f64::max);
        assert!(behind < 0.002, "{behind}");
        let (worst, swirl) =
            (errors.fold(0.0, f64::max), refined.iter().map(|at| at[1]).fold(0.0, f64::max));
        assert!(worst < 0.02 && swirl > 0.019, "{worst}, {swirl}");
    }
}

#[test]
fn a_channel_has_poiseuilles_flow_whatever_is_refined() {
    for corners in [
        "min = [24, 0], max = [40, 32]",
        "min = [0, 0], max = [64, 8]",
        "min = [24, 12], max = [40, 20]",
    ] {
        let found = results(&format!(
            "cells = [64, 32]\ntau = 1\nsides.x = 'periodic'\nforce = [1e-5, 0]\nend_time = 6000
             refine = [{{ box = {{ {corners} }}, level = 1 }}]"
        ));
        assert_near(found.get("permeability_cells2").unwrap(), 32.0 * 32.0 / 12.0, 0.005);
    }
}

/// Schäfer and Turek's steady cylinder has a cd of 5.5795.
#[test]
fn a_cylinder_has_the_drag_of_its_finest_level() {
    let found = results(
        "size = [2.2, 0.41]\nviscosity = 1e-3\ncell_size = 0.005125\nlevels = 2\nend_time = 14
         solids = [{ cylinder = { center = [0.2, 0.2], radius = 0.05 } }]
         sides = { x_min.inlet = { velocity = [0.2, 0], profile = 'parabolic' }, x_max = 'outlet' }",
    );
    assert_near(found.get("cd").unwrap(), 5.5795, 0.01);
}

#[test]
fn a_half_model_has_half_the_force_and_a_body_at_rest_its_buoyancy() {
    let keys = |height: u32, centre: u32| {
        format!(
            "cells = [128, {height}]\ntau = 0.6\nlevels = 3\nend_time = 400\ncurved_walls = 'interpolated'\ninitial.velocity = [0.05, 0]
             solids = [{{ cylinder = {{ center = [48, {centre}], radius = 5.3 }} }}]
             sides = {{ x_min.inlet.velocity = [0.05, 0], x_max = 'outlet', y = 'symmetry' }}"
        )
    };
    let [whole, half] =
        [keys(96, 48), keys(48, 0)].map(|keys| results(&keys).get("force_x").unwrap());
    assert_near(2.0 * half, whole, 1e-9);
    let floating = "size = [1, 1]\nviscosity = 1e-3\nspeed = 1\ncell_size = 0.015625\nforce = [0, -10]\nend_time = 0.1
        solids = [{ name = 'ball', cylinder = { center = [0.5, 0.5], radius = 0.1 } }]";
    let [uniform, refined] = [1, 3]
        .map(|levels| results(&format!("{floating}\nlevels = {levels}")).get("force_y").unwrap());
    assert_near(refined, uniform, 1e-6);
}
