use haloflux_core::simd::Real;
use haloflux_core::space::{difference, scaled};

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
    /// Whether every cell relaxes at the same rates.
    pub has_fixed_rates: bool,
}

/// What the kernels need of the [`Parameters`], in their own precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct Constants<T> {
    pub tau: T,
    /// One over tau, and the rate of the odd part that goes with it.
    pub rates: [T; 2],
    /// The [`eddy_factor`] of Smagorinsky's constant.
    pub eddy: Option<T>,
    /// TRT's Λ.
    pub magic: Option<T>,
    /// At a warmth of 0.
    pub force: [T; 3],
    pub is_forced: bool,
    pub lift: [T; 3],
    pub is_buoyant: bool,
}

impl<T: Real> Constants<T> {
    pub fn new(Parameters { fluid, magic, smagorinsky, .. }: &Parameters) -> Self {
        Self {
            tau: T::from_f64(fluid.tau),
            rates: [T::from_f64(1.0 / fluid.tau), T::from_f64(1.0 / fluid.tau_odd)],
            eddy: smagorinsky.map(|constant| T::from_f64(eddy_factor(constant * constant))),
            magic: magic.map(T::from_f64),
            force: difference(fluid.force, scaled(fluid.lift, fluid.neutral)).map(T::from_f64),
            is_forced: fluid.is_forced(),
            lift: fluid.lift.map(T::from_f64),
            is_buoyant: fluid.is_buoyant(),
        }
    }
}

/// What the stress is multiplied by in the eddy viscosity, for the square of a mixing length in cells.
pub(crate) fn eddy_factor(squared_length: f64) -> f64 {
    18.0 * squared_length
}
