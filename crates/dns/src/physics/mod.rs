//! The fluid, and the equations that it obeys.

mod characteristics;
mod fluid;
mod places;

pub(crate) use characteristics::{Opening, Target, open};
pub(crate) use fluid::{Conserved, Fluid, Gas, Local, Mixture, Primitive, Viscosity};
pub(crate) use places::Places;
