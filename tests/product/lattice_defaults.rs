//! What lattice Boltzmann takes for steady, for its body, and for its references.

use crate::harness::*;
use crate::mesh_cases::{assert_near, pose, solve};
use crate::surfaces::{binary, cuboid};

#[test]
fn a_run_waits_for_an_inlet_or_a_pressure_that_changes_late() {
    let channel = "run = { steps = 20000, steady_tolerance = 1e-4 }
        [lbm]\ncells = [20, 20]\ntau = 1\nsides.x_max = 'outlet'\nsides.x_min.";
    for opening in
        ["inlet.flow_rate = '0.1 * (t > 3000)'", "outlet.pressure = '5e-4 + 2e-4 * (t < 4000)'"]
    {
        let summary = solve(&Scratch::new(), &format!("{channel}{opening}"));
        assert!(
            summary["converged"] == true && summary["steps"].as_u64() > Some(4000),
            "{summary}"
        );
        assert_near(&summary, "x_max.outflow", 0.1, 5e-3);
        assert_near(&summary, "x_min.outflow", -result(&summary, "x_max.outflow"), 5e-5);
    }
}

#[test]
fn a_force_that_has_yet_to_arrive_is_not_steady_and_rest_is() {
    let scratch = Scratch::new();
    pose(&scratch, "run = { steps = 3000, steady_tolerance = 1e-4 }\n[lbm]\ncells = [2, 500]\ntau = 0.8
        sides = { x = 'periodic', y_max.velocity = [0.05, 0] }\nsolids = [{ name = 'floor', box = { min = [-1, -1], max = [9, 4] } }]");
    scratch.run("run flow.toml").fails(3, &["not steady"]);
    let shut = solve(
        &scratch,
        "run = { steps = 100000, steady_tolerance = 1e-4 }\n[lbm]\ncells = [20, 10]\ntau = 0.8
        sides = { x_min.inlet.velocity = ['0.01 * (t < 300)', 0], x_max = 'outlet' }",
    );
    assert!(result(&shut, "max_speed") < 1e-9, "{shut}");
}

#[test]
fn a_jet_into_a_wider_channel_leans_to_one_side_before_it_is_steady() {
    // A sudden expansion of 1 to 3 loses its symmetry at a Reynolds number of 54.
    let scratch = Scratch::new();
    pose(&scratch, "[lbm]\nsize = [18, 3]\ncell_size = 0.125\nviscosity = 0.0125
        sides = { x_min.inlet = { velocity = [1, 0], profile = 'parabolic' }, x_max = 'outlet' }
        solids = [{ box = { min = [-1, -1], max = [1, 1] } }, { box = { min = [-1, 2], max = [1, 4] } }]
        [run]\nsteady_tolerance = 1e-3");
    assert!(cross_speed(&scratch, "[4,1.5]") > 0.02);
}

/// The size of the velocity along y at a point, once the case `flow.toml` is steady.
pub fn cross_speed(scratch: &Scratch, point: &str) -> f64 {
    scratch
        .run(&format!("run flow.toml --threads 1 --out o --set output.probes=[{{point={point}}}]"))
        .succeeds();
    let table = scratch.read("o/probes.csv");
    let mut cells =
        table.lines().next().unwrap().split(',').zip(table.lines().last().unwrap().split(','));
    cells.find(|cell| cell.0 == "velocity_y").unwrap().1.parse::<f64>().unwrap().abs()
}

#[test]
fn the_pressure_has_settled_too_when_a_run_is_steady() {
    let scratch = Scratch::new();
    let usual = solve(&scratch, "run.steady_tolerance = 1e-3\n[lbm]\nsize = [12, 6]\nviscosity = 0.05\nresolution = 6
        sides = { x_min.inlet.velocity = [1, 0], x_max = 'outlet', y = 'slip' }\nsolids = [{ cylinder = { center = [4, 3], radius = 0.5 } }]");
    let strict = scratch.summary("run flow.toml --threads 1 --set run.steady_tolerance=1e-6");
    assert_near(&usual, "x_min.pressure", result(&strict, "x_min.pressure"), 0.003);
}

#[test]
fn a_splitter_has_its_own_length_and_not_its_thickness() {
    let summary = solve(&Scratch::new(), "run.steps = 0\n[lbm]\nsize = [0.04, 0.01]\nresolution = 20\nviscosity = 1e-6
        sides = { x_min.inlet.flow_rate = 2e-5, x_max = 'outlet' }\nsolids = [{ box = { min = [0.01, 0.0049], max = [0.03, 0.0051] } }]");
    assert_near(&summary, "reynolds", 40.0, 1e-9);
    assert_near(&summary, "reference_area", 0.02, 1e-9);
}

const BAR: &str = "[lbm]\nsize = [12, 8]\nresolution = 8\nviscosity = 0.01
    sides = { x_min.inlet.velocity = [1, 0], x_max = 'outlet', y = 'slip' }
    solids = [{ box = { min = [3, 3.5], max = [4, 4.5] } }]
    [run]\nsteps = 24000\nsteady_tolerance = 1e-3";

#[test]
fn a_symmetric_wake_sheds_if_it_is_unstable_and_settles_if_not() {
    let scratch = Scratch::new();
    pose(&scratch, BAR);
    // Neither rare samples nor frequent checks may make the force look steady.
    for flags in ["--set lbm.forces.every=5000", "--set run.check_every=3", ""] {
        scratch
            .run(&format!("run flow.toml --threads 1 --out o --force {flags}"))
            .fails(3, &["not steady"]);
    }
    let summary = scratch.json("o/summary.json");
    assert!(result(&summary, "cl_max") > 0.1 && result(&summary, "cl_min") < -0.1, "{summary}");
    let stable = scratch.summary("run flow.toml --threads 1 --set lbm.viscosity=0.033");
    assert!(stable["converged"] == true && result(&stable, "cl").abs() < 1e-4, "{stable}");
}

#[test]
fn the_seed_is_sown_once_across_restarts() {
    let scratch = Scratch::new();
    pose(&scratch, BAR);
    let whole = scratch.summary("run flow.toml --steps 400");
    assert!(result(&whole, "cl").abs() > 1e-9, "{whole}");
    for steps in 331..=334 {
        scratch
            .run(&format!("run flow.toml --resume --out o --steps {steps} --ranks 3"))
            .succeeds();
    }
    scratch.run("run flow.toml --resume --out o --steps 400").succeeds();
    assert_eq!(scratch.json("o/summary.json")["state_hash"], whole["state_hash"]);
}

#[test]
fn the_length_is_never_a_periodic_width_and_a_channel_has_no_coefficients() {
    let (scratch, slice) = (
        Scratch::new(),
        "run.steps = 1\n[lbm]\nsize = [0.03, 0.01, 0.001]\ncell_size = 5e-4\nviscosity = 1e-6
        sides = { z = 'periodic', x_min.inlet.velocity = [0.002, 0, 0], x_max = 'outlet' }\n",
    );
    let empty = solve(&scratch, slice);
    assert_near(&empty, "reynolds", 20.0, 1e-9);
    assert!(empty["results"].get("cd").is_none());
    let bar = "solids = [{ box = { min = [0.01, 0.003, -1], max = [0.014, 0.007, 1] } }]";
    assert_near(&solve(&scratch, &format!("{slice}{bar}")), "reynolds", 8.0, 1e-9);
}

#[test]
fn a_tunnel_built_of_solids_and_a_ramp_leave_the_published_drag() {
    // Schäfer and Turek's 2D-1, with the floor as a solid and the stream along y.
    let summary = solve(&Scratch::new(), "run.steady_tolerance = 1e-3
        [lbm]\nsize = [0.45, 1.2]\norigin = [-0.04, 0]\nviscosity = 1e-3\nresolution = 20
        sides.y_min.inlet = { flow_rate = '0.082 * min(t / 2, 1)', profile = 'parabolic' }\nsides.y_max = 'outlet'
        solids = [{ box = { min = [-1, -1], max = [0, 2] } }, { cylinder = { center = [0.2, 0.2], radius = 0.05 } }]");
    assert_near(&summary, "reynolds", 20.0, 1e-6);
    assert_near(&summary, "cd", 5.5795, 0.02);
}

#[test]
fn a_turbulent_channel_has_no_permeability() {
    let (scratch, channel) = (
        Scratch::new(),
        "run.steps = 1\n[lbm]\nsize = [2, 2]\ncell_size = 0.125\nspeed = 18
        collision = 'cumulant'\nforce = [1, 0]\nsides.x = 'periodic'\nviscosity = 0.005",
    );
    let summary = solve(&scratch, channel);
    assert!(summary["results"].get("permeability_md").is_none(), "{summary}");
    assert_eq!(summary["warnings"], serde_json::json!([]));
    assert!(
        result(&scratch.summary("run flow.toml --set lbm.viscosity=0.5"), "permeability_md") > 0.0
    );
}

#[test]
fn a_body_in_millimetres_that_dwarfs_its_domain_is_told_its_unit() {
    let scratch = Scratch::new();
    scratch.write("car.stl", binary("", &cuboid([0.0; 3], [80.0, 30.0, 40.0])));
    pose(&scratch, "run.steps = 1\n[lbm]\nsize = [0.4, 0.2, 0.2]\norigin = [-0.1, -0.1, -0.1]\ncell_size = 0.01\nviscosity = 1e-2
        sides = { x_min.inlet.velocity = [1, 0, 0], x_max = 'outlet' }\nsolids = [{ stl.file = 'car.stl' }]");
    let warned = scratch.run("check flow.toml").succeeds().stderr;
    assert!(warned.contains("dwarfs the domain") && warned.contains("0.001"), "{warned}");
    let scaled = scratch.run("check flow.toml --set lbm.solids.0.scale=0.001").succeeds().stderr;
    assert!(!scaled.contains("dwarfs"), "{scaled}");
}

#[test]
fn a_thin_orifice_within_one_surface_shortens_the_step() {
    let scratch = Scratch::new();
    let plates =
        [[-1.0, 8.0], [12.0, 21.0]].map(|[low, high]| cuboid([31.3, low, -1.0], [31.5, high, 9.0]));
    let pin = cuboid([80.0, 9.0, 3.0], [82.0, 11.0, 5.0]);
    scratch.write("parts.stl", binary("", &[plates.concat(), pin].concat()));
    let summary = solve(&scratch, "run.steps = 1\n[lbm]\nsize = [100, 20, 8]\ncell_size = 1\nviscosity = 0.1\nlength = 20
        sides = { x_min.inlet.velocity = [1, 0, 0], x_max = 'outlet' }\nsolids = [{ stl.file = 'parts.stl' }]");
    // The mean speed in the slot is 5, and is to be 0.07 cells a step.
    let step = summary["time"].as_f64().unwrap();
    assert!((step / (0.07 / 5.0) - 1.0).abs() < 0.03, "{step}");
}
