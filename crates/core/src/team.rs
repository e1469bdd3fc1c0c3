//! The threads of one rank.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::comm::transport::Backoff;
use crate::comm::{Comm, IntOp};
use crate::{Error, Result};

/// Cores beyond this number are left out when a node's cores are shared among its ranks.
pub const MOST_CORES: usize = 1024;

/// The calling thread and a rayon pool of helpers.
///
/// The caller works too, so it can drive MPI between tasks and never has to be woken.
#[derive(Clone, Debug, Default)]
pub struct Team {
    helpers: Option<Arc<ThreadPool>>,
}

/// The next task of one thread's share, alone on its cache lines.
#[repr(align(128))]
struct Cursor(AtomicUsize);

/// Counts a helper as done even if it panics.
struct Finished<'a>(&'a AtomicUsize);

impl Drop for Finished<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::Release);
    }
}

impl Team {
    /// A team of `threads`, the caller included. [`Team::default`] is the caller alone.
    pub fn new(threads: usize) -> Result<Self> {
        match threads {
            0 => Err(Error::Input("a rank needs at least one thread".into())),
            1 => Ok(Self::default()),
            _ => match ThreadPoolBuilder::new().num_threads(threads - 1).build() {
                Ok(pool) => Ok(Self { helpers: Some(Arc::new(pool)) }),
                Err(cause) => {
                    Err(Error::System(format!("cannot start {threads} threads: {cause}")))
                }
            },
        }
    }

    /// The number of threads, the caller included.
    pub fn threads(&self) -> usize {
        1 + self.helpers.as_ref().map_or(0, |pool| pool.current_num_threads())
    }

    /// Runs `work` once for each of `0..tasks`. The caller runs `between` after each of its own.
    ///
    /// Each thread starts on the same contiguous share every time, so data stays in its cache and
    /// on its NUMA node, and then helps the others. One thread allocates nothing.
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

    /// As [`for_each`](Self::for_each), with one accumulator per thread. Which tasks go into which
    /// accumulator varies, so merging them must be exact.
    pub fn fold<A: Send>(
        &self,
        tasks: usize,
        start: impl Fn() -> A,
        work: impl Fn(&mut A, usize) + Sync,
    ) -> impl Iterator<Item = A> {
        /// Keeps two threads' accumulators off one cache line.
        #[repr(align(128))]
        struct Padded<A>(Mutex<A>);
        let parts: Vec<_> = (0..self.threads()).map(|_| Padded(Mutex::new(start()))).collect();
        let locked =
            |thread: usize| parts[thread].0.lock().expect("a panic ends the thread's work");
        self.share_out(tasks, &|thread, task| work(&mut locked(thread), task), &mut || {});
        parts.into_iter().map(|part| part.0.into_inner().expect("a panic would have spread"))
    }

    fn share_out(
        &self,
        tasks: usize,
        work: &(dyn Fn(usize, usize) + Sync),
        between: &mut dyn FnMut(),
    ) {
        let Some(pool) = self.helpers.as_ref().filter(|_| tasks > 1) else {
            for task in 0..tasks {
                work(0, task);
                between();
            }
            return;
        };
        let threads = self.threads();
        let share_start = |thread: usize| thread * tasks / threads;
        let cursors: Vec<_> =
            (0..threads).map(|t| Cursor(AtomicUsize::new(share_start(t)))).collect();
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
        let finished = AtomicUsize::new(0);
        pool.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, helper| {
                let _finished = Finished(&finished);
                run(1 + helper.index(), &mut || {});
            });
            run(0, between);
            // The scope would wait by sleeping, which costs more than a small step.
            let mut backoff = Backoff::default();
            while finished.load(Ordering::Acquire) < threads - 1 {
                backoff.pause();
            }
        });
    }
}

/// Collective. The threads that every rank can run without taking cores from another.
pub fn fair_threads(comm: &dyn Comm) -> Result<usize> {
    let cores = allowed_cores();
    // How many of the node's ranks may run on each core, and then how many ranks it has.
    let mut users = vec![0; MOST_CORES + 1];
    cores.iter().chain(&[MOST_CORES]).for_each(|&core| users[core] = 1);
    comm.node_reduce(&mut users, IntOp::Sum)?;
    let mut share: f64 = cores.iter().map(|&core| 1.0 / users[core] as f64).sum();
    // A container's quota, which the node's ranks share, can be below the cores that it sees.
    let quota = available_parallelism();
    if quota < cores.len() {
        share = share.min(quota as f64 / users[MOST_CORES] as f64);
    }
    // The margin keeps three thirds from rounding down to nothing.
    let [fewest, _] = comm.range((share + 1e-6) as i64)?;
    Ok(fewest.max(1) as usize)
}

/// The cores on which this rank may run.
pub fn allowed_cores() -> Vec<usize> {
    #[cfg(target_os = "linux")]
    if let Ok(mask) = rustix::thread::sched_getaffinity(None) {
        let known = MOST_CORES.min(rustix::thread::CpuSet::MAX_CPU);
        return (0..known).filter(|&core| mask.is_set(core)).collect();
    }
    (0..available_parallelism().min(MOST_CORES)).collect()
}

/// Lets this thread, and those that it starts from now on, run on `cores`, as far as the system allows.
pub fn move_to_cores(cores: &[usize]) {
    #[cfg(target_os = "linux")]
    {
        let mut mask = rustix::thread::CpuSet::new();
        cores
            .iter()
            .filter(|&&core| core < rustix::thread::CpuSet::MAX_CPU)
            .for_each(|&core| mask.set(core));
        // A batch system may refuse, and `allowed_cores` then tells.
        _ = rustix::thread::sched_setaffinity(None, &mask);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = cores;
}

fn available_parallelism() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
