//! The permeability of a scanned rock, with its pore sizes, its conduction and its drainage.
//!
//! The flow is the steady state of lattice Boltzmann with two relaxation times, solved as the linear system that it is.
//! A [`RockConfig`] is the table `[rock]` of a case, and `haloflux permeability` fills it from flags.

#![forbid(unsafe_code)]

mod config;
mod network;
mod pores;
mod sample;
mod solver;

pub use config::{Axes, Crop, RockConfig};
pub use sample::checked_voxel_size;
pub use solver::Rock;
