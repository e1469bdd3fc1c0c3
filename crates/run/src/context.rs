//! What a solver gets from outside its config.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Diagonals, Domain, Grid, Split};
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::{Team, fair_threads};
use haloflux_core::transpose::Schedule;
use haloflux_io::Inputs;

use crate::{Overlap, RankSpec, TimeBlock};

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

/// All that a solver gets from outside its config.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The ranks.
    pub comm: &'a dyn Comm,
    /// This rank's threads.
    pub team: Team,
    /// The choices for speed.
    pub tuning: Tuning,
    /// The files that the config names.
    pub inputs: Inputs,
}

impl<'a> Context<'a> {
    /// Collective. Starts this rank's threads.
    pub fn new(comm: &'a dyn Comm, tuning: Tuning) -> Result<Self> {
        let threads = tuning.threads.map_or_else(|| fair_threads(comm), Ok)?;
        Ok(Self { comm, team: comm.agree(Team::new(threads))?, tuning, inputs: Inputs::default() })
    }

    /// Collective. This rank as a solver plans for it, with the least cache that any rank has.
    #[doc(hidden)]
    pub fn rank_spec(&self) -> Result<RankSpec> {
        let mut rank = RankSpec::new(self.team.threads(), self.tuning.simd.vector_bytes());
        (rank.overlap, rank.time_block) = (self.tuning.overlap, self.tuning.time_block);
        rank.cache_bytes = self.comm.range(rank.cache_bytes as i64)?[0] as usize;
        Ok(rank)
    }

    /// `domain`, split over the ranks as the tuning asks.
    pub fn grid(&self, domain: Domain) -> Result<Grid> {
        Ok(Grid::new(self.comm, domain, self.tuning.split)?.with_diagonals(self.tuning.diagonals))
    }
}
