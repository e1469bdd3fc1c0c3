//! The fluid, and the equations that it obeys.

mod characteristics;
mod fluid;
mod rates;

pub(crate) use characteristics::{Opening, Target, open};
pub(crate) use fluid::{Conserved, Fluid, Gas, Local, Mixture, Primitive, Viscosity};
pub(crate) use rates::{Rates, rates_route};
