use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use haloflux_core::comm::in_process;
use haloflux_core::team::{Team, fair_threads};

#[test]
fn every_task_runs_once() {
    for (threads, tasks) in [(1, 5), (2, 0), (3, 2), (4, 1001)] {
        let team = Team::new(threads).unwrap();
        let runs: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
        team.for_each(tasks, |task| _ = runs[task].fetch_add(1, Ordering::Relaxed), || {});
        assert!(runs.into_iter().all(|count| count.into_inner() == 1));
        let total: usize = team.fold(tasks, || 0, |sum, task| *sum += task).sum();
        assert_eq!(total, (0..tasks).sum::<usize>());
    }
}

#[test]
fn a_panic_on_any_thread_reaches_the_rank() {
    let outcome = in_process(1, |_| {
        Team::new(2)?.for_each(100, |task| assert!(task != 50, "the cause"), || {});
        Ok(())
    });
    assert_eq!(outcome.unwrap_err().to_string(), "rank 0 panicked: the cause");
}

#[test]
fn ranks_share_the_cores() {
    let cores = std::thread::available_parallelism().unwrap().get();
    for ranks in [1, 2, 3] {
        assert_eq!(in_process(ranks, fair_threads).unwrap(), vec![(cores / ranks).max(1); ranks]);
    }
}

/// Each task waits for the other, so both threads must come: after a sleep, and after a panic too.
#[test]
fn a_helper_joins_every_loop_that_lasts() {
    let team = Team::new(2).unwrap();
    for round in 0..200 {
        if round % 20 == 10 {
            std::thread::sleep(Duration::from_micros(1900 + 2 * round));
        }
        let both = Barrier::new(2);
        let meet = |thread, _| {
            both.wait();
            assert!(thread == 0 || round % 50 != 7, "planted");
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| team.for_each_with_thread(2, meet, || {})));
        assert_eq!(outcome.is_err(), round % 50 == 7);
    }
}

#[test]
fn a_loop_within_a_loop_runs_on_its_caller() {
    let (team, runs) = (Team::new(3).unwrap(), AtomicUsize::new(0));
    team.for_each(
        5,
        |_| team.for_each(4, |_| _ = runs.fetch_add(1, Ordering::Relaxed), || {}),
        || {},
    );
    assert_eq!(runs.into_inner(), 20);
}
