//! What all solvers share: TOML cases, the [`Solver`] trait, and the loop that runs one with
//! progress, checks, output, checkpoints and a summary. It prints nothing.

mod blueprint;
mod case;
mod checkpoints;
mod expression;
mod folder;
mod forecast;
mod interrupt;
mod memory;
mod observer;
mod output;
mod placement;
mod run_loop;
mod settings;
pub mod signal;
mod solver;
mod steady;
mod summary;
mod time_block;
mod work;

pub use blueprint::{Blueprint, Outline, Routine, RoutineKind, SolverConfig, Space};
pub use case::{Case, CaseFile, Override, nearest, suggest};
pub use expression::Expression;
pub use folder::Destination;
pub use forecast::{Dry, Forecast};
pub use interrupt::Interrupts;
pub use memory::{available_bytes, in_bytes};
pub use observer::{Observer, Overview, Progress, Silent};
pub use placement::RankPlace;
pub use run_loop::Run;
pub use settings::{
    ExportFormat, ExportSettings, OutputSettings, PictureSettings, ProbeSettings, RunSettings,
    Window,
};
pub use solver::{
    Context, Convergence, Description, Diagnostics, LevelSize, Overlap, Solver, Tuning, Verdict,
};
pub use summary::{Spread, Summary};
pub use time_block::TimeBlock;
pub use work::{PlannedExchange, RankSpec, Traffic, Work};
