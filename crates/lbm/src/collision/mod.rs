//! The TRT, BGK and cumulant collisions on vectors of cells, with Smagorinsky's and a sponge's
//! viscosity, and the watch for a density that blows up. They know no geometry and no storage.

mod collider;
mod cumulant;
mod equilibrium;
mod parameters;
mod pass;
mod relaxation;
mod stress;
mod trt;
mod varying;
mod vector_run;

pub(crate) use collider::Collider;
pub(crate) use parameters::Parameters;
pub(crate) use pass::{BlowUpWatch, StepPass};
pub(crate) use trt::{PopulationVectors, collide};
pub(crate) use vector_run::{PREFETCH_BYTES, VectorRun, slots_every};
