use super::{exchangers, is_mpich, launch_by, mpiexec, on_two_nodes};
use crate::elements::{course, with_wake};
use crate::harness::*;
use crate::jets::{record, with_burner};
use crate::meshes::{outcome, with_meshes};
use crate::wind_tunnel::{measured, with_tunnel};

#[test]
fn lbm_has_one_state_under_every_exchanger() {
    assert_one_state_of_lbm(3);
}

#[test]
#[ignore = "slow"]
fn lbm_has_one_state_under_every_exchanger_in_every_layout() {
    assert_one_state_of_lbm(1);
}

/// Each exchanger takes its turn at one of every so many layouts.
fn assert_one_state_of_lbm(every: usize) {
    let scratch = Scratch::new();
    let expected = scratch.summary("run case.toml --threads 1");
    for (turn, exchanger) in exchangers().map(|kind| kind.name()).enumerate() {
        let layouts = [
            (1, "--threads 2 --time-block 4x4"),
            (2, "--threads 2 --decomp 2x1x1"),
            (3, "--overlap off --set lbm.storage=sparse"),
            (4, "--decomp 1x2x2 --diagonals relay --simd baseline"),
            (4, "--decomp 1x2x2 --diagonals relay --time-block 3x3 --set lbm.storage=sparse"),
            (4, "--decomp 2x2x1 --time-block 3x4"),
            (7, "--time-block 2x4"),
            (8, "--decomp 2x2x2"),
        ];
        for (ranks, flags) in layouts.into_iter().skip(turn % every).step_by(every) {
            let summary = scratch.summary_by(
                mpiexec(ranks, HALOFLUX),
                &format!("run case.toml --exchanger {exchanger} {flags}"),
            );
            assert_eq!(
                (&summary["ranks"], &summary["exchanger"]),
                (&ranks.into(), &exchanger.into())
            );
            assert_eq!(
                (&summary["state_hash"], &summary["results"]),
                (&expected["state_hash"], &expected["results"])
            );
        }
    }
}

#[test]
fn a_refined_grid_has_one_state_under_every_exchanger() {
    assert_one_state(crate::refinement::CASE);
}

#[test]
fn heat_and_tracers_have_one_state_under_every_exchanger() {
    assert_one_state(&format!("{}{}", crate::heat::CASE, crate::heat::CHOICES[1]));
}

fn assert_one_state(case: &str) {
    let scratch = Scratch::new();
    scratch.write("case.toml", case);
    let run = "run case.toml --threads 1 --steps 3 --set output={fields=[],pictures=[]}";
    let expected = scratch.summary(run);
    for exchanger in exchangers().map(|kind| kind.name()) {
        let summary =
            scratch.summary_by(mpiexec(3, HALOFLUX), &format!("{run} --exchanger {exchanger}"));
        assert_eq!(summary["state_hash"], expected["state_hash"], "{exchanger}");
    }
}

#[test]
#[ignore = "slow"]
fn a_wind_tunnel_measures_the_same_under_every_exchanger_and_across_a_restart() {
    let scratch = with_tunnel();
    scratch.run("run tunnel.toml --out whole").succeeds();
    for exchanger in exchangers().map(|kind| kind.name()) {
        let run = format!("run tunnel.toml --exchanger {exchanger} --out {exchanger} --resume");
        for (ranks, flags) in
            [(4, "--decomp 2x2x1 --steps 51"), (2, "--decomp 2x1x1 --time-block 4x4")]
        {
            scratch.run_by(mpiexec(ranks, HALOFLUX), &format!("{run} {flags}")).succeeds();
        }
        assert!(measured(&scratch, exchanger) == measured(&scratch, "whole"), "{exchanger}");
    }
}

#[test]
fn hydro_has_one_state_under_every_exchanger_that_it_takes() {
    let scratch = Scratch::new();
    for (case, ranks, flags) in [
        ("blast.toml", 6, "--decomp 2x3 --diagonals relay"),
        ("blast.toml", 2, "--threads 2 --overlap off --simd baseline"),
        ("clover.in --steps 9", 4, "--decomp 2x2"),
    ] {
        let expected = scratch.summary(&format!("run {case}"));
        for exchanger in exchangers().filter(|kind| kind.name() != "put-direct") {
            let summary = scratch.summary_by(
                mpiexec(ranks, HALOFLUX),
                &format!("run {case} --exchanger {exchanger} {flags}"),
            );
            assert_eq!(
                (&summary["state_hash"], &summary["results"]),
                (&expected["state_hash"], &expected["results"])
            );
        }
    }
    scratch
        .run_by(mpiexec(2, HALOFLUX), "run blast.toml --exchanger put-direct")
        .fails(2, &["put-direct"]);
}

#[test]
fn fv_has_one_history_under_every_exchanger_that_it_takes_and_across_a_restart() {
    let scratch = with_meshes();
    scratch.run("run aerofoil.toml --steps 12 --out whole").succeeds();
    let exchangers = exchangers().filter(|kind| kind.name() != "put-direct");
    for (exchanger, ranks) in exchangers.zip([[2, 5], [3, 2]].into_iter().cycle()) {
        let run = format!("run aerofoil.toml --exchanger {exchanger} --out {exchanger} --resume");
        for (ranks, steps) in ranks.into_iter().zip([7, 12]) {
            scratch.run_by(mpiexec(ranks, HALOFLUX), &format!("{run} --steps {steps}")).succeeds();
        }
        assert!(outcome(&scratch, exchanger.name()) == outcome(&scratch, "whole"), "{exchanger}");
    }
    scratch
        .run_by(mpiexec(2, HALOFLUX), "run aerofoil.toml --exchanger put-direct")
        .fails(2, &["put-direct"]);
}

#[test]
fn dns_has_one_record_under_every_exchanger_that_it_takes() {
    let scratch = with_burner();
    scratch.run("run burner.toml --steps 6 --out whole").succeeds();
    let buffered = exchangers().filter(|kind| kind.name() != "put-direct");
    let jobs = buffered.zip([(2, "1x1x2"), (4, "1x2x2"), (3, "1x3x1")].into_iter().cycle());
    let jobs =
        jobs.map(|(kind, (ranks, split))| (ranks, format!("--exchanger {kind} --decomp {split}")));
    let schedules = ["collective", "paired"]
        .map(|name| (4, format!("--exchanger two-sided --decomp 1x2x2 --transposes {name}")));
    for (ranks, flags) in jobs.chain(schedules) {
        scratch
            .run_by(
                mpiexec(ranks, HALOFLUX),
                &format!("run burner.toml --steps 6 --out o --force {flags}"),
            )
            .succeeds();
        assert_eq!(record(&scratch, "o"), record(&scratch, "whole"), "{flags}");
    }
    scratch
        .run_by(mpiexec(2, HALOFLUX), "run burner.toml --steps 6 --exchanger put-direct")
        .fails(2, &["put-direct"]);
}

#[test]
fn fem_has_one_course_under_every_exchanger_that_it_takes() {
    let scratch = with_wake();
    scratch.run("run wake.toml --steps 2 --out whole").succeeds();
    let exchangers = exchangers().filter(|kind| kind.name() != "put-direct");
    for (exchanger, ranks) in exchangers.zip([2, 2, 3, 4, 2, 5, 2]) {
        let run = format!("run wake.toml --exchanger {exchanger} --out {exchanger} --steps 2");
        scratch.run_by(mpiexec(ranks, HALOFLUX), &run).succeeds();
        assert_eq!(course(&scratch, exchanger.name()), course(&scratch, "whole"), "{exchanger}");
    }
}

/// The stages of a relay share the field's window, and each has its own neighbours.
#[test]
fn put_direct_keeps_its_epochs_apart() {
    let (scratch, case) = (Scratch::new(), "run case.toml --steps 200 --diagonals relay");
    let relayed = scratch
        .summary_by(mpiexec(4, HALOFLUX), &format!("{case} --exchanger put-direct --decomp 1x2x2"));
    assert_eq!(relayed["state_hash"], scratch.summary(case)["state_hash"]);
}

#[test]
fn one_rank_speaks_and_all_write() {
    let scratch = Scratch::new();
    let ended = scratch.run_by(mpiexec(3, HALOFLUX), "run case.toml --set output=").succeeds();
    assert_eq!(ended.stdout.matches("3 ranks as").count(), 1);
    assert_eq!(scratch.json("runs/0001-case/summary.json")["exchanger"], "shared");
    for file in ["slice_velocity.png", "fields.pvd", "fields/step_00000011/rank_2.vti"] {
        assert!(scratch.path("runs/0001-case").join(file).exists(), "{file}");
    }
}

#[test]
fn errors_keep_their_status_and_are_printed_once() {
    let scratch = Scratch::new();
    let run = |arguments: &str| scratch.run_by(mpiexec(3, HALOFLUX), arguments);
    run("run missing.toml").fails(2, &["missing.toml"]);
    run("run case.toml --bogus").fails(2, &["--bogus"]);
    run("run case.toml --ranks 2").fails(2, &["the launcher started 3"]);
    run("run case.toml --set lbm.tau=0").fails(2, &["above 0.5"]);
    run("run case.toml --steps 999 --set lbm.force=[0.01,0,0] --exchanger put-pscw")
        .fails(3, &["blew up", "remedy"]);
}

#[test]
#[ignore = "needs the launcher of another MPI library, in FOREIGN_MPIEXEC"]
fn needs_two_libraries_to_refuse_a_foreign_launcher() {
    let (scratch, launcher) = (Scratch::new(), std::env::var("FOREIGN_MPIEXEC").unwrap());
    scratch
        .run_by(launch_by(&launcher, 2, HALOFLUX), "run case.toml")
        .fails(2, &["another MPI library"]);
    assert!(!scratch.path("runs").exists());
}

#[test]
#[ignore = "needs network namespaces"]
fn lbm_has_that_state_on_two_nodes() {
    let scratch = Scratch::new();
    let expected = scratch.summary("run case.toml");
    for exchanger in exchangers() {
        let arguments =
            format!("run case.toml --exchanger {exchanger} --checkpoint-every 9 --out {exchanger}");
        scratch.run_by(on_two_nodes(20, HALOFLUX), &arguments).succeeds_but_for_finalising();
        let summary = scratch.json(&format!("{exchanger}/summary.json"));
        assert_eq!(summary["state_hash"], expected["state_hash"]);
        assert_ne!(summary["placement"][0]["host"], summary["placement"][3]["host"]);
    }
}

#[test]
fn an_exchanger_that_the_library_lacks_is_refused_and_never_replaced() {
    if is_mpich() {
        return eprintln!("only Open MPI can have its windows turned off");
    }
    let scratch = Scratch::new();
    let without_windows = || {
        let mut command = mpiexec(2, HALOFLUX);
        command.env("OMPI_MCA_osc", "^sm,rdma,pt2pt,ucx");
        command
    };
    for name in ["shared", "get-fence", "put-direct"] {
        scratch
            .run_by(without_windows(), &format!("run case.toml --exchanger {name}"))
            .fails(2, &[&format!("the exchanger `{name}` needs"), "remedy"]);
    }
    assert!(!scratch.path("runs").exists());
    assert_eq!(scratch.summary_by(without_windows(), "run case.toml")["exchanger"], "two-sided");
    let said =
        scratch.run_by(without_windows(), "bench ping-pong --quick --out b").succeeds().stderr;
    let timed = scratch.read("b/ping-pong.json");
    assert!(said.contains("the exchanger `put-pscw` needs"), "{said}");
    assert!(timed.contains("\"two_sided\"") && !timed.contains("\"put_pscw\""), "{timed}");
}

#[test]
fn a_rank_with_too_few_cores_is_told_the_launchers_flag() {
    let (scratch, cores) = (Scratch::new(), haloflux_core::team::allowed_cores());
    let mut pinned = mpiexec(1, "taskset");
    pinned.args(["-c", &cores[0].to_string(), HALOFLUX]);
    let ended = scratch.run_by(pinned, "run case.toml --threads 2 --out o").succeeds();
    let flag = if cores.len() > 1 { "-bind-to none" } else { "" };
    assert!(
        ended.stderr.contains("rank 0 has 2 threads but may use only 1 core")
            && ended.stderr.contains(flag),
        "{ended:?}"
    );
    let place = &scratch.json("o/summary.json")["placement"][0];
    assert_eq!((&place["cores"], &place["threads"]), (&cores[0].to_string().into(), &2.into()));
}
