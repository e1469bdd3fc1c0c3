//! Walls hold, however thin they are.

use haloflux_run::Solver;

use crate::{after, assert_near, case, measure, serial};

const WALLS: [&str; 2] = ["staircase", "interpolated"];

#[test]
fn a_plate_between_the_centres_shuts_a_channel() {
    for (depth, plate) in [
        ("", "box = { min = [5.6, -9], max = [5.7, 19] }"),
        ("", "box = { min = [5.6, -9], max = [5.601, 19] }, rotation = [33]"),
        (", 5", "box = { min = [5.6, -9, -9], max = [5.7, 19, 19] }, rotation = [10, 25, -20]"),
        (", 5", "cylinder = { center = [5.9, 4, 2], radius = 9, axis = 'x', length = 0.05 }"),
    ] {
        for walls in WALLS {
            let force = depth.replace('5', "0");
            let channel = |solids: &str| {
                case(&format!(
                    "cells = [14, 8{depth}]\ntau = 1\nsides.x = 'periodic'\nforce = [1e-7, 0{force}]
                     curved_walls = '{walls}'\nsolids = [{solids}]"
                ))
            };
            let [open, shut] = ["", &format!("{{ {plate} }}")]
                .map(|solids| measure(&channel(solids), 3000, "permeability_cells2"));
            assert!(shut.abs() < 1e-3 * open, "{walls} {plate}: {shut} of {open}");
        }
    }
}

#[test]
fn a_thin_splitter_makes_two_channels_of_their_true_widths() {
    let split = case(
        "cells = [2, 60]\ntau = 1.5\nsides.x = 'periodic'\nforce = [1e-7, 0]\ncurved_walls = 'interpolated'
         solids = [{ name = 'vane', box = { min = [-1, 20.1], max = [3, 20.3] } }]",
    );
    let results = after(&split, 8000, 2, serial(), |flow| flow.diagnose()).unwrap();
    let permeability = (20.1_f64.powi(3) + 39.7_f64.powi(3)) / (12.0 * 60.0);
    assert_near(results.get("permeability_cells2").unwrap(), permeability, 1e-3);
    // Each channel hands half of its force to the vane.
    assert_near(results.get("force_x").unwrap(), 1e-7 * 60.0, 5e-3);
}

#[test]
fn a_stair_of_single_cells_blocks_as_a_thick_one_does() {
    for (depth, stencil) in [("", "D2Q9"), (", 1", "D3Q19"), (", 1", "D3Q27")] {
        let permeability = |thickness: usize| {
            let (low, high) = if depth.is_empty() { ("", "") } else { (", 0", ", 1") };
            let block = |[x, y]: [usize; 2], width: usize| {
                format!(
                    "{{ box = {{ min = [{x}, {y}{low}], max = [{}, {}{high}] }} }},",
                    x + width,
                    y + 1
                )
            };
            let stair = String::from_iter((0..10).map(|y| block([2 + y, y], thickness)));
            let sample = case(&format!(
                "cells = [16, 15{depth}]\nstencil = '{stencil}'\nsides.x = 'periodic'\ndarcy_flow = 'x'\ntau = 1
                 solids = [{stair} {}]",
                block([0, 10], 16)
            ));
            measure(&sample, 4000, "permeability_cells2")
        };
        assert_near(permeability(1), permeability(3), 1e-6);
    }
}

#[test]
fn sound_dies_away_in_a_pipe_at_a_tiny_viscosity() {
    for (center, radius) in [(5.5, 4.5), (5.13, 4.07), (5.31, 3.8)] {
        let pipe = case(&format!(
            "cells = [11, 11, 1]\nsides.z = 'periodic'\ntau = 0.5003\nmagic = 1.5e-4\ncurved_walls = 'interpolated'
             initial.pressure = '1e-9 * sin(x * y)'
             solids = [{{ flow = 'inside', cylinder = {{ center = [{center}, 5.5, 0], radius = {radius} }} }}]"
        ));
        let [early, late] = [20, 20_000].map(|steps| measure(&pipe, steps, "kinetic_energy"));
        assert!(late < 0.1 * early, "{radius}: from {early} to {late}");
    }
}

/// The ball parts the centres of two cells whose link off the mirror passes it by.
#[test]
fn a_ball_beside_a_mirror_takes_the_whole_force_in_odd_and_even_steps() {
    let config = case(
        "cells = [8, 3, 8]\ntau = 0.8\nstencil = 'D3Q27'\ncurved_walls = 'interpolated'\n\
         force = [1e-5, 0, 2e-5]\nforces.every = 1\n\
         sides = { x = 'periodic', y_min = 'slip', y_max = 'slip', z = 'periodic' }\n\
         solids = [{ name = 'ball', sphere = { center = [4.149, 1.574, 3.767], radius = 1.25 } }]",
    );
    // The ball covers 8 of the 192 cells.
    for steps in [2999, 3000] {
        assert_near(measure(&config, steps, "force_x"), 184.0 * 1e-5, 1e-9);
        assert_near(measure(&config, steps, "force_z"), 184.0 * 2e-5, 1e-9);
    }
}
