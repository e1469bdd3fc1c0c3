//! Memory of which each thread has its own.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Team;
use crate::error::Result;
use crate::lock::locked;

/// One value for each thread of a [`Team`], such as its scratch, each alone on its cache lines.
///
/// ```
/// # use haloflux_core as haloflux;
/// use haloflux::team::{PerThread, Team};
///
/// let team = Team::new(2)?;
/// let counts = PerThread::new(&team, || 0);
/// team.for_each_with_thread(10, |thread, _| *counts.of(thread) += 1, || {});
/// assert_eq!(counts.into_values().sum::<i32>(), 10);
/// # Ok::<(), haloflux::Error>(())
/// ```
#[doc(alias = "thread_local", alias = "scratch")]
pub struct PerThread<T>(Vec<Padded<T>>);

#[repr(align(128))]
struct Padded<T>(Mutex<T>);

impl<T> PerThread<T> {
    /// With what `make` gives for each thread.
    pub fn new(team: &Team, make: impl Fn() -> T) -> Self {
        Self((0..team.threads()).map(|_| Padded(Mutex::new(make()))).collect())
    }

    /// As [`new`](Self::new), where making a value can fail.
    pub fn try_new(team: &Team, make: impl Fn() -> Result<T>) -> Result<Self> {
        let values = (0..team.threads()).map(|_| Ok(Padded(Mutex::new(make()?))));
        values.collect::<Result<_>>().map(Self)
    }

    /// The value of the thread that [`Team::for_each_with_thread`] names. No other thread waits for it.
    #[inline]
    pub fn of(&self, thread: usize) -> MutexGuard<'_, T> {
        locked(&self.0[thread].0)
    }

    /// Each thread's value in turn, between loops.
    pub fn each(&self) -> impl Iterator<Item = MutexGuard<'_, T>> {
        self.0.iter().map(|own| locked(&own.0))
    }

    /// Each thread's value.
    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.0.into_iter().map(|own| own.0.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
