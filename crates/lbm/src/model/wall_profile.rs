//! The profile that stands for the law of the wall in the cells next to a wall, where the law itself is too steep for a grid.

use super::wall_law::{WallLaw, length_at, slope_for};

/// A distance d from the wall counts as √(d² + this²) cells in the mixing length, and in its damping. The eddy viscosity then
/// differs little between neighbours along a slanted wall. Where it differs much, the links pass less stress than the cells carry.
const SOFTENING: [f64; 2] = [0.5, 1.0];
/// So many cells farther out the profile is the law's.
const JOINED: u32 = 16;
/// The heights are kept for so many distances in each of the first two cells.
const STEPS: usize = 16;

/// The speed and the eddy viscosity of the cells at a modelled wall, in lattice units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WallProfile {
    /// An estimate of ν / u_τ.
    pub viscous_length: f64,
    heights: [f32; 2 * STEPS + 1],
}

impl WallProfile {
    pub fn new(law: &WallLaw, viscous_length: f64) -> Self {
        let shape = Self { viscous_length, heights: [0.0; _] };
        let slope = |at: f64| slope_for(shape.mixing_length(at) / viscous_length) / viscous_length;
        let speed_at = |height: f64| law.speed(1.0, height, viscous_length);
        let heights = std::array::from_fn(|nth| {
            // The lattice sums the slope from cell to cell by the trapezoidal rule.
            let at = |cell: u32| nth as f64 / STEPS as f64 + f64::from(cell);
            let rises = (0..JOINED).map(|cell| slope(at(cell)).midpoint(slope(at(cell + 1))));
            let speed = speed_at(at(JOINED)) - rises.sum::<f64>();
            let halve = |[low, high]: [f64; 2], _| {
                let middle = low.midpoint(high);
                if speed_at(middle) < speed { [middle, high] } else { [low, middle] }
            };
            (0..f32::MANTISSA_DIGITS).fold([0.0, at(JOINED)], halve)[1] as f32
        });
        Self { heights, ..shape }
    }

    pub fn mixing_length(&self, distance: f64) -> f64 {
        let [height, damped_at] =
            SOFTENING.map(|least| libm::hypot(distance, least) / self.viscous_length);
        self.viscous_length * length_at(height, damped_at)
    }

    /// The height at which the law has the speed of a cell at this `distance`. Beyond two cells it grows evenly.
    pub fn height(&self, distance: f64) -> f64 {
        let place = distance * STEPS as f64;
        let nth = (place as usize).min(2 * STEPS - 1);
        let [low, high] = [nth, nth + 1].map(|nth| f64::from(self.heights[nth]));
        low + (place - nth as f64) * (high - low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_stands_for_its_own_height_once_it_resolves_the_wall() {
        let [resolved, coarse] =
            [10.0, 0.005].map(|length| WallProfile::new(&WallLaw::new(), length));
        for distance in [0.1, 0.5, 1.3] {
            assert!((resolved.height(distance) - distance).abs() < 0.01);
            assert!((coarse.height(distance) - distance).abs() < 0.25);
        }
        assert!(coarse.height(0.0) > 0.2, "a cell on the wall itself still moves");
    }
}
