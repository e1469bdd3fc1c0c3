//! Checkpoints and exports by MPI-IO.

use std::fs;
use std::process::Command;

use super::{is_mpich, mpiexec};
use crate::checkpoints::outcome;
use crate::elements::WAKE;
use crate::harness::*;
use crate::jets::BURNER;

#[test]
fn a_run_resumes_on_other_ranks_and_another_exchanger() {
    let scratch = Scratch::new();
    scratch.write("wake.toml", format!("{WAKE}{QUIET}"));
    scratch.write("burner.toml", BURNER);
    for (case, stop, out, flags) in [
        ("case.toml", 10, "a", "--exchanger put-direct"),
        ("case.toml", 7, "b", "--decomp 3x1x1"),
        ("blast.toml", 10, "c:colon", "--exchanger two-sided"),
        ("blast.toml", 7, "d", "--single-writer"),
        ("clover.in", 9, "e", "--decomp 1x3"),
        ("wake.toml", 10, "f", "--exchanger two-sided"),
        ("burner.toml", 10, "g", "--single-writer"),
    ] {
        let expected = scratch.summary(&format!("run {case} --steps 20"));
        scratch
            .run_by(
                mpiexec(3, HALOFLUX),
                &format!("run {case} --steps {stop} --checkpoint-every 4 --out {out} {flags}"),
            )
            .succeeds();
        scratch
            .run_by(
                mpiexec(2, HALOFLUX),
                &format!("run {case} --steps 20 --resume --out {out} --exchanger put-pscw"),
            )
            .succeeds();
        let summary = scratch.json(&format!("{out}/summary.json"));
        assert_eq!(
            (outcome(&summary), &summary["resumed_from"]),
            (outcome(&expected), &stop.into())
        );
        assert_eq!(scratch.checkpoints(out).len(), 2);
    }
}

#[test]
fn exports_have_the_bytes_of_one_rank() {
    let scratch = Scratch::new();
    let case = "run case.toml --set output.exports=[{stride=3,fields=['velocity']},{format='npy',normal='x',layer=30,fields=['solid']}]";
    scratch.run(&format!("{case} --out one")).succeeds();
    scratch.run_by(mpiexec(4, HALOFLUX), &format!("{case} --decomp 2x2x1 --out four")).succeeds();
    for file in ["grid.velocity.raw", "x30.solid.npy"] {
        let [one, four] = ["one", "four"].map(|out| {
            fs::read(scratch.path(format!("{out}/fields/step_00000011/{file}"))).unwrap()
        });
        assert!(one == four, "{file}");
    }
}

/// Slurm sends SIGTERM to every rank, and a user sends SIGUSR1 to the launcher.
#[test]
fn a_signal_stops_every_rank_with_a_checkpoint() {
    for name in ["USR1", "TERM"] {
        let scratch = Scratch::new();
        let arguments = "run blast.toml --set run.steps=1e15 --set hydro.sides.y_max=wall --out o";
        let mut limited = scratch.start(mpiexec(2, HALOFLUX), arguments, "o/history.csv");
        match name {
            "USR1" => signal(name, children(limited.id())[0]),
            _ => leaves(limited.id()).into_iter().for_each(|rank| signal(name, rank)),
        }
        assert!(limited.wait().unwrap().success());
        assert_eq!(
            (&scratch.json("o/summary.json")["stopped"], scratch.checkpoints("o").len()),
            (&format!("SIG{name}").into(), 1)
        );
    }
}

/// Each rank has a working folder of its own, as on disks that are local to nodes.
#[test]
fn ranks_that_see_other_files_are_refused_at_the_start() {
    let scratch = Scratch::new();
    let case = "[lbm]\ncells = [4, 2]\ntau = 0.8\nsolids = [{ voxels.file = 'rock.raw' }]\n";
    scratch.write("0/c.toml", case);
    scratch.write("0/rock.raw", [0, 0, 0, 1, 0, 0, 0, 0]);
    scratch.write("1/rock.raw", scratch.read("0/rock.raw"));
    let run = |out: &str| {
        let mut launcher = mpiexec(2, "bash");
        let own_folder = "cd ${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; exec \"$0\" \"$@\"";
        launcher.args(["-c", own_folder, HALOFLUX]);
        scratch.run_by(launcher, &format!("run c.toml --steps 3 --resume --out {out}"))
    };
    run("o").fails(2, &["rank 1 cannot see o"]);
    run("../common").succeeds();
    scratch.write("1/rock.raw", [0, 0, 1, 0, 0, 0, 0, 0]);
    run("../other").fails(2, &["rank 1 sees other contents in rock.raw"]);
    fs::remove_file(scratch.path("1/rock.raw")).unwrap();
    run("../other").fails(2, &["rock.raw"]);
}

/// The disk is a small one in memory, in a mount namespace of its own.
#[test]
#[ignore = "needs namespaces"]
fn needs_namespaces_to_fill_a_disk_and_lock_a_folder() {
    let scratch = Scratch::new();
    let launcher = mpiexec(2, HALOFLUX);
    let run: Vec<_> = launcher.get_args().map(|word| word.to_str().unwrap()).collect();
    for (trouble, flags, status, cause) in [
        ("true", "", 1, "cannot write o/checkpoint_00000011.hfx: No space left"),
        ("true", "--single-writer", 1, "No space left"),
        ("mount -o remount,ro o", "", 2, "Read-only file system"),
    ] {
        let run = format!("timeout {} run case.toml --resume --out o {flags}", run.join(" "));
        let script = format!(
            "mkdir -p o && mount -t tmpfs -o size=3m tmpfs o && {run} --steps 4 && {trouble} && {{ {run}; status=$?; \
             ls o && {HALOFLUX} inspect o/checkpoint_00000004.hfx && exit $status; }}"
        );
        let mut command = Command::new("unshare");
        command
            .envs(launcher.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .args(["--mount", "sh", "-c", &script]);
        let ended = scratch.run_by(command, "");
        assert!(
            ended.stdout.contains("all checksums match") && !ended.stdout.contains("partial"),
            "{ended:?}"
        );
        ended.fails(status, &[cause]);
    }
}

#[test]
#[ignore = "slow"]
fn memory_per_rank_falls_in_proportion_to_the_ranks() {
    let scratch = Scratch::new();
    let peak = |ranks: usize, cells: &str| {
        let case = format!(
            "run case.toml --steps 1 --checkpoint-every 1 --set lbm.cells=[{cells}] --set output={{exports=[{{}}]}} --out o --force"
        );
        scratch.run_by(mpiexec(ranks, HALOFLUX), &case).succeeds();
        scratch.json("o/summary.json")["peak_memory_bytes"].as_f64().unwrap()
    };
    // Less what the program and the library take for a tiny grid.
    let grid = |ranks| peak(ranks, "160,160,160") - peak(ranks, "37,19,17");
    let (ranks, alone) = (if is_mpich() { 2 } else { 4 }, grid(1));
    assert!(grid(ranks) < 1.2 * alone / ranks as f64);
}
