//! What `summary.json` holds.

use std::time::Duration;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use serde::{Serialize, Serializer};

use crate::RankPlace;
use haloflux_core::memory::process_peak_bytes;

/// The outcome of a run. Its fields are the keys of `summary.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The solver's name.
    pub solver: &'static str,
    /// Steps made.
    pub steps: u64,
    /// The simulated time.
    pub time: f64,
    /// Whether the solution became steady, if that was asked for. False after a blow-up.
    pub converged: Option<bool>,
    /// Why the run failed, if it did.
    pub error: Option<String>,
    /// The solver's warnings about its case, and then those about the solution.
    pub warnings: Vec<String>,
    /// What it has found damaged or missing among its files. Only rank 0 has them all.
    pub file_warnings: Vec<String>,
    /// What stopped it early, with a checkpoint, if anything did.
    pub stopped: Option<&'static str>,
    /// The step of the checkpoint from which it went on, if it did.
    pub resumed_from: Option<u64>,
    /// What the solver makes of its result, if it knows the right one.
    pub verdict: Option<Verdict>,
    /// The number of ranks.
    pub ranks: usize,
    /// Threads per rank.
    pub threads: usize,
    /// The exchanger that was used.
    pub exchanger: &'static str,
    /// Ranks along x, y and z.
    pub decomposition: [usize; 3],
    /// The instruction set that was used.
    pub simd: &'static str,
    /// A hash of every owned value with its global index, in hexadecimal.
    pub state_hash: String,
    /// Updates over the slowest rank's time in the stepping loop, checks included and files not.
    pub updates_per_second: f64,
    /// Seconds in `setup`, `compute`, `pack`, `wait`, `reduce` and `output`.
    #[serde(serialize_with = "as_map")]
    pub seconds: Vec<(&'static str, RankSeconds)>,
    /// The peak resident memory of the largest rank. In-process ranks each count an equal share of
    /// their process. Known on Linux only.
    pub peak_memory_bytes: Option<u64>,
    /// The solver's constants, its last diagnostics and its statistics.
    #[serde(serialize_with = "as_map")]
    pub results: Vec<(String, f64)>,
    /// Where each rank ran. Only rank 0 has the list.
    pub placement: Vec<RankPlace>,
}

impl Summary {
    /// The result with this name.
    pub fn result(&self, name: &str) -> Option<f64> {
        self.results.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}

/// A solver's judgement of its own result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// Lines for people to read.
    pub report: String,
    /// Why the run is to fail, if it is.
    pub failure: Option<String>,
}

fn as_map<S: Serializer, V: Serialize>(
    entries: &[(impl Serialize, V)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(entries.iter().map(|(name, value)| (name, value)))
}

/// A time in seconds, over the ranks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankSeconds {
    /// On the rank that spent least.
    pub least: f64,
    /// On average.
    pub mean: f64,
    /// On the rank that spent most.
    pub most: f64,
}

impl RankSeconds {
    /// Collective.
    pub(crate) fn over_ranks(comm: &dyn Comm, time: Duration) -> Result<Self> {
        let nanoseconds = time.as_nanos() as u64;
        let [least, most] = comm.range(nanoseconds as i64)?.map(|ns| ns as f64 / 1e9);
        // Each share is rounded down, so that a million ranks cannot overflow the total.
        let mean = comm.total(nanoseconds / comm.size() as u64)? as f64 / 1e9;
        Ok(Self { least, mean: mean.max(least), most })
    }
}

/// Collective.
pub(crate) fn peak_memory_bytes(comm: &dyn Comm) -> Result<Option<u64>> {
    let [_, most] =
        comm.range(process_peak_bytes().unwrap_or(0) as i64 / comm.ranks_in_process() as i64)?;
    Ok((most > 0).then_some(most as u64))
}
