//! Where the formulas differ between decks and cases.

use crate::painting::Painting;
use crate::physics::GasAndGrid;
use crate::problem::{Dialect, Problem};

/// Over the largest squared speed, of flow or of sound. It is far below one rounding of that, so
/// that it stays so when summed over cells and steps, and in gas that is heavier than the fastest.
const ENERGY_ROUNDING: f64 = 1e-6 * f64::EPSILON;

impl GasAndGrid {
    pub fn new(problem: &Problem, painting: &Painting) -> Self {
        let (gamma, [hx, hy], [nx, ny, _]) =
            (problem.gamma, problem.mesh.width, problem.domain.shape());
        let cloverleaf = Self {
            gamma,
            per_width: [1.0 / hx, 1.0 / hy],
            // The divergence only on square cells.
            compression_weights: [hx, hy],
            gradient_scale: 1.0,
            energy_rounding: 0.0,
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
        let longest_edge = (hx * nx as f64).max(hy * ny as f64);
        Self {
            compression_weights: [hy, hx],
            gradient_scale: if stress > 0.0 { stress / longest_edge } else { 1.0 },
            energy_rounding: ENERGY_ROUNDING * squared_speed,
            ..cloverleaf
        }
    }
}
