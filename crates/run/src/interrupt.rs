//! Stopping early with a checkpoint, and checkpoints by the clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};

/// Until a checkpoint has been timed, the disk is taken to be this slow, in bytes a second.
const GUESSED_DISK_SPEED: f64 = 200e6;
/// Steps and disks vary, so this many times their expected time is set aside.
const MARGIN: f64 = 1.5;
/// For the summary, and for the job to end.
const TIME_TO_END: Duration = Duration::from_millis(500);
/// Slurm kills a job 30 s after its SIGTERM, and the checkpoint needs most of that.
const MOST_SECONDS_BETWEEN_POLLS: f64 = 2.0;
/// Unless it is told otherwise, a run saves itself this often, but spends at most a twentieth of its
/// time on that.
const USUAL_INTERVAL: Duration = Duration::from_secs(600);
const LEAST_INTERVAL_IN_CHECKPOINTS: u32 = 20;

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
pub(crate) struct InterruptMonitor<'a> {
    interrupts: &'a Interrupts,
    /// The case's seconds between checkpoints, with 0 for never.
    interval: Option<f64>,
    /// The time and the step.
    last_poll: Option<(Instant, u64)>,
    longest_gap: Duration,
    last_checkpoint: Instant,
    checkpoint_time: Duration,
}

/// What a poll has found. It is the same on every rank.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Poll {
    /// Why the run must stop now, if it must.
    pub stop: Option<&'static str>,
    pub is_checkpoint_due: bool,
    /// The most steps until the next poll.
    pub steps_ahead: u64,
}

impl<'a> InterruptMonitor<'a> {
    pub fn new(interrupts: &'a Interrupts, interval: Option<f64>, checkpoint_bytes: u64) -> Self {
        Self {
            interrupts,
            interval,
            last_poll: None,
            longest_gap: Duration::ZERO,
            last_checkpoint: Instant::now(),
            checkpoint_time: Duration::from_secs_f64(checkpoint_bytes as f64 / GUESSED_DISK_SPEED),
        }
    }

    /// Notes an attempt at a checkpoint, which began at `start` and has just ended.
    pub fn has_saved(&mut self, start: Instant) {
        (self.last_checkpoint, self.checkpoint_time) = (Instant::now(), start.elapsed());
    }

    /// Collective. The first poll never finds the time up, so that every job makes some progress.
    pub fn poll(&mut self, comm: &dyn Comm, step: u64) -> Result<Poll> {
        let (flags, now) = (&self.interrupts.flags, Instant::now());
        let gap = self.last_poll.replace((now, step)).map(|(then, from)| (now - then, step - from));
        self.longest_gap = self.longest_gap.max(gap.unwrap_or_default().0);
        let needed = (self.longest_gap + self.checkpoint_time).mul_f64(MARGIN) + TIME_TO_END;
        let is_late = gap.is_some()
            && self.interrupts.deadline.is_some_and(|deadline| now + needed >= deadline);
        let raised = flags.iter().position(|(_, flag)| flag.load(Ordering::Relaxed));
        let cause = raised.or(is_late.then_some(flags.len()));
        let usual = USUAL_INTERVAL.max(LEAST_INTERVAL_IN_CHECKPOINTS * self.checkpoint_time);
        let interval = self.interval.unwrap_or(usual.as_secs_f64());
        let is_due = gap.is_some()
            && interval > 0.0
            && (now - self.last_checkpoint).as_secs_f64() >= interval;
        let pace = gap.map_or(0.0, |(time, steps)| steps as f64 / time.as_secs_f64());
        let ahead = (pace * MOST_SECONDS_BETWEEN_POLLS).min(u32::MAX.into()) as i64;
        let mut words = [cause.map_or(i64::MAX, |cause| cause as i64), (!is_due).into(), ahead];
        comm.all_reduce(&mut words, IntOp::Min)?;
        let name = || flags.get(words[0] as usize).map_or("the wall time", |flag| flag.0);
        Ok(Poll {
            stop: (words[0] != i64::MAX).then(name),
            is_checkpoint_due: words[1] == 0,
            steps_ahead: words[2].max(1) as u64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a checkpoint is due so many seconds after the last, which took `saving` seconds.
    fn is_due(interval: Option<f64>, saving: u64, since: u64) -> bool {
        let interrupts = Interrupts::default();
        let due = haloflux_core::comm::in_process(1, |comm| {
            let mut monitor = InterruptMonitor::new(&interrupts, interval, 0);
            monitor.poll(comm, 0)?;
            monitor.checkpoint_time = Duration::from_secs(saving);
            monitor.last_checkpoint -= Duration::from_secs(since);
            Ok(monitor.poll(comm, 1)?.is_checkpoint_due)
        });
        due.unwrap()[0]
    }

    #[test]
    fn a_long_run_saves_itself_unasked_but_not_too_often() {
        assert!(!is_due(None, 1, 300) && is_due(None, 1, 601));
        assert!(!is_due(None, 60, 601) && is_due(None, 60, 1201));
        assert!(is_due(Some(60.0), 60, 61) && !is_due(Some(0.0), 1, 1201));
    }
}
