//! How a cell of each medium answers what enters it.
//!
//! An explicit update would blow up where a cell's conductances pass its capacity. There a change keeps a share of the last one, as in
//! Du Fort and Frankel's scheme (1953). That changes no steady state, and in time it is a short lag.

use std::f64::consts::FRAC_PI_2;

use haloflux_run::scalars::Scalar;

use super::census::Census;
use crate::model::{MOST_EXCHANGED, STEPS_PER_UPDATE};
use crate::setup::Problem;

/// A guess at the thickness of the fluid's layer round a solid, in cells. Its square root sets how fast a steady run settles.
const USUAL_LAYER: f64 = 10.0;

/// The next value is `keep` × (the value + `gain` × what enters + `momentum` × the last change).
#[derive(Clone, Copy, Debug)]
pub(super) struct Medium {
    /// Of a face between two of its cells.
    pub conductance: f64,
    pub gain: f64,
    pub momentum: f64,
    pub keep: f64,
}

impl Medium {
    /// The fluid, and then each of a `scalar`'s solids.
    pub fn all(problem: &Problem, scalar: &Scalar, census: &Census) -> Vec<Self> {
        let (scalars, faces) = (&problem.scalars, (2 * problem.units.dimensions) as f64);
        let diffusivity = STEPS_PER_UPDATE as f64 * scalar.diffusivity / problem.units.viscosity();
        let decay = STEPS_PER_UPDATE as f64 * problem.units.step * scalar.decay;
        let in_time = |conductance: f64, capacity: f64| {
            let lag = 0.5 * (faces * conductance / (MOST_EXCHANGED * capacity) - 1.0).max(0.0);
            let gain = 1.0 / (capacity * (1.0 + lag));
            let decay = if scalars.is_steady { decay } else { libm::expm1(decay) };
            Self {
                conductance,
                gain,
                momentum: lag / (1.0 + lag),
                keep: 1.0 / (1.0 + gain * decay),
            }
        };
        // A steady solid gets the least inertia that is stable, and the damping at which its slowest mode does not ring.
        let [depth, length] =
            [census.solid_depth, census.solid_length].map(|own| own / problem.units.cell);
        let steady = |conductance: f64, nth: usize| {
            let held = census.holds[nth] / census.volumes[1 + nth] * problem.units.cell.powi(2);
            let cooled = diffusivity / (conductance * depth * USUAL_LAYER);
            let slowest = (FRAC_PI_2 / length).powi(2).min(held + cooled);
            let momentum = (1.0 - 2.0 * (2.0 * MOST_EXCHANGED / faces * slowest).sqrt()).max(0.0);
            Self {
                conductance,
                gain: MOST_EXCHANGED * (1.0 + momentum) / (faces * conductance),
                momentum,
                keep: 1.0,
            }
        };
        let solids = scalar.solids.iter().enumerate().map(|(nth, solid)| {
            match scalars.is_steady && scalars.is_anchored(scalar) {
                true => steady(solid.conductivity * diffusivity, nth),
                false => in_time(solid.conductivity * diffusivity, solid.capacity),
            }
        });
        [in_time(diffusivity, 1.0)].into_iter().chain(solids).collect()
    }

    /// What a unit that enters adds to the next value.
    #[inline(always)]
    pub fn weight(&self) -> f64 {
        self.keep * self.gain
    }

    /// For a cell with an `excess` of volume, whose conductances add up to this `total`: what it adds to the weights of its next change
    /// and of its last one. Their difference is a capacity, and their sum keeps it stable. The fluid takes no lag of its own, which could overshoot.
    pub fn padding(&self, excess: f64, total: f64, is_fluid: bool) -> [f64; 2] {
        let capacity = excess * (1.0 - self.momentum);
        let needed = self.gain * total / MOST_EXCHANGED - (1.0 + self.momentum);
        let shortfall = (needed - capacity).max(0.0);
        let lag = if is_fluid && self.momentum == 0.0 { 0.0 } else { 0.5 * shortfall };
        [capacity + shortfall - lag, lag]
    }
}
