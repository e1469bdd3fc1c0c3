//! What a cluster's user installs beside the binary: the Slurm script and shell completions.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::harness::*;

/// Slurm's commands, as far as the script uses them. The time that is left comes from `LEFT`.
const STAND_INS: [(&str, &str); 3] = [
    ("squeue", "echo \"$LEFT\""),
    ("srun", "echo \"$*\" > launched; exec \"$@\""),
    ("scontrol", "echo \"$*\" >> queue"),
];

fn with_slurm() -> Scratch {
    let scratch = Scratch::new();
    scratch.run("new job").succeeds();
    for (name, body) in STAND_INS {
        scratch.write(&format!("bin/{name}"), format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(scratch.path("bin").join(name), PermissionsExt::from_mode(0o755))
            .unwrap();
    }
    symlink(HALOFLUX, scratch.path("bin/haloflux")).unwrap();
    scratch.write("queue", "");
    scratch
}

/// The shell of a job that has so much time `left`.
fn shell(scratch: &Scratch, left: &str) -> Command {
    let mut bash = with_time_limit(300, "bash");
    let path = format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap());
    bash.envs([("PATH", &path[..]), ("SLURM_JOB_ID", "77"), ("LEFT", left)]);
    bash
}

/// Slurm signals the script and the ranks. It requeues a preempted job itself, and never a cancelled one.
#[test]
fn the_slurm_script_waits_for_the_checkpoint_after_sigterm() {
    let scratch = with_slurm();
    let endless = "job.slurm blast.toml o --steps 1000000000000 --set hydro.sides.y_max=wall";
    let mut job = scratch.start(shell(&scratch, "1:00:00"), endless, "o/history.csv");
    for process in [children(job.id()), leaves(job.id())].concat() {
        signal("TERM", process);
    }
    assert!(job.wait().unwrap().success());
    assert_eq!(
        (&scratch.json("o/summary.json")["stopped"], scratch.checkpoints("o").len()),
        (&"SIGTERM".into(), 1)
    );
    assert_eq!(scratch.read("queue"), "");
}

#[test]
fn the_slurm_script_queues_itself_again_until_the_case_has_ended() {
    let scratch = with_slurm();
    let job = |left: &str, arguments: &str| {
        scratch.run_by(shell(&scratch, left), &format!("job.slurm {arguments}"))
    };
    job("0:30", "blast.toml o --steps 1000000000000").succeeds();
    assert_eq!(scratch.read("queue"), "requeue 77\n");

    let steps = scratch.json("o/summary.json")["steps"].as_u64().unwrap() + 5;
    for (left, limit) in
        [("1-02:08:09", "--wall-time 94029 "), ("09:00", "--wall-time 480 "), ("UNLIMITED", "")]
    {
        job(left, &format!("blast.toml o --steps {steps}")).succeeds();
        assert!(scratch.read("launched").contains(&format!("--resume {limit}--steps")), "{left}");
    }
    let unbroken = scratch.summary(&format!("run blast.toml --steps {steps}"));
    assert_eq!(scratch.json("o/summary.json")["state_hash"], unbroken["state_hash"]);
    job("0:30", "blast.toml o --set hydro.gamma=2").fails(2, &["other physics"]);
    assert_eq!(scratch.read("queue"), "requeue 77\n");
}

#[test]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    scratch.write("haloflux.bash", scratch.run("completions bash").succeeds().stdout);
    for (words, completion) in
        [("perm", "permeability"), ("run --wall", "--wall-time"), ("validate naca", "naca0012")]
    {
        let script = format!(
            "source haloflux.bash; COMP_WORDS=(haloflux {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _haloflux haloflux ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        let mut bash = with_time_limit(60, "bash");
        bash.args(["-c", &script]);
        assert_eq!(scratch.run_by(bash, "").succeeds().stdout.trim(), completion);
    }
}
