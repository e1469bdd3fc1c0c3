//! Lattice Boltzmann flow in 2D and 3D. A config is in SI units, or in lattice units: a cell is 1
//! wide, a step lasts 1, and the fluid at rest has density 1.
//!
//! ```
//! use haloflux_core::comm::in_process;
//! use haloflux_lbm::{Lbm, LbmConfig};
//! use haloflux_run::{Context, Solver, Tuning};
//!
//! let mut cavity = LbmConfig::new(&[32, 32]);
//! cavity.tau = Some(0.8);
//! cavity.walls.y_max.velocity = Some(vec![0.05, 0.0]);
//! let energies = in_process(2, |comm| {
//!     let mut flow = Lbm::new(&cavity, &Context::new(comm, Tuning::default())?)?;
//!     flow.advance(100)?;
//!     Ok(flow.diagnose()?.get("kinetic_energy"))
//! })?;
//! assert!(energies[0] > Some(0.0) && energies[0] == energies[1]);
//! # Ok::<(), haloflux_core::Error>(())
//! ```

mod averages;
mod blueprint;
mod boundary;
mod by_row;
mod config;
mod description;
mod forces;
mod geometry;
mod gradients;
mod initial;
mod kernel;
mod lattice;
mod mirrors;
mod model;
mod moments;
mod scales;
mod sides;
mod solver;
mod stencil;
mod storage;
mod streaming;
mod survey;
mod sweeps;
mod throughput;
mod tiling;
mod units;
mod values;
mod work;

pub use config::{
    Averages, Collision, Cuboid, CurvedWalls, Cylinder, FlowSide, Forces, Initial, Inlet,
    LbmConfig, Outlet, Precision, Profile, Shape, Side, SideName, Sides, Solid, Sphere, Sponge,
    Stl, Storage, Voxels, Wall, Walls,
};
pub use solver::Lbm;
pub use stencil::StencilKind;
