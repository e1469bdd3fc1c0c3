//! Cases in SI units, from the file to the drag coefficient.

use crate::harness::*;
use crate::mesh_cases::assert_near;
use crate::surfaces::SPHERE;

/// Every kind of side, two measured bodies, a sponge and averages.
pub const TUNNEL: &str = r#"[lbm]
size = [0.31, 0.17, 0.13]
origin = [-0.1, 0, 0]
viscosity = 1e-3
density = 1000
resolution = 5
speed = 0.5
end_time = 0.2
collision = "cumulant"
smagorinsky = 0.1
sponge.thickness = 0.05
forces = { every = 3, from = 0.02 }
averages = { from = 0.02, every = 5 }
sides.y_min.velocity = [0.5, 0, 0]
sides.x_min.inlet = { velocity = ["0.5 + y * sin(90 * t)", 0, 0], ramp = 0.03 }
sides.x_max.outlet = { pressure = 1e5, absorbing = true }
sides.y_max = "slip"
sides.z_min = "symmetry"
solids = [
  { name = "ball", stl.file = "sphere.stl", scale = 5e-4, position = [0, 0.08, 0.01] },
  { name = "fin", box = { min = [0.07, 0.02, 0.04], max = [0.1, 0.09, 0.1] }, rotation = [0, 20, 0] },
]
lattice_speed = 0.05

[run]
check_every = 20

[output]
fields = []
pictures = []
exports = [{ format = "npy", fields = ["vorticity", "q_criterion", "velocity_mean", "velocity_rms", "pressure_mean"] }]
plot_history = false
"#;

/// A scratch folder that holds [`TUNNEL`] as `tunnel.toml` too.
pub fn with_tunnel() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("tunnel.toml", TUNNEL);
    scratch.write("sphere.stl", SPHERE);
    scratch
}

/// All that a run in `folder` has measured.
pub fn measured(scratch: &Scratch, folder: &str) -> Vec<Vec<u8>> {
    let summary = scratch.json(&format!("{folder}/summary.json"));
    let last = scratch.path(format!("{folder}/fields/step_00000200"));
    let mut files: Vec<_> =
        std::fs::read_dir(last).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    assert_eq!(files.len(), 5);
    files.push(scratch.path(format!("{folder}/forces.csv")));
    let results = ["results", "state_hash"].map(|key| summary[key].to_string().into_bytes());
    files.iter().map(|file| std::fs::read(file).unwrap()).chain(results).collect()
}

#[test]
fn forces_statistics_and_averages_survive_restarts_on_other_ranks() {
    let scratch = with_tunnel();
    scratch.run("run tunnel.toml --out whole").succeeds();
    for (steps, flags) in [
        (2, "--ranks 2"),
        (17, "--ranks 4 --decomp 2x2x1"),
        (101, "--ranks 3 --decomp 3x1x1 --time-block 4x4 --set lbm.storage=sparse"),
    ] {
        scratch
            .run(&format!("run tunnel.toml --out parts --resume --steps {steps} {flags}"))
            .succeeds();
    }
    scratch
        .run("run tunnel.toml --out parts --resume --set lbm.averages.every=4")
        .fails(2, &["other averages"]);
    scratch
        .run("run tunnel.toml --out parts --resume --set lbm.solids.1.rotation=[0,20.01,0]")
        .fails(2, &["curved_walls: was"]);
    scratch.run("run tunnel.toml --out parts --resume --ranks 6 --diagonals relay").succeeds();
    assert!(measured(&scratch, "parts") == measured(&scratch, "whole"));

    let (summary, table) = (scratch.json("whole/summary.json"), scratch.read("whole/forces.csv"));
    assert!(table.starts_with("step,time,ball.cd,ball.cl,ball.cs,ball.force_x,"), "{table}");
    let cells =
        |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>();
    let drags: Vec<f64> =
        table.lines().skip(1).map(cells).filter(|row| row[1] >= 0.02).map(|row| row[2]).collect();
    assert_eq!(
        (drags.len(), drags.iter().sum::<f64>() / 60.0),
        (60, result(&summary, "ball.cd_mean"))
    );
    let dynamic_force = 0.5 * 1000.0 * 0.25 * result(&summary, "ball.reference_area");
    assert!(
        (result(&summary, "cd") * dynamic_force / result(&summary, "ball.force_x") - 1.0).abs()
            < 1e-12
    );
}

#[test]
fn the_mass_of_a_closed_domain_is_mended_alike_across_a_restart() {
    let (scratch, case) = (Scratch::new(), "run case.toml --set lbm.curved_walls=interpolated");
    let whole = scratch.summary(&format!("{case} --steps 1010 --set run.check_every=500"));
    for (steps, ranks) in [(700, 2), (1010, 3)] {
        scratch.run(&format!("{case} --steps {steps} --ranks {ranks} --out parts --resume --set run.check_every=500")).succeeds();
    }
    assert_eq!(scratch.json("parts/summary.json")["state_hash"], whole["state_hash"]);
}

#[test]
fn a_case_in_si_units_tells_its_lattice_and_warns_near_the_limit() {
    let scratch = with_tunnel();
    let told = scratch.run("check tunnel.toml").succeeds().stdout;
    for part in [
        "31 x 17 x 13 cells",
        "a cell is 0.01 m, and a step 0.001 s",
        "0.2 s, at step 200",
        "y: moving wall and slip",
        "tau 0.53,",
        "Mach 0.087, Reynolds 25 on 5 cells",
        "blockage 6.6%",
    ] {
        assert!(told.contains(part), "no `{part}` in:\n{told}");
    }
    let thin = "--set lbm.viscosity=1e-4 --set lbm.collision=trt --set lbm.smagorinsky=";
    let warned = scratch.run(&format!("check tunnel.toml {thin}")).succeeds().stderr;
    assert!(
        warned.contains("tau is 0.503") && warned.contains("raise `lbm.resolution` to 13"),
        "{warned}"
    );
}

#[test]
fn a_narrow_passage_shortens_the_step_or_is_warned_about() {
    let scratch = Scratch::new();
    let nozzle = "[lbm]\nsize = [0.4, 0.2]\ncell_size = 0.01\nviscosity = 0.002\nend_time = 30
                  sides = { x_min.inlet.velocity = [0.1, 0], x_max = 'outlet' }
                  solids = [{ name = 'step', box = { min = [0.2, 0], max = [0.25, 0.16] } }]";
    scratch.write("nozzle.toml", format!("{nozzle}\n{QUIET}"));
    let warned = scratch
        .run("run nozzle.toml --out o --ranks 2 --set lbm.lattice_speed=0.05")
        .succeeds()
        .stderr;
    let listed = scratch.json("o/summary.json")["warnings"][0].as_str().unwrap().to_owned();
    assert!(listed.contains("far from incompressible") && warned.contains(&listed), "{warned}");
    let usual = scratch.summary("run nozzle.toml");
    assert_eq!(usual["warnings"], serde_json::json!([]));
    // The gap is a fifth of the height, and its mean speed 0.07 cells a step.
    assert_near(&usual, "time_step", 0.07 * 0.01 / 0.5, 1e-9);
}

#[test]
fn friction_in_a_long_channel_shortens_the_step_and_a_longer_one_has_the_same_drop() {
    let scratch = Scratch::new();
    let water = "[lbm]\nsize = [0.1, 0.01]\nresolution = 20\nviscosity = 1e-6\ndensity = 1000\nend_time = 200
                 sides = { x_min.inlet = { velocity = [0.001, 0], profile = 'parabolic' }, x_max = 'outlet' }";
    scratch.write("water.toml", format!("{water}\n{QUIET}"));
    let summary = scratch.summary("run water.toml");
    let density = summary["results"]["mean_density"].as_f64().unwrap();
    assert!((density - 1005.0).abs() < 0.5, "1% at the inlet, and none at the outlet: {density}");
    assert_eq!(summary["warnings"], serde_json::json!([]));
    // Here the lattice's density at the inlet is 9% above that at the outlet.
    let faster = scratch.summary("run water.toml --set lbm.lattice_speed=0.05");
    for summary in [summary, faster] {
        assert_near(&summary, "x_min.pressure", 12.0 * 1e-3 * 0.001 * 0.0995 / 1e-4, 0.005);
    }
}

const CHANNEL: &str = "[lbm]\nsize = [0.4, 0.2]\nviscosity = 1e-3\ncell_size = 0.005\nend_time = 3
    solids = [{ name = 'rod', cylinder = { center = [0.12, 0.08], radius = 0.02 } }]
    sides = { x_min.inlet.velocity = [0.2, 0], x_max = 'outlet' }\n";

#[test]
fn the_sound_of_a_start_gives_no_strouhal_number() {
    let scratch = Scratch::new();
    scratch.write("channel.toml", format!("{CHANNEL}{QUIET}"));
    let summary = scratch.summary("run channel.toml --set lbm.sides.y_min.velocity=[0.2,0]");
    assert!(
        result(&summary, "cl_std") > 0.01 && summary["results"]["strouhal"].is_null(),
        "{summary}"
    );
}

#[test]
fn a_likely_slip_is_named() {
    let scratch = Scratch::new();
    scratch.write("channel.toml", format!("{CHANNEL}{QUIET}"));
    assert_eq!(scratch.run("check channel.toml").succeeds().stderr, "");
    for (change, warning) in [
        (
            "sides.x_min.inlet.ramp=100",
            "the run ends at step 2400, and the inflow rises until 80000",
        ),
        ("forces.from=0.1", "statistics start at step 80, and the inflow rises until 278"),
        ("forces.from=10", "statistics start at step 8000, and the run ends at 2400"),
        ("sides.x_min.inlet.velocity=[-0.2,0]", "so it sucks"),
        ("sponge.thickness=0.3", "`rod` reaches into the sponge"),
        (
            "solids=[{name='a',box={min=[0.1,0],max=[0.14,0.04]}},{name='b',box={min=[0.1,0],max=[0.14,0.04]}}]",
            "no fluid touches `a`",
        ),
        (
            "solids=[{flow='inside',sphere={center=[0.2,0.1],radius=0.202}}]",
            "the opening at x_min has only",
        ),
    ] {
        let warned =
            scratch.run(&format!("check channel.toml --set lbm.{change}")).succeeds().stderr;
        assert!(warned.contains(warning), "{change}: {warned}");
    }
    scratch
        .run("run channel.toml --ranks 2 --set lbm.solids=[{box={min=[0.1,0],max=[0.2,0.2]}}]")
        .fails(2, &["whole cross-section at x = 0.1025", "from x_min to x_max"]);
    scratch
        .run("run channel.toml --set lbm.speed=0.2 --set lbm.sides.x_min.inlet.velocity=['0.2*sqrt(0.1-t)',0]")
        .fails(3, &["`lbm.sides.x_min.inlet.velocity` has no finite value at t = 0.100625"]);
}

#[test]
fn a_run_is_not_steady_before_the_flow_has_reached_the_body() {
    let scratch = Scratch::new();
    let far = "[lbm]\ncells = [400, 6]\ntau = 0.8\nsides = { x_min.inlet.velocity = [0.001, 0], x_max = 'outlet' }
               solids = [{ sphere = { center = [380, 3], radius = 1 } }]\n[run]\ncheck_every = 16\nsteady_tolerance = 1e-2";
    scratch.write("far.toml", format!("{far}\n{QUIET}"));
    assert!((result(&scratch.summary("run far.toml"), "x_max.outflow") / 0.006 - 1.0).abs() < 0.05);
}

#[test]
fn a_wrong_case_is_refused_with_its_line_and_what_would_be_right() {
    let scratch = with_tunnel();
    for (from, to, parts) in [
        ("resolution = 5\n", "", &["the cells along the `length` of 0.05 m"][..]),
        ("viscosity = 1e-3\n", "", &["air has 1.5e-5"]),
        ("speed = 0.5", "speed = 0.005", &["not below the lattice's speed of sound", "line 14"]),
        ("density = 1000", "cells = [9, 9, 9]", &["not both", "line 2"]),
        ("density = 1000", "stencil = 'd2q9'", &["D2Q9 does not fit", "line 5"]),
        ("density = 1000", "sides.z = 'periodic'", &["only one end of z is periodic", "line 18"]),
        ("y * sin", "y sin", &["`s` at character 9", "line 15"]),
        ("y * sin", "sqrt(y - 0.1) * sin", &["at [-0.1, ", "NaN", "line 15"]),
        ("\"slip\"", "\"slipp\"", &["did you mean `slip`?", "line 17"]),
        ("\"slip\"", "\"inlet\"", &["inlet.velocity`: an inlet needs it", "line 17"]),
        ("[0.5, 0, 0]", "[0.5, 0.1, 0]", &["slides in its own plane", "line 14"]),
        ("sphere.stl", "missing.stl", &["cannot read", "missing.stl", "line 20"]),
        ("\"ball\"", "\"a,b\"", &["heads columns", "line 20"]),
        ("scale = 5e-4", "flow = 'inside', scale = 5e-4", &["solids cover all of it", "line 15"]),
        ("[0, 20, 0]", "[20]", &["three angles", "line 21"]),
        (
            "rotation = [0, 20, 0]",
            "sphere = { center = [0, 0, 0], radius = 1 }",
            &["exactly one of", "line 21"],
        ),
        (
            "thickness = 0.05",
            "thickness = 5",
            &["below the domain's 31, which are 0.31 m", "line 11"],
        ),
    ] {
        assert!(TUNNEL.contains(from), "{from}");
        scratch.write("wrong.toml", TUNNEL.replacen(from, to, 1));
        scratch.run("run wrong.toml --ranks 2").fails(2, parts);
    }
    scratch
        .run("run tunnel.toml --set lbm.solids.0.scale= --set lbm.length=0.05")
        .fails(2, &["leaves no fluid cell", "it reaches from [-50, "]);
    scratch
        .run("run tunnel.toml --set lbm.speed= --set lbm.sides.x_min=outlet --set lbm.sides.y_min=")
        .fails(2, &["typical speed in m/s"]);
    scratch.run("run tunnel.toml --set lbm.sponge= --set lbm.sides.x_max= --set lbm.sides.x_min.inlet.velocity=[1,0,0]").fails(2, &["no way out"]);
}
