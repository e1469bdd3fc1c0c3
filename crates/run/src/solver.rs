use std::collections::BTreeMap;

use haloflux_core::reduce::StateHash;
use haloflux_core::{Result, Timings};
use haloflux_io::View;
use haloflux_io::checkpoint::Resumable;

use crate::{Blueprint, Description, Diagnostics, Summary, Verdict};

/// A simulation that the run loop can drive. What it reports is the same on every rank, and does
/// not depend on the [`Tuning`](crate::Tuning) or on how the steps are grouped into calls.
pub trait Solver: Resumable {
    /// What stays the same throughout the run.
    fn description(&self) -> &Description;

    /// Its fields. Those that are on request may be read only after
    /// [`prepare_fields`](Self::prepare_fields).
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

    /// Why the state at the last [`diagnose`](Self::diagnose) is not steady to within `tolerance`,
    /// however still the monitor is. A run that ends unsteady shows these words.
    fn why_unsteady(&self, _tolerance: f64) -> Option<String> {
        None
    }

    /// Collective. Those of its [watched](Description::watched) values that are no diagnostics. It is
    /// asked only while a steady state is looked for.
    fn watched_values(&self) -> Result<Diagnostics> {
        Ok(Diagnostics::default())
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

    /// The [settings](Description::settings) of a checkpoint that an earlier release wrote, in the
    /// words that this one has for them.
    fn upgraded_settings(&self, settings: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        settings.clone()
    }

    /// Its config, with the choices that a checkpoint's settings show in place of its defaults. A
    /// run is built again from that if the settings differ, and they are compared once more.
    fn with_recorded_defaults(
        &self,
        _settings: &BTreeMap<String, String>,
    ) -> Option<Box<dyn Blueprint>> {
        None
    }

    /// Collective. A hash of every owned value with its global index.
    fn state_hash(&self) -> Result<StateHash>;

    /// Where this rank's time in [`advance`](Self::advance) went.
    fn timings(&self) -> Timings;

    /// What is to be added to its [`report_file`](Description::report_file). Only rank 0 is asked.
    fn take_report(&mut self) -> String {
        String::new()
    }

    /// Has the next [`take_report`](Self::take_report) give every row again, if the report is a table
    /// of steps and the solver still knows them. Only rank 0 is asked.
    fn restart_report(&mut self) -> bool {
        false
    }

    /// Collective. The contents of its [`attachments`](Description::attachments), on rank 0. `title`
    /// heads those that are pictures.
    fn attachments(&mut self, _title: &str) -> Result<Vec<Vec<u8>>> {
        Ok(Vec::new())
    }

    /// This rank's share of each level of its mesh, the finest first.
    #[doc(hidden)]
    fn level_sizes(&self) -> Vec<LevelSize> {
        Vec::new()
    }

    /// Called once the run has ended, well or badly. A solver that knows the right result judges
    /// its own, alike on every rank.
    #[doc(hidden)]
    fn conclude(&mut self, _summary: &Summary) -> Option<Verdict> {
        None
    }
}

pub(crate) fn ends_by_itself(solver: &dyn Solver) -> bool {
    solver.steps_left().is_some() || solver.convergence().is_some()
}

/// Whether an iteration has met its tolerance.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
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
