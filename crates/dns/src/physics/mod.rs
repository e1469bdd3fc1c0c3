//! The fluid, and the equations that it obeys.

mod characteristics;
mod fluid;
mod places;
mod power;

pub(crate) use characteristics::{FarState, Opening, open};
pub(crate) use fluid::{Conserved, FluidModel, Gas, Local, Mixture, Primitive, ViscosityLaw};
pub(crate) use places::FieldNumbers;
pub(crate) use power::power;
