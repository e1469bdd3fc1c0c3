//! Errors of the file system, which strace injects into each call of a run in turn.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use crate::checkpoints::outcome;
use crate::harness::*;

const CALLS: &str = "openat,read,write,pread64,pwrite64,lseek,getdents64,statx,newfstatat,fstat,flock,fsync,fdatasync,\
                     ftruncate,fallocate,rename,renameat,renameat2,unlink,unlinkat,mkdir,mkdirat,rmdir";

fn strace(options: &[&str]) -> Command {
    let mut command = with_time_limit(60, "strace");
    command.args(["-qq", "-y", "-o", "trace"]).args(options).arg(HALOFLUX);
    command
}

/// Runs `command` on a copy of the folder `before`, with one call failing. Gives `judge` each call
/// that touches the run's folder, and how the run ended.
fn with_each_call_failing(scratch: &Scratch, command: &str, judge: impl Fn(&str, Ended)) {
    let command = format!("{command} --threads 1 --out o");
    scratch.copy("before", "o");
    scratch.run_by(strace(&["-e", &format!("trace={CALLS}")]), &command).succeeds();
    let (trace, mut counts, mut tried) = (scratch.read("trace"), BTreeMap::new(), 0);
    for (line, (name, _)) in trace.lines().filter_map(|line| Some((line, line.split_once('(')?))) {
        let nth = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        if ["\"o\"", "\"o/", "/o>", "/o/", "recorder.toml"].iter().any(|path| line.contains(path)) {
            scratch.copy("before", "o");
            let options = [
                "-e",
                &format!("trace={name}"),
                "-e",
                &format!("inject={name}:error=EIO:when={nth}"),
            ];
            let ended = scratch.run_by(strace(&options), &command);
            assert!(scratch.read("trace").contains("(INJECTED)"), "{line}");
            let is_clear = ended.stderr.matches("error: ").count() == 1
                && ended.stderr.contains("Input/output error");
            assert!(
                ended.status == 0 || [1, 2].contains(&ended.status) && is_clear,
                "{line}: {ended:?}"
            );
            judge(line, ended);
            tried += 1;
        }
    }
    assert!(tried > 100, "{tried}");
    println!("{tried} calls");
}

/// Asserts that the folder `o` has the results and the files of the folder `whole`.
#[track_caller]
fn assert_whole(scratch: &Scratch, call: &str) {
    assert_eq!(
        outcome(&scratch.json("o/summary.json")),
        outcome(&scratch.json("whole/summary.json")),
        "{call}"
    );
    let (ours, is_data) = (scratch.files("o"), |name: &Path| {
        name.starts_with("fields") || RECORDS.iter().any(|own| name == *own)
    });
    for (name, bytes) in scratch.files("whole").iter().filter(|file| is_data(file.0)) {
        assert!(ours.get(name) == Some(bytes), "{name:?} after {call}");
    }
}

#[test]
#[ignore = "needs strace"]
fn an_error_in_any_call_of_a_resume_loses_nothing() {
    // The samples need the journal, and the job that was killed had gone on past its checkpoint.
    let (scratch, run) = (
        Scratch::new(),
        "run recorder.toml --set output.every=700 --set run.check_every=350 --resume",
    );
    scratch.run(&format!("{run} --steps 2800 --out whole")).succeeds();
    scratch.run(&format!("{run} --steps 2100 --checkpoint-every 700 --out before")).succeeds();
    for file in ["summary.json", "checkpoint_00002100.hfx"] {
        std::fs::remove_file(scratch.path("before").join(file)).unwrap();
    }
    scratch.write("before/notes.txt", "mine");
    let (earlier, run) = (scratch.files("before"), format!("{run} --steps 2800"));
    with_each_call_failing(&scratch, &run, |call, ended| {
        let now = scratch.files("o");
        assert!(earlier.keys().all(|name| now.contains_key(name)), "{call}");
        // After a failure the same command finishes the run.
        let last = if ended.status == 0 {
            ended
        } else {
            scratch.run(&format!("{run} --out o")).succeeds()
        };
        assert_eq!(last.stderr, "", "{call}");
        assert!(scratch.json("o/summary.json")["resumed_from"].as_u64() >= Some(1400), "{call}");
        assert_whole(&scratch, call);
    });
}

#[test]
#[ignore = "needs strace"]
fn an_error_in_any_call_of_a_new_run_is_told_and_spares_the_users_files() {
    let (scratch, run) = (
        Scratch::new(),
        "run recorder.toml --steps 4 --checkpoint-every 4 --set output.plot_history=true",
    );
    scratch.run(&format!("{run} --out whole")).succeeds();
    scratch
        .run("run recorder.toml --steps 8 --checkpoint-every 8 --set lbm.tau=1 --out before")
        .succeeds();
    scratch.write("before/fields/step_00000008/notes.txt", "mine");
    with_each_call_failing(&scratch, &format!("{run} --force"), |call, ended| {
        assert_eq!(scratch.read("o/fields/step_00000008/notes.txt"), "mine");
        if ended.status == 0 {
            assert_whole(&scratch, call);
            assert_eq!(scratch.checkpoints("o"), ["checkpoint_00000004.hfx"], "{call}");
        }
    });
}

#[test]
#[ignore = "needs strace"]
fn a_file_system_without_locks_still_admits_one_run_at_a_time() {
    let scratch = Scratch::new();
    let without_locks = || strace(&["-e", "trace=flock", "-e", "inject=flock:error=ENOSYS"]);
    let endless =
        "run blast.toml --set run.steps=1e15 --set run.check_every=1e6 --threads 1 --out o";
    let mut first = scratch.start(Command::new(HALOFLUX), endless, "o/history.csv");
    let second = scratch.run_by(without_locks(), "run blast.toml --out o --force");
    signal("TERM", first.id());
    assert!(first.wait().unwrap().success());
    second.fails(2, &["another run is writing to o"]);
    scratch.run_by(without_locks(), "run blast.toml --out o --force").succeeds();
}

#[test]
#[ignore = "needs strace"]
fn every_table_and_export_is_synced_before_the_checkpoint_gets_its_name() {
    let scratch = Scratch::new();
    let traced = strace(&["-e", "trace=fsync,fdatasync,rename,renameat,renameat2"]);
    scratch.run_by(traced, "run recorder.toml --steps 8 --resume --out o --threads 1").succeeds();
    let trace = scratch.read("trace");
    let before = &trace[..trace.find("checkpoint_00000008.hfx").unwrap()];
    for file in
        RECORDS.into_iter().chain(["00000008/.grid.pressure.raw.partial", "00000008/rank_0.vti"])
    {
        assert!(before.lines().any(|line| line.contains("sync(") && line.contains(file)), "{file}");
    }
}
