//! What all solvers share: TOML cases, the [`Solver`] trait, and the loop that runs one with
//! progress, checks, output and a summary. It prints nothing.

mod case;
mod folder;
mod output;
mod placement;
mod run_loop;
mod settings;
mod solver;
mod steady;
mod summary;

pub use case::{Case, CaseFile, Override, nearest, suggest};
pub use folder::Destination;
pub use placement::RankPlace;
pub use run_loop::{Observer, Overview, Progress, Run, Silent};
pub use settings::{OutputSettings, PictureSettings, RunSettings};
pub use solver::{
    Context, Description, Diagnostics, Overlap, Solver, SolverConfig, Tuning, Verdict,
};
pub use summary::{Spread, Summary};
