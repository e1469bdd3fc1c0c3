//! What one step asks of one rank, in counts that a performance model can price.

use haloflux_core::exchange::Plan;

/// One rank's work in an average step.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Work {
    /// The name under which a machine's profile lists the kernel's speed.
    pub kernel: String,
    /// Floating-point operations, with those of idle lanes and of cells that are computed twice.
    pub flops: f64,
    /// What it moves between the processor and memory or the caches.
    pub traffic: Vec<MemoryTraffic>,
    /// Streams that it only reads, in loops that have little arithmetic to hide them behind.
    pub reading: Vec<MemoryTraffic>,
    /// Its exchanges.
    pub exchanges: Vec<PlannedExchange>,
    /// The share of the computing that goes on while an exchange is in flight.
    pub overlapped_share: f64,
    /// Reductions over all ranks.
    pub reductions: f64,
    /// Loops that are shared among the threads.
    pub parallel_loops: f64,
    /// The most threads that can work at once.
    pub useful_threads: usize,
    /// What these counts take for granted, and may not be so.
    pub assumptions: Vec<String>,
}

/// Bytes that are read and written in a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemoryTraffic {
    /// Reads and writes together.
    pub bytes: f64,
    /// The bytes that the rank touches before it touches the same one again, which decides whether
    /// they are still in a cache.
    pub footprint: f64,
}

/// An exchange that a step makes.
#[derive(Clone, Debug)]
pub struct PlannedExchange {
    /// The plan that the solver would run.
    pub plan: Plan,
    /// The size of its elements.
    pub element_bytes: usize,
    /// How often it runs in an average step.
    pub per_step: f64,
    /// The share of its elements that really travel.
    pub share: f64,
}

impl PlannedExchange {
    /// All of the plan's elements travel, and each is a `T`.
    pub fn of<T>(plan: Plan, per_step: f64) -> Self {
        Self { plan, element_bytes: size_of::<T>(), per_step, share: 1.0 }
    }
}
