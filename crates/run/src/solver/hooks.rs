//! What only some solvers have to tell the run loop.

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_io::WallSurface;

use super::blueprint::Blueprint;
use crate::diagnostics::Diagnostics;
use crate::summary::{Summary, Verdict};

/// The parts of a [`Solver`](crate::solver::Solver) that are all optional: further results and files, its own
/// word on steadiness, and the upgrade of older checkpoints.
pub trait Hooks {
    /// Measures of the whole run so far, such as means, for its summary.
    fn statistics(&self) -> Diagnostics {
        Diagnostics::default()
    }

    /// The warnings from the last sound [`diagnose`](crate::solver::Solver::diagnose), each with its remedy.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Collective. Whether the run ends at this step, alike on all ranks. It is asked at every regular
    /// check, after [`diagnose`](crate::solver::Solver::diagnose).
    fn ends_here(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Why the state at the last [`diagnose`](crate::solver::Solver::diagnose) is not steady to within `tolerance`,
    /// however still the monitor is. A run that ends unsteady shows these words.
    fn why_unsteady(&self, _tolerance: f64) -> Option<String> {
        None
    }

    /// Collective. The [watched](crate::description::Description::watched) values that are no diagnostics. It is
    /// asked only while a steady state is looked for.
    fn watched_values(&self) -> Result<Diagnostics> {
        Ok(Diagnostics::default())
    }

    /// What is to be added to its [`report_file`](crate::description::Description::report_file). Only rank 0 is asked.
    fn take_report(&mut self) -> String {
        String::new()
    }

    /// Has the next [`take_report`](Self::take_report) give every row again, if the report is a table
    /// of steps and the solver still knows them. Only rank 0 is asked.
    fn restart_report(&mut self) -> bool {
        false
    }

    /// Collective. This rank's share of each of its [`attachments`](crate::description::Description::attachments), if it has
    /// any. A file is the shares in order of rank. `title` heads those that are pictures.
    fn attachments(&mut self, _title: &str) -> Result<Vec<Vec<u8>>> {
        Ok(Vec::new())
    }

    /// Collective. This rank's share of its walls, if it [has any](crate::description::Description::has_surface).
    fn surface(&mut self) -> Result<Option<WallSurface>> {
        Ok(None)
    }

    /// Called once the run has ended, well or badly. A solver that knows the right result judges
    /// its own, alike on every rank.
    fn conclude(&mut self, _summary: &Summary) -> Option<Verdict> {
        None
    }

    /// The [settings](crate::description::Description::settings) of a checkpoint that an earlier release wrote, in the
    /// words that this one has for them.
    fn upgraded_settings(&self, settings: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        settings.clone()
    }

    /// The solver's config, with its defaults replaced by the values in a checkpoint's settings. If the
    /// settings differ on a resume, the solver is built again from this, and they are compared once more.
    fn with_recorded_defaults(
        &self,
        _settings: &BTreeMap<String, String>,
    ) -> Option<Box<dyn Blueprint>> {
        None
    }
}

impl Hooks for () {}
