//! Threads that stay awake between loops. Waking one takes longer than a small step, above all on
//! a virtual machine, and rayon's own go to sleep within microseconds.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::fork_join::{ForkJoin, WaitStrategy};
use crate::comm::transport::Backoff;

/// A helper that has had no loop for this long goes to sleep.
const SPIN_TIMEOUT: Duration = Duration::from_millis(2);

thread_local! {
    /// Whether this thread is a helper that is polling for a loop, or is inside one.
    static IS_WATCHING: Cell<bool> = const { Cell::new(false) };
}

type LoopBody<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Debug)]
pub(super) struct Helpers {
    pool: ThreadPool,
    board: Arc<HelperState>,
}

#[derive(Debug, Default)]
struct HelperState {
    /// Whether the pool's first thread is the one that started it, and so is no helper.
    has_owner: bool,
    fork_join: ForkJoin<AtomicU64>,
    /// Points to a [`LoopBody`] on the caller's stack, which is valid for a helper that is inside.
    job: AtomicPtr<()>,
    panic: Mutex<Option<Box<dyn std::any::Any + Send>>>,
}

impl Helpers {
    /// With `joins`, the calling thread becomes the pool's first for good, so that its parallel
    /// iterators run there. That fails if it is in a pool already.
    pub fn start(count: usize, joins: bool) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new().num_threads(count + usize::from(joins));
        Ok(Self {
            pool: if joins { builder.use_current_thread() } else { builder }.build()?,
            board: Arc::new(HelperState { has_owner: joins, ..HelperState::default() }),
        })
    }

    /// Runs `own`, while each helper that comes in time runs `job` with its number. One that is late
    /// is not waited for, so `own` must do whatever they have not taken. A panic is returned.
    pub fn join(&mut self, job: LoopBody, own: impl FnOnce()) -> std::thread::Result<()> {
        let board = &self.board;
        let count = self.pool.current_num_threads() as u64 - u64::from(board.has_owner);
        board.job.store((&raw const job).cast_mut().cast(), Relaxed);
        for _ in 0..board.fork_join.open(count) {
            let board = board.clone();
            self.pool.spawn(move || board.watch(count));
        }
        let outcome = catch_unwind(AssertUnwindSafe(own));
        board.fork_join.shut::<Backoff>();
        board.panic.lock().expect("no holder panics").take().map_or(outcome, Err)
    }
}

impl HelperState {
    fn watch(&self, helpers: u64) {
        let index = rayon::current_thread_index().expect("it runs in the pool");
        // Within a parallel iterator, the owner or a helper that is busy can come upon this call.
        let helper = index.checked_sub(self.has_owner.into()).filter(|_| !IS_WATCHING.get());
        let Some(helper) = helper else { return self.fork_join.watch::<Leaving>(helpers, || {}) };
        let inside = || {
            // SAFETY: the caller wrote the pointer before it opened the loop, and keeps the job
            // until the loop is shut and nobody is inside.
            let job = unsafe { *self.job.load(Relaxed).cast::<LoopBody>() };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(helper))) {
                *self.panic.lock().expect("no holder panics") = Some(panic);
            }
        };
        IS_WATCHING.set(true);
        match self.has_owner {
            true => self.fork_join.watch::<Stealing>(helpers, inside),
            false => self.fork_join.watch::<Backoff>(helpers, inside),
        }
        IS_WATCHING.set(false);
    }
}

/// The wait of a helper that takes on the tasks of parallel iterators meanwhile.
#[derive(Default)]
struct Stealing(Backoff, u32);

impl WaitStrategy for Stealing {
    fn pause(&mut self) {
        /// A look at the pool's queues costs about as much as this many spins.
        const SPINS_PER_LOOK: u32 = 16;
        self.1 = (self.1 + 1) % SPINS_PER_LOOK;
        if self.1 == 0 {
            rayon::yield_now();
        }
        self.0.pause();
    }

    fn is_drowsy(&mut self) -> bool {
        self.0.is_drowsy()
    }
}

/// The wait of a thread that cannot help, and only has to be counted as asleep again.
#[derive(Default)]
struct Leaving;

impl WaitStrategy for Leaving {
    fn pause(&mut self) {}

    fn is_drowsy(&mut self) -> bool {
        true
    }
}

impl WaitStrategy for Backoff {
    fn pause(&mut self) {
        Backoff::pause(self);
    }

    fn is_drowsy(&mut self) -> bool {
        self.has_outlasted(SPIN_TIMEOUT)
    }
}
