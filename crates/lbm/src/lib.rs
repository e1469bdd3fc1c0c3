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

mod averages;
mod blueprint;
mod boundary;
mod by_row;
mod config;
mod description;
mod drive;
mod face;
mod forces;
mod geometry;
mod gradients;
mod initial;
mod kernel;
mod lattice;
mod mirrors;
mod moments;
mod problem;
mod recorded;
mod scales;
mod seed;
mod sides;
mod sliding;
mod solver;
mod sponge;
mod stencil;
mod storage;
mod streaming;
mod survey;
mod sweeps;
mod throughput;
mod time_step;
mod units;
mod weight;
mod work;

pub use config::{
    Collision, Cuboid, CurvedWalls, Cylinder, FlowSide, Initial, Inlet, LbmConfig, Outlet,
    Precision, Profile, Shape, Side, Solid, Sphere, Sponge, Stl, Storage, Voxels,
};
pub use haloflux_run::forces::Forces;
pub use solver::Lbm;
pub use stencil::StencilKind;
