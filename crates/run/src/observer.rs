//! What a run tells as it goes.

use std::path::Path;

use crate::{Context, Description, RankPlace, Summary};

/// Hears how a run goes. Each rank has its own, and usually only that of rank 0 prints.
pub trait Observer {
    /// The run is about to make its first step.
    fn started(&mut self, _overview: &Overview) {}
    /// Some more steps are done.
    fn progressed(&mut self, _progress: &Progress) {}
    /// Something has gone amiss with its files, and the run goes on.
    fn warned(&mut self, _warning: &str) {}
    /// The run has ended, well or badly, and its summary is written.
    fn ended(&mut self, _summary: &Summary) {}
}

/// An observer that does nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Observer for Silent {}

/// What is about to run.
#[non_exhaustive]
pub struct Overview<'a> {
    /// The solver's own account.
    pub description: &'a Description,
    /// The ranks, threads and tuning.
    pub context: &'a Context<'a>,
    /// Where each rank runs. Only rank 0 is told.
    pub placement: &'a [RankPlace],
    /// Ranks along x, y and z.
    pub decomposition: [usize; 3],
    /// The variation of the monitor at which it is steady, if it is to stop there.
    pub steady_tolerance: Option<f64>,
    /// The checkpoint from which it goes on.
    pub resumed_from: Option<&'a Path>,
    /// Warnings about its checkpoints and its disk.
    pub warnings: &'a [String],
    /// Where it writes.
    pub folder: &'a Path,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Steps made.
    pub step: u64,
    /// The step at which it will end, once that can be said.
    pub expected_end: Option<u64>,
    /// Whether that is a guess, as for a run to a steady state.
    pub is_end_a_guess: bool,
    /// The speed so far.
    pub updates_per_second: f64,
    /// The solver's monitor at the last check.
    pub monitor: f64,
    /// Its variation over the last quarter of the run, if that is watched and known.
    pub variation: Option<f64>,
}
