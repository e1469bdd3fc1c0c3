//! The TRT, BGK and cumulant collisions on vectors of cells, with Smagorinsky's and a sponge's
//! viscosity, and the watch for a density that blows up. They know no geometry and no storage.
//!
//! Populations are kept less their value at rest, f - w, which keeps the digits of slow flows.

mod collider;
mod cumulant;
mod lanes;
mod moments;
mod pairs;
mod parameters;
mod pass;
mod relaxation;
mod trt;
mod vector_run;
mod viscosity;

pub(crate) use collider::Collider;
pub(crate) use lanes::LocalRates;
pub(crate) use parameters::{Parameters, eddy_factor};
pub(crate) use pass::{BlowUpWatch, StepPass, Taps};
pub(crate) use vector_run::{PREFETCH_BYTES, VectorRun, slots_every};
