use crate::config::Collision;
use crate::model::{Fluid, StencilKind};

/// A collision and its constants, in lattice units.
pub(crate) struct Parameters {
    pub stencil: StencilKind,
    pub collision: Collision,
    pub fluid: Fluid,
    /// Λ, which only TRT has.
    pub magic: Option<f64>,
    pub smagorinsky: Option<f64>,
}
