//! The sizes that buoyancy will bring, and the disturbance from which it starts.

use std::f64::consts::PI;

use haloflux_core::space::{Bounds, cross, difference, dot, length, scaled, sum};
use haloflux_input::phrases::short;

use super::scalar::{Boussinesq, Scalar};

/// A plume that carries a flux q is warmer by about this times (q² / g β L)^⅓.
const PLUME: f64 = 10.0;

impl Boussinesq {
    /// The extent of a `domain` along gravity.
    pub fn height(&self, domain: &Bounds) -> f64 {
        dot(domain.edges(), self.lift.map(f64::abs)) / length(self.lift)
    }

    /// The speed of free fall through a `height`, for a `difference` of temperature.
    pub fn falling_speed(&self, difference: f64, height: f64) -> f64 {
        (length(self.lift) * difference * height).sqrt()
    }

    /// About the difference of temperature by which a `flux`, in K m/s, crosses a `height`: by conduction, or in a plume.
    pub fn warming(&self, flux: f64, height: f64, diffusivity: f64) -> f64 {
        (flux * height / diffusivity)
            .min(PLUME * libm::cbrt(flux * flux / (length(self.lift) * height)))
    }

    /// The Rayleigh number, and what a run says of it. `diffusivities` are those of momentum and of heat.
    pub fn rayleigh(&self, difference: f64, height: f64, diffusivities: [f64; 2]) -> (f64, String) {
        let number =
            length(self.lift) * difference * height.powi(3) / (diffusivities[0] * diffusivities[1]);
        let [rayleigh, difference, height] = [number, difference, height].map(short);
        (number, format!("Rayleigh about {rayleigh} on {difference} K and a height of {height} m"))
    }

    /// Waves from -1 to 1, the longest of which are twice as long as the `domain` is high. Added to the temperature, they overturn
    /// a layer that is heated from below if it is unstable.
    pub fn disturbance(&self, domain: &Bounds, point: [f64; 3]) -> f64 {
        let [x, y, z] = scaled(difference(point, domain.min), PI / self.height(domain));
        let long: f64 = [x + 1.0, y + 2.0, z + 3.0].map(libm::sin).iter().sum();
        (long + 0.3 * libm::sin(1.7 * x + 1.3 * y + 1.1 * z)) / 3.3
    }
}

impl Scalar {
    /// Whether its initial formula varies across gravity, so that the case itself upsets a layered fluid.
    pub fn is_upset(&self, domain: &Bounds) -> bool {
        let Some(Boussinesq { lift, .. }) = self.buoyancy else { return false };
        let (middle, up) = (domain.center(), scaled(lift, 1.0 / length(lift)));
        let at = |point: [f64; 3]| self.initial.at(point, 0.0).map_or(0.0, |own| own[0]);
        domain.corners().into_iter().zip(1..).any(|(corner, nth)| {
            let offset = scaled(difference(corner, middle), 0.113 * f64::from(nth));
            let [point, level] =
                [offset, sum(offset, cross(up, cross(up, offset)))].map(|own| at(sum(middle, own)));
            (point - level).abs() > 1e-12 * point.abs()
        })
    }
}
