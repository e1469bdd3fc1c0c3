//! Heat and tracers: the keys that solvers share, their checks, and their results.
//!
//! Each is a [`Scalar`] φ that obeys ∂φ/∂t + u·∇φ = D ∇²φ − λ φ + source / capacity. A solver carries it, adds up a
//! [`Budget`], and gets its results from that.

mod breakthrough;
mod budget;
mod buoyancy;
mod config;
mod nusselt;
mod scalar;
mod words;

pub use breakthrough::Breakthrough;
pub use budget::{BoundaryBudget, Budget, HeatScene};
pub use config::{
    Buoyancy, Conductor, Heat, HeatBoundary, LocalSource, Nusselt, Tracer, TracerBoundary,
};
pub use scalar::{Boussinesq, Material, Scalar, ScalarCondition, SourceRegion};
