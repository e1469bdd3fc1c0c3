//! Mesh files, and the finite-volume solver on them.

use serde_json::{Value, json};

use crate::harness::*;

const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/mesh/tests/mesh/files");

/// Four parts, so that a fifth rank owns nothing.
const AEROFOIL: &str = r#"[flow]
mach = 0.8
alpha = 1.25

[mesh]
naca.cells = [64, 24]
shape = "mixed"

[boundaries]
airfoil = "wall"
farfield = "farfield"

[fv]

[run]
check_every = 1
"#;

/// It also holds a bar of all four solid shapes as `bar.msh`, and a flow through it as `bar.toml`.
pub fn with_meshes() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("aerofoil.toml", format!("{AEROFOIL}{QUIET}"));
    scratch.write("bar.msh", std::fs::read(format!("{FILES}/bar_41_binary.msh")).unwrap());
    let case = "fv = {}\nflow.mach = 0.5\nmesh = { file = 'bar.msh', refine = 1, part_nodes = 40 }
        boundaries = { inlet.farfield.density = '1 + y / 4', walls = 'farfield' }";
    scratch.write("bar.toml", case);
    scratch
}

/// All that must not depend on how a run was shared out, or where it was broken.
pub fn outcome(scratch: &Scratch, folder: &str) -> (Value, [String; 2]) {
    let tables = ["history", "surface"].map(|name| scratch.read(&format!("{folder}/{name}.csv")));
    (scratch.json(&format!("{folder}/summary.json"))["state_hash"].clone(), tables)
}

#[test]
fn inspect_describes_a_mesh_whatever_its_name() {
    let scratch = with_meshes();
    scratch.write("bar.dat", std::fs::read(format!("{FILES}/bar_text.su2")).unwrap());
    let [gmsh, su2] = ["bar.msh", "bar.dat"].map(|file| {
        let text = scratch.run(&format!("inspect {file} --json")).succeeds().stdout;
        serde_json::from_str::<Value>(&text).unwrap()
    });
    for key in ["nodes", "elements", "boundaries"] {
        assert_eq!(gmsh[key], su2[key]);
    }
    assert_eq!(
        (&gmsh["elements"]["triangles"], &gmsh["max"]),
        (&json!(0), &json!([2.0, 1.0, 1.0]))
    );
    assert!((gmsh["volume"].as_f64().unwrap() - 2.0).abs() < 1e-14);
    let [inlet, walls] = ["inlet", "walls"].map(|name| gmsh["boundaries"][name].as_u64().unwrap());
    assert_eq!(gmsh["boundary_faces"], inlet + walls);
    assert!(scratch.run("inspect bar.msh").succeeds().stdout.contains("`inlet`"));
    scratch.run("inspect case.toml").fails(2, &["case.toml", "Gmsh"]);
    scratch.run("inspect missing.msh").fails(2, &["cannot read missing.msh"]);
}

#[test]
fn a_run_is_the_same_on_any_ranks_and_across_restarts() {
    let scratch = with_meshes();
    scratch.run("run aerofoil.toml --out whole --threads 1").succeeds();
    let summary = scratch.json("whole/summary.json");
    assert!(summary["converged"] == true && result(&summary, "residual_drop") >= 8.0);
    assert!(scratch.path("whole/cp.png").exists());
    for flags in ["--ranks 5 --steps 3", "--ranks 2 --threads 2 --steps 20", "--ranks 3"] {
        scratch.run(&format!("run aerofoil.toml --out broken --resume {flags}")).succeeds();
    }
    assert!(outcome(&scratch, "broken") == outcome(&scratch, "whole"));
    for (change, named) in [("flow.alpha=2", "alpha 2"), ("mesh.naca.digits='2412'", "hash")] {
        scratch
            .run(&format!("run aerofoil.toml --out broken --resume --set {change}"))
            .fails(2, &[named]);
    }
}

#[test]
fn a_file_takes_the_place_of_a_generator_and_its_names_must_fit() {
    let scratch = with_meshes();
    scratch.run("run aerofoil.toml --set mesh.file=bar.msh").fails(2, &["`airfoil`", "inlet"]);
    scratch.run("run bar.toml --set boundaries.walls=").fails(2, &["no condition for `walls`"]);
    scratch.run("run bar.toml --set mesh.file=none.msh").fails(2, &["none.msh"]);
    let [one, three] =
        [1, 3].map(|ranks| scratch.summary(&format!("run bar.toml --steps 4 --ranks {ranks}")));
    assert_eq!(one["state_hash"], three["state_hash"]);
}

#[test]
fn only_a_run_that_was_told_to_stop_early_may_end_unconverged() {
    let scratch = with_meshes();
    assert_eq!(scratch.summary("run aerofoil.toml --steps 5")["converged"], false);
    scratch.run("run aerofoil.toml --set run.steps=5").fails(3, &["fv.residual_drop", "run.steps"]);
    scratch
        .run("run aerofoil.toml --set flow={mach=20,alpha=40} --set fv.cfl=1000 --ranks 2")
        .fails(3, &["blew up", "fv.cfl"]);
}

#[test]
fn stalls_cost_levels_unless_the_case_fixes_them_and_a_restart_remembers() {
    let scratch = with_meshes();
    let stalling = "run aerofoil.toml --set fv.cfl=1e-9";
    for (flags, levels) in [("--out whole", 2.0), ("--out fixed --set fv.levels=4", 4.0)] {
        scratch.run(&format!("{stalling} --steps 150 {flags}")).succeeds();
        let folder = flags.split(' ').nth(1).unwrap();
        assert_eq!(result(&scratch.json(&format!("{folder}/summary.json")), "levels"), levels);
    }
    for steps in [90, 150] {
        scratch.run(&format!("{stalling} --steps {steps} --out broken --resume")).succeeds();
    }
    assert!(outcome(&scratch, "broken") == outcome(&scratch, "whole"));
}

#[test]
fn unnamed_faces_and_other_units_are_pointed_out() {
    let scratch = with_meshes();
    let triangle = "NDIME= 2\nNELEM= 1\n5 0 1 2\nNPOIN= 3\n0 0\n900 0\n0 900\nNMARK= 0\n";
    scratch.write("mm.su2", triangle);
    assert!(scratch.run("inspect mm.su2").succeeds().stdout.contains("`unnamed`, 3 faces"));
    scratch.write(
        "mm.toml",
        "fv.forces.on = ['unnamed']\nflow.mach = 0.5\nmesh.file = 'mm.su2'\nboundaries.unnamed = 'wall'",
    );
    let warns = |flags| {
        scratch.run(&format!("check mm.toml {flags}")).succeeds().stderr.contains("flow.length")
    };
    assert!(warns("") && !warns("--set flow.length=900") && !warns("--set mesh.scale=0.001"));
}

#[test]
fn a_file_of_parts_runs_with_the_bits_of_its_mesh() {
    let scratch = with_meshes();
    scratch.run("partition bar.msh --out bar.parts --part-nodes 40").succeeds();
    scratch.run("partition bar.msh --out bar.parts").fails(2, &["exists", "--force"]);
    scratch.run("partition bar.msh --out bar.msh --force").fails(2, &["the mesh itself"]);
    let facts: Value =
        serde_json::from_str(&scratch.run("inspect bar.parts --json").succeeds().stdout).unwrap();
    assert_eq!((&facts["parts"], &facts["nodes"]), (&json!(2), &json!(70)));
    let case = "fem.viscosity = 1\nmesh = { file = 'bar.msh', part_nodes = 40 }
        boundaries = { inlet = 'outlet', walls.velocity = ['y', 0, 0] }";
    scratch.write("fem.toml", case);
    for case in ["bar", "fem"] {
        let whole = scratch.summary(&format!("run {case}.toml --steps 2"));
        scratch
            .run(&format!("run {case}.toml --out {case} --steps 1 --checkpoint-every 1"))
            .succeeds();
        scratch.run(&format!("run {case}.toml --out {case} --steps 2 --resume --ranks 3 --set mesh.file=bar.parts")).succeeds();
        assert_eq!(
            scratch.json(&format!("{case}/summary.json"))["state_hash"],
            whole["state_hash"]
        );
    }
    scratch
        .run("run bar.toml --set mesh.file=bar.parts --set mesh.part_nodes=99")
        .fails(2, &["--part-nodes 99"]);
}
