use std::ops::Add;
use std::time::{Duration, Instant};

/// Where one rank's time went.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timings {
    /// Updating the solution.
    pub compute: Duration,
    /// Copying between fields and messages, and between periodic images on one rank.
    pub pack: Duration,
    /// Inside the exchanger: starting transfers and waiting for peers.
    pub wait: Duration,
    /// Global sums and extremes, with their local parts.
    pub reduce: Duration,
}

impl Timings {
    /// With `time` more in reductions.
    pub fn and_reducing(self, time: Duration) -> Self {
        Self { reduce: self.reduce + time, ..self }
    }

    /// With all of `busy` that none of the other parts took as `compute`.
    pub fn out_of(self, busy: Duration) -> Self {
        Self { compute: busy.saturating_sub(self.pack + self.wait + self.reduce), ..self }
    }

    /// What has been added since these were `before`.
    pub fn since(self, before: Self) -> Self {
        Self {
            compute: self.compute.saturating_sub(before.compute),
            pack: self.pack.saturating_sub(before.pack),
            wait: self.wait.saturating_sub(before.wait),
            reduce: self.reduce.saturating_sub(before.reduce),
        }
    }
}

impl Add for Timings {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            compute: self.compute + other.compute,
            pack: self.pack + other.pack,
            wait: self.wait + other.wait,
            reduce: self.reduce + other.reduce,
        }
    }
}

/// Runs `work` and adds its wall time to `total`.
pub fn timed<R>(total: &mut Duration, work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}
