//! The threads of one rank.

mod cores;
mod fork_join;
mod helpers;
mod per_thread;
mod shares;

pub use crate::lock::locked;
pub use cores::{MOST_CORES, allowed_cores, fair_threads, move_to_cores};
pub use per_thread::PerThread;
pub use shares::Shares;

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::{Error, Result};
use helpers::Helpers;

thread_local! {
    /// The teams of the ranks that have run on this thread. The first may hold its pool, and the last is in use.
    static OWN: RefCell<Vec<Team>> = const { RefCell::new(Vec::new()) };
}

/// The calling thread and a rayon pool of helpers.
///
/// The caller works too, so it can drive MPI between tasks and never has to be woken.
#[derive(Clone, Debug, Default)]
#[doc(alias = "ThreadPool")]
pub struct Team {
    /// Locked during a loop. A second loop at the same time runs on its caller alone.
    shared: Option<Arc<Mutex<TeamState>>>,
    helpers: usize,
}

#[derive(Debug)]
struct TeamState {
    helpers: Helpers,
    cursors: Vec<NextTask>,
}

/// The next task of one thread's share, alone on its cache lines.
#[derive(Debug, Default)]
#[repr(align(128))]
struct NextTask(AtomicUsize);

impl Team {
    /// More threads than this are a typing error.
    pub const MOST_THREADS: usize = 4096;

    /// A team of `threads`, the caller included. [`Team::default`] is the caller alone.
    pub fn new(threads: usize) -> Result<Self> {
        if threads == 1 { Ok(Self::default()) } else { Self::start(threads, false) }
    }

    /// Makes a team of `threads` the calling thread's own. Unless the thread is in one of rayon's pools
    /// already, it joins the team's for good, and its parallel iterators run there.
    pub fn adopt(threads: usize) -> Result<()> {
        if OWN.with_borrow(|own| own.last().is_none_or(|team| team.threads() != threads)) {
            let team = Self::start(threads, rayon::current_thread_index().is_none())?;
            OWN.with_borrow_mut(|own| {
                own.truncate(1);
                own.push(team);
            });
        }
        Ok(())
    }

    /// The team that `launch` gave this rank, or else the caller alone.
    pub fn current() -> Self {
        OWN.with_borrow(|own| own.last().cloned().unwrap_or_default())
    }

    fn start(threads: usize, joins: bool) -> Result<Self> {
        let count = threads.checked_sub(1);
        let count = count.ok_or_else(|| Error::Input("a rank needs at least one thread".into()))?;
        if count == 0 && !joins {
            return Ok(Self::default());
        }
        let helpers = Helpers::start(count, joins)
            .map_err(|cause| Error::System(format!("cannot start {threads} threads: {cause}")))?;
        let shared =
            TeamState { helpers, cursors: (0..threads).map(|_| NextTask::default()).collect() };
        Ok(Self { shared: Some(Arc::new(Mutex::new(shared))), helpers: count })
    }

    /// The number of threads, the caller included.
    pub fn threads(&self) -> usize {
        1 + self.helpers
    }

    /// Runs `work` once for each of `0..tasks`. The caller runs `between` after each of its own.
    ///
    /// Each thread starts on the same contiguous share every time, so data stays in its cache and
    /// on its NUMA node, and then helps the others. Loops in quick succession allocate nothing.
    pub fn for_each(&self, tasks: usize, work: impl Fn(usize) + Sync, mut between: impl FnMut()) {
        self.share_out(tasks, &|_, task| work(task), &mut between);
    }

    /// As [`for_each`](Self::for_each), but `work` is told the number of its thread and then its
    /// task, so that each thread can keep memory of its own.
    pub fn for_each_with_thread(
        &self,
        tasks: usize,
        work: impl Fn(usize, usize) + Sync,
        mut between: impl FnMut(),
    ) {
        self.share_out(tasks, &work, &mut between);
    }

    /// What `work` makes of each item, in their order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let keep = |own: &mut Vec<_>, nth: usize| own.push((nth, work(&items[nth])));
        let mut results = Vec::from_iter(items.iter().map(|_| None));
        for (nth, result) in self.fold(items.len(), Vec::new, keep).flatten() {
            results[nth] = Some(result);
        }
        results.into_iter().flatten().collect()
    }

    /// As [`for_each`](Self::for_each), with one accumulator per thread. Which tasks go into which
    /// accumulator varies, so merging them must be exact.
    pub fn fold<A: Send>(
        &self,
        tasks: usize,
        start: impl Fn() -> A,
        work: impl Fn(&mut A, usize) + Sync,
    ) -> impl Iterator<Item = A> {
        let parts = PerThread::new(self, start);
        self.share_out(tasks, &|thread, task| work(&mut parts.of(thread), task), &mut || {});
        parts.into_values()
    }

    fn share_out(
        &self,
        tasks: usize,
        work: &(dyn Fn(usize, usize) + Sync),
        between: &mut dyn FnMut(),
    ) {
        let is_shared = tasks > 1 && self.helpers > 0;
        let Some(mut shared) =
            self.shared.as_ref().filter(|_| is_shared).and_then(|shared| shared.try_lock().ok())
        else {
            for task in 0..tasks {
                work(0, task);
                between();
            }
            return;
        };
        let threads = self.threads();
        let share_start = |thread: usize| thread * tasks / threads;
        let TeamState { helpers, cursors } = &mut *shared;
        cursors
            .iter_mut()
            .enumerate()
            .for_each(|(thread, cursor)| *cursor.0.get_mut() = share_start(thread));
        let run = |thread: usize, between: &mut dyn FnMut()| {
            for share in (thread..threads).chain(0..thread) {
                let claim = || Some(cursors[share].0.fetch_add(1, Ordering::Relaxed));
                for task in
                    std::iter::from_fn(claim).take_while(|&task| task < share_start(share + 1))
                {
                    work(thread, task);
                    between();
                }
            }
        };
        let outcome = helpers.join(&|helper| run(1 + helper, &mut || {}), || run(0, between));
        // Unlocked first, so that a panic leaves the team whole.
        drop(shared);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
}
