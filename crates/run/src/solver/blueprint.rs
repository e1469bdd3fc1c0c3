//! A problem before it takes any memory.

use std::ops::Range;

use haloflux_core::comm::IntOp;
use haloflux_core::grid::{Decomposition, Domain, Grid, Levels, Split};
use haloflux_core::simd::SimdLevel;
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use haloflux_io::picture::Sketch;
use haloflux_io::{FieldInfo, Placement};
use serde::de::DeserializeOwned;

use super::Solver;
use crate::RankSpec;
use crate::context::Context;
use crate::description::Description;
use crate::settings::RunSettings;
use crate::work::Work;
use haloflux_core::memory::available_bytes;
use haloflux_input::phrases::in_bytes;

/// What a solver is set up from. A bad value is an
/// [`Error::Setting`](haloflux_core::Error::Setting) with its key.
#[doc(alias = "SolverBuilder")]
pub trait Blueprint {
    /// Collective. Checks all that can be checked in little time and memory, however large the grid.
    fn outline(&self, context: &Context) -> Result<Outline<'_>>;

    /// Collective. Sets the solver up.
    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>>;

    /// A problem that costs as much per cell on a grid of these cells, for weak scaling. `None` if
    /// its size is fixed, as by a file. A mesh gets about as many nodes as the grid has cells.
    fn with_cells(&self, _cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        None
    }

    /// A problem whose step only forms gradients and fluxes, on these levels of its mesh in a V,
    /// for the laboratory to time. `None` if it has no levels.
    fn on_levels(&self, _levels: Range<usize>) -> Option<Box<dyn Blueprint>> {
        None
    }

    /// What the laboratory times and predicts in its place, if its own steps differ in cost: a
    /// problem whose step is one iteration of its linear solver, and which never ends.
    fn proxy_problem(&self) -> Option<Box<dyn Blueprint + Sync>> {
        None
    }

    /// The parts of an iteration that the laboratory can time alone.
    #[doc(alias = "kernel_benchmarks")]
    fn routines(&self) -> Vec<Routine> {
        Vec::new()
    }

    /// The last step and the steps between checks, for a case that does not give them.
    #[doc(alias = "default_run_settings")]
    fn usual_run(&self) -> RunSettings {
        RunSettings::default()
    }
}

/// A problem whose step is one part of an iteration.
pub struct Routine {
    /// What it is called.
    pub name: &'static str,
    /// What it is to be compared with.
    pub kind: RoutineKind,
    /// The problem.
    pub blueprint: Box<dyn Blueprint>,
}

/// What a [`Routine`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineKind {
    /// Its [`Work`] is set beside the machine's limits.
    Computes,
    /// It communicates through the exchanger.
    Exchanges,
    /// It communicates in the same way under every exchanger.
    Collective,
}

/// A solver's table in a case.
pub trait SolverConfig: Blueprint + DeserializeOwned + 'static {
    /// The name of the table, and of the solver.
    const NAME: &'static str;

    /// Further tables that it reads. If there are any, the config is not its own table, but has
    /// that and each of these as a field.
    const OTHER_TABLES: &'static [&'static str] = &[];

    /// A problem for each of its kernels, small enough for one core's cache. The laboratory times
    /// them for a machine's profile, and enlarges the first when it is given no case.
    fn benchmark_cases() -> Vec<Self> {
        Vec::new()
    }
}

type MemoryModel<'a> = Box<dyn Fn(&Grid) -> Result<u64> + 'a>;

type WorkModel<'a> = Box<dyn Fn(&Grid, RankSpec) -> Result<Work> + 'a>;

/// Where a solver's values lie.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Space {
    /// In the cells of a grid.
    Grid(Placement),
    /// On the nodes of an unstructured mesh.
    #[non_exhaustive]
    Mesh {
        /// 2 or 3.
        dimensions: usize,
        /// What its points and cells take in a snapshot.
        snapshot_bytes: u64,
    },
}

impl Space {
    /// A [`Mesh`](Self::Mesh) with these parts.
    pub fn mesh(dimensions: usize, snapshot_bytes: u64) -> Self {
        Self::Mesh { dimensions, snapshot_bytes }
    }
}

impl From<Placement> for Space {
    fn from(placement: Placement) -> Self {
        Self::Grid(placement)
    }
}

/// A solver's domain, fields, memory and cost, as far as they are known before it is built.
#[non_exhaustive]
#[doc(alias = "ProblemInfo")]
pub struct Outline<'a> {
    /// As much of its description as is known.
    pub description: Description,
    /// Its cells. The nodes of a mesh are one row, of which each rank takes a stretch.
    pub domain: Domain,
    /// The finer levels within them, if there are any.
    pub levels: Option<Levels>,
    /// Where they lie.
    pub space: Space,
    /// The box round the body of a grid, in the lengths of the output. By default a slice cuts it.
    pub focus: Option<Bounds>,
    /// The fields that it can show.
    pub fields: Vec<FieldInfo>,
    /// The bytes that it takes on one rank, at most.
    pub memory: MemoryModel<'a>,
    /// What a step asks of one rank. It is not collective.
    pub work: Option<WorkModel<'a>>,
    /// Whether it heeds a [`TimeBlock`](crate::TimeBlock).
    pub blocks_time: bool,
    /// Whether it moves its values by transposes, and not by halos.
    pub transposes: bool,
    /// The bytes of a checkpoint's arrays.
    pub checkpoint_bytes: u64,
    /// A picture of the problem. It is not collective.
    pub sketch: Option<Box<dyn Fn() -> Result<Sketch> + 'a>>,
    /// The input that it came from, if that is no table of the case.
    pub source: String,
}

impl<'a> Outline<'a> {
    /// Collective. Fails if the ranks of any node need more memory than it has.
    pub fn require_memory(&self, context: &Context) -> Result<()> {
        let [needed, available] = self.node_memory(context)?;
        let what = match self.space {
            Space::Grid(_) if self.levels.is_some() => {
                format!("refined grid of {} cells", self.cells())
            }
            Space::Grid(_) => format!("{} grid", self.domain),
            Space::Mesh { .. } => format!("mesh of {} nodes", self.domain),
        };
        context.comm.agree(if needed <= available {
            Ok(())
        } else {
            Err(Error::Input(format!(
                "the {what} needs {} of memory on this machine, which has {} available\nremedy: use fewer cells, or more nodes; \
                 the command `check CASE --ranks N` tells what each rank needs",
                in_bytes(needed),
                in_bytes(available),
            )))
        })
    }

    /// Collective. What this node's ranks need, and what it has.
    pub(crate) fn node_memory(&self, context: &Context) -> Result<[u64; 2]> {
        let grid = Grid::new(context.comm, self.domain, self.split(context.tuning.split));
        let bytes =
            grid.and_then(|grid| (self.memory)(&grid.with_diagonals(context.tuning.diagonals)));
        let mut needed = [context.comm.agree(bytes)? as i64];
        let mut available = [available_bytes().map_or(i64::MAX, |bytes| bytes as i64)];
        context.comm.node_reduce(&mut needed, IntOp::Sum)?;
        context.comm.node_reduce(&mut available, IntOp::Min)?;
        Ok([needed[0] as u64, available[0] as u64])
    }

    /// An outline with no work, sketch, source or size of a checkpoint yet.
    pub fn new(
        description: Description,
        domain: Domain,
        space: impl Into<Space>,
        fields: &[FieldInfo],
        memory: impl Fn(&Grid) -> Result<u64> + 'a,
    ) -> Self {
        Self {
            description,
            domain,
            levels: None,
            focus: None,
            space: space.into(),
            fields: fields.to_vec(),
            memory: Box::new(memory),
            work: None,
            blocks_time: false,
            transposes: false,
            checkpoint_bytes: 0,
            sketch: None,
            source: String::new(),
        }
    }

    /// The case's cells or nodes, without those that a finer level covers.
    pub fn cells(&self) -> u64 {
        self.levels.as_ref().map_or(self.domain.region().len(), Levels::cells) as u64
    }

    /// The domain in the cells of its finest level, and where those lie, unless it is a mesh.
    pub fn finest_grid(&self) -> Option<(Domain, Placement)> {
        let Space::Grid(mut placement) = self.space else { return None };
        let finest =
            self.levels.as_ref().map_or(self.domain, |levels| *levels.domain(levels.count() - 1));
        let ratio = (finest.shape()[0] / self.domain.shape()[0]) as f64;
        placement.spacing = placement.spacing.map(|edge| edge / ratio);
        Some((finest, placement))
    }

    /// The axes of its grid or mesh.
    pub fn dimensions(&self) -> usize {
        match self.space {
            Space::Grid(_) => self.domain.dimensions(),
            Space::Mesh { dimensions, .. } => dimensions,
        }
    }

    /// As much of `wanted` as applies to it. A mesh is not cut along axes.
    pub fn split(&self, wanted: Split) -> Split {
        if matches!(self.space, Space::Grid(_)) { wanted } else { Split::AUTO }
    }

    /// How so many ranks share it.
    pub fn decomposition(&self, ranks: usize, wanted: Split) -> Result<Decomposition> {
        Decomposition::new(self.domain, ranks, self.split(wanted))
    }

    /// What a step asks of the rank of `grid`. Fails if the solver does not count its work.
    pub fn work_of(&self, grid: &Grid, rank: RankSpec) -> Result<Work> {
        let solver = self.description.solver;
        let unknown = || Error::Input(format!("the solver `{solver}` does not count its work"));
        self.work.as_ref().ok_or_else(unknown)?(grid, rank)
    }

    /// What a step asks of one thread that has the whole problem.
    pub fn work_alone(&self, simd: SimdLevel) -> Result<Work> {
        let grid = Grid::alone(self.domain)?;
        self.work_of(&grid, RankSpec::new(1, simd.vector_bytes()))
    }
}
