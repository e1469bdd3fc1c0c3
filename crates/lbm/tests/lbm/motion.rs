//! Bodies that spin, that are driven, and that are free.

use std::f64::consts::PI;

use haloflux_run::{Diagnostics, Solver};

use crate::heat::expect;
use crate::{after, assert_near, case, serial, statistics};

fn get(results: &Diagnostics, name: &str) -> f64 {
    results.get(name).unwrap_or_else(|| panic!("no `{name}` in {results:?}"))
}

fn refusal(keys: &str) -> String {
    after(&case(keys), u64::MAX, 1, serial(), |flow| flow.advance(1)).unwrap_err().to_string()
}

#[test]
fn a_spinning_wall_has_the_torque_of_couette_flow() {
    let torque = 4.0 * PI * 0.1 * 0.25 / 0.75;
    for (inner, outer, sign) in [(", spin = [1]", "", -1.0), ("", ", spin = [1]", 1.0)] {
        let results = statistics(&format!(
            "size = [2.2, 2.2]\norigin = [-1.1, -1.11]\ncell_size = 0.05\nviscosity = 0.1\nend_time = 4
            solids = [
                {{ name = 'cup', flow = 'inside', sphere = {{ center = [0, 0], radius = 1 }}{outer} }},
                {{ name = 'bob', sphere = {{ center = [0, 0], radius = 0.5 }}{inner} }},
            ]"
        ));
        expect(&results, "bob.torque_z", sign * torque, 0.01);
    }
}

const CHANNEL: &str = "size = [24, 6]\nresolution = 12\nviscosity = 0.05\nend_time = 14\nforces = { every = 1, from = 12 }\n";
const HOT: &str = "heat = { diffusivity = 0.07, heat_capacity = 1, initial = 0, boundaries.rod.temperature = 1 }\n";

fn rod(center: f64, motion: &str) -> String {
    format!(
        "solids = [{{ name = 'rod', sphere = {{ center = [{center}, 3], radius = 0.5 }}{motion} }}]\n"
    )
}

#[test]
fn a_towed_body_has_the_drag_and_the_heat_flow_of_one_in_a_stream() {
    let stream = "sides = { x_min.inlet.velocity = [1, 0], x_max = 'outlet', y = 'slip' }\ninitial.velocity = [1, 0]";
    let at_rest = statistics(&format!("{CHANNEL}{HOT}{}{stream}", rod(7.0, "")));
    let still = "sides = { x_max = 'outlet', y = 'slip' }";
    let towed = statistics(&format!("{CHANNEL}{HOT}{}{still}", rod(20.0, ", velocity = [-1, 0]")));
    expect(&towed, "cd_mean", get(&at_rest, "cd_mean"), 0.02);
    expect(&towed, "rod.heat_flow", get(&at_rest, "rod.heat_flow"), 0.04);
    expect(&towed, "position_x", 6.0, 1e-3);
    expect(&towed, "power", get(&towed, "force_x"), 1e-12);
    assert!((1e-9..0.01).contains(&get(&towed, "energy_imbalance").abs()), "{towed:?}");
}

#[test]
fn a_sudden_start_leaves_no_noise_in_a_box_without_openings() {
    for (sides, center) in [("", 20.0), ("sides.x = 'periodic'", 5.0)] {
        let results =
            statistics(&format!("{CHANNEL}{}{sides}", rod(center, ", velocity = [-1, 0]")));
        assert!(get(&results, "cd_max") < 1.06 * get(&results, "cd_min"), "{results:?}");
    }
}

#[test]
fn a_blade_thinner_than_a_cell_pushes_the_fluid() {
    let power = |cell: f64| {
        let results = statistics(&format!(
            "size = [2.1, 2.1]\norigin = [-1.05, -1.05]\ncell_size = {cell}\nviscosity = 0.1\nend_time = 8
            tracers.dye = {{ diffusivity = 1e-4, initial = '(1 + tanh(50 * x)) / 2' }}
            solids = [
                {{ flow = 'inside', sphere = {{ center = [0, 0], radius = 1 }} }},
                {{ box = {{ min = [-0.5, -0.005], max = [0.5, 0.005] }}, spin = [1] }},
            ]"
        ));
        expect(&results, "dye_amount", 0.5 * PI, 1e-3);
        assert!(get(&results, "dye_min") > -1e-9 && get(&results, "dye_max") < 1.0 + 1e-9);
        assert!(get(&results, "power_std") < 0.04 * get(&results, "power_mean"), "{results:?}");
        get(&results, "power_mean")
    };
    // By finite elements in a rotating frame, on a mesh that resolves the blade.
    [0.05, 0.025].into_iter().for_each(|cell| assert_near(power(cell), 0.2302, 0.03));
}

/// Faxén's (1946) drag on a cylinder midway between two walls, which are four diameters apart.
#[test]
fn a_free_body_settles_or_rises_at_the_speed_of_creeping_flow_whatever_its_density() {
    let ratio = 0.25_f64;
    let series = -ratio.ln() - 0.9157 + 1.7244 * ratio.powi(2) - 1.7302 * ratio.powi(4)
        + 2.4056 * ratio.powi(6);
    for density in [0.5, 0.99, 1.01, 8.0] {
        let gravity = -4.0 / (density - 1.0);
        let results = statistics(&format!(
            "size = [4, 16]\nresolution = 12\nviscosity = 2\ndensity = 1\ngravity = [0, {gravity}]\nend_time = 6
            solids = [{{ sphere = {{ center = [2, 8], radius = 0.5 }}, density = {density:?} }}]"
        ));
        expect(&results, "velocity_y", -series / 8.0, 0.04);
    }
}

#[test]
fn free_bodies_come_to_rest_on_each_other_and_on_solids() {
    let results = statistics(
        "size = [3, 5]\nresolution = 10\nviscosity = 0.05\ndensity = 1\ngravity = [0, -9.81]\nend_time = 8
        solids = [
            { name = 'ball', sphere = { center = [1.5, 4], radius = 0.5 }, density = 3 },
            { name = 'plank', box = { min = [0.5, 1.6], max = [2.5, 2] }, density = 3 },
            { name = 'bench', box = { min = [0.7, 0], max = [2.3, 0.75] } },
        ]",
    );
    expect(&results, "plank.position_y", 0.95, 0.03);
    expect(&results, "ball.position_y", 1.65, 0.03);
    assert!(get(&results, "ball.velocity_y").abs() < 0.01, "{results:?}");
}

#[test]
fn flat_bodies_land_without_ringing_whatever_their_density_and_the_levels() {
    for (density, levels) in [(0.4, 1), (1.1, 1), (3.0, 1), (1.1, 4)] {
        let gravity = -10.0 / (density - 1.0);
        let results = statistics(&format!(
            "size = [4, 8]\ncell_size = 0.0625\nlevels = {levels}\nviscosity = 0.03\ndensity = 1\ngravity = [0, {gravity}]\nend_time = 8
            solids = [{{ box = {{ min = [1.5, 1], max = [2.5, 1.5] }}, density = {density:?} }}]"
        ));
        expect(&results, "position_y", 0.25, 0.1);
        assert!(get(&results, "velocity_y").abs() < 0.01, "{results:?}");
    }
}

#[test]
fn a_body_on_a_fine_level_is_sampled_at_the_steps_of_level_0() {
    let results = statistics(
        "size = [24, 16]\ncell_size = 0.125\nlevels = 3\nviscosity = 0.05\nend_time = 2\nforces = { every = 1, from = 1 }
        solids = [{ sphere = { center = [11, 8], radius = 0.5 }, velocity = ['t / 2', 0] }]",
    );
    expect(&results, "position_x", 12.0, 2e-3);
    assert!(get(&results, "cd_max") > get(&results, "cd_min"), "{results:?}");
}

#[test]
fn bodies_on_two_patches_move_as_each_does_alone() {
    let fall = |lefts: &[u32]| {
        let solids = String::from_iter(lefts.iter().map(|x| format!(
            "{{ name = 'at_{x}', box = {{ min = [{x}, 1], max = [{}, 1.5] }}, density = 1.1 }},", x + 1
        )));
        statistics(&format!(
            "size = [48, 16]\ncell_size = 0.125\nlevels = 3\nviscosity = 0.03\ndensity = 1\ngravity = [0, -100]\nend_time = 0.5\nsolids = [{solids}]"
        ))
    };
    let (both, alone) = (fall(&[8, 39]), get(&fall(&[8]), "velocity_y"));
    assert!(alone < -0.1);
    ["at_8.velocity_y", "at_39.velocity_y"]
        .iter()
        .for_each(|name| expect(&both, name, alone, 0.01));
}

#[test]
fn motion_that_cannot_be_is_refused_with_its_cause() {
    let ball = "sphere = { center = [2, 2], radius = 0.5 }";
    for (solids, cause) in [
        (format!("{{ {ball}, spin = [1, 0] }}"), "spin"),
        (format!("{{ {ball}, velocity = ['x', 0] }}"), "velocity"),
        (format!("{{ {ball}, density = 0.01 }}"), "density"),
        (
            format!(
                "{{ {ball}, density = 2 }}, {{ sphere = {{ center = [2.3, 2], radius = 0.5 }}, density = 2 }}"
            ),
            "starts within solid 1",
        ),
        (format!("{{ {ball}, velocity = [1, 0] }}"), "x_max"),
    ] {
        let message = refusal(&format!(
            "size = [4, 4]\ncell_size = 0.1\nviscosity = 0.1\ndensity = 1\nspeed = 1\nend_time = 9\nsolids = [{solids}]"
        ));
        assert!(message.contains(cause), "{message}");
    }
}
