//! Stopping early, with a checkpoint.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use haloflux_core::Result;
use haloflux_core::comm::Comm;

/// Until a checkpoint has been timed, the disk is taken to be this slow, in bytes a second.
const GUESSED_DISK_SPEED: f64 = 200e6;
/// Steps and disks vary, so this many times their expected time is set aside.
const MARGIN: f64 = 1.5;
/// For the summary, and for the job to end.
const TIME_TO_END: Duration = Duration::from_millis(500);

/// What can stop a run before its end. It then writes a checkpoint, and has not failed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Interrupts {
    /// Flags, each with its name. Setting one on any rank stops all, as a signal handler may.
    pub flags: Vec<(&'static str, Arc<AtomicBool>)>,
    /// The run is to have ended by then.
    pub deadline: Option<Instant>,
}

/// Watches one run.
pub(crate) struct Lookout<'a> {
    interrupts: &'a Interrupts,
    last_look: Option<Instant>,
    longest_gap: Duration,
    pub checkpoint_time: Duration,
}

impl<'a> Lookout<'a> {
    pub fn new(interrupts: &'a Interrupts, checkpoint_bytes: u64) -> Self {
        let checkpoint_time = Duration::from_secs_f64(checkpoint_bytes as f64 / GUESSED_DISK_SPEED);
        Self { interrupts, last_look: None, longest_gap: Duration::ZERO, checkpoint_time }
    }

    /// Collective. Why the run must stop now, if it must. The first look never finds the time up,
    /// so that every job makes some progress.
    pub fn look(&mut self, comm: &dyn Comm) -> Result<Option<&'static str>> {
        let (flags, now) = (&self.interrupts.flags, Instant::now());
        let gap = self.last_look.replace(now).map(|then| now - then);
        self.longest_gap = self.longest_gap.max(gap.unwrap_or_default());
        let needed = (self.longest_gap + self.checkpoint_time).mul_f64(MARGIN) + TIME_TO_END;
        let is_late = gap.is_some()
            && self.interrupts.deadline.is_some_and(|deadline| now + needed >= deadline);
        let cause = flags
            .iter()
            .position(|(_, flag)| flag.load(Ordering::Relaxed))
            .or(is_late.then_some(flags.len()));
        let [first, _] = comm.range(cause.map_or(i64::MAX, |cause| cause as i64))?;
        Ok((first != i64::MAX)
            .then(|| flags.get(first as usize).map_or("the wall time", |flag| flag.0)))
    }
}
