//! The inlets and outlets of finite elements impose what was asked.

use std::f64::consts::PI;

use crate::grid_meshes::{GridMesh, is_at};
use crate::harness::*;
use crate::mesh_cases::*;

/// A channel 1 high and 4 long, with an outlet at its end.
const CHANNEL: &str = "mesh.box = { cells = [24, 20], size = [4, 1] }
    boundaries.x_max = 'outlet'\nboundaries.y_min = 'wall'\nboundaries.y_max = 'wall'\n";

/// A pipe along x, 1 wide and 2 long, with 16 cells across.
fn pipe() -> Scratch {
    let warp = |[x, y, z]: [f64; 3]| {
        let [y, z] = [y, z].map(|along| 2.0 * along - 1.0);
        [4.0 * x, 0.5 * y * (1.0 - 0.5 * z * z).sqrt(), 0.5 * z * (1.0 - 0.5 * y * y).sqrt()]
    };
    with_mesh(GridMesh { cells: &[8, 16, 16], edge: 1.0 / 16.0, warp: &warp }.duct(|_, _| None))
}

#[test]
fn a_slot_delivers_its_flow_and_none_crosses_the_wall_beside_it() {
    for (cells, velocity, flow) in
        [(&[8, 8][..], "1, 0.5", 0.25), (&[8, 8, 8], "1, 0.5, -1", 0.0625)]
    {
        let scratch = with_mesh(GridMesh::new(cells, 0.125).su2(|axis, [x, y, z]| {
            let is_in_slot =
                (0.25..0.5).contains(&y) && (cells.len() == 2 || (0.5..0.75).contains(&z));
            let names = [(is_at(x, 0.0) && is_in_slot, "in"), (is_at(x, 1.0), "out")];
            names.into_iter().find(|name| axis == 0 && name.0).map(|name| name.1)
        }));
        for wall in ["wall", "slip"] {
            let summary = solve(&scratch, &format!(
                "fem.viscosity = 0.1\nmesh.file = 'mesh.su2'
                boundaries = {{ in.inlet.velocity = [{velocity}], out = 'outlet', unnamed = '{wall}' }}"
            ));
            assert_near(&summary, "in.outflow", -flow, 1e-12);
            assert_near(&summary, "out.outflow", flow, 1e-6);
        }
    }
}

#[test]
fn a_flow_rate_gives_poiseuilles_drop_in_a_channel_and_a_pipe() {
    let inlet = "inlet = { flow_rate = 0.5, profile = 'parabolic' }";
    let summary =
        solve(&Scratch::new(), &format!("fem.viscosity = 1\n{CHANNEL}boundaries.x_min.{inlet}"));
    assert_near(&summary, "x_max.outflow", 0.5, 1e-7);
    assert_near(&summary, "x_min.pressure", 12.0 * 4.0 * 0.5, 0.01);
    let scratch = pipe();
    let case = "fem.viscosity = 1\nmesh = { file = 'mesh.su2', part_nodes = 200 }
        [boundaries]\nout = 'outlet'\nwalls = 'wall'\nin.";
    let summary = solve(&scratch, &format!("{case}{inlet}"));
    assert_near(&summary, "out.outflow", 0.5, 1e-7);
    assert_near(&summary, "in.pressure", 128.0 * 2.0 * 0.5 / PI, 0.01);
    assert_eq!(scratch.summary("run flow.toml --ranks 3")["state_hash"], summary["state_hash"]);
}

#[test]
fn a_flow_rate_follows_its_formula_in_time() {
    let scratch = Scratch::new();
    let case = format!(
        "fem = {{ viscosity = 1, time_step = 0.1, end_time = 0.3 }}\n{CHANNEL}boundaries.x_min.inlet.flow_rate = 'sin(t)'"
    );
    assert_near(&solve(&scratch, &case), "x_max.outflow", 0.3f64.sin(), 1e-3);
    for (change, words) in [("flow_rate=y", "not x, y or z"), ("velocity=[1,0]", "not both")] {
        scratch
            .run(&format!("run flow.toml --set boundaries.x_min.inlet.{change}"))
            .fails(2, &[words]);
    }
}

#[test]
fn two_pressures_drive_poiseuilles_flow_at_re_300() {
    let fluid = format!("fem.viscosity = {}\n", 1.0 / 300.0);
    let case = format!("{fluid}{CHANNEL}boundaries.x_min.outlet.pressure = {}", 48.0 / 300.0);
    assert_near(&solve(&Scratch::new(), &case), "x_max.outflow", 1.0, 0.01);
    let case = format!(
        "{fluid}mesh = {{ file = 'mesh.su2', refine = 1 }}
        boundaries = {{ in.outlet.pressure = {}, out = 'outlet', walls = 'wall' }}",
        64.0 / 300.0
    );
    assert_near(&solve(&pipe(), &case), "out.outflow", PI / 4.0, 0.01);
}

#[test]
fn two_pressures_drive_poiseuilles_flow_between_sliding_walls_too() {
    let case = CHANNEL.replace(" = 'wall'", ".velocity = [0.5, 0]");
    let case = format!("fem.viscosity = 0.004\n{case}boundaries.x_min.outlet.pressure = 0.192");
    assert_near(&solve(&Scratch::new(), &case), "x_max.outflow", 1.5, 0.01);
}

#[test]
fn gravity_changes_no_velocity_of_a_flow_that_an_inlet_drives() {
    let scratch = Scratch::new();
    let fed = format!("{CHANNEL}boundaries.x_min.inlet.flow_rate = 0.01\n");
    let branched = fed.replace("y_max = 'wall'", "y_max = 'outlet'");
    let pressed = fed.replace("x_max = 'outlet'", "x_max.outlet.pressure = 1e5");
    let in_time = "fem.time_step = 1\nfem.end_time = 3\nfem.residual_drop = 10\n";
    for (case, force) in [
        (fed.clone(), "0, -9810"),
        (branched, "3000, -9000"),
        (pressed + in_time, "0, '-9810 * min(t / 2, 1)'"),
    ] {
        let case = format!("fem.viscosity = 0.01\nfem.density = 1000\n{case}");
        let (light, heavy) =
            (solve(&scratch, &case), solve(&scratch, &format!("fem.force = [{force}]\n{case}")));
        for name in ["kinetic_energy", "x_max.outflow"] {
            assert_near(&heavy, name, result(&light, name), 1e-4);
        }
    }
}

#[test]
fn the_weight_along_a_sloping_channel_drives_the_flow_between_its_outlets() {
    let case = format!(
        "fem = {{ viscosity = 1, force = [12, -500] }}\n{CHANNEL}boundaries.x_min = 'outlet'"
    );
    assert_near(&solve(&Scratch::new(), &case), "x_max.outflow", 1.0, 0.005);
}

#[test]
fn inflow_into_a_closed_region_is_refused_however_fast_its_walls_slide() {
    let scratch = Scratch::new();
    pose(&scratch, "fem.viscosity = 1\nmesh.box.cells = [8, 8]
        [boundaries]\nx_min.inlet.velocity = [1e-6, 0]\nx_max = 'wall'\ny_min = 'wall'\ny_max.velocity = [5, 0]");
    scratch.run("run flow.toml").fails(2, &["more enters than leaves by `x_min`"]);
    let drained = scratch.summary("run flow.toml --set boundaries.x_max={velocity=[1e-6,0]}");
    assert_near(&drained, "x_max.outflow", 1e-6, 1e-9);
}
