//! What a solver gets from outside its config.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Domain, Grid};
use haloflux_core::team::Team;
use haloflux_core::tuning::{Executor, RankSpec, Tuning};
use haloflux_io::Inputs;

use crate::settings::RunSettings;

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
    /// Whether a checkpoint is about to replace the first state, so that a solver need not read that from a file.
    pub is_resuming: bool,
    /// Whether the run has a `steady_tolerance`, so that a solver may take a short cut to its steady state.
    pub seeks_steady_state: bool,
}

impl<'a> Context<'a> {
    /// Collective. Starts this rank's threads.
    pub fn new(comm: &'a dyn Comm, tuning: Tuning) -> Result<Self> {
        let Executor { team, .. } = Executor::new(comm, tuning)?;
        let inputs = Inputs::default();
        Ok(Self { comm, team, tuning, inputs, is_resuming: false, seeks_steady_state: false })
    }

    /// This context, for a run with these `settings`.
    pub(crate) fn for_run(&self, settings: &RunSettings) -> Self {
        Self { seeks_steady_state: settings.steady_tolerance.is_some(), ..self.clone() }
    }

    /// Collective. This rank as a solver plans for it, with the least cache and the fewest threads
    /// that any rank has. So all ranks plan the same blocks of steps.
    pub fn rank_spec(&self) -> Result<RankSpec> {
        let mut rank = Executor::from(self).rank_spec();
        rank.cache_bytes = self.comm.range(rank.cache_bytes as i64)?[0] as usize;
        rank.threads = self.comm.range(rank.threads as i64)?[0] as usize;
        Ok(rank)
    }

    /// `domain`, split over the ranks as the tuning asks.
    pub fn grid(&self, domain: Domain) -> Result<Grid> {
        Ok(Grid::new(self.comm, domain, self.tuning.split)?.with_diagonals(self.tuning.diagonals))
    }
}

impl<'a> From<&Context<'a>> for Executor<'a> {
    fn from(context: &Context<'a>) -> Self {
        Self::from_parts(context.comm, context.team.clone(), context.tuning)
    }
}
