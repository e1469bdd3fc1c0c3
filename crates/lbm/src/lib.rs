//! Lattice Boltzmann flow in 2D and 3D. A config is in SI units, or in lattice units: a cell is 1
//! wide, a step lasts 1, and the fluid at rest has density 1.
//!
//! ```
//! # mod haloflux { pub use {haloflux_core::*, haloflux_lbm as lbm, haloflux_run as run}; }
//! use haloflux::comm::in_process;
//! use haloflux::lbm::{Lbm, LbmConfig, Side};
//! use haloflux::run::{Context, Solver, Tuning};
//!
//! let mut cavity = LbmConfig::new(&[32, 32]);
//! cavity.tau = Some(0.8);
//! cavity.sides.y_max = Some(Side::Velocity(vec![0.05, 0.0]));
//! let energies = in_process(2, |comm| {
//!     let mut flow = Lbm::new(&cavity, &Context::new(comm, Tuning::default())?)?;
//!     flow.advance(100)?;
//!     Ok(flow.diagnose()?.get("kinetic_energy"))
//! })?;
//! assert!(energies[0] > Some(0.0) && energies[0] == energies[1]);
//! # Ok::<(), haloflux::Error>(())
//! ```

mod boundary;
mod collision;
mod config;
mod diagnostics;
mod flags;
mod model;
mod motion;
mod setup;
mod shapes;
mod solver;
mod stepper;
mod storage;
mod transport;

pub use config::{
    Collision, CurvedWalls, Cylinder, FlowSide, Initial, Inlet, LbmConfig, Opening, Outlet,
    Precision, Profile, Refinement, Shape, Side, Solid, Sponge, Stl, Storage, Turbulence, Voxels,
};
pub use haloflux_input::{Cuboid, Sphere};
pub use haloflux_run::forces::Forces;
pub use haloflux_run::scalars::{Heat, Tracer};
pub use model::StencilKind;
pub use solver::Lbm;
