//! A jet: its profile, and the random waves that disturb its shear layer.

use std::array::from_fn;
use std::f64::consts::TAU;

use haloflux_core::reduce::StateHash;
use haloflux_core::space::{dot, length, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::values::{at_least, positive, positive_if_given, vector_if_given};
use libm::{cos, sin, tanh};

use super::sides::SideKind;
use crate::Jet;
use crate::conditions::{BlendedState, require_keys_of};
use crate::physics::FluidModel;
use crate::problem::Problem;

pub(crate) const WAVES: usize = 24;
/// The waves' frequencies span these Strouhal numbers, where a jet and its shear layer respond most.
const STROUHAL: [f64; 2] = [0.15, 0.9];
/// The most wavelengths across the flow in one diameter.
const MOST_WAVES_ACROSS: f64 = 1.0;

#[derive(Clone, Debug)]
pub(crate) struct Nozzle {
    /// The middle of the nozzle.
    start: [f64; 3],
    pub radius: f64,
    velocity: f64,
    pub thickness: f64,
    spread: f64,
    is_round: bool,
    /// As in [`BlendedState`].
    pub scalars: [Option<f64>; 2],
    perturbation: f64,
    seed: u64,
    waves: Vec<Wave>,
}

/// Its velocity is `amplitude` cos(`wavenumber` · x + `phase` - `frequency` t).
#[derive(Clone, Copy, Debug)]
struct Wave {
    amplitude: [f64; 3],
    wavenumber: [f64; 3],
    phase: f64,
    frequency: f64,
}

/// A cosine and a sine for each wave: of its phase at a point, times the waves' share there, or of
/// the angle that it has turned through.
pub(crate) type Angles = [[f64; 2]; WAVES];

impl Nozzle {
    pub fn new(config: &Jet, problem: &Problem) -> Result<Self> {
        if problem.dimensions() == 1 || problem.sides[0][0] != SideKind::Inlet {
            let fault = "needs a 2D or 3D grid, with `sides.x_min = \"inlet\"`";
            return Err(Error::setting("jet", fault));
        }
        Self::checked(config, problem).map_err(|error| error.within("jet"))
    }

    fn checked(config: &Jet, problem: &Problem) -> Result<Self> {
        let (dimensions, diameter) = (problem.dimensions(), positive("diameter", config.diameter)?);
        if config.center.as_ref().is_some_and(|center| center.len() + 1 != dimensions) {
            return Err(Error::setting("center", "needs its y, and in 3D its z"));
        }
        let center = vector_if_given("center", &config.center, dimensions - 1)?;
        let mut start = problem.position([0; 3]);
        for axis in 1..dimensions {
            let [low, high] = problem.ends(axis);
            start[axis] = center.map_or(0.5 * (low + high), |center| center[axis - 1]);
            if start[axis] - 0.5 * diameter < low || start[axis] + 0.5 * diameter > high {
                let key = if center.is_some() { "center" } else { "diameter" };
                let fault =
                    format!("the nozzle does not fit its side, which runs from {low} to {high}");
                return Err(Error::setting(key, fault));
            }
        }
        let mut jet = Self {
            start,
            radius: 0.5 * diameter,
            velocity: positive("velocity", config.velocity)?,
            thickness: positive("thickness", config.thickness.unwrap_or(diameter / 20.0))?,
            spread: at_least("spread", config.spread.unwrap_or(0.08), 0.0)?,
            is_round: dimensions == 3,
            scalars: scalars(config, &problem.fluid)?,
            perturbation: at_least("perturbation", config.perturbation.unwrap_or(0.0), 0.0)?,
            seed: config.seed,
            waves: Vec::new(),
        };
        if jet.perturbation > 0.5 {
            let fault = "is a share of the jet's velocity, at most 0.5: 0.05 is 5%";
            return Err(Error::setting("perturbation", fault));
        }
        jet.waves = (0..WAVES).map(|nth| jet.wave(nth, problem)).collect();
        Ok(jet)
    }

    /// Blends the jet into its co-flow.
    pub fn paint(&self, position: [f64; 3], state: &mut BlendedState) {
        let share = self.share(position);
        let blend = |value: &mut f64, own: f64| *value += share * (own - *value);
        for (value, own) in state.velocity.iter_mut().zip([self.velocity, 0.0, 0.0]) {
            blend(value, own);
        }
        for (value, own) in state.scalars.iter_mut().zip(self.scalars) {
            own.into_iter().for_each(|own| blend(value, own));
        }
    }

    /// At a point of the nozzle's plane, unless the waves are nothing there.
    pub fn phases(&self, position: [f64; 3]) -> Option<Angles> {
        let share = self.share(position);
        let envelope = 4.0 * share * (1.0 - share);
        (self.perturbation * envelope > 1e-8).then(|| {
            from_fn(|nth| {
                let phase = dot(self.waves[nth].wavenumber, position) + self.waves[nth].phase;
                [envelope * cos(phase), envelope * sin(phase)]
            })
        })
    }

    pub fn turns(&self, time: f64) -> Angles {
        from_fn(|nth| [cos, sin].map(|function| function(self.waves[nth].frequency * time)))
    }

    /// The waves' velocity, and its rate.
    pub fn disturbance(&self, phases: &Angles, turns: &Angles) -> [[f64; 3]; 2] {
        let mut sums = [[0.0; 3]; 2];
        for ((wave, here), now) in self.waves.iter().zip(phases).zip(turns) {
            let cosine = here[0] * now[0] + here[1] * now[1];
            let sine = here[1] * now[0] - here[0] * now[1];
            for (axis, amplitude) in wave.amplitude.into_iter().enumerate() {
                sums[0][axis] += amplitude * cosine;
                sums[1][axis] += amplitude * wave.frequency * sine;
            }
        }
        sums
    }

    /// Its keys, for checkpoints.
    pub fn settings(&self) -> String {
        let Self { start, radius, velocity, thickness, spread, perturbation, seed, .. } = self;
        let word = |own: Option<f64>| own.map_or("ambient".to_owned(), |own| own.to_string());
        let scalars = self.scalars.map(word).join(" and ");
        format!(
            "at {start:?}, radius {radius}, velocity {velocity}, thickness {thickness}, spread {spread}, scalars {scalars}, perturbation {perturbation}, seed {seed}"
        )
    }

    /// Downstream it widens, and keeps about the same flux of momentum.
    fn share(&self, [x, y, z]: [f64; 3]) -> f64 {
        let growth = self.spread * (x - self.start[0]);
        let (edge, thickness) = (self.radius + growth, self.thickness + 0.25 * growth);
        let distance = length([0.0, y - self.start[1], z - self.start[2]]);
        let peak = if self.is_round { self.radius / edge } else { (self.radius / edge).sqrt() };
        0.5 * peak
            * (tanh((distance + edge) / (2.0 * thickness))
                - tanh((distance - edge) / (2.0 * thickness)))
    }

    /// It depends on the seed and its number alone, so every rank finds the same.
    fn wave(&self, nth: usize, problem: &Problem) -> Wave {
        let draw = |part: u64| {
            let mut hash = StateHash::default();
            hash.add_bits(16 * nth as u64 + part, self.seed);
            (hash.value() >> 11) as f64 / (1_u64 << 53) as f64
        };
        let (dimensions, diameter) = (problem.dimensions(), 2.0 * self.radius);
        let strouhal =
            STROUHAL[0] + (STROUHAL[1] - STROUHAL[0]) * (nth as f64 + draw(0)) / WAVES as f64;
        let across = |axis: usize| {
            let wavenumber = TAU * MOST_WAVES_ACROSS / diameter * (2.0 * draw(axis as u64) - 1.0);
            if (1..dimensions).contains(&axis) { wavenumber } else { 0.0 }
        };
        // Each component gets the same mean square, whatever its sign.
        let size = self.perturbation * self.velocity * (2.0 / WAVES as f64).sqrt();
        let sign = |axis: usize| {
            if axis < dimensions { (draw(3 + axis as u64) - 0.5).signum() } else { 0.0 }
        };
        Wave {
            amplitude: scaled(from_fn(sign), size),
            wavenumber: from_fn(across),
            phase: TAU * draw(6),
            frequency: TAU * strouhal * self.velocity / diameter,
        }
    }
}

fn scalars(config: &Jet, fluid: &FluidModel) -> Result<[Option<f64>; 2]> {
    let &Jet { temperature, progress, mixture_fraction, equivalence_ratio, .. } = config;
    let keys = [
        ("temperature", temperature),
        ("progress", progress),
        ("mixture_fraction", mixture_fraction),
        ("equivalence_ratio", equivalence_ratio),
    ];
    require_keys_of(fluid, keys.iter().filter(|key| key.1.is_some()).map(|key| key.0))?;
    let FluidModel::Mixture(mixture) = fluid else {
        return Ok([positive_if_given("temperature", temperature)?, None]);
    };
    let is_outside = |value: f64| !(0.0..=1.0).contains(&value);
    if let Some((key, _)) = keys[1..3].iter().find(|key| key.1.is_some_and(is_outside)) {
        return Err(Error::setting(*key, "must lie between 0 and 1"));
    }
    let ratio = equivalence_ratio.map(|own| at_least("equivalence_ratio", own, 0.0)).transpose()?;
    let of_ratio = ratio.and_then(|ratio| mixture.table.mixture_fraction(ratio));
    Ok([progress, mixture_fraction.or(of_ratio)])
}
