//! What all solvers share: TOML cases, the [`Solver`] trait, and the loop that runs one with
//! progress, checks, output, checkpoints and a summary. It prints nothing.

#![forbid(unsafe_code)]

mod blueprint;
mod case;
mod checkpoints;
mod context;
mod description;
mod disk;
mod expression;
mod folder;
pub mod forces;
mod forecast;
mod hooks;
mod interrupt;
pub mod loads;
mod memory;
mod model;
mod observer;
mod output;
pub mod phrases;
mod placement;
mod run_loop;
mod scheme;
mod settings;
mod signal;
mod solver;
mod soundness;
pub mod steady;
mod summary;
mod tables;
mod tuned;
pub mod values;
mod work;

pub use blueprint::{Blueprint, Outline, Routine, RoutineKind, SolverConfig, Space};
pub use case::{Case, CaseFile, Override, nearest, suggest};
pub use context::Context;
pub use description::{Description, Diagnostics};
pub use expression::Expression;
pub use folder::Destination;
pub use forecast::{Dry, Forecast};
pub use haloflux_core::tuning::{Overlap, RankSpec, TimeBlock, Tuning};
pub use hooks::Hooks;
pub use interrupt::Interrupts;
pub use memory::{available_bytes, in_bytes};
pub use model::{Clock, Fields, Model, ModelProblem, Registry, Span, Stepper, Store, Stored};
pub use observer::{Observer, Overview, Progress, Silent};
pub use placement::RankPlace;
pub use run_loop::Run;
pub use scheme::{GridProblem, Scheme};
pub use settings::{
    ExportFormat, ExportSettings, OutputSettings, PictureSettings, ProbeSettings, RunSettings,
    Window,
};
pub use solver::{Convergence, LevelSize, Solver, Status};
pub use summary::{RankSeconds, Summary, Verdict};
pub use tables::{Averages, Sides};
pub use tuned::Settings;
pub use work::{PlannedExchange, Traffic, Work};
