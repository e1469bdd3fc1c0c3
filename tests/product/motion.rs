//! Bodies that move, and rotating frames.

use std::collections::BTreeSet;

use crate::harness::Scratch;

const TANK: &str = "[lbm]
    size = [3, 2]
    cell_size = 0.05
    viscosity = 0.02
    density = 1
    gravity = [0, -9.81]
    end_time = 0.8
    sides.x = 'periodic'
    tracers.dye = { diffusivity = 1e-5, initial = 'x' }
    solids = [
        { name = 'blade', box = { min = [0.9, 0.99], max = [1.7, 1.01] }, spin = [2] },
        { name = 'bead', sphere = { center = [2.9, 0.5], radius = 0.2 }, density = 4, velocity = [1, 0] },
    ]
";

#[test]
fn moving_bodies_keep_their_bits_on_other_ranks_and_across_a_restart() {
    let scratch = Scratch::new();
    scratch.write("tank.toml", TANK);
    let run = "run tank.toml --resume --set output.pictures=[]";
    let whole = scratch.summary(&format!("{run} --threads 1"));
    for (ranks, count) in [(3, 37), (2, 150)] {
        scratch.run(&format!("{run} --out o --ranks {ranks} --steps {count}")).succeeds();
    }
    scratch.run(&format!("{run} --out o --ranks 4")).succeeds();
    let resumed = scratch.json("o/summary.json");
    assert_eq!(resumed["state_hash"], whole["state_hash"]);
    assert_eq!(resumed["results"], whole["results"]);
}

#[test]
fn each_snapshot_keeps_its_surface_across_a_restart_until_the_run_is_replaced() {
    let scratch = Scratch::new();
    scratch.write("tank.toml", format!("{TANK}[output]\nevery = 20\npictures = []"));
    for steps in [20, 60] {
        scratch
            .run(&format!("run tank.toml --out o --resume --ranks 2 --steps {steps}"))
            .succeeds();
    }
    let series = scratch.read("o/surface.pvd");
    let files = Vec::from_iter(series.split('"').filter(|part| part.ends_with("/surface.vtu")));
    let surfaces = BTreeSet::from_iter(files.iter().map(|file| scratch.read(&format!("o/{file}"))));
    assert_eq!([files.len(), surfaces.len()], [4, 4], "{series}");
    scratch.run("run tank.toml --out o --force --steps 20").succeeds();
    assert!(!scratch.path("o").join(files[3]).exists());
}

#[test]
fn a_body_that_leaves_ends_the_run_with_its_name_and_a_checkpoint() {
    let scratch = Scratch::new();
    let solid =
        "{ name = 'sledge', sphere = { center = [2, 1], radius = 0.2 }, velocity = [1, 0] }";
    let lbm =
        "size = [3, 2]\ncell_size = 0.05\nviscosity = 0.02\nend_time = 3\nsides.x_max = 'outlet'";
    scratch.write("tow.toml", format!("[lbm]\n{lbm}\nsolids = [{solid}]"));
    scratch.run("run tow.toml --out o --ranks 2").fails(1, &["`sledge`", "x_max"]);
    assert_eq!(scratch.checkpoints("o").len(), 1);
}

#[test]
fn a_thin_blade_of_triangles_has_an_even_load() {
    let scratch = Scratch::new();
    let corners = (0..8).map(|nth| {
        let [x, y, z] = [0, 1, 2].map(|axis| f64::from(nth >> axis & 1) - 0.5);
        format!("v {x} {} {z}\n", 0.01 * y)
    });
    let faces = "f 1 3 4 2\nf 5 6 8 7\nf 1 2 6 5\nf 3 7 8 4\nf 1 5 7 3\nf 2 4 8 6\n";
    scratch.write("blade.obj", String::from_iter(corners) + faces);
    scratch.write(
        "tank.toml",
        "output.pictures = []\n[lbm]\nsize = [2.1, 2.1]\norigin = [-1.05, -1.05]\ncell_size = 0.025\nviscosity = 0.1\nend_time = 8
        solids = [{ flow = 'inside', sphere = { center = [0, 0], radius = 1 } }, { obj.file = 'blade.obj', spin = [1] }]",
    );
    let results = &scratch.summary("run tank.toml")["results"];
    let [mean, noise] = ["power_mean", "power_std"].map(|name| results[name].as_f64().unwrap());
    // By finite elements in a rotating frame, on a mesh that resolves the blade.
    assert!((mean / 0.2302 - 1.0).abs() < 0.03 && noise < 0.03 * mean, "{mean}, {noise}");
}

/// The ellipse turns in a region of the mesh, inside a square tank.
#[test]
fn fem_and_fv_agree_on_a_rotor_in_a_region() {
    let scratch = Scratch::new();
    scratch.write("rotor.msh", rotor_mesh());
    let mesh = "mesh.file = 'rotor.msh'\nboundaries = { paddle = 'wall', tank = 'wall' }\noutput.pictures = []\n";
    let frame = "frame = { spin = [1], region = 'rotor' }";
    scratch.write("fem.toml", format!("{mesh}fem = {{ viscosity = 0.05, {frame} }}"));
    scratch.write("fv.toml", format!("{mesh}flow = {{ mach = 0.02, reynolds = 20 }}\nfv.{frame}"));
    let [fem, fv] = ["fem", "fv"].map(|name| {
        scratch.summary(&format!("run {name}.toml --ranks 2"))["results"]["power"].as_f64().unwrap()
    });
    assert!((0.5 * fv / fem - 1.0).abs() < 0.01 && fem > 0.1, "{fv} against {fem}");
}

/// Rings of quads in Gmsh's format 2.2, from the ellipse to a circle and on to the square.
fn rotor_mesh() -> String {
    const AROUND: usize = 96;
    const LAYERS: usize = 14;
    let node = |nth: usize| {
        let (sin, cos) = (std::f64::consts::TAU * (nth % AROUND) as f64 / AROUND as f64).sin_cos();
        let (way, reach) = ((nth / AROUND) as f64 / LAYERS as f64, cos.abs().max(sin.abs()));
        let radius = |half: f64| match way < 1.0 {
            true => half + way * (0.75 - half),
            false => 0.75 + (way - 1.0) * (1.0 / reach - 0.75),
        };
        format!("{} {} {} 0\n", nth + 1, radius(0.5) * cos, radius(0.3) * sin)
    };
    let id = |place: usize, layer: usize| layer * AROUND + place % AROUND + 1;
    let mut elements = Vec::new();
    for place in 0..AROUND {
        for (group, layer) in [(1, 0), (2, 2 * LAYERS)] {
            elements.push(format!(
                "1 2 {group} {group} {} {}",
                id(place, layer),
                id(place + 1, layer)
            ));
        }
        for layer in 0..2 * LAYERS {
            let [a, b, c, d] =
                [(0, 0), (0, 1), (1, 1), (1, 0)].map(|step| id(place + step.0, layer + step.1));
            elements.push(format!("3 2 {0} {0} {a} {b} {c} {d}", 3 + layer / LAYERS));
        }
    }
    let (nodes, count) = (AROUND * (2 * LAYERS + 1), elements.len());
    let elements =
        String::from_iter((1..).zip(elements).map(|(nth, line)| format!("{nth} {line}\n")));
    format!(
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n4\n1 1 \"paddle\"\n1 2 \"tank\"\n2 3 \"rotor\"\n2 4 \"still\"\n$EndPhysicalNames\n\
         $Nodes\n{nodes}\n{}$EndNodes\n$Elements\n{count}\n{elements}$EndElements\n",
        String::from_iter((0..nodes).map(node))
    )
}
