use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::harness::*;

/// Everything that continues after a restart.
pub const ALL_OUTPUT: &str = "--set output.every=3 --set output.fields=[density] --set output.exports=[{}] \
                              --set output.probes=[{point=[1,0.5]},{from=[0,0],to=[1,0.5],samples=3}]";

pub fn outcome(summary: &Value) -> [&Value; 4] {
    ["steps", "time", "state_hash", "results"].map(|key| &summary[key])
}

#[test]
fn a_run_resumes_on_other_ranks_with_the_bits_of_an_unbroken_one() {
    let scratch = Scratch::new();
    let darcy = "case.toml --set lbm.sides.y_max= --set lbm.force= --set lbm.darcy_flow=x";
    let sparse = format!("{darcy} --set lbm.storage=sparse --time-block 4x4");
    for case in [
        "case.toml",
        "case.toml --set lbm.precision=f32",
        darcy,
        &sparse,
        "blast.toml",
        "clover.in",
    ] {
        let expected = scratch.summary(&format!("run {case} --steps 20 --threads 1"));
        for (stop, writer) in [(10, ""), (7, "--single-writer --decomp 3x1"), (0, ""), (20, "")] {
            scratch.run(&format!("run {case} --steps {stop} --ranks 3 --checkpoint-every 50 {writer} --out o --force")).succeeds();
            scratch
                .run(&format!(
                    "run {case} --steps 20 --ranks 2 --decomp 2x1 --simd baseline --resume --out o"
                ))
                .succeeds();
            let summary = scratch.json("o/summary.json");
            assert_eq!(
                (outcome(&summary), &summary["resumed_from"]),
                (outcome(&expected), &stop.into()),
                "{case}"
            );
        }
    }
}

#[test]
fn so_do_3d_decks_inlets_and_channels_with_all_that_they_remember() {
    let scratch = Scratch::new();
    scratch.write(
        "3d.in",
        "*clover\nx_cells=9 y_cells=8 z_cells=7\nstate 1 density=1 energy=1 xvel=0.1 yvel=0.2\n\
         state 2 density=2 energy=3 geometry=sphere xmin=80 ymin=80 zmin=20 radius=30\ntimestep_rise=1.5 end_time=1e3",
    );
    scratch.write(
        "inlet.toml",
        "[hydro]\ncells = [9, 8, 7]\nsize = [1, 1, 1]\ngravity = [0, 0, -1]\nstates = [{ density = '1 + z', pressure = 1 }]\n\
         sides = { x_min.inlet.velocity = ['0.3 * y + t', 0, 0], x_max = 'outlet' }",
    );
    let channel =
        format!("{CASES}/dns_channel.toml --set dns.cells=[8,32,6] --set dns.averages={{every=2}}");
    for case in ["3d.in", "inlet.toml", &channel] {
        let expected = scratch.summary(&format!("run {case} --steps 20 --threads 1"));
        scratch
            .run(&format!("run {case} --steps 11 --ranks 3 --checkpoint-every 50 --out o --force"))
            .succeeds();
        scratch
            .run(&format!("run {case} --steps 20 --ranks 2 --decomp 2x1 --resume --out o"))
            .succeeds();
        assert_eq!(outcome(&scratch.json("o/summary.json")), outcome(&expected), "{case}");
    }
    assert!(
        scratch.read("o/profiles.csv").starts_with("y,velocity_x,")
            && scratch.path("o/profiles.png").is_file()
    );
}

#[test]
fn the_file_does_not_depend_on_who_wrote_it() {
    let scratch = Scratch::new();
    let arrays = |flags: &str| {
        scratch
            .run(&format!("run case.toml --checkpoint-every 11 --out o --force {flags}"))
            .succeeds();
        let file = fs::read(scratch.path("o/checkpoint_00000011.hfx")).unwrap();
        file[file.len() - 37 * 19 * 17 * 19 * 8..].to_vec()
    };
    assert!(
        [
            "--ranks 12 --decomp 2x3x2",
            "--ranks 6 --single-writer",
            "--ranks 23 --decomp 1x23x1",
            "--ranks 4 --decomp 2x2 --set lbm.storage=sparse"
        ]
        .map(arrays)
            == [(); 4].map(|()| arrays(""))
    );
}

#[test]
fn tables_and_series_go_on_with_nothing_lost_or_doubled() {
    let scratch = Scratch::new();
    let run = |flags: &str| scratch.run(&format!("run blast.toml {ALL_OUTPUT} {flags}")).succeeds();
    run("--out whole");
    run("--out o --steps 9 --resume --ranks 3");
    run("--out o --steps 18 --resume --checkpoint-every 8");
    assert_eq!(scratch.checkpoints("o"), ["checkpoint_00000016.hfx", "checkpoint_00000018.hfx"]);
    fs::remove_file(scratch.path("o/checkpoint_00000018.hfx")).unwrap();
    assert!(run("--out o --resume --ranks 2").stdout.contains("checkpoint_00000016.hfx"));
    for file in ["history.csv", "probes.csv", "lines.csv", "fields.pvd", "grid.xdmf"] {
        assert_eq!(
            scratch.read(&format!("o/{file}")),
            scratch.read(&format!("whole/{file}")),
            "{file}"
        );
    }
    assert_eq!(scratch.read("o/fields.pvd").matches("DataSet").count(), 8);

    run("--out o --resume --steps 22 --set output.exports=[{name='other',stride=2}]");
    let ended =
        scratch.run("run blast.toml --out o --resume --steps 24 --set output.exports=[{stride=2}]");
    ended.fails(2, &["`grid` (xdmf) has held", "with stride 1", "another `name`"]);
    fs::remove_file(scratch.path("o/history.csv")).unwrap();
    assert!(run("--out o --resume --steps 24").stderr.contains("history.csv has lost rows"));
}

#[test]
fn so_do_clover_out_and_the_search_for_a_steady_state() {
    let scratch = Scratch::new();
    scratch.run("run clover.in --out whole").succeeds();
    for flags in ["--steps 20", "--steps 33", ""] {
        scratch.run(&format!("run clover.in --resume --out o {flags}")).succeeds();
    }
    let lines = |folder: &str| -> Vec<String> {
        let is_result = |line: &&str| {
            [" Step  ", " step:", "PASSED", "Clover Version", "complete"]
                .iter()
                .any(|part| line.contains(part))
        };
        scratch
            .read(&format!("{folder}/clover.out"))
            .lines()
            .filter(is_result)
            .map(str::to_owned)
            .collect()
    };
    assert_eq!(lines("o"), lines("whole"));

    let steady = "run case.toml --set run.steps=9000 --set run.steady_tolerance=0.05 --threads 1";
    let expected = scratch.summary(steady);
    let stop = expected["steps"].as_u64().unwrap() - 4;
    scratch.run(&format!("{steady} --steps {stop} --resume --out s")).succeeds();
    scratch.run(&format!("{steady} --resume --out s")).succeeds();
    assert_eq!(outcome(&scratch.json("s/summary.json")), outcome(&expected));
}

#[test]
fn a_damaged_checkpoint_is_named_and_the_one_before_it_used() {
    let scratch = Scratch::new();
    let expected = scratch.summary("run blast.toml");
    type Damage = fn(&mut Vec<u8>);
    let damages: [(Damage, &str); 6] = [
        (|file| file.truncate(file.len() - 1), "and should have"),
        (|file| file.clear(), "cut short"),
        (|file| file[3] ^= 1, "does not start as"),
        (|file| file[16] ^= 2, "header does not match"),
        (|file| file[99] ^= 1, "header does not match"),
        (|file| *file.last_mut().unwrap() ^= 0x80, "`velocity_y` does not match"),
    ];
    for (damage, cause) in damages {
        scratch.run("run blast.toml --steps 10 --checkpoint-every 5 --out o --force").succeeds();
        let mut file = fs::read(scratch.path("o/checkpoint_00000010.hfx")).unwrap();
        damage(&mut file);
        scratch.write("o/checkpoint_00000010.hfx", &file);
        scratch.run("inspect o/checkpoint_00000010.hfx").fails(2, &[cause]);
        let ended = scratch.run("run blast.toml --resume --out o --ranks 3").succeeds();
        assert!(
            ended.stderr.contains("checkpoint_00000010.hfx is damaged")
                && ended.stderr.contains(cause),
            "{ended:?}"
        );
        assert_eq!(outcome(&scratch.json("o/summary.json")), outcome(&expected));
        assert_eq!(
            scratch.checkpoints("o"),
            ["checkpoint_00000005.hfx", "checkpoint_00000021.hfx"]
        );
    }
    scratch
        .checkpoints("o")
        .iter()
        .for_each(|name| scratch.write(&format!("o/{name}"), "HALOFLUX"));
    scratch
        .run("run blast.toml --resume --out o")
        .fails(2, &["no checkpoint is sound", "00000005", "00000021"]);
    assert!(scratch.path("o/summary.json").exists());
}

#[test]
fn other_physics_is_refused_with_the_difference_and_a_later_end_is_not() {
    let scratch = Scratch::new();
    scratch.run("run case.toml --checkpoint-every 5 --out o").succeeds();
    let refuses = |flags: &str, parts: &[&str]| {
        scratch.run(&format!("run {flags} --resume --out o")).fails(2, parts)
    };
    refuses("case.toml --set lbm.tau=0.7", &["tau: was 0.62, is now 0.7"]);
    refuses(
        "case.toml --set lbm.cells.1=20 --set lbm.force=",
        &["was 37 x 19 x 17, is now 37 x 20 x 17", "is now none"],
    );
    refuses("case.toml --set lbm.solids.0.sphere.center.0=19", &["solids: was"]);
    refuses("blast.toml", &["solver: was lbm, is now hydro"]);
    refuses("case.toml --steps 3", &["past the last step"]);
    scratch.run("run case.toml --resume").fails(2, &["--out"]);
    scratch.run("run case.toml --out plain").succeeds();
    scratch.run("run case.toml --out plain --resume").fails(2, &["no checkpoint"]);
    scratch.run("run case.toml --out o --force").succeeds();
    assert_eq!(scratch.checkpoints("o"), [""; 0]);

    let timed = |flags: &str| {
        scratch.run(&format!("run blast.toml --set run.steps= --resume --out t {flags}"))
    };
    timed("--set hydro.end_time=0.01").succeeds();
    timed("--set hydro.end_time=0.02 --set hydro.cfl=0.5").succeeds();
    assert_eq!(scratch.json("t/summary.json")["time"], 0.02);
    timed("--set hydro.end_time=0.01").fails(2, &["past `end_time`"]);
    timed("--set hydro.end_time=1 --set hydro.states.1.density=3")
        .fails(2, &["states.1: was density 2.0"]);
}

#[test]
fn a_signal_or_the_wall_time_stops_a_run_with_a_checkpoint() {
    let scratch = Scratch::new();
    let endless = "run blast.toml --set run.steps=1e15 --set run.check_every=7 --set hydro.sides.y_max=wall --ranks 2";
    for (name, cause) in
        [("USR1", "SIGUSR1"), ("TERM", "SIGTERM"), ("INT", "Ctrl-C"), ("", "the wall time")]
    {
        _ = fs::remove_dir_all(scratch.path("o"));
        let limit = if name.is_empty() { "--wall-time 1s" } else { "--wall-time 5m" };
        let mut child = scratch.start(
            Command::new(HALOFLUX),
            &format!("{endless} --out o --resume {limit}"),
            "o/history.csv",
        );
        if !name.is_empty() {
            signal(name, child.id());
        }
        assert!(child.wait().unwrap().success());
        let summary = scratch.json("o/summary.json");
        let step = summary["steps"].as_u64().unwrap();
        assert_eq!(
            (&summary["stopped"], scratch.checkpoints("o")),
            (&cause.into(), vec![format!("checkpoint_{step:08}.hfx")])
        );
        let further = format!("--steps {}", step + 3);
        scratch.run(&format!("{endless} --out o --resume {further}")).succeeds();
        let (resumed, unbroken) =
            (scratch.json("o/summary.json"), scratch.summary(&format!("{endless} {further}")));
        assert_eq!(
            (outcome(&resumed), &resumed["resumed_from"]),
            (outcome(&unbroken), &step.into())
        );
    }
}

#[test]
fn a_run_saves_itself_by_the_clock() {
    let (scratch, endless) = (Scratch::new(), "run blast.toml --set run.steps=1e15 --out o");
    let flags = format!("{endless} --checkpoint-interval 1s");
    let mut child = scratch.start(Command::new(HALOFLUX), &flags, "o/history.csv");
    while !scratch.checkpoints("o").iter().any(|name| name.ends_with(".hfx")) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    scratch.run(&format!("{endless} --resume --wall-time 1s")).succeeds();
    assert!(scratch.json("o/summary.json")["resumed_from"].as_u64() > Some(0));
}

#[test]
#[ignore = "slow"]
fn fifty_kills_at_random_moments_each_resume_to_the_same_state() {
    let scratch = Scratch::new();
    let case =
        format!("run blast.toml --steps 30 --threads 1 --set hydro.cells=[150,120] {ALL_OUTPUT}");
    scratch.run(&format!("{case} --out whole")).succeeds();
    let (mut kills, mut in_a_write) = (0, 0);
    for attempt in 0..500_u64 {
        _ = fs::remove_dir_all(scratch.path("o"));
        let cue = [
            "o".to_owned(),
            "o/checkpoint.partial".to_owned(),
            format!("o/checkpoint_{:08}.hfx", 1 + attempt % 20),
        ];
        let mut child = scratch.start(
            Command::new(HALOFLUX),
            &format!("{case} --checkpoint-every 1 --out o"),
            &cue[attempt.min(2 + attempt % 9) as usize % 3],
        );
        std::thread::sleep(Duration::from_micros(attempt * 7919 % 5000));
        child.kill().unwrap();
        if child.wait().unwrap().signal().is_none() {
            continue;
        }
        in_a_write += u32::from(scratch.path("o/checkpoint.partial").exists());
        let ended = scratch.run(&format!("{case} --resume --ranks 2 --out o")).succeeds();
        assert_eq!(
            (outcome(&scratch.json("o/summary.json")), &ended.stderr[..]),
            (outcome(&scratch.json("whole/summary.json")), "")
        );
        for file in ["history.csv", "probes.csv", "lines.csv", "fields.pvd", "grid.xdmf"] {
            assert_eq!(
                scratch.read(&format!("o/{file}")),
                scratch.read(&format!("whole/{file}")),
                "{file}"
            );
        }
        kills += 1;
        if kills >= 50 && in_a_write >= 10 {
            return println!("{kills} kills, {in_a_write} of them in a write");
        }
    }
    panic!("only {kills} kills, {in_a_write} of them in a write");
}

#[test]
fn a_checkpoint_that_does_not_fit_leaves_the_last_one_intact() {
    let scratch = Scratch::new();
    scratch.run("run case.toml --steps 4 --resume --out o").succeeds();
    let mut limited = with_time_limit(60, "prlimit");
    limited.args(["--fsize=100000", HALOFLUX]);
    scratch
        .run_by(limited, "run case.toml --resume --out o --ranks 2 --set output.surface=false")
        .fails(1, &["cannot write o/checkpoint_00000011.hfx", "too large"]);
    assert_eq!(scratch.checkpoints("o"), ["checkpoint_00000004.hfx"]);
    scratch.run("run case.toml --resume --out o").succeeds();
}
