//! Where the formulas differ between decks and cases.

use crate::painting::Painting;
use crate::physics::Constants;
use crate::problem::{Dialect, Problem};

/// Beside a hypersonic shear, the viscosity can take more heat than cold gas has: up to a hundredth of
/// the squared speed, in the jets and projectiles that were tried. A larger debt is a blow-up.
const ENERGY_SLACK: f64 = 0.05;

impl Constants {
    pub fn new(problem: &Problem, painting: &Painting) -> Self {
        let (gamma, [hx, hy], [nx, ny, _]) =
            (problem.gamma, problem.mesh.width, problem.domain.shape());
        let cloverleaf = Self {
            gamma,
            per_width: [1.0 / hx, 1.0 / hy],
            // The divergence only on square cells.
            compression_weights: [hx, hy],
            gradient_scale: 1.0,
            energy_slack: 0.0,
        };
        if problem.dialect == Dialect::Deck {
            return cloverleaf;
        }
        let (mut stress, mut squared_speed) = (0.0_f64, 0.0_f64);
        for (nth, layer) in problem.layers.iter().enumerate() {
            let [u, v] = layer.velocity;
            let own = (gamma - 1.0) * painting.energy(nth) + u * u + v * v;
            (stress, squared_speed) = (stress.max(layer.density * own), squared_speed.max(own));
        }
        Self {
            compression_weights: [hy, hx],
            gradient_scale: if stress > 0.0 {
                stress / (hx * nx as f64).max(hy * ny as f64)
            } else {
                1.0
            },
            energy_slack: ENERGY_SLACK * squared_speed,
            ..cloverleaf
        }
    }
}
