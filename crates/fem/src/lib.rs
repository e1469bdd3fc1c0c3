//! Incompressible flow on triangles and tets, steady or in time: linear elements with SUPG and PSPG,
//! Newton's method, and GMRES on a product that is matrix-free or sparse.
//!
//! The state and the counts of iterations are the same on any number of ranks and threads.
//!
//! ```
//! # mod haloflux { pub use {haloflux_core::*, haloflux_fem as fem, haloflux_run as run, haloflux_mesh as mesh}; }
//! use haloflux::comm::in_process;
//! use haloflux::fem::{Boundary, Fem, FemConfig};
//! use haloflux::mesh::ChannelMesh;
//! use haloflux::run::{Context, Convergence, Solver, Tuning};
//!
//! let inlet = Boundary::inlet(["1.2 * y * (0.41 - y) / 0.41^2".parse()?, 0.0.into()]);
//! let walls = [("walls", Boundary::Wall), ("cylinder", Boundary::Wall)];
//! let ends = [("inlet", inlet), ("outlet", Boundary::outlet())];
//! let mut config = FemConfig::new(ChannelMesh::new(&[64, 24]), 1e-3, ends.into_iter().chain(walls));
//! config.fem.forces.on = Some(vec!["cylinder".into()]);
//! in_process(2, |comm| {
//!     let mut flow = Fem::new(&config, &Context::new(comm, Tuning::default())?)?;
//!     flow.advance(20)?;
//!     assert_eq!(flow.status().convergence, Some(Convergence::Reached));
//!     assert!((flow.load()?.force[0] / 0.01116 - 1.0).abs() < 0.02);
//!     Ok(())
//! })?;
//! # Ok::<(), haloflux::Error>(())
//! ```

#![forbid(unsafe_code)]

mod balance;
mod blueprint;
mod body;
mod boundary;
mod conditions;
mod config;
mod correction;
mod description;
mod discretisation;
mod element;
mod elements;
mod equations;
mod fem;
mod flow;
mod flow_rate;
mod forces;
mod ghosts;
mod graph;
mod inspect;
mod jacobian;
mod matrix;
mod newton;
mod node;
mod openings;
mod periodic;
mod problem;
mod proxy;
mod scalars;
mod task;
mod transport;
mod walls;
mod work;

pub use config::{
    Boundary, FemConfig, Initial, Inlet, Mode, Outlet, Periodic, Preconditioner, Profile, Settings,
};
pub use fem::Fem;
pub use forces::Load;
pub use haloflux_mesh::Frame;
pub use haloflux_run::forces::Forces;
pub use haloflux_run::scalars::{Heat, Tracer};
pub use inspect::NodeState;
