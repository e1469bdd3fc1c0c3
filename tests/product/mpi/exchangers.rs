use std::env::current_exe;

use haloflux::Result;
use haloflux::comm::{Comm, IntOp};

use super::{JOB_DONE, MpiTest, Setting, TIME_LIMIT, exchangers, is_mpich, on_two_nodes};
use haloflux::comm::conformance;

fn conform(comm: &dyn Comm, setting: &Setting) -> Result<()> {
    let mut neighbours = [1];
    comm.node_reduce(&mut neighbours, IntOp::Sum)?;
    assert_eq!(neighbours[0] as usize * setting.get("nodes").unwrap_or(1), comm.size());
    for kind in exchangers() {
        let comm = comm.with_exchanger(kind)?;
        assert_eq!(comm.exchanger(), kind);
        conformance::suite(&*comm)?;
        conformance::soak(&*comm, setting.get("rounds").unwrap_or(10))?;
    }
    Ok(())
}

#[test]
fn every_exchanger_conforms() {
    let test = MpiTest::new("exchangers::every_exchanger_conforms", conform);
    for ranks in [1, 2, 3, 4, 8] {
        test.run(ranks, "").succeeds_on(ranks);
    }
}

/// Any call with a count above the limit fails, so this proves that none is made.
#[test]
fn messages_too_long_for_one_call_are_split() {
    let test = MpiTest::new("exchangers::messages_too_long_for_one_call_are_split", conform);
    test.run(2, "count_limit=64").succeeds_on(2);
    test.run(3, "count_limit=1000").succeeds_on(3);
}

#[test]
fn a_stall_timeout_leaves_a_sound_job_alone() {
    MpiTest::new("exchangers::a_stall_timeout_leaves_a_sound_job_alone", conform)
        .run(3, "stall_timeout=100")
        .succeeds_on(3);
}

#[test]
#[ignore = "slow"]
fn a_soak_finds_no_stale_or_torn_halo() {
    let test = MpiTest::new("exchangers::a_soak_finds_no_stale_or_torn_halo", conform);
    for ranks in [2, 3, 4, 8] {
        // MPICH never yields, so a round takes milliseconds once ranks share a core.
        let rounds = match ranks {
            2 => 5000,
            _ if is_mpich() => 24,
            _ => 2000,
        };
        test.run(ranks, &format!("rounds={rounds}")).succeeds_on(ranks);
    }
}

#[test]
#[ignore = "needs network namespaces"]
fn every_exchanger_conforms_on_two_nodes() {
    let test = MpiTest::new("exchangers::every_exchanger_conforms_on_two_nodes", conform);
    let rounds = if is_mpich() { 24 } else { 2000 };
    let ended = test.run_by(
        on_two_nodes(TIME_LIMIT, current_exe().unwrap()),
        &format!("nodes=2 rounds={rounds}"),
    );
    assert_eq!(ended.succeeds_but_for_finalising().stdout.matches(JOB_DONE).count(), 4);
}
