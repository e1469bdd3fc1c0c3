//! A whole step in one pass over memory, in place, on the framework's
//! [pipelines](haloflux_numerics::stencil::pipeline).
//!
//! [`stages`] lists the stages of each kind of pass, with the points that they read, and [`formulas`]
//! hands those reads to the physics.

mod formulas;
mod stages;
mod stale_edges;
mod watch;

pub(crate) use formulas::Step;
pub(crate) use stages::{PassKind, Stage, passes};
pub(crate) use stale_edges::StaleEdges;
pub(crate) use watch::Findings;
