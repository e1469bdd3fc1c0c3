//! Distributed flow simulation on one exchange layer.
//!
//! [`launch`] starts a job's ranks, under MPI or as threads. [`grid`] splits a domain over them and
//! exchanges its halos. [`lbm`], [`hydro`], [`fv`], [`fem`] and [`dns`] are solvers built on that, and [`run`] drives any.
//! [`bench`](mod@bench) measures and predicts their speed. `examples/heat.rs` is a whole distributed program.

use std::process::ExitCode;

pub use haloflux_bench as bench;
pub use haloflux_comm::{
    CommOptions, LaunchOptions, is_under_launcher, launch_with, pinning_remedy,
    report_before_launch,
};
#[cfg(feature = "mpi")]
pub use haloflux_comm::{MpiComm, mpi};
pub use haloflux_core::{
    Error, Result, Timings, cache, comm, exchange, grid, reduce, simd, team, transpose,
};
pub use haloflux_dns as dns;
pub use haloflux_fem as fem;
pub use haloflux_fv as fv;
pub use haloflux_hydro as hydro;
pub use haloflux_io as io;
pub use haloflux_lbm as lbm;
pub use haloflux_mesh as mesh;
pub use haloflux_run as run;

/// What most programs on a structured grid need.
pub mod prelude {
    pub use crate::comm::{Comm, in_process};
    pub use crate::grid::{
        Axis, BoxHalo, Domain, FaceHalo, Field, FieldShape, Grid, Index, Region, Split,
    };
    pub use crate::reduce::ExactSum;
    pub use crate::{Error, Result, launch};
}

/// Runs `job` on every rank that the launcher started, or on one rank without a launcher. An error
/// or panic on any rank ends the job, and is printed once. [`launch_with`] has more choices.
pub fn launch(job: impl Fn(&dyn comm::Comm) -> Result<()> + Sync) -> ExitCode {
    launch_with(LaunchOptions::default(), job, |error| eprintln!("error: {error}")).into()
}
