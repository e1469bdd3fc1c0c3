//! Timings that a drifting machine treats alike: those that are compared take turns.

use std::time::{Duration, Instant};

use haloflux_core::Result;
use haloflux_core::comm::IntOp;
use haloflux_workloads::{Exercise, seconds_for};

use crate::{Lab, Quartiles};

/// The parts into which one timing is cut.
pub(crate) const SLICES: u32 = 32;

pub(crate) fn quartiles(samples: impl IntoIterator<Item = f64>) -> Quartiles {
    Quartiles::of(samples).expect("everything is timed at least once")
}

impl Lab<'_> {
    /// Collective. The slowest rank's seconds for one repetition of each exercise.
    pub(crate) fn race(&self, exercises: &mut [impl Exercise]) -> Result<Vec<Quartiles>> {
        Ok(self.race_by_round(exercises)?.into_iter().map(quartiles).collect())
    }

    /// Collective. The slowest rank's seconds for one repetition of each exercise, in each round.
    pub(crate) fn race_by_round(&self, exercises: &mut [impl Exercise]) -> Result<Vec<Vec<f64>>> {
        let counts = exercises.iter_mut().map(|exercise| self.fill_a_turn(exercise));
        let counts: Vec<u64> = counts.collect::<Result<_>>()?;
        let mut seconds = vec![Vec::new(); exercises.len()];
        for _ in 0..self.effort.rounds() {
            for ((exercise, &count), seconds) in exercises.iter_mut().zip(&counts).zip(&mut seconds)
            {
                // The first few bring the ranks into step, and the buffers into the cache.
                (0..count.div_ceil(8)).try_for_each(|_| exercise.repeat())?;
                let slices = count.min(5);
                let times = (0..slices).map(|_| self.time(exercise, count / slices));
                let times = times.collect::<Result<Vec<_>>>()?;
                seconds.push(quartiles(times).median / (count / slices) as f64);
                exercise.verify()?;
            }
        }
        Ok(seconds)
    }

    /// The repetitions that last one turn.
    fn fill_a_turn(&self, exercise: &mut impl Exercise) -> Result<u64> {
        let (turn, mut count) = (self.effort.turn().as_secs_f64(), 1);
        exercise.verify()?;
        loop {
            // Twice, because one interruption would leave every round too short.
            let seconds = self.time(exercise, count)?.min(self.time(exercise, count)?);
            if seconds > turn / 4.0 {
                return Ok((count as f64 * turn / seconds).ceil() as u64);
            }
            count *= 4;
        }
    }

    fn time(&self, exercise: &mut impl Exercise, count: u64) -> Result<f64> {
        self.comm.barrier()?;
        Ok(self.comm.greatest([seconds_for(exercise, count)?])?[0])
    }

    /// How many of this rank's threads work when `cores` of its node do. They are spread over the ranks.
    pub(crate) fn share_of(&self, cores: usize) -> usize {
        let ranks = self.machine.nodes[self.machine.node].len();
        cores.saturating_sub(self.machine.place).div_ceil(ranks)
    }

    /// Collective. Runs `work` for all `workers` at once, each on a thread. A rank with none sleeps.
    pub(crate) fn on_cores<W: Send>(
        &self,
        workers: &mut [W],
        work: impl Fn(&mut W) -> Result<f64> + Sync,
    ) -> Result<Vec<f64>> {
        let mut results = Vec::new();
        self.comm.among(!workers.is_empty(), &mut |busy| {
            busy.barrier()?;
            results = std::thread::scope(|scope| {
                let (first, others) = workers.split_first_mut().expect("a member has a worker");
                let others: Vec<_> =
                    others.iter_mut().map(|worker| scope.spawn(|| work(worker))).collect();
                let joined = others.into_iter().map(|thread| {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                std::iter::once(work(first)).chain(joined).collect::<Result<_>>()
            })?;
            Ok(())
        })?;
        Ok(results)
    }

    /// Collective. The sum of the rates of a node's `workers`, on the slowest node.
    pub(crate) fn node_rate<W: Send>(
        &self,
        workers: &mut [W],
        rate: impl Fn(&mut W) -> Result<f64> + Sync,
    ) -> Result<f64> {
        let mut on_node = [self.on_cores(workers, rate)?.iter().sum::<f64>() as i64];
        self.comm.node_reduce(&mut on_node, IntOp::Sum)?;
        Ok(self.comm.range(on_node[0])?[0] as f64)
    }
}

/// Calls `work` until `time` has passed, and gives its results per second. That is the median over
/// short slices, which an interruption of the process does not move.
pub(crate) fn rate_over(time: Duration, mut work: impl FnMut() -> Result<f64>) -> Result<f64> {
    let (end, mut rates) = (Instant::now() + time, Vec::new());
    while rates.is_empty() || Instant::now() < end {
        let (start, mut done) = (Instant::now(), work()?);
        while start.elapsed() < time / SLICES {
            done += work()?;
        }
        rates.push(done / start.elapsed().as_secs_f64());
    }
    Ok(quartiles(rates).median)
}
