use std::process::Command;

use haloflux::prelude::*;
use haloflux::team::Team;

use super::{MpiTest, Setting, exchangers, is_mpich};

/// Exchanges along a chain for ever, unless the fault strikes this rank in the third round.
fn exchange_until_fault(comm: &dyn Comm, setting: &Setting) -> Result<()> {
    let fault: String = setting.get("fault").unwrap();
    let grid = Grid::new(comm, Domain::bounded(&[12])?, Split::AUTO)?;
    let mut field = grid.exposed_field::<f64>(comm, "u", FieldShape::scalar().ghosts(1))?;
    let mut exchange = grid.exchange(comm, &FaceHalo(1), [&field])?;
    let signal = |name: &str| {
        Command::new("sh").args(["-c", &format!("kill -{name} $PPID")]).status().unwrap()
    };
    for round in 0.. {
        let flight = exchange.begin([&mut field])?;
        if round == 1 && !fault.starts_with("stall") {
            std::thread::spawn(|| {
                std::thread::sleep(std::time::Duration::from_secs(5));
                eprintln!("error: the job has outlived its fault by 5 s");
            });
        }
        match (&fault[..], comm.rank(), round) {
            ("error", 1, 2) | ("two-errors", 1 | 2, 2) => {
                return Err(Error::Input("the cause".into()));
            }
            ("panic", 2, 2) | ("all-panic", _, 2) => panic!("the cause"),
            ("thread-panic", 0, 2) => {
                Team::new(2)?.for_each(9, |task| assert!(task < 8, "the cause"), || {})
            }
            ("kill", 1, 2) => _ = signal("KILL"),
            ("stall", 3, 2) | ("stall-in-reduction", 2, 2) => loop {
                std::thread::park();
            },
            _ => flight.finish()?,
        }
        if (&fault[..], comm.rank(), round) == ("stall-between", 3, 2) {
            std::thread::sleep(std::time::Duration::MAX);
        }
        if fault == "stall-in-reduction" {
            comm.total(1)?;
        }
    }
    Ok(())
}

#[test]
fn a_failure_on_any_rank_ends_the_job_with_one_message() {
    let test = MpiTest::new(
        "failures::a_failure_on_any_rank_ends_the_job_with_one_message",
        exchange_until_fault,
    );
    for kind in exchangers() {
        let run = |fault: &str| test.run(3, &format!("exchanger={kind} fault={fault}"));
        run("error").fails(2, &["error: the cause"]);
        run("panic").fails(1, &["rank 2 panicked: the cause", "failures.rs"]);
        let killed = run("kill");
        assert!(
            ![0, 124].contains(&killed.status) && !killed.stdout.contains("status 0"),
            "{killed:?}"
        );
    }
    test.run(3, "fault=two-errors").fails(2, &["error: the cause"]);
    test.run(3, "fault=all-panic").fails(1, &["rank 0 panicked: the cause"]);
    test.run(3, "fault=thread-panic").fails(1, &["rank 0 panicked: the cause"]);
}

#[test]
#[ignore = "slow"]
fn a_stall_names_the_rank_that_holds_the_others_up() {
    let test = MpiTest::new(
        "failures::a_stall_names_the_rank_that_holds_the_others_up",
        exchange_until_fault,
    );
    for kind in exchangers() {
        // Side by side, since they mostly wait.
        std::thread::scope(|scope| {
            for fault in ["stall", "stall-between"] {
                let setting = format!("exchanger={kind} fault={fault} stall_timeout=2");
                // MPICH needs a target's help, so the stalled rank can trap its neighbour in a call.
                let can_trap = is_mpich() && !["shared", "two-sided"].contains(&kind.name());
                let culprit = if can_trap {
                    "has waited more than 2s for rank "
                } else {
                    "rank 2 has waited more than 2s for rank 3\n"
                };
                let test = &test;
                scope.spawn(move || test.run(4, &setting).fails(1, &[culprit]));
            }
        });
    }
    test.run(4, "fault=stall-in-reduction stall_timeout=2")
        .fails(1, &["more than 2s for rank 2\n"]);
}

#[test]
fn a_stall_ends_in_process_ranks_too() {
    let test = MpiTest::new("failures::a_stall_ends_in_process_ranks_too", exchange_until_fault);
    let alone = crate::harness::with_time_limit(60, std::env::current_exe().unwrap());
    test.run_by(alone, "ranks=4 fault=stall stall_timeout=1")
        .fails(1, &["rank 2 has waited more than 1s for rank 3\n"]);
}
