//! Tables and series after a crash, a loss or an editor.

use std::fs;

use crate::checkpoints::outcome;
use crate::harness::*;

type Change = fn(String) -> Option<String>;
const CRLF: Change = |text| Some(format!("\u{feff}{}", text.replace('\n', "\r\n")));
const CUT: Change = |text| Some(text[..text.len() * 2 / 3].into());
const LOST: Change = |_| None;

fn change(scratch: &Scratch, file: &str, change: Change) {
    match change(scratch.read(file)) {
        Some(text) => scratch.write(file, text),
        None => fs::remove_file(scratch.path(file)).unwrap(),
    }
}

fn lines(scratch: &Scratch, file: &str) -> Vec<String> {
    scratch.read(file).trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()
}

#[test]
fn a_table_is_restored_or_its_gap_is_told_and_no_row_is_spliced() {
    let scratch = Scratch::new();
    scratch.run("run recorder.toml --steps 48 --out whole").succeeds();
    scratch.run("run recorder.toml --steps 24 --resume --out half").succeeds();
    for file in RECORDS {
        for (damage, loses) in [(CRLF, false), (CUT, true), (LOST, true)] {
            scratch.copy("half", "o");
            change(&scratch, &format!("o/{file}"), damage);
            let warned =
                scratch.run("run recorder.toml --steps 48 --resume --out o").succeeds().stderr;
            let [ours, whole] =
                ["o", "whole"].map(|folder| lines(&scratch, &format!("{folder}/{file}")));
            if loses && ["history.csv", "probes.csv", "lines.csv"].contains(&file) {
                assert!(warned.contains(&format!("{file} has lost rows")), "{file}: {warned}");
                assert!(
                    ours.iter().all(|line| whole.contains(line)) && ours.last() == whole.last()
                );
                assert_eq!(
                    scratch.json("o/summary.json")["file_warnings"].as_array().unwrap().len(),
                    1
                );
            } else {
                assert_eq!((ours, &*warned), (whole, ""), "{file}");
            }
        }
    }
}

#[test]
fn a_report_that_is_no_table_goes_on_by_whole_lines() {
    let scratch = Scratch::new();
    scratch.run("run clover.in --steps 20 --resume --out half").succeeds();
    let steps = |folder: &str| {
        lines(&scratch, &format!("{folder}/clover.out"))
            .iter()
            .filter(|line| line.starts_with(" Step  "))
            .count()
    };
    for (damage, loses) in [(CRLF, false), (CUT, true)] {
        scratch.copy("half", "o");
        change(&scratch, "o/clover.out", damage);
        let warned = scratch.run("run clover.in --steps 40 --resume --out o").succeeds().stderr;
        assert_eq!((warned.contains("clover.out has lost rows"), steps("o") < 40), (loses, loses));
        assert!(steps("o") <= 40);
    }
}

#[test]
fn a_table_that_was_edited_is_kept_and_so_is_each_earlier_one() {
    let scratch = Scratch::new();
    scratch.run("run recorder.toml --steps 24 --out whole").succeeds();
    scratch.run("run recorder.toml --steps 8 --resume --out o").succeeds();
    let edits: [(Change, &str); 2] = [
        (|text| Some(text.replace(',', ";")), "forces.csv.old"),
        (|text| Some(text.replace("\n3,3.0,", "\n3,3,")), "forces.csv.2.old"),
    ];
    let mut edited = Vec::new();
    for (steps, (edit, old)) in [16, 24].into_iter().zip(edits) {
        change(&scratch, "o/forces.csv", edit);
        edited.push(scratch.read("o/forces.csv"));
        let warned = scratch
            .run(&format!("run recorder.toml --steps {steps} --resume --out o"))
            .succeeds()
            .stderr;
        assert!(warned.contains(old), "{warned}");
    }
    assert_eq!(edited, edits.map(|(_, old)| scratch.read(&format!("o/{old}"))));
    assert_eq!(scratch.read("o/forces.csv"), scratch.read("whole/forces.csv"));
}

#[test]
fn a_resume_that_would_change_a_columns_meaning_is_refused() {
    let scratch = Scratch::new();
    let mesh =
        "mesh.channel = { cells = [16, 4], size = [2.2, 0.41], center = [0.2, 0.2], radius = 0.05 }
        [boundaries]\noutlet = 'outlet'\nwalls = 'wall'\ncylinder = 'wall'\ninlet";
    scratch
        .write("fem.toml", format!("fem.viscosity = 0.01\n{mesh}.inlet.flow_rate = 0.1\n{QUIET}"));
    scratch.write("fv.toml", format!("fv = {{}}\nflow.mach = 0.3\n{mesh} = 'farfield'\n{QUIET}"));
    for (case, changes) in [
        ("recorder", ["lbm.speed=0.02", "lbm.forces.up=-y"]),
        ("fem", ["fem.forces.speed=2", "fem.forces.center=[0,0]"]),
        ("fv", ["fv.forces.area=2", "fv.forces.center=[1,0]"]),
    ] {
        let run = format!("run {case}.toml --resume --out {case} --steps");
        scratch.run(&format!("{run} 1")).succeeds();
        for change in changes {
            scratch
                .run(&format!("{run} 2 --set {change}"))
                .fails(2, &["change their meaning", "was"]);
        }
        scratch.run(&format!("{run} 2 --ranks 2")).succeeds();
    }
}

/// So many samples that most of them lie in the journal.
const LONG: &str = "run recorder.toml --set output.every=500 --set run.check_every=1 --set run.steady_tolerance=1e-30";

#[test]
fn series_come_back_whole_from_the_journal() {
    let scratch = Scratch::new();
    let expected = scratch.summary(&format!("{LONG} --steps 5000"));
    for (steps, ranks) in [(2100, 1), (3500, 3)] {
        scratch.run(&format!("{LONG} --steps {steps} --ranks {ranks} --checkpoint-every 700 --resume --out o --set output.every=100")).succeeds();
    }
    // The job falls back to a checkpoint that needs less of the journal.
    fs::remove_file(scratch.path("o/checkpoint_00003500.hfx")).unwrap();
    fs::remove_file(scratch.path("o/forces.csv")).unwrap();
    let ended = scratch.run(&format!("{LONG} --steps 5000 --ranks 2 --resume --out o")).succeeds();
    assert_eq!(
        (outcome(&scratch.json("o/summary.json")), &*ended.stderr),
        (outcome(&expected), "")
    );
    assert_eq!(scratch.read("o/forces.csv"), scratch.read("out0/forces.csv"));
    assert_eq!(scratch.read("o/fields.pvd").matches("DataSet").count(), 29 + 5);
    assert!(scratch.path("o/checkpoint.journal").exists());
}

#[test]
fn a_checkpoint_without_its_journal_resumes_and_tells_the_gap() {
    let scratch = Scratch::new();
    let expected = scratch.summary(&format!("{LONG} --steps 3000"));
    scratch.run(&format!("{LONG} --steps 2000 --resume --out o")).succeeds();
    let mut journal = fs::read(scratch.path("o/checkpoint.journal")).unwrap();
    journal[999] ^= 1;
    scratch.write("o/checkpoint.journal", &journal);
    let warned = scratch.run(&format!("{LONG} --steps 2500 --resume --out o")).succeeds().stderr;
    assert!(warned.contains("checkpoint.journal is missing or damaged"), "{warned}");
    assert_eq!(scratch.run(&format!("{LONG} --steps 3000 --resume --out o")).succeeds().stderr, "");
    let summary = scratch.json("o/summary.json");
    assert_eq!(summary["state_hash"], expected["state_hash"]);
    assert!((result(&summary, "cd_mean") / result(&expected, "cd_mean") - 1.0).abs() < 1e-3);
    assert_eq!(scratch.read("o/forces.csv"), scratch.read("out0/forces.csv"));
    assert_eq!(fs::read(scratch.path("o/checkpoint.journal.old")).unwrap(), journal);
}
