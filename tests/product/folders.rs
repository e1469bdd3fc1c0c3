//! A run's folder: who may write to it, what stays untouched, and what it records.

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::harness::*;

const MINE: &str = "a user's own";

#[test]
fn force_removes_the_run_and_nothing_else() {
    let scratch = Scratch::new();
    scratch.run("run recorder.toml --steps 16 --checkpoint-every 8 --out o --ranks 2").succeeds();
    let own = [
        "notes.txt",
        "summary.partial",
        "history.csv.old",
        "fields/step_00000008/notes.txt",
        "fields/step_00000008/grid.mine.raw",
        "fields/step_00000016.png",
        "fields/step_00000016_copy/rank_0.vti",
    ];
    own.iter().for_each(|file| scratch.write(&format!("o/{file}"), MINE));
    scratch.run("run blast.toml --out o --force").succeeds();
    let mut left = scratch.files("o");
    for file in own {
        assert_eq!(left.remove(std::path::Path::new(file)), Some(MINE.into()), "{file}");
    }
    scratch.run("run blast.toml --out fresh").succeeds();
    assert!(left.keys().eq(scratch.files("fresh").keys()), "{:?}", left.keys());
}

#[test]
fn a_users_file_in_the_way_stops_every_command() {
    let scratch = Scratch::new();
    scratch.run("run recorder.toml --steps 8 --resume --out run").succeeds();
    for (file, command) in [
        ("history.png", "run recorder.toml --steps 16 --resume --set output.plot_history=true"),
        ("history.png", "run recorder.toml --steps 16 --force --set output.plot_history=true"),
        (
            "fields/step_00000016/b.solid.npy",
            "run recorder.toml --steps 16 --resume --set output.exports=[{name='b',format='npy'}]",
        ),
        ("clover.out", "run clover.in --force"),
        ("preview.png", "check blast.toml"),
        ("check.json", "check blast.toml --force"),
    ] {
        scratch.copy("run", "o");
        scratch.write(&format!("o/{file}"), MINE);
        let before = scratch.files("o");
        scratch.run(&format!("{command} --out o")).fails(2, &[file, "no record of writing"]);
        assert!(scratch.files("o") == before, "{command}");
    }
    // A check may replace its own files, and stands in the way of no run.
    for command in ["check blast.toml", "check blast.toml", "run blast.toml", "check blast.toml"] {
        scratch.run(&format!("{command} --out both")).succeeds();
    }
}

#[test]
fn a_name_that_a_run_never_wrote_stays_free() {
    let (scratch, still) =
        (Scratch::new(), "run blast.toml --out o --resume --set output.plot_history=true");
    scratch.run(&format!("{still} --steps 0")).succeeds();
    assert!(!scratch.path("o/history.png").exists());
    scratch.write("o/history.png", MINE);
    scratch.run(still).fails(2, &["history.png"]);
}

#[test]
fn a_copy_without_the_hidden_files_resumes() {
    let scratch = Scratch::new();
    scratch.run("run recorder.toml --steps 24 --out whole").succeeds();
    scratch.run("run recorder.toml --steps 8 --resume --out o").succeeds();
    fs::remove_file(scratch.path("o/.haloflux")).unwrap();
    assert_eq!(scratch.run("run recorder.toml --steps 24 --resume --out o").succeeds().stderr, "");
    for file in RECORDS {
        assert_eq!(scratch.read(&format!("o/{file}")), scratch.read(&format!("whole/{file}")));
    }
}

#[test]
fn two_pictures_of_one_field_get_two_files() {
    let scratch = Scratch::new();
    scratch.run("run blast.toml --out o --set output.pictures=[{},{range=[0,9]}]").succeeds();
    let files = ["slice_density.png", "slice_density_2.png"]
        .map(|name| fs::read(scratch.path("o").join(name)).unwrap());
    assert_ne!(files[0], files[1]);
}

#[test]
fn a_default_folder_is_locked_too() {
    let scratch = Scratch::new();
    let endless = "run blast.toml --set run.steps=1e15 --set run.check_every=1e6 --threads 1";
    let mut first = scratch.start(Command::new(HALOFLUX), endless, "runs/0001-blast/history.csv");
    // A stopped process keeps its lock, and takes no core.
    signal("STOP", first.id());
    let second = scratch.run("run blast.toml --out runs/0001-blast --force");
    first.kill().and_then(|()| first.wait()).unwrap();
    second.fails(2, &["another run is writing to runs/0001-blast"]);
    scratch.run("run blast.toml --out runs/0001-blast --force").succeeds();
}

#[test]
fn a_run_on_another_node_holds_the_folder_for_as_long_as_it_shows_life() {
    let (scratch, is_over) = (Scratch::new(), AtomicBool::new(false));
    let beat =
        |count: u32| scratch.write("o/.haloflux.lock", format!("locked on elsewhere: 1 {count}\n"));
    beat(0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for count in (1..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                std::thread::sleep(Duration::from_millis(200));
                beat(count);
            }
        });
        let ended = scratch.run("run blast.toml --out o");
        is_over.store(true, Ordering::Relaxed);
        ended.fails(2, &["another run is writing to o"]);
    });
    scratch.run("run blast.toml --out o").succeeds();
    assert!(!scratch.path("o/.haloflux.lock").exists());
}

#[test]
fn each_job_records_a_case_that_runs_again_with_its_command_and_version() {
    let scratch = Scratch::new();
    for steps in [5, 9] {
        scratch
            .run(&format!("run blast.toml --out o --resume --steps {steps} --set hydro.gamma=1.67"))
            .succeeds();
    }
    let record: toml::Table = scratch.read("o/provenance.toml").parse().unwrap();
    let [first, second] = &record["job"].as_array().unwrap()[..] else { panic!("{record}") };
    assert_eq!([first, second].map(|job| job["first_step"].as_integer()), [Some(0), Some(5)]);
    assert_eq!(second["program"].as_str(), Some(concat!("haloflux ", env!("CARGO_PKG_VERSION"))));
    assert_eq!(second["command"][7].as_str(), Some("9"));
    scratch.write("again.toml", second["case"].as_str().unwrap());
    let again = scratch.summary("run again.toml --steps 9");
    assert_eq!(again["state_hash"], scratch.json("o/summary.json")["state_hash"]);
}
