//! The choices that change speed and never results, and the ranks and threads that they apply to.

mod overlap;
mod time_block;

pub use overlap::Overlap;
pub use time_block::TimeBlock;

use crate::Result;
use crate::cache::Caches;
use crate::comm::{Comm, ExchangerKind};
use crate::geometry::{Diagonals, Split};
use crate::simd::SimdLevel;
use crate::team::{Team, fair_threads};
use crate::transpose::Schedule;

/// Choices that change a run's speed, and never its results.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Tuning {
    /// Threads per rank. By default, the rank's fair share of the cores.
    pub threads: Option<usize>,
    /// Ranks per axis.
    pub split: Split,
    /// Whether exchanges are hidden behind interior work.
    pub overlap: Overlap,
    /// How edge and corner neighbours are reached.
    pub diagonals: Diagonals,
    /// The instruction set.
    pub simd: SimdLevel,
    /// Whether several steps are made in one pass over memory.
    pub time_block: TimeBlock,
    /// The order of the messages of a transpose.
    pub transposes: Schedule,
}

/// The ranks, threads and tuning on which a computation runs.
///
/// Whatever takes one also takes a `&dyn Comm`, which stands for the threads that `launch` gave the
/// rank and the default tuning, or a solver's `&Context`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Executor<'a> {
    /// The ranks.
    pub comm: &'a dyn Comm,
    /// This rank's threads.
    pub team: Team,
    /// The choices for speed.
    pub tuning: Tuning,
}

impl<'a> Executor<'a> {
    /// Collective. Starts this rank's threads, unless it has as many already.
    pub fn new(comm: &'a dyn Comm, tuning: Tuning) -> Result<Self> {
        let threads = tuning.threads.map_or_else(|| fair_threads(comm), Ok)?;
        let own = Some(Team::current()).filter(|team| team.threads() == threads);
        let team = comm.agree(own.map_or_else(|| Team::new(threads), Ok))?;
        Ok(Self::from_parts(comm, team, tuning))
    }

    /// An executor on threads that have been started.
    pub fn from_parts(comm: &'a dyn Comm, team: Team, tuning: Tuning) -> Self {
        Self { comm, team, tuning }
    }

    /// This rank, as a schedule is planned for it.
    pub fn rank_spec(&self) -> RankSpec {
        let Tuning { overlap, time_block, simd, .. } = self.tuning;
        let plain = RankSpec::new(self.team.threads(), simd.vector_bytes());
        RankSpec { overlap, time_block, exchanger: self.comm.exchanger(), ..plain }
    }
}

impl<'a, 'c: 'a> From<&'a (dyn Comm + 'c)> for Executor<'a> {
    fn from(comm: &'a (dyn Comm + 'c)) -> Self {
        Self::from_parts(comm, Team::current(), Tuning::default())
    }
}

impl<'a> From<&Executor<'a>> for Executor<'a> {
    fn from(executor: &Self) -> Self {
        executor.clone()
    }
}

/// What a solver must know of a rank, which may be on another machine, to count its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RankSpec {
    /// Its threads.
    pub threads: usize,
    /// The width of its vectors.
    pub vector_bytes: usize,
    /// Whether it hides exchanges behind interior work.
    pub overlap: Overlap,
    /// Whether it makes several steps in one pass.
    pub time_block: TimeBlock,
    /// The cache that each of its threads can count on.
    pub cache_bytes: usize,
    /// How its messages move.
    pub exchanger: ExchangerKind,
}

impl RankSpec {
    /// A rank with the default settings and this machine's caches.
    pub fn new(threads: usize, vector_bytes: usize) -> Self {
        Self {
            threads,
            vector_bytes,
            overlap: Overlap::On,
            time_block: TimeBlock::Auto,
            cache_bytes: Caches::here().share,
            exchanger: ExchangerKind::Auto,
        }
    }

    /// As much of this `share` of the computing as it hides behind an exchange.
    pub fn hidden(self, share: f64) -> f64 {
        if self.overlap == Overlap::On { share } else { 0.0 }
    }
}
