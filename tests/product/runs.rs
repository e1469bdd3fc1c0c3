use std::fs::File;
use std::io::BufReader;

use serde_json::json;

use crate::harness::*;

#[test]
fn the_summary_and_history_say_what_ran() {
    let scratch = Scratch::new();
    let ended = scratch
        .run("run case.toml --ranks 4 --threads 2 --decomp 2x1x0 --simd baseline")
        .succeeds();
    assert_eq!(ended.stdout.matches("4 ranks as 2x1x2").count(), 1, "{}", ended.stdout);

    let summary = scratch.json("runs/0001-case/summary.json");
    let expected = json!({
        "solver": "lbm", "steps": 11, "time": 11.0, "converged": null, "ranks": 4, "threads": 2,
        "exchanger": "threads", "decomposition": [2, 1, 2], "simd": "baseline",
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&summary[key], value, "{key}");
    }
    for phase in ["setup", "compute", "pack", "wait", "reduce", "output"] {
        let spread =
            ["least", "mean", "most"].map(|key| summary["seconds"][phase][key].as_f64().unwrap());
        assert!(spread[0] > 0.0 && spread.is_sorted(), "{phase}: {spread:?}");
    }
    assert!(summary["updates_per_second"].as_f64() > Some(0.0));

    let history = scratch.read("runs/0001-case/history.csv");
    let rows: Vec<Vec<_>> = history.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows.iter().map(|row| row[0]).collect::<Vec<_>>(), ["step", "0", "4", "8", "11"]);
    assert_eq!(rows[4][3].parse(), Ok(result(&summary, rows[0][3])));
}

#[test]
fn flags_for_speed_and_output_change_no_result() {
    let scratch = Scratch::new();
    let expected = scratch.summary("run case.toml --threads 1");
    for flags in [
        "--ranks 3 --overlap off",
        "--ranks 8 --decomp 2x2x2 --diagonals relay",
        "--set output.every=3 --set output.fields=",
    ] {
        let summary = scratch.summary(&format!("run case.toml {flags}"));
        assert_eq!(
            (&summary["state_hash"], &summary["results"]),
            (&expected["state_hash"], &expected["results"])
        );
    }
    assert_ne!(
        scratch.summary("run case.toml --set lbm.solids.0.sphere.radius=4")["state_hash"],
        expected["state_hash"]
    );
}

#[test]
fn an_earlier_run_is_kept_unless_forced_and_other_files_always() {
    let scratch = Scratch::new();
    let theirs = ["here/notes.txt", "here/fields/mine.vti", "here/slice_042.png"];
    theirs.iter().for_each(|name| scratch.write(name, "kept"));
    scratch.write("taken/history.csv", "kept");
    scratch.run("run case.toml --out taken").fails(2, &["would overwrite taken/history.csv"]);
    scratch.run("run case.toml --out here --set output=").succeeds();
    let summary = scratch.read("here/summary.json");
    scratch.run("run case.toml --out here --steps 2").fails(2, &["earlier run", "--force"]);
    scratch.run("run case.toml --out here --force --set lbm.tau=0").fails(2, &["tau"]);
    assert_eq!(scratch.read("here/summary.json"), summary);

    scratch.run("run case.toml --out here --steps 2 --force").succeeds();
    assert_eq!(scratch.json("here/summary.json")["steps"], 2);
    assert!(
        ["fields.pvd", "fields/step_00000011", "slice_velocity.png"]
            .iter()
            .all(|name| !scratch.path("here").join(name).exists())
    );
    assert!(theirs.iter().all(|name| scratch.read(name) == "kept"));

    (0..2).for_each(|_| _ = scratch.run("run case.toml").succeeds());
    assert!(scratch.path("runs/0002-case/summary.json").exists());
}

#[test]
fn an_unstable_case_ends_with_the_step_the_place_and_a_remedy() {
    let scratch = Scratch::new();
    let unstable = "run case.toml --out o --ranks 2 --steps 5000 --checkpoint-every 4 --set lbm.tau=0.5001 --set lbm.wall_model=false --set lbm.sides.y_max.velocity=[0.4,0,0]";
    let ended = scratch.run(unstable);
    let summary = scratch.json("o/summary.json");
    let named =
        ended.stderr.split("blew up at step ").nth(1).and_then(|rest| rest.split(':').next());
    let (first, last): (u64, _) =
        (named.unwrap().parse().unwrap(), summary["steps"].as_u64().unwrap());
    ended.fails(3, &["cell [", "remedy: raise tau"]);
    assert_eq!(summary["converged"], false);
    assert!((first..=first + 4).contains(&last) && !scratch.read("o/history.csv").contains("NaN"));
    let good = format!("checkpoint_{:08}.hfx", last - 4);
    assert_eq!(scratch.checkpoints("o").last(), Some(&good));
    scratch.run(&format!("inspect o/{good}")).succeeds();
}

#[test]
fn a_tube_of_a_prime_number_of_cells_is_the_same_on_any_ranks() {
    let scratch = Scratch::new();
    let tube = format!(
        "run {CASES}/sod.toml --set hydro.cells=[503] --set output={{fields=[],pictures=[],plot_history=false}} --threads 1"
    );
    let hashes = [1, 2, 3, 7]
        .map(|ranks| scratch.summary(&format!("{tube} --ranks {ranks}"))["state_hash"].clone());
    assert!(hashes.iter().all(|hash| *hash == hashes[0]), "{hashes:?}");
}

#[test]
fn unconverged_is_never_called_converged() {
    let scratch = Scratch::new();
    let steady = "run case.toml --set run.steady_tolerance=1e-3";
    scratch
        .run(&format!("{steady} --out o --set run.steps=40"))
        .fails(3, &["not steady after 40 steps"]);
    assert_eq!(scratch.json("o/summary.json")["converged"], false);
    assert_eq!(scratch.summary(&format!("{steady} --steps 40"))["converged"], false);
    assert_eq!(
        scratch.summary(&format!("{steady} --set run.steps= --set run.check_every=200"))["converged"],
        true
    );
}

#[test]
fn every_shipped_case_is_built_in_and_runs() {
    let scratch = Scratch::new();
    let listed = scratch.run("new").succeeds().stdout;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).unwrap() {
        let path = entry.unwrap().path();
        if ["stl", "slurm"].map(Some).contains(&path.extension().unwrap().to_str()) {
            continue;
        }
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(
            listed.lines().any(|line| line.split(' ').next() == Some(name)),
            "{name} is not listed"
        );
        scratch.run(&format!("new {name}")).succeeds();
        let file = path.file_name().unwrap().to_str().unwrap();
        assert_eq!(scratch.read(file), std::fs::read_to_string(&path).unwrap());
        let smaller = match name {
            "bench_lbm" => "--set lbm.cells.2=8",
            "bench_fv" => "--set mesh.naca.cells.2=2",
            "bench_fem" | "fem_cylinder_3d" => "--set mesh.channel.cells.2=2",
            "taylor_green" => "--set dns.cells=[16,16,16]",
            "jet" => "--set dns.cells.0=72",
            _ => "",
        };
        let ended = scratch.run(&format!("run {file} --steps 2 {smaller}")).succeeds();
        assert_eq!(ended.stderr, "", "{name}");
    }
    scratch.run("new cavity").fails(2, &["exists already"]);
    scratch.run("new cavty").fails(2, &["did you mean `cavity`?"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_cell_takes_at_most_175_bytes() {
    let summary = Scratch::new().summary(concat!(
        "run --steps 2 ",
        env!("CARGO_MANIFEST_DIR"),
        "/cases/bench_lbm.toml"
    ));
    let bytes_per_cell = summary["peak_memory_bytes"].as_u64().unwrap() >> 24;
    assert!((152..175).contains(&bytes_per_cell), "{bytes_per_cell}");
}

#[test]
fn a_picture_shows_the_field_upright_on_any_rank_count() {
    let scratch = Scratch::new();
    let couette = "[lbm]\ncells = [2100, 7]\nsides.x = 'periodic'\ntau = 1\nsides.y_max.velocity = [0.1, 0]\n\
        solids = [{ box = { min = [0, 0], max = [700, 7] } }]\n[run]\nsteps = 9";
    scratch.write("couette.toml", couette);
    let picture = |ranks: usize| {
        scratch.run(&format!("run couette.toml --ranks {ranks} --out on{ranks}")).succeeds();
        let file = File::open(scratch.path(format!("on{ranks}/slice_velocity.png"))).unwrap();
        let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        (reader.next_frame(&mut pixels).unwrap().width as usize, pixels)
    };
    let (width, pixels) = picture(1);
    let at = |x: usize, y: usize| <[u8; 3]>::try_from(&pixels[3 * (y * width + x)..][..3]).unwrap();
    let ([red, green, blue], dark) = (at(700, 70), at(700, 215));
    assert!(red > 150 && green > 200 && blue < 100, "yellow at the lid");
    assert!(dark[1] < 40 && dark[2] > 60, "purple at the floor");
    assert_eq!(at(200, 150), [190; 3], "grey in the solid");
    assert!(picture(3).1 == pixels);
}

#[test]
fn the_quick_validations_pass_and_a_wrong_answer_fails() {
    let scratch = Scratch::new();
    let ended = scratch.run("validate --quick --out v --threads 1").succeeds();
    assert!(ended.stdout.contains("18 passed, 0 failed") && scratch.path("v/sod.png").exists());
    assert_eq!(scratch.json("v/validation.json")["sphere-cell"][2]["passed"], true);
    scratch
        .run("validate poiseuille --threads 1 --set lbm.collision=bgk")
        .fails(1, &["validation failed: poiseuille"]);
}
