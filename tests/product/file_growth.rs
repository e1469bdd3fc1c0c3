//! What a run reads and writes grows as its frames and samples do, and its files not with its ranks.

use crate::harness::*;

/// The bytes that a run reads and writes, and its calls for each, as Linux counts them.
fn traffic(scratch: &Scratch, flags: &str) -> [f64; 4] {
    let mut shell = with_time_limit(300, "sh");
    shell.args(["-c", "\"$0\" \"$@\" > /dev/null && cat /proc/$$/io", HALOFLUX]);
    let counts =
        scratch.run_by(shell, &format!("run recorder.toml --threads 1 {flags}")).succeeds().stdout;
    ["rchar", "wchar", "syscr", "syscw"].map(|name| {
        counts.lines().find_map(|line| line.strip_prefix(name)?[2..].parse().ok()).unwrap()
    })
}

#[track_caller]
fn assert_linear(flags: &str, steps: u64) {
    let scratch = Scratch::new();
    let [short, long] =
        [steps, 4 * steps].map(|steps| traffic(&scratch, &format!("{flags} --steps {steps}")));
    for (short, long) in short.into_iter().zip(long) {
        assert!(long < 4.4 * short, "from {short} to {long}");
    }
}

#[test]
fn traffic_is_linear_in_the_frames() {
    assert_linear("--set output.every=1", 60);
}

#[test]
fn traffic_is_linear_in_the_samples_and_the_checks_however_many_checkpoints_there_are() {
    assert_linear(
        "--set output.every=0 --set run.check_every=1 --set run.steady_tolerance=1e-30 --checkpoint-every 250",
        5000,
    );
}

#[test]
fn many_ranks_write_one_file_of_pieces() {
    let scratch = Scratch::new();
    let files = [(1, ""), (33, "--single-writer"), (96, "")].map(|(ranks, flags)| {
        scratch
            .run(&format!(
                "run recorder.toml --steps 1 --threads 1 --ranks {ranks} {flags} --out o --force"
            ))
            .succeeds();
        scratch.files("o").len()
    });
    assert_eq!(files, [files[0]; 3]);
}
