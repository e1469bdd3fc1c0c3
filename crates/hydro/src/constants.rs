//! Where the formulas differ between decks and cases.

use crate::physics::GasAndGrid;
use crate::physics::stability::USUAL_CFL;
use crate::problem::{Dialect, Problem};

/// Over the largest squared speed, of flow or of sound. It is far below one rounding of that, so
/// that it stays so when summed over cells and steps, and in gas that is heavier than the fastest.
const ENERGY_ROUNDING: f64 = 1e-6 * f64::EPSILON;

impl GasAndGrid {
    /// `scales` are the greatest [`Gas::scales`](crate::layers::Gas::scales) of any gas at the start.
    pub fn new(problem: &Problem, [stress, squared_speed]: [f64; 2]) -> Self {
        let (width @ [hx, hy, hz], axes) = (problem.mesh.width, problem.mesh.axes());
        let areas = if axes == 2 { [hy, hx, 0.0] } else { [hy * hz, hx * hz, hx * hy] };
        let edges = (0..axes).map(|axis| width[axis] * problem.domain.shape()[axis] as f64);
        let case = Self {
            gamma: problem.gamma,
            per_width: width.map(|width| 1.0 / width),
            compression_weights: areas,
            gradient_scale: if stress > 0.0 { stress / edges.fold(0.0, f64::max) } else { 1.0 },
            energy_rounding: ENERGY_ROUNDING * squared_speed,
            sound_share: USUAL_CFL,
            volume_share: USUAL_CFL,
            limits_growth: false,
        };
        let deck = Self { gradient_scale: 1.0, energy_rounding: 0.0, ..case };
        match (problem.dialect, axes) {
            (Dialect::Case, _) => case,
            // The divergence only on square cells.
            (Dialect::Deck, 2) => Self { compression_weights: width, ..deck },
            (Dialect::Deck, _) => {
                Self { sound_share: 0.75, volume_share: 0.5, limits_growth: true, ..deck }
            }
        }
    }
}
