//! The fork-join protocol, run by loom on interleavings of a caller and its helpers, and on every value that
//! the memory model lets a load see. The atomics, the job and the pool are stand-ins.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicU64, fence};

use super::{AtomicWord, ForkJoin, WaitStrategy};

/// A deliberate fault, to show that the model can find one.
#[derive(Clone, Copy, PartialEq)]
enum InjectedFault {
    None,
    RelaxedEntry,
    RelaxedExit,
}

struct Modelled {
    word: AtomicU64,
    fault: InjectedFault,
    /// loom weakens a `SeqCst` access to acquire and release, and honours only such a fence. Fences
    /// order more than the hardware does, so the search for races has none.
    is_fenced: bool,
}

impl Modelled {
    fn access<R>(&self, order: Ordering, access: impl FnOnce(&AtomicU64) -> R) -> R {
        if self.is_fenced && order == SeqCst {
            fence(SeqCst);
        }
        access(&self.word)
    }
}

impl AtomicWord for Modelled {
    fn load(&self, order: Ordering) -> u64 {
        self.access(order, |word| word.load(order))
    }

    fn swap(&self, value: u64, order: Ordering) -> u64 {
        self.access(order, |word| word.swap(value, order))
    }

    fn fetch_add(&self, value: u64, order: Ordering) -> u64 {
        self.access(order, |word| word.fetch_add(value, order))
    }

    fn fetch_sub(&self, value: u64, order: Ordering) -> u64 {
        let order = if (self.fault, order) == (InjectedFault::RelaxedExit, Release) {
            Relaxed
        } else {
            order
        };
        self.access(order, |word| word.fetch_sub(value, order))
    }

    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool {
        let order = if (self.fault, order) == (InjectedFault::RelaxedEntry, Acquire) {
            Relaxed
        } else {
            order
        };
        self.access(order, |word| word.compare_exchange(old, new, order, Relaxed).is_ok())
    }
}

/// A helper goes to sleep after one pause.
#[derive(Default)]
struct Brief(bool);

impl WaitStrategy for Brief {
    fn pause(&mut self) {
        self.0 = true;
        loom::thread::yield_now();
    }

    fn is_drowsy(&mut self) -> bool {
        self.0
    }
}

struct ModelState {
    fork_join: ForkJoin<Modelled>,
    /// The loop's number while its job is set out, and otherwise zero.
    job: UnsafeCell<u64>,
    /// The last loop in which a helper has run.
    helped: AtomicU64,
}

#[derive(Clone, Copy)]
struct Scenario {
    helpers: u64,
    loops: u64,
    fault: InjectedFault,
    /// Whether the caller keeps the loop open until a helper has come, so that a lost wake-up never ends.
    awaits_help: bool,
}

impl Scenario {
    const PLAIN: Self =
        Self { helpers: 1, loops: 2, fault: InjectedFault::None, awaits_help: false };

    /// What `Helpers::join` does, loop after loop.
    #[expect(clippy::arc_with_non_send_sync, reason = "loom runs its threads one at a time")]
    fn run(self, entries: &Arc<AtomicUsize>) {
        let word =
            || Modelled { word: AtomicU64::new(0), fault: self.fault, is_fenced: self.awaits_help };
        let fork_join = ForkJoin { state: word(), awake: word() };
        let board =
            Arc::new(ModelState { fork_join, job: UnsafeCell::new(0), helped: AtomicU64::new(0) });
        // SAFETY: loom panics first if the access races with another.
        let set_job = |number| board.job.with_mut(|job| unsafe { *job = number });
        let mut threads = Vec::new();
        for number in 1..=self.loops {
            set_job(number);
            for _ in 0..board.fork_join.open(self.helpers) {
                let (board, entries) = (board.clone(), entries.clone());
                threads.push(loom::thread::spawn(move || {
                    board.fork_join.watch::<Brief>(self.helpers, || {
                        // SAFETY: loom panics first if the access races with another.
                        let number = board.job.with(|job| unsafe { *job });
                        assert_ne!(number, 0, "a helper ran a job that was gone");
                        board.helped.store(number, Relaxed);
                        entries.fetch_add(1, Relaxed);
                    });
                }));
            }
            while self.awaits_help && board.helped.load(Relaxed) < number {
                loom::thread::yield_now();
            }
            board.fork_join.shut::<Brief>();
            set_job(0);
        }
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(board.fork_join.awake.load(SeqCst), 0, "a sleeping helper counts as awake");
    }

    fn check(self, preemptions: usize) {
        let [interleavings, entries] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
        let counters = [interleavings.clone(), entries.clone()];
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(preemptions);
        model.check(move || {
            self.run(&counters[1]);
            counters[0].fetch_add(1, Relaxed);
        });
        let [interleavings, entries] = [interleavings, entries].map(|count| count.load(Relaxed));
        println!("{interleavings} interleavings, in which helpers entered {entries} times");
        assert!(interleavings > 1 && entries > 1);
    }
}

#[test]
#[ignore = "slow"]
fn loom_finds_no_race_between_a_caller_and_its_helpers() {
    Scenario { loops: 3, ..Scenario::PLAIN }.check(4);
    Scenario { helpers: 2, ..Scenario::PLAIN }.check(2);
}

#[test]
#[ignore = "slow"]
fn loom_finds_no_lost_wake_up() {
    Scenario { awaits_help: true, ..Scenario::PLAIN }.check(3);
}

#[test]
#[ignore = "slow"]
#[should_panic(expected = "Causality violation")]
fn loom_finds_an_entry_that_orders_nothing() {
    Scenario { fault: InjectedFault::RelaxedEntry, ..Scenario::PLAIN }.check(4);
}

#[test]
#[ignore = "slow"]
#[should_panic(expected = "Causality violation")]
fn loom_finds_an_exit_that_orders_nothing() {
    Scenario { fault: InjectedFault::RelaxedExit, ..Scenario::PLAIN }.check(4);
}
