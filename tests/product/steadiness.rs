//! A flow in time is steady only once its inputs, and its wake, have settled.

use std::f64::consts::TAU;

use crate::elements::course;
use crate::grid_meshes::GridMesh;
use crate::harness::*;
use crate::mesh_cases::*;

const CHANNEL: &str = "fem = { viscosity = 1, time_step = 0.1 }\nmesh.box.cells = [6, 6]
    run = { steady_tolerance = 1e-4, check_every = 1 }
    [boundaries]\nx_max = 'outlet'\ny_min = 'wall'\ny_max = 'wall'\nx_min.inlet.flow_rate = ";

#[test]
fn a_run_waits_for_the_last_change_of_an_input() {
    let scratch = Scratch::new();
    for (rate, last_change) in [
        ("if(t > 5, 1, 0)", 5.0),
        ("1 + (t > 9) * (t < 9.5)", 9.5),
        ("2 - (1 + tanh(t - 12)) / 2", 16.0),
    ] {
        let summary = solve(&scratch, &format!("{CHANNEL}'{rate}'"));
        assert!(
            summary["converged"] == true && summary["time"].as_f64() > Some(last_change),
            "{summary}"
        );
        assert_near(&summary, "x_max.outflow", 1.0, 1e-4);
    }
    // A pause is no end, so the run does not take the stillness before the ramp for its answer.
    scratch.run("run flow.toml --out whole").succeeds();
    for flags in ["--steps 20 --ranks 2", "--steps 200", ""] {
        scratch.run(&format!("run flow.toml --out broken --resume {flags}")).succeeds();
    }
    assert_eq!(course(&scratch, "broken"), course(&scratch, "whole"));
}

#[test]
fn a_change_after_the_end_does_not_count_and_an_endless_one_is_named() {
    let scratch = Scratch::new();
    pose(&scratch, &format!("{CHANNEL}'1 + (t > 50) * sin(t)'"));
    assert_eq!(scratch.summary("run flow.toml --set fem.end_time=40")["converged"], true);
    scratch
        .run("run flow.toml")
        .fails(2, &["`boundaries.x_min.inlet.flow_rate` never stops changing"]);
    scratch.run("run flow.toml --set run.steps=510").fails(3, &["flow_rate` still changes"]);
}

#[test]
fn a_jet_from_a_slot_leans_to_one_side_before_it_is_steady() {
    let scratch = with_mesh(GridMesh::new(&[72, 12], 0.25).su2(|axis, [x, y, _]| match axis {
        0 if x == 0.0 && (1.0..2.0).contains(&y) => Some("in"),
        0 if x == 18.0 => Some("out"),
        _ => None,
    }));
    pose(&scratch, "fem = { viscosity = 0.01, time_step = 2, end_time = 3000 }\nmesh.file = 'mesh.su2'\nrun = { steady_tolerance = 1e-3, check_every = 5 }
        boundaries = { in.inlet = { flow_rate = 1, profile = 'parabolic' }, out = 'outlet', unnamed = 'wall' }");
    assert!(crate::lattice_defaults::cross_speed(&scratch, "[3,1.5]") > 0.02);
}

/// A cylinder 1 wide in a stream, on triangles whose lower half mirrors the upper.
fn mirrored_cylinder() -> String {
    const ROUND: usize = 64;
    const ACROSS: usize = 28;
    let node = |nth: usize, layer: usize| layer * ROUND + nth % ROUND;
    let mut text = format!("NDIME= 2\nNELEM= {}\n", 2 * ROUND * ACROSS);
    for (layer, nth) in (0..ROUND * ACROSS).map(|cell| (cell / ROUND, cell % ROUND)) {
        let mut corners = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(n, l)| node(nth + n, layer + l));
        corners.rotate_left(usize::from(2 * nth >= ROUND));
        let [a, b, c, d] = corners;
        text += &format!("5 {a} {b} {c}\n5 {a} {c} {d}\n");
    }
    text += &format!("NPOIN= {}\n", ROUND * (ACROSS + 1));
    for (layer, nth) in (0..ROUND * (ACROSS + 1)).map(|point| (point / ROUND, point % ROUND)) {
        let radius = 0.5 * 30f64.powf(layer as f64 / ACROSS as f64);
        let (y, x) = (TAU * nth.min(ROUND - nth) as f64 / ROUND as f64).sin_cos();
        let side = f64::from(ROUND.cmp(&(2 * nth)) as i8);
        text += &format!("{} {}\n", radius * x, radius * y * side);
    }
    text += "NMARK= 3\n";
    for (name, layer, faces) in
        [("cylinder", 0, 0..64), ("far", ACROSS, 8..56), ("out", ACROSS, 56..72)]
    {
        text += &format!("MARKER_TAG= {name}\nMARKER_ELEMS= {}\n", faces.len());
        text.extend(faces.map(|nth| format!("3 {} {}\n", node(nth, layer), node(nth + 1, layer))));
    }
    text
}

#[test]
fn a_symmetric_wake_sheds_if_it_is_unstable_and_settles_if_not() {
    let scratch = with_mesh(mirrored_cylinder());
    // So deep a drop leaves the solver no error of its own that could break the symmetry.
    pose(&scratch, "fem = { viscosity = 0.01, time_step = 0.2, end_time = 120, residual_drop = 8, forces.from = 95 }
        mesh.file = 'mesh.su2'\nrun.steady_tolerance = 1e-2
        boundaries = { far.inlet.velocity = [1, 0], out = 'outlet', cylinder = 'wall' }");
    scratch.run("run flow.toml --threads 1 --out o").fails(3, &["not steady"]);
    let summary = scratch.json("o/summary.json");
    assert!(result(&summary, "cl_max") > 0.1, "{summary}");
    // Measured wakes have 0.165, and this mesh is coarse.
    assert_near(&summary, "strouhal", 0.165, 0.1);
    let stable = scratch.summary("run flow.toml --threads 1 --set fem.viscosity=0.033");
    assert!(stable["converged"] == true && result(&stable, "cl").abs() < 1e-4, "{stable}");
}
