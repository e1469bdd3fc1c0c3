//! What a run will need, worked out before it takes any of it.

use std::path::Path;

use haloflux_core::grid::{Grid, Split};
use haloflux_core::memory::process_bytes;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::in_bytes;
use haloflux_io::View;
use serde::Serialize;

use crate::disk::{DiskNeeds, disk_warning};
use crate::output::OutputPlan;
use crate::solver::{Blueprint, Outline, Space, ends_by_itself};
use crate::{Context, Description, OutputSettings, RunSettings};

/// The program's code, and the buffers of its files.
const RUN_BYTES: u64 = 5 << 20;
/// On rank 0, for the samples and pixels of a large picture.
const PICTURE_BYTES: u64 = 8 << 20;
/// A larger set-up is no longer quick.
const MOST_REHEARSED_BYTES: u64 = 4 << 30;
const MOST_PLANNED_RANKS: usize = 1 << 24;

/// The needs of a run. Its fields are the keys of `check.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// The solver's name.
    pub solver: &'static str,
    /// The cells of the grid, or the nodes of the mesh.
    pub cells: u64,
    /// The number of ranks.
    pub ranks: usize,
    /// Ranks along x, y and z.
    pub decomposition: [usize; 3],
    /// The cells of the largest rank, along x, y and z.
    pub largest_part: [usize; 3],
    /// The peak resident memory of the largest rank, without what an MPI library takes.
    pub peak_memory_bytes: u64,
    /// The arrays of one checkpoint.
    pub checkpoint_bytes: u64,
    /// The fields of one output.
    pub output_bytes: u64,
    /// How many outputs there are at most, if the last step is known.
    pub outputs: Option<u64>,
    /// All outputs, or the first if their number is not known, and three checkpoints if it writes any.
    pub disk_bytes: u64,
    /// Whether the solver was set up too. One that is too large for that is checked only in outline.
    pub is_set_up: bool,
    /// What is allowed but likely unwanted.
    pub warnings: Vec<String>,
    /// Whether the counts are of a mesh's nodes.
    pub is_mesh: bool,
    /// The solver's own account.
    #[serde(skip)]
    pub description: Description,
}

/// What a dry run is to assume.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DryRun {
    /// The ranks of the real run, which may be elsewhere. By default, those that are here.
    pub ranks: Option<usize>,
    /// Their arrangement.
    pub split: Split,
    /// The step at which it stops, in place of the case's last.
    pub stop_step: Option<u64>,
}

/// A case that has passed the checks that take no memory.
pub(crate) struct Checked<'b> {
    pub outline: Outline<'b>,
    pub settings: RunSettings,
    pub output: OutputPlan,
}

impl<'b> Checked<'b> {
    /// Collective. A bad value's key starts with `run` or `output`, or is the blueprint's.
    pub fn new(
        context: &Context,
        blueprint: &'b dyn Blueprint,
        settings: RunSettings,
        output: &OutputSettings,
    ) -> Result<Self> {
        settings.validate().map_err(|error| error.within("run"))?;
        let outline = context.comm.agree(blueprint.outline(&context.for_run(&settings)))?;
        if let Some(key) = settings.steady_tolerance.and(outline.description.tolerance_key) {
            let problem = format!("this solver stops by its residual: set `{key}` instead");
            return Err(Error::setting("run.steady_tolerance", problem));
        }
        let output = OutputPlan::new(output, &outline).map_err(|error| error.within("output"))?;
        Ok(Self { outline, settings, output })
    }

    /// Collective. Sets the solver up too, and drops it, if that is quick. Of a mesh, rank 0 then
    /// gets a picture with this title.
    pub fn forecast(
        &self,
        context: &Context,
        blueprint: &dyn Blueprint,
        dry: DryRun,
        title: &str,
    ) -> Result<(Forecast, Option<Vec<u8>>)> {
        let (comm, domain) = (context.comm, self.outline.domain);
        let ranks = dry.ranks.unwrap_or(comm.size());
        if ranks > MOST_PLANNED_RANKS {
            let problem = format!("at most {MOST_PLANNED_RANKS} ranks can be planned, not {ranks}");
            return Err(Error::Input(problem));
        }
        let decomposition = self.outline.decomposition(ranks, dry.split)?;
        // The last rank has the most cells along every axis.
        let largest = Grid::of_rank(decomposition.clone(), ranks - 1);
        let is_mesh = matches!(self.outline.space, Space::Mesh { .. });
        let samples =
            if is_mesh { u64::MAX } else { 32 * (domain.shape()[0] * domain.shape()[1]) as u64 };
        let pictures = if self.output.has_pictures() { PICTURE_BYTES.min(samples) } else { 0 };
        let memory = &self.outline.memory;
        // The first rank reads a whole mesh.
        let first = is_mesh.then(|| memory(&Grid::of_rank(decomposition.clone(), 0)));
        let solver_bytes = memory(&largest)?.max(first.transpose()?.unwrap_or(0));
        let peak_memory_bytes = solver_bytes + process_bytes().unwrap_or(0) + RUN_BYTES + pictures;

        let [needed, available] = self.outline.node_memory(context)?;
        if dry.ranks.is_none() {
            self.outline.require_memory(context)?;
        }
        let is_set_up =
            comm.total(u64::from(needed > MOST_REHEARSED_BYTES.min(available / 2)))? == 0;
        let (mut description, mut has_own_end, mut cells) =
            (self.outline.description.clone(), true, None);
        if is_set_up {
            let solver = comm.agree(blueprint.build(&context.for_run(&self.settings)))?;
            (description, has_own_end) = (solver.description().clone(), ends_by_itself(&*solver));
            if let View::Mesh(mesh) = solver.view() {
                self.output.locate(comm, mesh)?;
                cells = self.output.first_section().of_cells(comm, mesh, title)?;
            }
        }
        let last_step = dry.stop_step.or(self.settings.steps);
        self.settings.require_an_end(last_step.is_some() || has_own_end)?;
        let idle = decomposition.chunks().filter(|chunk| chunk.cells.is_empty()).count();
        let mut warnings = description.warnings.clone();
        if idle > 0 {
            warnings.push(format!(
                "{idle} of the ranks get no cell: choose a rank count with smaller factors"
            ));
        }
        if peak_memory_bytes > available {
            let size = in_bytes(available);
            warnings.push(format!(
                "one rank needs more than the {size} that this machine has available"
            ));
        }
        let needs = self.disk_needs();
        let forecast = Forecast {
            solver: description.solver,
            cells: self.outline.cells(),
            ranks,
            decomposition: decomposition.parts(),
            largest_part: largest.chunk().cells.shape(),
            peak_memory_bytes,
            checkpoint_bytes: needs.checkpoint_bytes,
            output_bytes: needs.output_bytes,
            outputs: needs.outputs(0, last_step),
            disk_bytes: needs.total(0, last_step, self.settings.checkpoint_every > 0),
            is_set_up,
            warnings,
            is_mesh,
            description,
        };
        Ok((forecast, cells))
    }

    pub fn disk_needs(&self) -> DiskNeeds {
        DiskNeeds {
            checkpoint_bytes: self.outline.checkpoint_bytes,
            output_bytes: self.output.bytes,
            every: self.output.every,
        }
    }
}

impl Forecast {
    /// A warning, if the run's files would not fit into `folder`.
    pub fn disk_warning(&self, folder: &Path) -> Option<String> {
        disk_warning(self.disk_bytes, folder)
    }
}
