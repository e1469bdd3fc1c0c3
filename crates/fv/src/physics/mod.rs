//! The formulas of the method, for four nodes or faces at a time. They know nothing of meshes.
//!
//! The free stream's density and speed of sound are 1, and a temperature is the square of the
//! speed of sound. Pressures are counted from the free stream's. Everything here is inlined into kernels, and so has no closures.

mod eddies;
mod face;
mod gas;
mod gradient;
mod jst;
mod linearised;
mod roe;
mod spalart_allmaras;
mod sst;
mod turbulence;
mod variables;
mod viscous;
mod wall_law;

pub(crate) use eddies::{Eddies, EddyField, Shear};
pub(crate) use face::{FacePack, StoredFace};
pub(crate) use gas::{Gas, NodeGas, ViscosityLaw};
pub(crate) use gradient::GradientKernel;
pub(crate) use jst::{Smoothness, jst};
pub(crate) use linearised::{LinearFace, conserved_change};
pub(crate) use roe::{Damping, reconstructed, roe, shock_share};
pub(crate) use turbulence::{Closure, Model};
pub(crate) use variables::{Conserved, Five, Primitive, Thermal, Wave};
pub(crate) use viscous::{Diffusion, diffusion_rate, gap, viscous_flux, viscous_flux_between};
pub(crate) use wall_law::{WallGas, WallLaw, lacking_viscosity};
