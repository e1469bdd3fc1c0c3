//! The defaults of the `forces` table on meshes.

use crate::grid_meshes::{GridMesh, is_at};
use crate::harness::*;
use crate::mesh_cases::*;

/// Schäfer and Turek's channel, coarsely.
const TUNNEL: &str =
    "mesh.channel = { cells = [48, 16], size = [2.2, 0.41], center = [0.2, 0.2], radius = 0.05 }
    boundaries.outlet = 'outlet'\nboundaries.walls = 'wall'\nboundaries.cylinder = 'wall'\n";

#[test]
fn a_cylinder_in_a_tunnel_has_its_published_drag_after_any_ramp() {
    let (scratch, profile) = (Scratch::new(), "1.2 * y * (0.41 - y) / 0.41^2");
    for rest in [
        format!("boundaries.inlet.inlet.velocity = ['{profile}', 0]"),
        "boundaries.inlet.inlet = { flow_rate = '0.041 * (1 + tanh(t - 2))', profile = 'parabolic' }
        fem.time_step = 1\nfem.end_time = 20".into(),
    ] {
        let summary = solve(&scratch, &format!("fem.viscosity = 1e-3\n{TUNNEL}{rest}"));
        assert_near(&summary, "reynolds", 20.0, 1e-9);
        assert_near(&summary, "cd", 5.5795, 0.01);
    }
}

#[test]
fn gravity_adds_buoyancy_to_the_force_and_nothing_to_the_coefficients() {
    let (scratch, inlet) = (Scratch::new(), "inlet = { flow_rate = 8e-5, profile = 'parabolic' }");
    let lattice = format!(
        "run.steps = 800\nlbm.size = [1, 0.41]\nlbm.resolution = 12\nlbm.sides = {{ x_min.{inlet}, x_max = 'outlet' }}
        lbm.solids = [{{ cylinder = {{ center = [0.203, 0.2], radius = 0.05 }} }}]"
    );
    for (solver, case) in [("fem", format!("{TUNNEL}boundaries.inlet.{inlet}")), ("lbm", lattice)] {
        let light =
            solve(&scratch, &format!("{solver}.viscosity = 1e-6\n{solver}.density = 1000\n{case}"));
        let heavy = scratch.summary(&format!("run flow.toml --set {solver}.force=[0,-9810]"));
        assert_near(&heavy, "force_y", 9810.0 * std::f64::consts::PI * 0.05 * 0.05, 0.01);
        for name in ["cd", "cl", "force_x"] {
            assert_near(&heavy, name, result(&light, name), 1e-4);
        }
    }
}

#[test]
fn the_walls_of_a_tunnel_are_no_part_of_the_body_in_finite_volumes() {
    let scratch = Scratch::new();
    let case = format!(
        "flow = {{ mach = 0.2, reynolds = 200 }}\nfv.residual_drop = 4\n{TUNNEL}boundaries.inlet = 'farfield'"
    );
    let summary = solve(&scratch, &case);
    let named = scratch.summary("run flow.toml --set fv.forces.on=[\"cylinder\"]");
    assert_eq!(summary["results"], named["results"]);
}

#[test]
fn a_duct_has_no_coefficients_but_a_flat_plate_has() {
    let scratch = Scratch::new();
    let duct = "mesh.box = { cells = [12, 8], size = [3, 1] }
        [boundaries]\nx_max = 'outlet'\ny_min = 'wall'\ny_max = 'wall'\n";
    let plate = "mesh.plate.cells = [24, 16]\n[boundaries]\nplate = 'wall'\nsymmetry = 'symmetry'\noutlet = 'outlet'\n";
    let (fem, fv) =
        ("fem.viscosity = 0.01\n", "flow = { mach = 0.3, reynolds = 100 }\nfv.residual_drop = 3\n");
    let tee = duct.replace("'wall'", "'outlet'").replace("x_max = 'outlet'", "x_max = 'wall'");
    let junction = duct.replace("y_min = 'wall'", "y_min.inlet.flow_rate = 0.02");
    for case in [
        format!("{fem}{duct}x_min.inlet.flow_rate = 1"),
        format!("{fem}{tee}x_min.inlet.flow_rate = 0.1"),
        format!("{fem}{junction}x_min.inlet.flow_rate = 0.1"),
        format!("{fv}{duct}x_min = 'farfield'"),
    ] {
        assert!(solve(&scratch, &case)["results"].get("cd").is_none(), "{case}");
    }
    let summary =
        solve(&scratch, &format!("{fem}{plate}inlet.inlet.velocity = [1, 0]\nfarfield = 'slip'"));
    assert_near(&summary, "reynolds", 100.0, 1e-9);
    assert_near(&summary, "cd", 2.0 * result(&summary, "force_x"), 1e-9);
    let summary = solve(&scratch, &format!("{fv}{plate}inlet = 'farfield'\nfarfield = 'farfield'"));
    assert_near(&summary, "cd", result(&summary, "cd_friction"), 1e-9);
}

#[test]
fn a_round_body_has_the_same_drag_and_no_lift_in_a_stream_from_any_side() {
    let scratch = Scratch::new();
    let [level, oblique] = ["inlet.velocity = [2, 0]", "velocity = [-1.2, -1.6]"].map(|stream| {
        solve(
            &scratch,
            &format!(
                "fem.viscosity = 1\nmesh.ring = {{ cells = [64, 24], radii = [0.5, 3] }}
            boundaries = {{ inner = 'wall', outer.{stream} }}"
            ),
        )
    });
    assert_near(&oblique, "reynolds", 2.0, 2e-3);
    assert_near(&oblique, "cd", result(&level, "cd"), 2e-3);
    assert!((result(&oblique, "cl") - result(&level, "cl")).abs() < 1e-2 * result(&level, "cd"));
}

#[test]
fn a_section_between_mirrors_has_the_coefficients_of_its_plane_flow() {
    let scratch = Scratch::new();
    let case = |solver: &str, cells: &str, far: &str| {
        let ends = if cells.is_empty() { "" } else { ", y_min = 'symmetry', y_max = 'symmetry'" };
        solve(&scratch, &format!(
            "{solver}\nmesh.naca = {{ digits = '4412', cells = [48, 16{cells}], radius = 10, span = 0.05 }}
            boundaries = {{ airfoil = 'wall', farfield{far}{ends} }}"
        ))
    };
    let fem = "fem.viscosity = 0.02";
    let plane = case(fem, "", ".inlet.velocity = [1, 0]");
    let solid = case(fem, ", 1", ".inlet.velocity = [1, 0, 0]");
    assert_near(&solid, "reynolds", result(&plane, "reynolds"), 1e-9);
    assert_near(
        &solid,
        "cl",
        2.0 * result(&solid, "force_z") / result(&solid, "reference_area"),
        1e-9,
    );
    assert_near(&solid, "reference_area", 0.05 * result(&plane, "reference_area"), 1e-9);
    let turned = scratch.summary("run flow.toml --set fem.forces.up=-z");
    assert_eq!(result(&turned, "cl"), -result(&solid, "cl"));
    let fv = "flow = { mach = 0.5, alpha = 2 }\nfv.residual_drop = 5";
    let [plane, solid] = ["", ", 1"].map(|cells| case(fv, cells, " = 'farfield'"));
    assert_near(&solid, "cl", result(&plane, "cl"), 0.03);
}

#[test]
fn the_angle_of_attack_turns_the_stream_about_a_span_along_z() {
    let scratch =
        with_mesh(GridMesh::new(&[64, 32, 1], 1.0 / 32.0).su2(|axis, at @ [x, y, _]| match axis {
            2 => Some("ends"),
            1 if is_at(y, 0.5) => (0.25..1.25).contains(&x).then_some("plate"),
            _ => (is_at(at[axis], 0.0) || is_at(at[axis], [2.0, 1.0][axis])).then_some("far"),
        }));
    let case = "flow = { mach = 2, alpha = 2 }\nmesh.file = 'mesh.su2'\nfv.residual_drop = 5
        boundaries = { far = 'farfield', ends = 'symmetry', plate = 'wall' }";
    assert_near(&solve(&scratch, case), "cl", 4.0 * 2f64.to_radians() / 3f64.sqrt(), 0.03);
}
