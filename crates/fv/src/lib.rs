//! Compressible flow on unstructured meshes: the Euler, Navier-Stokes and Reynolds-averaged equations,
//! by finite volumes round the nodes, with agglomeration multigrid or Newton's method.
//!
//! The residual history and the state have the same bits on any number of ranks and threads.
//!
//! ```
//! # mod haloflux { pub use {haloflux_core::*, haloflux_fv as fv, haloflux_run as run, haloflux_mesh as mesh}; }
//! use haloflux::comm::in_process;
//! use haloflux::fv::{Boundary, Flow, Fv, FvConfig};
//! use haloflux::mesh::NacaMesh;
//! use haloflux::run::{Context, Solver, Tuning};
//!
//! let boundaries = [("airfoil", Boundary::Wall), ("farfield", Boundary::farfield())];
//! let config = FvConfig::new(NacaMesh::new(&[64, 24]), Flow::new(0.5, 2.0), boundaries);
//! in_process(2, |comm| {
//!     let mut flow = Fv::new(&config, &Context::new(comm, Tuning::default())?)?;
//!     flow.advance(500)?;
//!     assert!(flow.residual_drop() >= 8.0);
//!     assert!((flow.coefficients()?.cl - 0.28).abs() < 0.02);
//!     Ok(())
//! })?;
//! # Ok::<(), haloflux::Error>(())
//! ```

#![forbid(unsafe_code)]

mod blueprint;
mod body;
mod condition;
mod config;
mod description;
mod discretisation;
mod fallback;
mod fields;
mod free_stream;
mod given;
mod kernels;
mod lanes;
mod level;
mod multigrid;
mod newton;
mod part;
mod physics;
mod problem;
mod progress;
mod rotor;
mod smoothing;
mod solver;
mod surface;
mod surface_files;
mod trim;
mod walls;
mod work;

pub use config::{
    Boundary, Cycle, Flow, Flux, FvConfig, GasState, Inlet, Isothermal, Limiter, Method, Outlet,
    Periodic, Settings, Smoother, Turbulence, Up,
};
pub use fields::NodeState;
pub use haloflux_mesh::Frame;
pub use haloflux_run::forces::Forces;
pub use solver::Fv;
pub use surface::{Coefficients, SurfacePoint};
