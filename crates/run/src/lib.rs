//! What all solvers share: TOML cases, the [`Solver`] trait, and the loop that runs one with
//! progress, checks, output, checkpoints and a summary. It prints nothing.

#![forbid(unsafe_code)]

mod case;
mod checkpoints;
mod context;
mod description;
mod diagnostics;
mod disk;
mod elapsed;
mod folder;
pub mod forces;
mod forecast;
mod interrupt;
pub mod loads;
mod model;
mod observer;
mod output;
mod placement;
mod run_loop;
pub mod scalars;
mod scheme;
mod settings;
mod signal;
mod solver;
mod soundness;
pub mod steady;
mod summary;
mod tables;
mod tuned;
mod work;

pub use case::{Case, CaseFile, Override};
pub use checkpoints::take_state;
pub use context::Context;
pub use description::{Description, LevelSize};
pub use diagnostics::Diagnostics;
pub use elapsed::{Elapsed, steps_in};
pub use folder::Destination;
pub use forecast::{DryRun, Forecast};
pub use haloflux_core::tuning::{Overlap, RankSpec, TimeBlock, Tuning};
pub use interrupt::Interrupts;
pub use model::{Clock, Fields, Model, ModelProblem, Registry, Span, Stepper, Store, Stored};
pub use observer::{Observer, Overview, Progress, Silent};
pub use placement::RankPlace;
pub use run_loop::Run;
pub use scheme::{GridProblem, Scheme};
pub use settings::{
    ExportFormat, ExportSettings, OutputSettings, PictureSettings, ProbeSettings, RunSettings,
    Window,
};
pub use solver::{
    Blueprint, Convergence, Hooks, Outline, Routine, RoutineKind, Solver, SolverConfig, Space,
    Status,
};
pub use summary::{RankSeconds, Summary, Verdict};
pub use tables::{Averages, Sides};
pub use tuned::TuningFile;
pub use work::{MemoryTraffic, PlannedExchange, Work};
