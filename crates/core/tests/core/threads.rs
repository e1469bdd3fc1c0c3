use std::sync::atomic::{AtomicUsize, Ordering};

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
