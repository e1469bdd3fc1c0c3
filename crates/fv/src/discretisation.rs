//! The numerical choices on one level, as kernels read them.

use crate::config::Smoother;
use crate::physics::{Closure, Gas};

/// A slower stream is given a numerical speed of sound at which it has this Mach number. Its errors and its cycles
/// are then the same.
pub(crate) const LEAST_MACH: f64 = 0.3;
/// The place of a turbulence model's row among those that a node derives.
pub(crate) const EDDY_ROW: usize = 2;

/// The convective flux.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Convection {
    /// With the coefficients of the second and fourth differences.
    Jst([f64; 2]),
    /// Roe's, between reconstructed states.
    Muscl(Muscl),
    /// Roe's, between the nodes' own states. It is for coarse levels, and has their least speed.
    FirstOrder(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Muscl {
    /// The square of a change that the limiter begins to notice.
    pub threshold: f64,
    /// The free stream's. Slower gas is damped as if it had this Mach number.
    pub least_mach: f64,
    /// Whether strong shocks are damped further.
    pub is_supersonic: bool,
}

impl Muscl {
    /// In a stream of this Mach number.
    pub fn new(threshold: f64, mach: f64) -> Self {
        Self { threshold, least_mach: mach.max(LEAST_MACH), is_supersonic: mach > 1.0 }
    }
}

impl Convection {
    /// The convection of the levels below. Their slow waves must be damped at stagnation points. Below JST
    /// they must also be damped about as it does across flat cells, or corrections overshoot.
    pub fn coarser(self) -> Self {
        Self::FirstOrder(if matches!(self, Self::Jst(_)) { 0.2 } else { 0.05 })
    }
}

/// How the residual of a level is formed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Discretisation {
    pub gas: Gas,
    pub convection: Convection,
    pub turbulence: Option<Closure>,
    /// On each unit of volume.
    pub force: [f64; 3],
    pub dimensions: usize,
}

impl Discretisation {
    /// Coarse levels take viscous fluxes from differences alone.
    #[inline(always)]
    pub fn has_gradients(&self) -> bool {
        match self.convection {
            Convection::Jst(_) => self.gas.viscosity.is_some(),
            Convection::Muscl(_) => true,
            Convection::FirstOrder(_) => false,
        }
    }

    #[inline(always)]
    pub fn has_smoothness(&self) -> bool {
        matches!(self.convection, Convection::Jst(_))
    }

    pub fn needs_points(&self) -> bool {
        self.has_gradients() || self.gas.viscosity.is_some()
    }

    /// The rows that a node derives from its neighbours: two of gradients, a turbulence model's, and one of smoothness.
    #[inline(always)]
    pub fn derived_rows(&self) -> usize {
        2 * usize::from(self.has_gradients())
            + usize::from(self.turbulence.is_some())
            + usize::from(self.has_smoothness())
    }

    /// The slowest that a wave is taken to be in Roe's flux, over the speed of sound. More would
    /// thicken boundary layers.
    #[inline(always)]
    pub fn least_speed(&self) -> f64 {
        if let Convection::FirstOrder(speed) = self.convection { speed } else { 0.002 }
    }

    /// The least wave speed in Newton's preconditioner.
    #[inline(always)]
    pub fn least_newton_speed(&self) -> f64 {
        if self.has_smoothness() { 0.2 } else { 0.005 }
    }

    /// The least wave speed in the implicit smoother's matrix, which must damp no less than the flux does.
    #[inline(always)]
    pub fn least_implicit_speed(&self) -> f64 {
        match self.convection {
            Convection::Jst(_) => 0.15,
            Convection::Muscl(_) => 0.02,
            Convection::FirstOrder(speed) => speed,
        }
    }
}

/// The default on the finest level. Strong shocks need shorter steps.
pub(crate) fn usual_cfl(smoother: Smoother, convection: Convection, mach: f64) -> f64 {
    let tenths = match smoother {
        Smoother::Implicit if mach <= 1.5 => return 1000.0,
        Smoother::Implicit => 120.0 / mach,
        Smoother::Explicit => 10.0 * explicit_cfl(convection) * (1.5 / mach).min(1.0),
    };
    tenths.round().max(1.0) / 10.0
}

/// Each is a tenth or so below its stages' limit.
pub(crate) fn explicit_cfl(convection: Convection) -> f64 {
    match convection {
        Convection::Jst(_) => 1.7,
        Convection::Muscl(_) => 0.9,
        Convection::FirstOrder(_) => 1.4,
    }
}
