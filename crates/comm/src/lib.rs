//! Starts a job's ranks, under MPI or in one process, and ends them all if one fails.
//!
//! This is the only crate that names MPI, and it does so only with the `mpi` feature.

#![cfg_attr(not(feature = "mpi"), forbid(unsafe_code))]

mod launch;
mod launcher;
mod options;
mod panics;
#[cfg(feature = "mpi")]
mod runtime;

pub use launch::launch_with;
pub use launcher::{is_under_launcher, pinning_remedy, report_before_launch};
/// The version of rsmpi whose communicators [`MpiComm::new`] takes.
#[cfg(feature = "mpi")]
pub use mpi;
pub use options::{CommOptions, LaunchOptions};
#[cfg(feature = "mpi")]
pub use runtime::MpiComm;
