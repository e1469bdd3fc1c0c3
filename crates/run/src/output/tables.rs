//! The history, the probes and the solver's report, which are kept in step with the checkpoints.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::LoopState;
use haloflux_io::{Table, if_found, set_aside};

use super::probes::{LINES_FILE, POINTS_FILE, Probes};
use super::report::ReportFile;
use crate::Solver;
use crate::folder::HISTORY_FILE;

/// Only rank 0 opens them.
#[derive(Default)]
pub(super) struct Tables {
    pub history: Option<Table>,
    pub points: Option<Table>,
    pub lines: Option<Table>,
    pub report: Option<ReportFile>,
    /// The rows that each had at the checkpoint.
    recorded: BTreeMap<String, u64>,
    /// About what they have lost, and what was set aside.
    pub warnings: Vec<String>,
}

impl Tables {
    /// Opens all but the history at the solver's step. The probes' lines go on from `next_output`.
    pub fn open(
        folder: &Path,
        probes: &Probes,
        solver: &mut dyn Solver,
        progress: &LoopState,
        next_output: u64,
    ) -> Result<Self> {
        let mut tables = Self { recorded: progress.rows.clone(), ..Self::default() };
        let step = solver.step();
        if progress.is_version_1() {
            // Version 1 counted no rows, but a history has one for each check.
            tables.recorded.insert(HISTORY_FILE.into(), step.min(1));
        }
        let points = probes.points.open(&folder.join(POINTS_FILE), solver.view(), step)?;
        let lines = probes.lines.open(&folder.join(LINES_FILE), solver.view(), next_output)?;
        [&points, &lines].into_iter().flatten().for_each(|table| tables.review(table));
        (tables.points, tables.lines) = (points, lines);
        let Some(name) = solver.description().report_file else { return Ok(tables) };
        let report = ReportFile::open(folder, name, solver, progress)?;
        tables.tell_of(&folder.join(name), report.set_aside.as_ref(), report.is_whole);
        // Version 1 does not tell what its coefficients referred to, so other rows are the only sign.
        if report.set_aside.is_some() && progress.is_version_1() {
            let history = folder.join(HISTORY_FILE);
            let moved = if_found(set_aside(&history)).map_err(Error::writing(&history))?;
            tables.tell_of(&history, moved.as_ref(), true);
            tables.recorded.retain(|_, _| moved.is_none());
        }
        Ok(Self { report: Some(report), ..tables })
    }

    pub fn open_history(&mut self, folder: &Path, heading: &str, step: u64) -> Result<()> {
        let table = Table::open(&folder.join(HISTORY_FILE), heading, step)?;
        self.review(&table);
        self.history = Some(table);
        Ok(())
    }

    fn review(&mut self, table: &Table) {
        let recorded = self.recorded.get(&name_of(table)).copied().unwrap_or(0);
        let is_whole = table.rows_before(u64::MAX) >= recorded;
        self.tell_of(table.path(), table.set_aside.as_ref(), is_whole);
    }

    fn tell_of(&mut self, path: &Path, set_aside: Option<&PathBuf>, is_whole: bool) {
        let path = path.display();
        self.warnings.extend(match set_aside {
            Some(old) => Some(format!(
                "{path} differs from what this run would have written, so it is started anew, and kept as {}",
                old.display()
            )),
            None if is_whole => None,
            None => Some(format!("{path} has lost rows from before the checkpoint, so it has a gap")),
        });
    }

    /// Makes them last, and notes their rows for a checkpoint at `step`.
    pub fn sync(
        &mut self,
        report: Option<&str>,
        step: u64,
        next_output: u64,
    ) -> Result<BTreeMap<String, u64>> {
        let tables = [(&self.history, step), (&self.points, step), (&self.lines, next_output)];
        for (table, step) in tables {
            let Some(table) = table else { continue };
            table.sync()?;
            self.recorded.insert(name_of(table), table.rows_before(step));
        }
        if let Some((report, name)) = self.report.as_ref().zip(report) {
            report.sync()?;
            self.recorded.insert(name.into(), report.lines);
        }
        Ok(self.recorded.clone())
    }
}

fn name_of(table: &Table) -> String {
    table.path().file_name().unwrap_or_default().display().to_string()
}
