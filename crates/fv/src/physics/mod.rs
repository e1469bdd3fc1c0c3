//! The formulas of the method, for four nodes or faces at a time. They know nothing of meshes.
//!
//! The free stream's density and speed of sound are 1, and a temperature is the square of the
//! speed of sound. Everything here is inlined into kernels, and so has no closures.

mod face;
mod gas;
mod gradient;
mod jst;
mod roe;
mod variables;
mod viscous;

pub(crate) use face::{FacePack, StoredFace};
pub(crate) use gas::{Gas, NodeGas, ViscosityLaw};
pub(crate) use gradient::GradientKernel;
pub(crate) use jst::{Smoothness, jst};
pub(crate) use roe::{reconstructed, roe};
pub(crate) use variables::{Conserved, Five, Primitive, Thermal, Wave};
pub(crate) use viscous::{diffusion_rate, viscous_flux, viscous_flux_between};
