use std::collections::BTreeMap;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Diagonals, Domain, Grid, Split};
use haloflux_core::reduce::StateHash;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::{Team, fair_threads};
use haloflux_core::transpose::Schedule;
use haloflux_core::{Result, Timings};
use haloflux_io::checkpoint::Resumable;
use haloflux_io::{Inputs, View};
use serde::{Deserialize, Serialize};

use crate::{RankSpec, Summary, TimeBlock};

/// Whether exchanges are hidden behind interior work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Overlap {
    /// The values that neighbours need are computed first, and travel while the rest are.
    #[default]
    On,
    /// Computing and exchanging take turns.
    Off,
}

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
    pub fn rank_spec(&self) -> Result<RankSpec> {
        let mut rank =
            RankSpec::new(self.team.threads(), self.tuning.simd.lanes::<f64>() * size_of::<f64>());
        (rank.overlap, rank.time_block) = (self.tuning.overlap, self.tuning.time_block);
        rank.cache_bytes = self.comm.range(rank.cache_bytes as i64)?[0] as usize;
        Ok(rank)
    }

    /// `domain`, split over the ranks as the tuning asks.
    pub fn grid(&self, domain: Domain) -> Result<Grid> {
        Ok(Grid::new(self.comm, domain, self.tuning.split)?.with_diagonals(self.tuning.diagonals))
    }
}

/// A simulation that the run loop can drive. What it reports is the same on every rank, and does
/// not depend on the [`Tuning`] or on how the steps are grouped into calls.
pub trait Solver: Resumable {
    /// What stays the same throughout the run.
    fn description(&self) -> &Description;

    /// Its fields.
    fn view(&self) -> View<'_>;

    /// Steps made so far.
    fn step(&self) -> u64;

    /// The simulated time.
    fn time(&self) -> f64;

    /// If the solver has an end of its own, such as a time, a guess at the steps until then. It is
    /// zero exactly when that end has come.
    fn steps_left(&self) -> Option<u64> {
        None
    }

    /// How far it has come, if it iterates towards a solution. Convergence is then its own end.
    fn convergence(&self) -> Option<Convergence> {
        None
    }

    /// The steps that it makes in one pass, alike on all ranks. Multiples of them are fastest.
    fn steps_at_once(&self) -> u64 {
        1
    }

    /// Collective. Makes this many steps, or fewer if its own end comes first.
    fn advance(&mut self, steps: u64) -> Result<()>;

    /// Collective. Measures the solution. Fails with
    /// [`Error::BlowUp`](haloflux_core::Error::BlowUp) if it is no longer sound.
    fn diagnose(&mut self) -> Result<Diagnostics>;

    /// Measures of the whole run so far, such as means, for its summary.
    fn statistics(&self) -> Diagnostics {
        Diagnostics::default()
    }

    /// What the last sound [`diagnose`](Self::diagnose) found doubtful, each with its remedy.
    fn doubts(&self) -> Vec<String> {
        Vec::new()
    }

    /// Collective. Makes the fields that are [on request](haloflux_io::FieldInfo::is_on_request)
    /// readable until the next step.
    fn prepare_fields(&mut self) -> Result<()> {
        Ok(())
    }

    /// Collective. A hash of every owned value with its global index.
    fn state_hash(&self) -> Result<StateHash>;

    /// Where this rank's time in [`advance`](Self::advance) went.
    fn timings(&self) -> Timings;

    /// What is to be added to its [`report_file`](Description::report_file). Only rank 0 is asked.
    fn take_report(&mut self) -> String {
        String::new()
    }

    /// Collective. The contents of its [`attachments`](Description::attachments), on rank 0. `title`
    /// heads those that are pictures.
    fn attachments(&mut self, _title: &str) -> Result<Vec<Vec<u8>>> {
        Ok(Vec::new())
    }

    /// This rank's share of each level of its mesh, the finest first.
    fn level_sizes(&self) -> Vec<LevelSize> {
        Vec::new()
    }

    /// Called once the run has ended, well or badly. A solver that knows the right result judges
    /// its own, alike on every rank.
    fn conclude(&mut self, _summary: &Summary) -> Option<Verdict> {
        None
    }
}

pub(crate) fn ends_by_itself(solver: &dyn Solver) -> bool {
    solver.steps_left().is_some() || solver.convergence().is_some()
}

/// Whether an iteration has met its tolerance.
#[derive(Clone, Debug, PartialEq)]
pub enum Convergence {
    /// It has.
    Reached,
    /// Not yet.
    Short {
        /// How much of the way it has come, from 0 to 1.
        share: f64,
        /// The same in words, and the remedy if it has to stop here.
        account: String,
    },
}

/// One rank's nodes on one level of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelSize {
    /// Those that it updates.
    pub owned: usize,
    /// Those that it copies from other ranks.
    pub ghosts: usize,
}

/// A solver's judgement of its own result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// Lines for people to read.
    pub report: String,
    /// Why the run is to fail, if it is.
    pub failure: Option<String>,
}

/// What a solver says of itself before it runs.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The solver's name.
    pub solver: &'static str,
    /// Labels and their values, for people to read.
    pub facts: Vec<(&'static str, String)>,
    /// What is allowed but likely unwanted, each with its remedy.
    pub warnings: Vec<String>,
    /// Cells, nodes or points that a step updates, on all ranks.
    pub updates_per_step: u64,
    /// Results that are known from the start, such as porosity.
    pub constants: Diagnostics,
    /// The name of the diagnostic that tells when the solution is steady.
    pub monitor: &'static str,
    /// The step before which it cannot be steady, however still the monitor is.
    pub first_steady_step: u64,
    /// Its grid and physics, in words that never change from release to release. A checkpoint is
    /// resumed only if they are all the same.
    pub settings: BTreeMap<String, String>,
    /// The name of a text file of its own, which [`Solver::take_report`] fills.
    pub report_file: Option<&'static str>,
    /// What that file starts with, at whichever step it is begun.
    pub report_heading: &'static str,
    /// The names of further files of its own, which every output replaces.
    pub attachments: Vec<&'static str>,
    /// The key of its tolerance, if it judges its own [convergence](Solver::convergence).
    pub tolerance_key: Option<&'static str>,
}

/// Named measures of the solution at one step. The names are the same at every step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics(pub Vec<(String, f64)>);

impl Diagnostics {
    /// The measure with this name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}

impl<S: Into<String>> Extend<(S, f64)> for Diagnostics {
    fn extend<I: IntoIterator<Item = (S, f64)>>(&mut self, measures: I) {
        self.0.extend(measures.into_iter().map(|(name, value)| (name.into(), value)));
    }
}

impl<S: Into<String>> FromIterator<(S, f64)> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = (S, f64)>>(measures: I) -> Self {
        let mut all = Self::default();
        all.extend(measures);
        all
    }
}
