//! The collisions, on vectors of cells. They take parameters, and know no geometry.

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
