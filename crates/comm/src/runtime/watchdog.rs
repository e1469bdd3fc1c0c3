//! Times out the MPI calls that block and have no form that can be polled, such as a fence.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use haloflux_core::Error;
use haloflux_core::comm::Rank;

use super::calls::abort_with;
use super::timeout::{Awaited, Timeout};

/// Time is counted in ticks, so that it stands still while the process is suspended.
const TICK: Duration = Duration::from_millis(100);
/// Left for a rank that polls, and so knows better who has stalled, to end the job first.
const GRACE: Duration = Duration::from_secs(2);
/// Higher ranks wait this much longer for each binary digit, so that few get to report.
const DELAY_PER_DIGIT: Duration = Duration::from_millis(1200);

/// Knows which blocking call this rank is in.
#[derive(Clone)]
pub(super) struct Watchdog {
    timeout: Timeout,
    call: Arc<Mutex<Option<WatchedCall>>>,
    barriers: Arc<AtomicU32>,
    /// Whether a thread keeps watch. None does in a host's program.
    is_kept: Arc<AtomicBool>,
}

struct WatchedCall {
    /// `None` if it needs every rank.
    peers: Option<Arc<[Rank]>>,
    lasted: Duration,
}

impl Watchdog {
    pub fn new(timeout: Timeout) -> Self {
        Self { timeout, call: Arc::default(), barriers: Arc::default(), is_kept: Arc::default() }
    }

    /// A copy of this watch for a group that counts its own roll calls.
    pub fn for_group(&self) -> Self {
        Self { barriers: Arc::default(), ..self.clone() }
    }

    /// Notes that every neighbour has answered a roll call.
    pub fn count_barrier(&self) {
        self.barriers.fetch_add(1, Ordering::Relaxed);
    }

    /// How far this rank has come, by a count that all ranks keep alike. It wraps round.
    pub fn barriers(&self) -> u32 {
        self.barriers.load(Ordering::Relaxed)
    }

    /// Runs `call`, which may block until `peers`, or with `None` all ranks, have made theirs.
    pub fn over<R>(&self, peers: Option<&Arc<[Rank]>>, call: impl FnOnce() -> R) -> R {
        if self.timeout.limit.is_none() {
            return call();
        }
        let outer =
            self.current().replace(WatchedCall { peers: peers.cloned(), lasted: Duration::ZERO });
        let result = call();
        *self.current() = outer;
        result
    }

    /// Ends the job from inside [`over`](Self::over), after an error from which a rank must not return.
    /// A stall is left to the thread that keeps watch, so that the job still has one message.
    pub fn end_job(&self, error: &Error) -> ! {
        while matches!(error, Error::Stalled { .. }) && self.is_kept.load(Ordering::Relaxed) {
            std::thread::sleep(TICK);
        }
        abort_with(error)
    }

    /// Runs `job` beside a thread that reports a call that lasts too long, and then ends the process.
    /// That thread may not call MPI, so it is the launcher that ends the other ranks.
    pub fn keep_watch<R>(
        self,
        report: &(dyn Fn(Error) -> u8 + Sync),
        job: impl FnOnce() -> R,
    ) -> R {
        let Some(limit) = self.timeout.limit else { return job() };
        self.is_kept.store(true, Ordering::Relaxed);
        let digits = usize::BITS - self.timeout.rank.leading_zeros();
        let limit = limit.saturating_add(GRACE + digits * DELAY_PER_DIGIT);
        std::thread::scope(|scope| {
            let (_running, ended) = channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    if let Some(stall) = self.tick(limit) {
                        std::process::exit(report(stall).into());
                    }
                }
            });
            job()
        })
    }

    fn tick(&self, limit: Duration) -> Option<Error> {
        let mut current = self.current();
        let call = current.as_mut()?;
        call.lasted += TICK;
        let awaited = call.peers.as_deref().map_or(Awaited::Everyone, Awaited::Peers);
        (call.lasted > limit).then(|| self.timeout.stall(awaited))
    }

    fn current(&self) -> MutexGuard<'_, Option<WatchedCall>> {
        self.call.lock().expect("no holder panics")
    }
}
