//! Compressible flow of an ideal gas in 1D, 2D and 3D, by CloverLeaf's scheme: a staggered grid moves
//! with the gas for a step, and is then mapped back one axis at a time.
//!
//! A problem comes from a [`HydroConfig`], or from one of CloverLeaf's own [`Deck`]s.
//!
//! ```
//! # mod haloflux { pub use {haloflux_core::*, haloflux_hydro as hydro, haloflux_run as run}; }
//! use haloflux::comm::in_process;
//! use haloflux::hydro::{GasState, Hydro, HydroConfig, Rectangle};
//! use haloflux::run::{Context, Solver, Tuning};
//!
//! let mut driver = GasState::at_rest(1.0, 1.0);
//! driver.rectangle = Some(Rectangle::new(&[0.0], &[0.5]));
//! let mut tube = HydroConfig::new(&[200], &[1.0], vec![GasState::at_rest(0.125, 0.1), driver]);
//! tube.end_time = Some(0.2);
//! in_process(2, |comm| {
//!     let mut flow = Hydro::new(&tube, &Context::new(comm, Tuning::default())?)?;
//!     flow.advance(u64::MAX)?;
//!     assert_eq!(flow.time(), 0.2);
//!     assert!((flow.totals()?.mass - 0.5625).abs() < 1e-14);
//!     Ok(())
//! })?;
//! # Ok::<(), haloflux::Error>(())
//! ```

#![forbid(unsafe_code)]

mod blueprint;
mod cell_geometry;
mod config;
mod constants;
mod control;
mod deck;
mod description;
mod faults;
mod fields;
mod inlets;
mod layers;
mod painting;
mod passes;
mod physics;
mod problem;
mod ranges;
mod sides;
mod solver;
mod state;
mod time_step;
mod totals;
mod work;

pub use config::{GasState, Geometry, HydroConfig, Inlet, Side};
pub use control::Control;
pub use deck::Deck;
pub use haloflux_input::{Cuboid as Rectangle, Sphere as Circle};
pub use solver::Hydro;
pub use time_step::StepRecord;
pub use totals::Totals;
