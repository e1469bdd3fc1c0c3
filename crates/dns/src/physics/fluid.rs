//! Equations of state, one point at a time.

use std::array::from_fn;
use std::sync::Arc;

use haloflux_core::space::dot;

use crate::flamelet::FlameletTable;

/// Density, three momenta, and the densities of the scalars. What a problem lacks is zero.
pub(crate) type Conserved = [f64; 6];

/// The state per unit of mass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Primitive {
    pub density: f64,
    pub velocity: [f64; 3],
    /// A gas's internal energy, or a mixture's progress variable and mixture fraction.
    pub scalars: [f64; 2],
    /// A mixture's pressure is counted from that of its flames.
    pub pressure: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ViscosityLaw {
    Constant(f64),
    /// `scale` e^1.5 / (e + `energy`), for the internal energy e.
    Sutherland {
        scale: f64,
        energy: f64,
    },
    /// `viscosity` (e / `energy`)^`exponent`.
    Power {
        viscosity: f64,
        energy: f64,
        exponent: f64,
    },
}

impl ViscosityLaw {
    #[inline(always)]
    pub fn at(self, internal_energy: f64) -> f64 {
        match self {
            Self::Constant(viscosity) => viscosity,
            Self::Sutherland { scale, energy } => {
                scale * internal_energy * internal_energy.sqrt() / (internal_energy + energy)
            }
            Self::Power { viscosity, energy, exponent } => {
                viscosity * libm::pow(internal_energy / energy, exponent)
            }
        }
    }
}

/// An ideal gas with constant specific heats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Gas {
    pub gamma: f64,
    /// At constant volume.
    pub specific_heat: f64,
    pub viscosity: ViscosityLaw,
    pub prandtl: f64,
}

/// A burning mixture. Its table gives its volume v at rest, and p = `stiffness` (ρ v - 1).
#[derive(Clone, Debug)]
pub(crate) struct Mixture {
    pub table: Arc<FlameletTable>,
    /// ρ c², in Pa.
    pub stiffness: f64,
    /// The true speed of sound over this one.
    pub reduction: f64,
}

#[derive(Clone, Debug)]
pub(crate) enum FluidModel {
    Gas(Gas),
    Mixture(Mixture),
}

/// A state, with what is needed to split small changes of it into waves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Local {
    pub state: Primitive,
    pub sound: f64,
    /// The derivatives of the pressure by the density, and by each scalar.
    pub by_density: f64,
    pub by_scalars: [f64; 2],
    /// How the first scalar changes with the density in a sound wave.
    pub heating: f64,
}

impl FluidModel {
    #[inline(always)]
    pub fn primitive(&self, conserved: &Conserved) -> Primitive {
        let (density, volume) = (conserved[0], 1.0 / conserved[0]);
        let velocity = from_fn(|axis| conserved[1 + axis] * volume);
        let mut scalars = from_fn(|nth| conserved[4 + nth] * volume);
        let pressure = match self {
            Self::Gas(gas) => {
                scalars[0] -= 0.5 * dot(velocity, velocity);
                (gas.gamma - 1.0) * density * scalars[0]
            }
            Self::Mixture(mixture) => {
                mixture.stiffness * (density * mixture.table.flow(scalars).volume - 1.0)
            }
        };
        Primitive { density, velocity, scalars, pressure }
    }

    pub fn conserved(&self, state: &Primitive) -> Conserved {
        let Primitive { density, velocity: [u, v, w], scalars: [first, second], .. } = *state;
        [1.0, u, v, w, first + self.kinetic(state.velocity, state.velocity) / 2.0, second]
            .map(|value| density * value)
    }

    #[inline(always)]
    pub fn sound(&self, state: &Primitive) -> f64 {
        let stiffness = match self {
            Self::Gas(gas) => gas.gamma * state.pressure,
            Self::Mixture(mixture) => mixture.stiffness + state.pressure,
        };
        (stiffness / state.density).sqrt()
    }

    #[inline(always)]
    pub fn temperature(&self, state: &Primitive) -> f64 {
        match self {
            Self::Gas(gas) => state.scalars[0] / gas.specific_heat,
            Self::Mixture(mixture) => mixture.table.thermal(state.scalars).temperature,
        }
    }

    pub fn viscosity(&self, state: &Primitive) -> f64 {
        match self {
            Self::Gas(gas) => gas.viscosity.at(state.scalars[0]),
            Self::Mixture(mixture) => mixture.table.flow(state.scalars).viscosity,
        }
    }

    /// The rates in a sound wave whose `pressure` changes so fast.
    #[inline(always)]
    pub fn compression(&self, state: &Primitive, pressure: f64) -> Primitive {
        let (squeeze, heating) = match self {
            Self::Gas(gas) => {
                (pressure / (gas.gamma * state.pressure), (gas.gamma - 1.0) * state.scalars[0])
            }
            Self::Mixture(mixture) => (pressure / (mixture.stiffness + state.pressure), 0.0),
        };
        Primitive {
            density: squeeze * state.density,
            velocity: [0.0; 3],
            scalars: [squeeze * heating, 0.0],
            pressure,
        }
    }

    pub fn local(&self, conserved: &Conserved) -> Local {
        let state = self.primitive(conserved);
        let (sound, Primitive { density, pressure, scalars, .. }) = (self.sound(&state), state);
        let (by_density, by_scalars, heating) = match self {
            Self::Gas(gas) => {
                let by_energy = (gas.gamma - 1.0) * density;
                (pressure / density, [by_energy, 0.0], pressure / (density * density))
            }
            Self::Mixture(mixture) => {
                let slopes = mixture.table.volume_slopes(scalars);
                (sound * sound, slopes.map(|slope| mixture.stiffness * density * slope), 0.0)
            }
        };
        Local { state, sound, by_density, by_scalars, heating }
    }

    /// The rates of the primitive variables, from those of the conserved ones.
    pub fn primitive_rates(&self, local: &Local, rates: &Conserved) -> Primitive {
        let (state, density) = (&local.state, rates[0]);
        let velocity =
            from_fn(|axis| (rates[1 + axis] - state.velocity[axis] * density) / state.density);
        let per_mass = self.conserved(state).map(|value| value / state.density);
        let mut scalars =
            from_fn(|nth| (rates[4 + nth] - per_mass[4 + nth] * density) / state.density);
        scalars[0] -= self.kinetic(state.velocity, velocity);
        let pressure = local.by_density * density
            + local.by_scalars[0] * scalars[0]
            + local.by_scalars[1] * scalars[1];
        Primitive { density, velocity, scalars, pressure }
    }

    /// The way back. The rate of the pressure is not read.
    #[inline(always)]
    pub fn conserved_rates(&self, state: &Primitive, rates: &Primitive) -> Conserved {
        let product = |value: f64, rate: f64| state.density * rate + value * rates.density;
        let [u, v, w] = from_fn(|axis| product(state.velocity[axis], rates.velocity[axis]));
        let first = product(
            state.scalars[0] + self.kinetic(state.velocity, state.velocity) / 2.0,
            rates.scalars[0] + self.kinetic(state.velocity, rates.velocity),
        );
        [rates.density, u, v, w, first, product(state.scalars[1], rates.scalars[1])]
    }

    /// The product of two velocities, where the first scalar counts the energy of motion.
    #[inline(always)]
    fn kinetic(&self, one: [f64; 3], other: [f64; 3]) -> f64 {
        if matches!(self, Self::Gas(_)) { dot(one, other) } else { 0.0 }
    }
}
