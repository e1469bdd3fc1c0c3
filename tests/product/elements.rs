//! The finite-element solver.

use serde_json::Value;

use crate::harness::*;
use crate::laboratory::{column, rows};
use crate::meshes::with_meshes;

/// A pulsing flow round a cylinder.
pub const WAKE: &str = r#"[fem]
viscosity = 1e-3
time_step = 0.02
end_time = 0.4
forces.on = ["cylinder"]

[mesh]
channel = { cells = [24, 8], size = [1.2, 0.41], center = [0.2, 0.2], radius = 0.05 }
part_nodes = 48

[boundaries]
inlet.inlet.velocity = ["6 * y * (0.41 - y) / 0.41^2", "sin(20 * t) / 10"]
outlet = "outlet"
walls = "wall"
cylinder = "wall"

[run]
check_every = 1
"#;

/// What makes it steady.
const STEADY: &str =
    "--set fem.time_step= --set fem.end_time= --set boundaries.inlet.inlet.velocity=[0.2,0]";

pub fn with_wake() -> Scratch {
    let scratch = with_meshes();
    scratch.write("wake.toml", format!("{WAKE}{QUIET}"));
    scratch
}

/// All that must not depend on how a run was shared out, or where it was broken.
pub fn course(scratch: &Scratch, folder: &str) -> ([Value; 2], [Option<String>; 2]) {
    let summary = scratch.json(&format!("{folder}/summary.json"));
    let table = |name| std::fs::read_to_string(scratch.path(format!("{folder}/{name}.csv"))).ok();
    (["state_hash", "results"].map(|key| summary[key].clone()), ["history", "forces"].map(table))
}

#[test]
fn a_restart_changes_no_bit_and_no_count() {
    let scratch = with_wake();
    for (name, changes, stops) in [("timed", "", [1, 9]), ("steady", STEADY, [1, 3])] {
        scratch.run(&format!("run wake.toml {changes} --out {name} --threads 1")).succeeds();
        let [first, second] = stops;
        for flags in [
            format!("--ranks 5 --steps {first}"),
            format!("--ranks 2 --threads 2 --steps {second}"),
            "--ranks 3".into(),
        ] {
            scratch
                .run(&format!("run wake.toml {changes} --out broken-{name} --resume {flags}"))
                .succeeds();
        }
        assert_eq!(course(&scratch, &format!("broken-{name}")), course(&scratch, name));
    }
    assert_eq!(scratch.read("timed/forces.csv").lines().count(), 21);
    let summary = scratch.json("steady/summary.json");
    assert!(summary["converged"] == true && result(&summary, "residual_drop") >= 8.0);
    scratch
        .run("run wake.toml --out broken-timed --resume --set fem.time_step=0.01")
        .fails(2, &["steps of 0.02"]);
}

#[test]
fn a_run_names_its_body_and_the_time_that_it_reached() {
    let scratch = with_wake();
    let named = scratch.run("run wake.toml --steps 2").succeeds();
    let fact = |label: &str| named.stdout.lines().find_map(|line| line.strip_prefix(label));
    assert_eq!(fact("body").map(str::trim), Some("cylinder"));
    assert_eq!(fact("time reached").map(str::trim), Some("0.0400000"));
    let unnamed = scratch.run("run wake.toml --steps 2 --ranks 3 --set fem.forces=").succeeds();
    let body = unnamed.stdout.lines().find_map(|line| line.strip_prefix("body"));
    assert_eq!(body.map(str::trim), Some("cylinder"));
}

#[test]
fn a_resumed_run_keeps_its_body_and_restores_its_forces() {
    let scratch = with_wake();
    let default = "run wake.toml --set fem.forces={from=0,every=5} --resume";
    scratch.run(&format!("{default} --out o --steps 9")).succeeds();
    scratch
        .run(&format!("{default} --out o --set fem.forces.on=[\"walls\",\"cylinder\"]"))
        .fails(2, &["is now"]);
    // A table with other columns is kept, and not continued.
    scratch.write("o/forces.csv", "step,time,force_x\n");
    scratch.run(&format!("{default} --out o --set fem.end_time=0.5")).succeeds();
    assert_eq!(scratch.read("o/forces.csv.old"), "step,time,force_x\n");
    scratch.run(&format!("{default} --out whole --set fem.end_time=0.5")).succeeds();
    assert_eq!(scratch.read("o/forces.csv"), scratch.read("whole/forces.csv"));
}

#[test]
fn heat_and_tracers_keep_their_bits_on_other_ranks_and_across_a_restart() {
    let scratch = Scratch::new();
    let case = "[mesh]
        box = { cells = [40, 16], size = [2.5, 1] }
        part_nodes = 60
        regions.block = [{ box = { min = [0.5, 0], max = [1, 0.5] } }]
        [boundaries]
        x_min.inlet.velocity = [1, 0]
        x_max = 'outlet'
        y_min = 'wall'
        y_max = 'wall'
        [fem]
        viscosity = 0.02
        tracers.dye = { diffusivity = 1e-6, boundaries.x_min.concentration = 'tanh(99 * (y - 0.4))' }
        [fem.heat]
        diffusivity = 1e-3
        heat_capacity = 1
        buoyancy = { expansion = 0.2, gravity = [0, -1] }
        solids.block = { conductivity = 1, density = 1, heat_capacity = 1, power = 0.01 }
        boundaries = { x_min.temperature = 0, y_max.temperature = 1 }";
    scratch.write("warm.toml", case);
    for (nth, clock) in ["", "--set fem.time_step=0.1 --set fem.end_time=0.8"].iter().enumerate() {
        let run = format!("run warm.toml {clock} --resume");
        let whole = scratch.summary(&run);
        let steps = whole["steps"].as_u64().unwrap();
        // In the steady case, the last break falls in the iteration of a frozen limiter.
        for (ranks, count) in [(3, 3), (2, steps - 4)] {
            scratch.run(&format!("{run} --out o{nth} --ranks {ranks} --steps {count}")).succeeds();
        }
        scratch.run(&format!("{run} --out o{nth} --ranks 4")).succeeds();
        let resumed = scratch.json(&format!("o{nth}/summary.json"));
        assert_eq!(resumed["state_hash"], whole["state_hash"]);
        assert_eq!(resumed["results"], whole["results"]);
    }
}

#[test]
fn a_run_that_falls_short_says_so() {
    let scratch = with_wake();
    assert_eq!(scratch.summary(&format!("run wake.toml {STEADY} --steps 2"))["converged"], false);
    scratch
        .run(&format!("run wake.toml {STEADY} --set run.steps=2"))
        .fails(3, &["of 8 powers of ten", "run.steps"]);
    scratch
        .run("run wake.toml --ranks 2 --set fem.newton_iterations=1 --out o")
        .fails(3, &["step 1", "fem.time_step = 0.01"]);
    assert_eq!(scratch.json("o/summary.json")["converged"], false);
}

#[test]
fn a_file_of_all_four_solid_shapes_is_split_and_probed() {
    let scratch = with_wake();
    let case = "mesh.file = 'bar.msh'
        fem = { viscosity = 1, density = 1000, force = [0, 0, -9810] }
        boundaries = { inlet.velocity = ['y', 0, 0], walls.velocity = ['y', 0, 0] }
        output = { fields = ['vorticity'], probes = [{ name = 'p', point = [1.1, 0.3, 0.25] }] }";
    scratch.write("shear.toml", case);
    scratch.run("run shear.toml --out o --ranks 2").succeeds();
    let table = scratch.read("o/probes.csv");
    let (names, values) = (table.lines().next().unwrap(), table.lines().last().unwrap());
    let probe = |end: &str| {
        names
            .split(',')
            .zip(values.split(','))
            .find(|pair| pair.0.ends_with(end))
            .unwrap()
            .1
            .parse::<f64>()
            .unwrap()
    };
    assert!(
        (probe("velocity_x") - 0.3).abs() < 1e-6 && (probe("pressure") - 9810.0 / 4.0).abs() < 1e-2,
        "{table}"
    );
}

#[test]
fn a_separate_region_that_fills_up_is_refused() {
    let scratch = Scratch::new();
    let points =
        |x: f64| (0..9).map(move |nth| format!("{} {}\n", x + f64::from(nth % 3), nth / 3));
    let quads = [0, 1, 3, 4, 9, 10, 12, 13]
        .map(|n| format!("9 {n} {} {} {}\n", n + 1, n + 4, n + 3))
        .concat();
    let ends = "NMARK= 2\nMARKER_TAG= in\nMARKER_ELEMS= 2\n3 0 3\n3 3 6\nMARKER_TAG= out\nMARKER_ELEMS= 2\n3 11 14\n3 14 17\n";
    let points: String = points(0.0).chain(points(5.0)).collect();
    scratch.write("two.su2", format!("NDIME= 2\nNELEM= 8\n{quads}NPOIN= 18\n{points}{ends}"));
    let case = "fem.viscosity = 1\nmesh = { file = 'two.su2', refine = 2 }
        boundaries = { in.inlet.velocity = [1, 0], out = 'outlet', unnamed = 'wall' }";
    scratch.write("two.toml", format!("{case}\n{QUIET}"));
    scratch.run("run two.toml").fails(2, &["more enters than leaves by `in`"]);
}

#[test]
fn the_laboratory_times_and_predicts_iterations() {
    let scratch = with_wake();
    scratch.run("tune wake.toml --quick --steps 8 --out t").succeeds();
    let ended = scratch.run("predict wake.toml --profile xe6 --ranks 1,4,4096 --out p").succeeds();
    assert!(ended.stdout.contains("one iteration of the linear solver"), "{}", ended.stdout);
    assert_eq!(column(&rows(&scratch, "p/predict.json", "steps"), "ranks"), ["1", "4", "4096"]);
}
