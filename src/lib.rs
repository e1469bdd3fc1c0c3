//! Distributed flow simulation on one exchange layer.
//!
//! [`launch`] starts a job's ranks, under MPI or as threads. [`grid`] splits a domain over them, and a
//! [`stencil`] updates its fields. [`krylov`], [`multigrid`], [`sparse`], [`fft`] and [`particles`] build on
//! those. Below them, [`exchange`] serves a mesh of your own, and [`transpose`] gives each rank whole
//! lines. This is a whole distributed program:
//!
//! ```no_run
#![doc = include_str!("../examples/heat.rs")]
//! ```
//!
//! # Collective calls
//!
//! A call whose description starts with *Collective* must be made by every rank of its communicator, in
//! the same order, and may wait for the others. Every other call is local: it waits for no other rank.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | none | Grids, exchanges, stencils, linear solvers, Fourier transforms, particles and in-process ranks |
//! | `mpi` | MPI's ranks and exchangers. It needs an MPI library and libclang |
//! | `run` | The run loop, with its cases, output and checkpoints |
//! | `pictures` | PNG pictures in a run's output, with `run`. It compiles a plotting library and a font |
//! | `command` | `main`, the command line for a solver of your own, with `pictures` |
//! | `mesh` | Unstructured meshes, with `run` |
//! | `lbm`, `hydro`, `fv`, `fem`, `dns`, `rock` | That solver, with `run` |
//! | `cli`, the default | All solvers, the laboratory and the command |
//!
//! # Writing a solver
//!
//! The built-in solvers use nothing that these pages do not list. A solver on a grid is shortest as a
//! [`Model`](run::Model). One with its own storage, or on a [`mesh`], has three parts:
//!
//! | Part | Implements | Does |
//! |---|---|---|
//! | Its config | [`SolverConfig`](run::SolverConfig), [`Blueprint`](run::Blueprint) | Checks its keys with [`input`], tells its size in an [`Outline`](run::Outline), and builds the solver |
//! | The solver | [`Solver`](run::Solver), and for extras [`Hooks`](run::Hooks) | Advances, measures, and registers its state for checkpoints |
//! | Its fields | [`GridFields`](run::GridFields) or [`MeshFields`](run::MeshFields) | Shows values to output, pictures and probes |
//!
//! [`main_of_solver`] gives it a command line. Its kernels can use [`simd`] and [`team`].
//!
//! # Stability
//!
//! What these pages list keeps working in later releases. The crates named `haloflux-*` are this
//! one's parts, and their other items may change. Make a config by its constructor or `default()`,
//! and then set its fields: later releases add more. Use [`ndarray`], [`rayon`], [`bytemuck`] and `mpi` through
//! this crate, so that their versions are the ones that its signatures name.

#![forbid(unsafe_code)]

use std::process::ExitCode;

pub use haloflux_comm::{CommOptions, LaunchOptions, launch_with};
#[cfg(feature = "mpi")]
pub use haloflux_comm::{MpiComm, mpi};
#[cfg(feature = "command")]
pub use haloflux_command::{main, main_of_solver};
#[doc(inline)]
pub use haloflux_core::sorting;
#[doc(inline)]
pub use haloflux_core::{Error, Result, Timings, exchange, grid, simd, space, timed, transpose};
#[doc(no_inline)]
pub use haloflux_core::{bytemuck, ndarray, rayon};
#[cfg(feature = "dns")]
#[doc(inline)]
pub use haloflux_dns as dns;
#[cfg(feature = "fem")]
#[doc(inline)]
pub use haloflux_fem as fem;
#[cfg(feature = "fv")]
#[doc(inline)]
pub use haloflux_fv as fv;
#[cfg(feature = "hydro")]
#[doc(inline)]
pub use haloflux_hydro as hydro;
#[cfg(feature = "run")]
#[doc(inline)]
pub use haloflux_input as input;
#[cfg(feature = "lbm")]
#[doc(inline)]
pub use haloflux_lbm as lbm;
#[cfg(feature = "mesh")]
#[doc(inline)]
pub use haloflux_mesh as mesh;
#[doc(inline)]
pub use haloflux_numerics::{
    averages, clusters, fft, krylov, multigrid, particles, parts, sparse, stencil, tiling,
};
#[cfg(feature = "rock")]
#[doc(inline)]
pub use haloflux_rock as rock;

/// Communicators, ranks that are threads of one process, and exchangers of your own.
pub mod comm {
    #[doc(inline)]
    pub use haloflux_conformance as conformance;
    pub use haloflux_core::Pages;
    pub use haloflux_core::comm::{
        ByRank, Comm, Exchanger, ExchangerKind, IntOp, Link, Rank, ask, greatest_each, in_process,
        in_process_with_timeout, sparse_all_to_all, with_own_exchanger,
    };
    pub use haloflux_core::memory::trim_heap;
}

/// Global reductions whose bits do not depend on how the terms were shared out or ordered.
pub mod reduce {
    pub use haloflux_core::reduce::{ExactSum, PairwiseReduce, Peak, StateHash};
}

/// A rank's threads, its vector instructions, and the other choices for speed.
pub mod team {
    pub use haloflux_core::simd::{Real, SimdLevel};
    pub use haloflux_core::team::{PerThread, Shares, Team, locked};
    pub use haloflux_core::tuning::{Executor, Overlap, RankSpec, TimeBlock, Tuning};
}

/// The files that a solver reads through its [`Inputs`](run::Inputs), and the figures that it draws.
#[cfg(feature = "run")]
pub mod io {
    pub use haloflux_io::picture::{
        CAN_DRAW, Curve, Figure, Panel, Quantity, Scale, Sketch, Slice, Stroke, length_unit,
    };
    pub use haloflux_io::surface::{Shell, Surface, Triangle};
    pub use haloflux_io::{Columns, Page, Spacing, VoxelFile, text_cell};
}

/// The loop that runs any solver, with progress, checks, output, checkpoints and a summary.
///
/// A [`Run`](run::Run) takes a solver's config, or a [`Model`](run::Model) or a [`Scheme`](run::Scheme) of your
/// own. A solver on a mesh implements [`Blueprint`](run::Blueprint) and [`Solver`](run::Solver) itself.
#[cfg(feature = "run")]
pub mod run {
    pub use haloflux_command::printer;
    pub use haloflux_core::space::Bounds;
    pub use haloflux_input::Expression;
    pub use haloflux_input::TimedInput;
    pub use haloflux_io::checkpoint::{Contents, Element, SolverState, StateArray, StateRow};
    pub use haloflux_io::mesh::{MeshFields, Shape, Share};
    pub use haloflux_io::{
        FieldInfo, FieldKind, GridFields, Inputs, Placement, Stretch, View, WallFacet, WallLoad,
        WallSurface,
    };
    pub use haloflux_run::forces::{Direction, Forces};
    pub use haloflux_run::{
        Averages, Blueprint, Case, CaseFile, Clock, Context, Convergence, Description, Destination,
        Diagnostics, Elapsed, ExportFormat, ExportSettings, Fields, GridProblem, Hooks, Interrupts,
        LevelSize, MemoryTraffic, Model, ModelProblem, Observer, Outline, OutputSettings, Overlap,
        Override, Overview, PictureSettings, PlannedExchange, ProbeSettings, Progress, RankPlace,
        RankSeconds, RankSpec, Registry, Routine, RoutineKind, Run, RunSettings, Scheme, Sides,
        Silent, Solver, SolverConfig, Space, Span, Status, Stepper, Store, Stored, Summary,
        TimeBlock, Tuning, Verdict, Window, Work, steps_in,
    };
    #[doc(inline)]
    pub use haloflux_run::{forces, loads, scalars, steady};
}

/// What most programs on a structured grid need.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Error, Result,
        comm::{Comm, in_process},
        exchange::Exchange,
        grid::{
            Axis, BoxHalo, BoxSide, Condition, Domain, FaceHalo, Field, FieldShape, Grid, Index,
            Region, Split, Staggering,
        },
        krylov::Krylov,
        launch,
        multigrid::Multigrid,
        reduce::ExactSum,
        stencil::Stencil,
    };
}

/// Collective. Runs `job` on every rank that the launcher started, or on one rank without a launcher.
/// An error or panic on any rank ends the job, and is printed once. [`launch_with`] has more choices.
#[inline]
pub fn launch(job: impl Fn(&dyn comm::Comm) -> Result<()> + Sync) -> ExitCode {
    launch_with(LaunchOptions::default(), job, |error| eprintln!("error: {error}")).into()
}

/// The code in the manual is tested.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/embedding.md")]
struct Manual;
