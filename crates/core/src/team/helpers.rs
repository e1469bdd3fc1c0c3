//! Threads that stay awake between loops. Waking one takes longer than a small step, above all on
//! a virtual machine, and rayon's own go to sleep within microseconds.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::door::{Door, Pace};
use crate::comm::transport::Backoff;

/// A helper that has had no loop for this long goes to sleep.
const WAKEFUL: Duration = Duration::from_millis(2);

type Job<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Debug)]
pub(super) struct Helpers {
    pool: ThreadPool,
    board: Arc<Board>,
}

#[derive(Debug, Default)]
struct Board {
    door: Door<AtomicU64>,
    /// Points to a [`Job`] on the caller's stack, which is valid for a helper that is inside.
    job: AtomicPtr<()>,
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
        let (board, count) = (&self.board, self.pool.current_num_threads() as u64);
        board.job.store((&raw const job).cast_mut().cast(), Relaxed);
        for _ in 0..board.door.open(count) {
            let board = board.clone();
            self.pool.spawn(move || board.watch(count));
        }
        let outcome = catch_unwind(AssertUnwindSafe(own));
        board.door.shut::<Backoff>();
        board.panic.lock().expect("no holder panics").take().map_or(outcome, Err)
    }
}

impl Board {
    fn watch(&self, helpers: u64) {
        let helper = rayon::current_thread_index().expect("it runs in the pool");
        self.door.watch::<Backoff>(helpers, || {
            // SAFETY: the caller wrote the pointer before it opened the door, and keeps the job
            // until the door is shut and nobody is inside.
            let job = unsafe { *self.job.load(Relaxed).cast::<Job>() };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(helper))) {
                *self.panic.lock().expect("no holder panics") = Some(panic);
            }
        });
    }
}

impl Pace for Backoff {
    fn pause(&mut self) {
        Backoff::pause(self);
    }

    fn is_drowsy(&mut self) -> bool {
        self.has_outlasted(WAKEFUL)
    }
}
