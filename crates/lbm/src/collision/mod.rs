//! The collisions, on vectors of cells. They take parameters, and know no geometry.

mod collider;
mod cumulant;
mod equilibrium;
mod parameters;
mod pass;
mod relaxation;
mod stress;
mod stretch;
mod trt;
mod varying;

pub(crate) use collider::Collider;
pub(crate) use parameters::Parameters;
pub(crate) use pass::{Pass, Watch};
pub(crate) use stretch::{PREFETCH_BYTES, Stretch, slots_every};
pub(crate) use trt::{Populations, collide};
