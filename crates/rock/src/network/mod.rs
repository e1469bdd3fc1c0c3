//! Steady flow and conduction through the pore voxels, as linear systems.
//!
//! The voxels lie in bricks, which depend on the pores alone, and so do all sweeps and sums. Lengths are in voxels, and the mean gradient of the pressure is 1.

mod border;
mod bricks;
mod laplacians;
mod links;
mod multigrid;
mod quad;
mod solve;
mod stokes;
mod tile;

pub(crate) use bricks::Span;
pub(crate) use quad::Quad;
pub(crate) use solve::{Measure, Physics, Solve, Vector};
