//! The fluid's relaxation times, and the force on it.

use haloflux_core::space::length;

/// Makes halfway bounce-back exact for Poiseuille flow (Ginzburg and d'Humières, 2003).
pub(crate) const DEFAULT_MAGIC: f64 = 3.0 / 16.0;

/// The fluid, and the force on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fluid {
    /// The relaxation time of the even part, which sets the viscosity.
    pub tau: f64,
    /// The relaxation time of the odd part.
    pub tau_odd: f64,
    pub force: [f64; 3],
    /// The force that each unit of temperature adds, beyond the `neutral` one. Both count from the datum.
    pub lift: [f64; 3],
    pub neutral: f64,
}

impl Fluid {
    pub fn viscosity(&self) -> f64 {
        (self.tau - 0.5) / 3.0
    }

    /// Λ, which decides where walls seem to be.
    pub fn magic(&self) -> f64 {
        (self.tau - 0.5) * (self.tau_odd - 0.5)
    }

    pub fn is_forced(&self) -> bool {
        self.force != [0.0; 3]
    }

    pub fn is_buoyant(&self) -> bool {
        self.lift != [0.0; 3]
    }

    /// About the mean speed that the force would drive if the flow stayed laminar: that of a channel.
    pub fn laminar_speed(&self, hydraulic_radius: f64) -> f64 {
        let radius = if self.is_forced() { hydraulic_radius } else { 0.0 };
        length(self.force) * radius * radius / (3.0 * self.viscosity())
    }
}
