//! All that a run writes as it goes, and how that goes on after a restart.

mod pictures;
mod plan;
mod probes;

pub(crate) use plan::OutputPlan;

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::LoopState;
use haloflux_io::export::Export;
use haloflux_io::picture::{Curve, Figure, Panel, Stroke};
use haloflux_io::{Table, View, append_text, replace_file, vtk};

use crate::{Diagnostics, Solver};
use probes::{LINES_FILE, POINTS_FILE};

pub(crate) const HISTORY_FILE: &str = "history.csv";
const HISTORY_PLOT: &str = "history.png";
/// Stands for the snapshots in the folder of that name, among the names of a run's files.
pub(crate) const SNAPSHOTS: &str = "fields/";

const MOST_PLOTTED_ROWS: usize = 2000;

/// Only rank 0 has the tables.
pub(crate) struct Output<'a> {
    comm: &'a dyn Comm,
    plan: &'a OutputPlan,
    folder: &'a Path,
    /// It heads the pictures.
    name: &'a str,
    /// The step and time of each output so far.
    outputs: Vec<(u64, f64)>,
    /// Those of earlier jobs too.
    export_contents: BTreeMap<String, String>,
    history: Option<(Table, Vec<String>)>,
    points: Option<Table>,
    lines: Option<Table>,
    report_bytes: u64,
}

impl<'a> Output<'a> {
    /// Collective. Drops whatever was written after the solver's present step, which is at `progress`.
    pub fn open(
        comm: &'a dyn Comm,
        plan: &'a OutputPlan,
        (folder, name): (&'a Path, &'a str),
        solver: &dyn Solver,
        progress: &LoopState,
    ) -> Result<Self> {
        let mut output = Self {
            comm,
            plan,
            folder,
            name,
            outputs: progress.outputs.clone(),
            export_contents: progress
                .exports
                .clone()
                .into_iter()
                .chain(plan.export_contents.clone())
                .collect(),
            history: None,
            points: None,
            lines: None,
            report_bytes: 0,
        };
        let step = solver.step();
        comm.on_root(|| {
            output.points =
                plan.probes.points.open(&folder.join(POINTS_FILE), solver.view(), step)?;
            output.lines = plan.probes.lines.open(
                &folder.join(LINES_FILE),
                solver.view(),
                step + u64::from(output.has_written(step)),
            )?;
            if let Some(path) = solver.description().report_file.map(|file| folder.join(file)) {
                retire_other_table(&path, &solver.description().report_heading)
                    .map_err(Error::writing(&path))?;
                output.report_bytes =
                    shorten(&path, progress.report_bytes).map_err(Error::writing(&path))?;
            }
            if step > 0 { output.write_indices(solver) } else { Ok(()) }
        })?;
        Ok(output)
    }

    /// Collective. Opens the history at the first check, whose diagnostics name its columns.
    pub fn start_history(&mut self, step: u64, diagnostics: &Diagnostics) -> Result<()> {
        let columns: Vec<_> = diagnostics.0.iter().map(|entry| entry.0.as_str()).collect();
        let table =
            self.comm.on_root(|| Table::open(&self.folder.join(HISTORY_FILE), &columns, step))?;
        self.history = table.map(|table| (table, columns.into_iter().map(str::to_owned).collect()));
        Ok(())
    }

    /// Collective. Adds to the history and the point probes.
    pub fn record_check(&mut self, solver: &dyn Solver, diagnostics: &Diagnostics) -> Result<()> {
        let row = [(&[][..], diagnostics.0.iter().map(|entry| entry.1).collect())];
        self.comm.agree(
            self.history
                .as_mut()
                .map_or(Ok(()), |(table, _)| table.append(solver.step(), solver.time(), row)),
        )?;
        self.plan.probes.points.record(self.comm, solver, &mut self.points)
    }

    /// Collective. Writes the fields, the pictures and the line probes, unless this step has them.
    pub fn write(&mut self, solver: &mut dyn Solver) -> Result<()> {
        let (comm, plan, step) = (self.comm, self.plan, solver.step());
        if self.has_written(step) {
            return Ok(());
        }
        if plan.used_fields().any(|field| solver.view().fields()[field].is_on_request) {
            solver.prepare_fields()?;
        }
        let view = solver.view();
        if !plan.fields.is_empty() {
            vtk::write_snapshot(comm, view, &plan.fields, self.folder, step)?;
        }
        if let View::Grid(grid) = view {
            let write = |export: &Export| export.write(comm, grid, plan.writers, self.folder, step);
            plan.exports.iter().try_for_each(write)?;
        }
        plan.probes.lines.record(comm, solver, &mut self.lines)?;
        self.outputs.push((step, solver.time()));
        comm.on_root(|| self.write_indices(solver))?;
        let mut title = format!("{}, step {step}", self.name);
        // Steady solvers, and lattice units, count time in steps.
        if solver.time() != step as f64 {
            title += &format!(", t = {}", crate::phrases::short(solver.time()));
        }
        plan.pictures
            .iter()
            .try_for_each(|picture| picture.write(comm, view, &title, self.folder))?;
        let names = solver.description().attachments.clone();
        if !names.is_empty() {
            let mut files = names.iter().zip(comm.agree(solver.attachments(&title))?);
            comm.on_root(|| {
                files.try_for_each(|(name, all)| replace_file(&self.folder.join(name), all))
            })?;
        }
        Ok(())
    }

    /// Collective. Adds to the solver's own file, if it has one.
    pub fn extend_report(&mut self, solver: &mut dyn Solver) -> Result<()> {
        let Some(file) = solver.description().report_file else { return Ok(()) };
        let added = self.comm.on_root(|| {
            let heading =
                if self.report_bytes == 0 { &solver.description().report_heading } else { "" };
            let text = heading.to_owned() + &solver.take_report();
            append_text(&self.folder.join(file), &text).map(|()| text.len() as u64)
        })?;
        self.report_bytes += added.unwrap_or(0);
        Ok(())
    }

    /// Collective. Makes the tables last, and tells how far the files have come.
    pub fn progress(&self) -> Result<LoopState> {
        let tables =
            self.history.iter().map(|(table, _)| table).chain(&self.points).chain(&self.lines);
        self.comm.agree(tables.into_iter().try_for_each(Table::sync))?;
        let mut progress = LoopState::default();
        (progress.outputs, progress.report_bytes) =
            (self.outputs.clone(), self.comm.total(self.report_bytes)?);
        progress.exports = self.export_contents.clone();
        Ok(progress)
    }

    /// Collective. Plots each column of the history that varies.
    pub fn plot_history(&self) -> Result<()> {
        let plot = |(table, columns): &(Table, Vec<String>)| {
            let rows: Vec<_> = table
                .thinned_rows(MOST_PLOTTED_ROWS)?
                .into_iter()
                .filter(|row| row.len() == 2 + columns.len())
                .collect();
            let across = if rows.iter().all(|row| row[0] == row[1]) { "step" } else { "time" };
            let varying = (2..)
                .zip(columns)
                .filter(|&(nth, _)| rows.iter().any(|row| row[nth] != rows[0][nth]));
            let panel = |(nth, column): (usize, &String)| {
                Panel::new(
                    across,
                    column,
                    vec![Curve::new("", Stroke::Line, rows.iter().map(|row| [row[1], row[nth]]))],
                )
            };
            match varying.map(panel).collect::<Vec<_>>() {
                panels if panels.is_empty() => Ok(()),
                panels => Figure::new(self.name, panels).write(&self.folder.join(HISTORY_PLOT)),
            }
        };
        self.comm
            .agree(self.history.as_ref().filter(|_| self.plan.plots_history).map_or(Ok(()), plot))
    }

    fn has_written(&self, step: u64) -> bool {
        self.outputs.last().is_some_and(|output| output.0 == step)
    }

    fn write_indices(&self, solver: &dyn Solver) -> Result<()> {
        if !self.plan.fields.is_empty() {
            vtk::write_series(self.folder, &self.outputs)?;
        }
        let View::Grid(grid) = solver.view() else { return Ok(()) };
        let write = |export: &Export| export.write_index(grid, self.folder, &self.outputs);
        self.plan.exports.iter().try_for_each(write)
    }
}

/// Cuts a file to at most `len` bytes, and gives its length.
fn shorten(path: &Path, len: u64) -> io::Result<u64> {
    let file = OpenOptions::new().append(true).create(true).open(path)?;
    let len = len.min(file.metadata()?.len());
    file.set_len(len).map(|()| len)
}

/// Moves a CSV file aside, to end in `.old`, if its columns are not those of `heading`.
fn retire_other_table(path: &Path, heading: &str) -> io::Result<()> {
    let is_table = path.extension().is_some_and(|ending| ending == "csv");
    let Some(file) = is_table.then(|| File::open(path).ok()).flatten() else { return Ok(()) };
    let first = BufReader::new(file).lines().next().and_then(|line| line.ok()).unwrap_or_default();
    // A crash may have cut the heading short.
    match heading.starts_with(first.trim_start_matches('\u{feff}')) {
        true => Ok(()),
        false => std::fs::rename(path, path.with_extension("csv.old")),
    }
}
