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

/// A quarter of a disc of radius 1, in so many layers along z.
fn quarter_pipe(cells: usize, layers: usize) -> String {
    let (row, plane) = (cells + 1, (cells + 1) * (cells + 1));
    let point = |node: usize| {
        let [x, y] = [node % row, node / row % row].map(|nth| nth as f64 / cells as f64);
        format!(
            "{} {} {}\n",
            x * (1.0 - 0.5 * y * y).sqrt(),
            y * (1.0 - 0.5 * x * x).sqrt(),
            0.2 * (node / plane) as f64
        )
    };
    let quads = Vec::from_iter(
        (0..cells * cells)
            .map(|nth| nth + nth / cells)
            .map(|first| [first, first + 1, first + row + 1, first + row]),
    );
    let line = |kind: u8, nodes: &[usize]| {
        format!("{kind}{}\n", String::from_iter(nodes.iter().map(|node| format!(" {node}"))))
    };
    let above = |nodes: [usize; 4], layer: usize| nodes.map(|node| node + layer * plane);
    let hexes = (0..layers).flat_map(|layer| {
        quads
            .iter()
            .map(move |&quad| line(12, &[above(quad, layer), above(quad, layer + 1)].concat()))
    });
    let sides = |edges: &[[usize; 2]]| {
        let edges = edges.iter().flat_map(|&[first, step]| {
            (0..cells).map(move |nth| [first + nth * step, first + (nth + 1) * step])
        });
        Vec::from_iter(edges.flat_map(|[a, b]| {
            (0..layers).map(move |layer| line(9, &above([a, b, b + plane, a + plane], layer)))
        }))
    };
    let end = |layer| Vec::from_iter(quads.iter().map(|&quad| line(9, &above(quad, layer))));
    let markers = [
        ("start", sides(&[[0, 1]])),
        ("end", sides(&[[0, row]])),
        ("wall", sides(&[[cells, row], [cells * row, 1]])),
        ("low", end(0)),
        ("high", end(layers)),
    ];
    let markers = markers
        .map(|(name, faces)| {
            format!("MARKER_TAG= {name}\nMARKER_ELEMS= {}\n{}", faces.len(), faces.concat())
        })
        .concat();
    let (hexes, points) =
        (String::from_iter(hexes), String::from_iter((0..plane * (layers + 1)).map(point)));
    format!(
        "NDIME= 3\nNELEM= {}\n{hexes}NPOIN= {}\n{points}NMARK= 5\n{markers}",
        quads.len() * layers,
        plane * (layers + 1)
    )
}

#[test]
fn a_turning_pipe_has_its_flow_in_a_sector_that_holds_the_axis_and_resumes() {
    let scratch = Scratch::new();
    scratch.write("pipe.su2", quarter_pipe(12, 2));
    let mesh = "mesh = { file = 'pipe.su2', part_nodes = 64 }\n[boundaries]\nstart = 'periodic'\nend = 'periodic'\nhigh = 'periodic'\nwall.velocity = ['-y', 'x', 0]";
    // A mean speed of 1 takes a drop of 8 μ L / R², and carries π / 4.
    scratch.write("fem.toml", format!("fem = {{ viscosity = 0.1, time_step = 1, end_time = 16 }}\n{mesh}\nlow.periodic.flow_rate = 'pi / 4'\n{QUIET}"));
    scratch.write("fv.toml", format!("fv = {{}}\nflow = {{ mach = 0.1, reynolds = 10 }}\n{mesh}\nlow.periodic.pressure_drop = 0.00448\n{QUIET}"));
    for (case, name, expected) in
        [("fem", "low.pressure_drop", 0.32), ("fv", "high.mass_flow", std::f64::consts::FRAC_PI_4)]
    {
        let whole = scratch.summary(&format!("run {case}.toml"));
        assert!((result(&whole, name) / expected - 1.0).abs() < 0.015, "{whole}");
        for flags in ["--ranks 3 --steps 3", "--ranks 2"] {
            scratch.run(&format!("run {case}.toml --out {case} --resume {flags}")).succeeds();
        }
        assert_eq!(
            scratch.json(&format!("{case}/summary.json"))["state_hash"],
            whole["state_hash"]
        );
    }
}

#[test]
fn what_gmsh_calls_periodic_is_joined_unless_the_case_says_otherwise() {
    let scratch = Scratch::new();
    let nodes = String::from_iter(
        (0..18).map(|nth| format!("{} {} {} 0\n", nth + 1, nth % 2, f64::from(nth / 2) / 8.0)),
    );
    let quads = String::from_iter(
        (1..16).step_by(2).map(|n| format!("{n} 3 2 9 1 {n} {} {} {}\n", n + 1, n + 3, n + 2)),
    );
    let pairs = String::from_iter((1..18).step_by(2).map(|n| format!("{} {n}\n", n + 1)));
    let links = format!(
        "$Periodic\n1\n1 2 4\nAffine 1 0 0 1 0 1 0 0 0 0 1 0 0 0 0 1\n9\n{pairs}$EndPeriodic\n"
    );
    let head = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n1 1 \"walls\"\n$EndPhysicalNames\n";
    scratch.write("strip.msh", format!("{head}$Nodes\n18\n{nodes}$EndNodes\n$Elements\n10\n{quads}20 1 2 1 1 1 2\n21 1 2 1 3 17 18\n$EndElements\n{links}"));
    scratch.write("strip.toml", "fem = { viscosity = 1, force = [12, 0] }\nmesh = { file = 'strip.msh', refine = 1, scale = 2 }\nboundaries.walls = 'wall'");
    // Its mean speed is f H² / 12 μ, and the mean square 1.2 times that squared.
    let energies = ["", "--set boundaries.unnamed=wall"].map(|flags| {
        result(&scratch.summary(&format!("run strip.toml {flags}")), "kinetic_energy")
    });
    assert!(
        (energies[0] / (0.6 * 16.0 * 4.0) - 1.0).abs() < 0.01 && energies[1] < 1e-12,
        "{energies:?}"
    );
}
