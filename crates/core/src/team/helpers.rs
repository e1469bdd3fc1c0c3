//! Threads that stay awake between loops. Waking one takes longer than a small step, above all on
//! a virtual machine, and rayon's own go to sleep within microseconds.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::comm::transport::Backoff;

/// A helper that has had no loop for this long goes to sleep.
const WAKEFUL: Duration = Duration::from_millis(2);

// The door's word holds the helpers that are inside, whether more may enter, and the loop's number.
const OPEN: u64 = 1 << 24;
const INSIDE: u64 = OPEN - 1;
const NEXT_LOOP: u64 = 2 * OPEN;

type Job<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Debug)]
pub(super) struct Helpers {
    pool: ThreadPool,
    board: Arc<Board>,
}

#[derive(Debug, Default)]
struct Board {
    door: AtomicU64,
    /// Points to a [`Job`] on the caller's stack, which is valid for a helper that is inside.
    job: AtomicPtr<()>,
    /// The helpers that watch the door, or have been called to.
    awake: AtomicUsize,
    panic: Mutex<Option<Box<dyn std::any::Any + Send>>>,
}

impl Helpers {
    pub fn start(count: usize) -> Result<Self, ThreadPoolBuildError> {
        Ok(Self {
            pool: ThreadPoolBuilder::new().num_threads(count).build()?,
            board: Arc::default(),
        })
    }

    /// Runs `own`, while each helper that comes in time runs `job` with its number. One that is late
    /// is not waited for, so `own` must do whatever they have not taken. A panic is returned.
    pub fn join(&mut self, job: Job, own: impl FnOnce()) -> std::thread::Result<()> {
        let (board, count) = (&self.board, self.pool.current_num_threads());
        board.job.store((&raw const job).cast_mut().cast(), Relaxed);
        board.door.fetch_add(NEXT_LOOP + OPEN, SeqCst);
        if board.awake.load(SeqCst) < count {
            for _ in board.awake.swap(count, SeqCst)..count {
                let board = board.clone();
                self.pool.spawn(move || board.watch(count));
            }
        }
        let outcome = catch_unwind(AssertUnwindSafe(own));
        board.door.fetch_and(!OPEN, Relaxed);
        let mut backoff = Backoff::default();
        while board.door.load(Acquire) & INSIDE > 0 {
            backoff.pause();
        }
        board.panic.lock().expect("no holder panics").take().map_or(outcome, Err)
    }
}

impl Board {
    fn watch(&self, helpers: usize) {
        let helper = rayon::current_thread_index().expect("it runs in the pool");
        let (mut last_loop, mut backoff) = (0, Backoff::default());
        loop {
            let door = self.door.load(Relaxed);
            if door & OPEN != 0 && door / NEXT_LOOP != last_loop {
                if self.door.compare_exchange_weak(door, door + 1, Acquire, Relaxed).is_ok() {
                    // SAFETY: the caller wrote the pointer before it opened the door, and keeps the
                    // job until the door is shut and nobody is inside.
                    let job = unsafe { *self.job.load(Relaxed).cast::<Job>() };
                    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(helper))) {
                        *self.panic.lock().expect("no holder panics") = Some(panic);
                    }
                    self.door.fetch_sub(1, Release);
                    (last_loop, backoff) = (door / NEXT_LOOP, Backoff::default());
                }
            } else if backoff.has_outlasted(WAKEFUL) && self.dozes_off(door, helpers) {
                return;
            } else {
                backoff.pause();
            }
        }
    }

    /// False if a loop has begun whose caller still counted this helper as awake.
    fn dozes_off(&self, door: u64, helpers: usize) -> bool {
        self.awake.fetch_sub(1, SeqCst);
        self.door.load(SeqCst) / NEXT_LOOP == door / NEXT_LOOP
            || self
                .awake
                .fetch_update(SeqCst, SeqCst, |awake| (awake < helpers).then_some(awake + 1))
                .is_err()
    }
}
