//! All that a run writes as it goes, and how that goes on after a restart.

mod checks;
mod pictures;
mod plan;
mod probes;
mod profiles;
mod report;
mod tables;

pub(crate) use plan::OutputPlan;

use std::collections::BTreeMap;
use std::path::Path;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_io::checkpoint::LoopState;
use haloflux_io::export::Export;
use haloflux_io::picture::{CAN_DRAW, Curve, Figure, Panel, Stroke};
use haloflux_io::{SeriesIndex, Table, View, WallSurface, vtk};

use crate::Solver;
use crate::diagnostics::Diagnostics;
use tables::Tables;

const HISTORY_PLOT: &str = "history.png";

const MOST_PLOTTED_ROWS: u64 = 2000;
/// More panels could not be read.
const MOST_PLOTTED_COLUMNS: usize = 48;

/// Only rank 0 has the tables and the indices.
pub(crate) struct Output<'a> {
    comm: &'a dyn Comm,
    plan: &'a OutputPlan,
    folder: &'a Path,
    /// It heads the pictures.
    name: &'a str,
    /// The step and time of each output so far.
    outputs: Vec<(u64, f64)>,
    /// What each export holds, in earlier jobs too.
    export_contents: BTreeMap<String, String>,
    tables: Tables,
    /// The headings of the history.
    columns: Vec<String>,
    /// The series for ParaView, and then that of each export, as far as they have any.
    indices: Vec<Option<SeriesIndex>>,
    /// The series of the walls, if they move.
    wall_index: Option<SeriesIndex>,
}

impl<'a> Output<'a> {
    /// Collective. Drops whatever was written after the solver's present step, which is at `progress`.
    pub fn open(
        comm: &'a dyn Comm,
        plan: &'a OutputPlan,
        (folder, name): (&'a Path, &'a str),
        solver: &mut dyn Solver,
        progress: &LoopState,
    ) -> Result<Self> {
        let contents = progress.exports.clone().into_iter().chain(plan.export_contents.clone());
        let mut output = Self {
            comm,
            plan,
            folder,
            name,
            outputs: progress.outputs.clone(),
            export_contents: contents.collect(),
            tables: Tables::default(),
            columns: Vec::new(),
            indices: Vec::new(),
            wall_index: None,
        };
        comm.on_root(|| {
            let next_output = output.next_output(solver.step());
            output.tables = Tables::open(folder, &plan.probes, solver, progress, next_output)?;
            if solver.step() > 0 { output.start_indices(solver) } else { Ok(()) }
        })?;
        Ok(output)
    }

    /// Collective. Opens the history at the first check, whose diagnostics name its columns. Gives
    /// rank 0 the warnings about all tables.
    pub fn start_history(&mut self, step: u64, diagnostics: &Diagnostics) -> Result<Vec<String>> {
        self.columns = diagnostics.0.iter().map(|entry| entry.0.clone()).collect();
        let heading = Table::heading(&self.columns);
        self.comm.on_root(|| self.tables.open_history(self.folder, &heading, step))?;
        Ok(std::mem::take(&mut self.tables.warnings))
    }

    /// Collective. Adds to the history and the point probes.
    pub fn record_check(&mut self, solver: &dyn Solver, diagnostics: &Diagnostics) -> Result<()> {
        let row = [(&[][..], diagnostics.0.iter().map(|entry| entry.1).collect())];
        let append = |table: &mut Table| table.append(solver.step(), solver.time(), row);
        self.comm.agree(self.tables.history.as_mut().map_or(Ok(()), append))?;
        self.plan.probes.points.record(self.comm, solver, &mut self.tables.points)
    }

    /// Collective. Writes the fields, the pictures and the line probes, unless this step has them.
    pub fn write(&mut self, solver: &mut dyn Solver) -> Result<()> {
        let (comm, plan, step) = (self.comm, self.plan, solver.step());
        if self.has_written(step) {
            return Ok(());
        }
        if !plan.profiles.is_empty()
            || plan.used_fields().any(|field| solver.view().fields()[field].is_on_request)
        {
            solver.prepare_fields()?;
        }
        let wants_surface = plan.writes_surface && solver.description().has_surface;
        let walls = wants_surface.then(|| solver.hooks().surface()).transpose()?.flatten();
        if let Some(walls) = walls.as_ref().filter(|_| plan.keeps_surfaces(solver.description())) {
            vtk::write_wall_snapshot(comm, walls, plan.writers, self.folder, step)?;
        }
        let view = solver.view();
        if !plan.fields.is_empty() {
            vtk::write_snapshot(comm, view, (&plan.fields, plan.writers), self.folder, step)?;
        }
        if let View::Grid(grid) = view {
            let write = |export: &Export| export.write(comm, grid, plan.writers, self.folder, step);
            plan.exports.iter().try_for_each(write)?;
            plan.profiles.write(comm, grid, self.folder)?;
        }
        plan.probes.lines.record(comm, solver, &mut self.tables.lines)?;
        self.outputs.push((step, solver.time()));
        comm.on_root(|| self.list_last_output(solver))?;
        let mut title = format!("{}, step {step}", self.name);
        // Steady solvers, and lattice units, count time in steps.
        if solver.time() != step as f64 {
            title += &format!(", t = {}", haloflux_input::phrases::short(solver.time()));
        }
        for picture in &plan.pictures {
            picture.write(comm, view, &title, self.folder)?;
        }
        if let Some(walls) = walls {
            let [file, picture] = WallSurface::FILES.map(|name| self.folder.join(name));
            vtk::write_walls(comm, &walls, &file, plan.writers)?;
            CAN_DRAW.then(|| walls.draw(comm, &title, &picture)).transpose()?;
        }
        let names = solver.description().attachments.clone();
        let shares = comm.agree(solver.hooks().attachments(&title))?;
        for (nth, name) in
            names.iter().enumerate().take(comm.range(shares.len() as i64)?[1] as usize)
        {
            let share = shares.get(nth).map_or(&[][..], Vec::as_slice);
            haloflux_io::replace_by_shares(comm, &self.folder.join(name), share)?;
        }
        Ok(())
    }

    /// Collective. Adds to the solver's own file, if it has one.
    pub fn extend_report(&mut self, solver: &mut dyn Solver) -> Result<()> {
        if solver.description().report_file.is_none() {
            return Ok(());
        }
        let report = self.tables.report.as_mut();
        self.comm
            .agree(report.map_or(Ok(()), |report| report.append(&solver.hooks().take_report())))
    }

    /// Collective. Makes the tables last, and tells how far the files have come.
    pub fn progress(&mut self, solver: &dyn Solver) -> Result<LoopState> {
        let (report, step) = (solver.description().report_file, solver.step());
        let next_output = self.next_output(step);
        let rows = self.comm.on_root(|| self.tables.sync(report, step, next_output))?;
        let rows =
            self.comm.broadcast(&serde_json::to_vec(&rows).expect("it has only string keys"))?;
        let mut progress = LoopState::default();
        progress.rows = serde_json::from_slice(&rows).expect("rank 0 has just written it");
        (progress.outputs, progress.exports) = (self.outputs.clone(), self.export_contents.clone());
        Ok(progress)
    }

    /// Collective. Makes the tables last, and plots each column of the history that varies.
    pub fn finish(&mut self, solver: &dyn Solver) -> Result<()> {
        self.progress(solver)?;
        let plot = |table: &Table| {
            let (mut rows, columns) = (table.thinned_rows(MOST_PLOTTED_ROWS)?, &self.columns);
            rows.retain(|row| row.len() == 2 + columns.len());
            let across = if rows.iter().all(|row| row[0] == row[1]) { "step" } else { "time" };
            let varies = |nth: usize| rows.iter().any(|row| row[nth] != rows[0][nth]);
            let varying = (2..).zip(columns).filter(|&(nth, _)| varies(nth));
            let panel = |(nth, column): (usize, &String)| {
                let points = rows.iter().map(|row| [row[1], row[nth]]);
                Panel::new(across, column, vec![Curve::new("", Stroke::Line, points)])
            };
            match varying.take(MOST_PLOTTED_COLUMNS).map(panel).collect::<Vec<_>>() {
                panels if panels.is_empty() => Ok(()),
                panels => Figure::new(self.name, panels).write(&self.folder.join(HISTORY_PLOT)),
            }
        };
        let history = self.tables.history.as_ref().filter(|_| self.plan.plots_history);
        self.comm.agree(history.map_or(Ok(()), plot))
    }

    fn has_written(&self, step: u64) -> bool {
        self.outputs.last().is_some_and(|output| output.0 == step)
    }

    /// The first step from `step` on that has no output yet.
    fn next_output(&self, step: u64) -> u64 {
        step + u64::from(self.has_written(step))
    }

    fn start_indices(&mut self, solver: &dyn Solver) -> Result<()> {
        let series =
            (!self.plan.fields.is_empty()).then(|| vtk::start_series(self.folder, &self.outputs));
        self.indices = vec![series.transpose()?];
        let keeps_surfaces = self.plan.keeps_surfaces(solver.description());
        self.wall_index = keeps_surfaces
            .then(|| vtk::start_wall_series(self.folder, &self.outputs))
            .transpose()?;
        let View::Grid(grid) = solver.view() else { return Ok(()) };
        for export in &self.plan.exports {
            self.indices.push(export.start_index(grid, self.folder, &self.outputs)?);
        }
        Ok(())
    }

    fn list_last_output(&mut self, solver: &dyn Solver) -> Result<()> {
        let ([series, others @ ..], Some(&last)) = (&mut self.indices[..], self.outputs.last())
        else {
            return self.start_indices(solver);
        };
        series.iter_mut().try_for_each(|series| vtk::list(series, self.folder, last))?;
        self.wall_index
            .iter_mut()
            .try_for_each(|walls| vtk::list_walls(walls, self.folder, last))?;
        let View::Grid(grid) = solver.view() else { return Ok(()) };
        for (export, index) in self.plan.exports.iter().zip(others) {
            index.iter_mut().try_for_each(|index| export.list(index, grid, last))?;
        }
        Ok(())
    }
}
