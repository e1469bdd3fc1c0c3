//! Starts a job's ranks, under MPI or in one process, and ends them all if one fails.
//!
//! This is the only crate that names MPI, and it does so only with the `mpi` feature.

mod kind;
mod launch;
mod launcher;
mod panics;
#[cfg(feature = "mpi")]
mod runtime;

pub use kind::ExchangerKind;
pub use launch::{LaunchOptions, launch_with};
pub use launcher::report_before_launch;
