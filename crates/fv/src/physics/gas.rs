//! An ideal gas, and its state at a node.

use haloflux_core::simd::{Four, LANES, Pack, Simd, SimdBase, SimdFloat, Vec3};

use super::{Conserved, Primitive, Thermal, Wave};
use crate::lanes::{NodeRow, halves, store_halves};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gas {
    pub gamma: f64,
    /// `None` for the Euler equations.
    pub viscosity: Option<ViscosityLaw>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ViscosityLaw {
    /// In the free stream.
    pub free: f64,
    /// Sutherland's temperature over the free stream's.
    pub sutherland: f64,
    /// Heat conductivity over viscosity: 1 / (Pr (γ − 1)).
    pub conduction: f64,
    /// The fastest diffusivity over the kinematic viscosity: 4/3 or γ / Pr.
    pub fastest: f64,
}

impl Gas {
    /// Enthalpy over temperature.
    #[inline(always)]
    pub fn heat_capacity(&self) -> f64 {
        1.0 / (self.gamma - 1.0)
    }
}

/// The state, with what every face would otherwise work out again. It is stored as a [`NodeRow`].
#[derive(Clone, Copy)]
pub(crate) struct NodeGas<S: Simd> {
    pub velocity: Vec3<S>,
    pub sound: Pack<S>,
    pub density: Pack<S>,
    pub pressure: Pack<S>,
    /// Total, per mass.
    pub enthalpy: Pack<S>,
    pub viscosity: Pack<S>,
}

/// A node's state as it is stored. The primitives are density, velocity and pressure.
impl NodeRow {
    /// The rest is left to [`NodeGas::of`].
    pub fn of_primitives([density, u, v, w, pressure]: [f64; 5]) -> Self {
        Self([Four([u, v, w, 0.0]), Four([density, pressure, 0.0, 0.0])])
    }

    #[inline(always)]
    pub fn primitives(&self) -> [f64; 5] {
        let [Four([u, v, w, _]), Four([density, pressure, ..])] = self.0;
        [density, u, v, w, pressure]
    }

    pub fn sound(&self) -> f64 {
        self.0[0].0[3]
    }

    pub fn viscosity(&self) -> f64 {
        self.0[1].0[3]
    }
}

impl<S: Simd> NodeGas<S> {
    #[inline(always)]
    pub fn of(gas: &Gas, Primitive { density, velocity, pressure }: Primitive<S>) -> Self {
        let temperature = gas.gamma * pressure / density;
        let sound = temperature.sqrt();
        let viscosity = match gas.viscosity {
            Some(ViscosityLaw { free, sutherland, .. }) => {
                free * (1.0 + sutherland) * temperature * sound / (temperature + sutherland)
            }
            None => Pack::splat(sound.simd, 0.0),
        };
        let enthalpy = gas.heat_capacity() * temperature + 0.5 * velocity.dot(velocity);
        Self { velocity, sound, density, pressure, enthalpy, viscosity }
    }

    #[inline(always)]
    pub fn gather(simd: S, rows: [&NodeRow; LANES]) -> Self {
        let [x, y, z, sound] = halves(simd, rows, 0);
        let [density, pressure, enthalpy, viscosity] = halves(simd, rows, 1);
        Self { velocity: Vec3 { x, y, z }, sound, density, pressure, enthalpy, viscosity }
    }

    #[inline(always)]
    pub fn scatter(&self, rows: &mut [NodeRow]) {
        let Vec3 { x, y, z } = self.velocity;
        store_halves([x, y, z, self.sound], rows, 1, 0);
        store_halves([self.density, self.pressure, self.enthalpy, self.viscosity], rows, 1, 1);
    }

    #[inline(always)]
    pub fn primitive(&self) -> Primitive<S> {
        Primitive { density: self.density, velocity: self.velocity, pressure: self.pressure }
    }

    #[inline(always)]
    pub fn thermal(&self) -> Thermal<S> {
        let temperature = self.sound * self.sound;
        Thermal { temperature, velocity: self.velocity, pressure: self.pressure }
    }

    /// What a unit of volume carries through a face: enthalpy in place of energy.
    #[inline(always)]
    pub fn carried(&self) -> Conserved<S> {
        let mass = self.density;
        Conserved { mass, momentum: self.velocity * mass, energy: self.enthalpy * mass }
    }

    /// A small change, in other variables.
    #[inline(always)]
    pub fn wave_of(&self, gas: &Gas, change: Conserved<S>) -> Wave<S> {
        let kinetic = 0.5 * self.velocity.dot(self.velocity) * change.mass;
        let pressure =
            (gas.gamma - 1.0) * (change.energy - self.velocity.dot(change.momentum) + kinetic);
        let admittance = 1.0 / (self.density * self.sound);
        let slowness = admittance * self.density;
        Wave {
            acoustic: pressure * admittance,
            velocity: (change.momentum - self.velocity * change.mass) * (admittance * self.sound),
            entropy: change.mass - pressure * slowness * slowness,
        }
    }

    /// A small change, in other variables.
    #[inline(always)]
    pub fn primitive_of(&self, change: Wave<S>) -> Primitive<S> {
        let impulse = change.acoustic * self.density;
        Primitive {
            density: change.entropy + impulse / self.sound,
            velocity: change.velocity,
            pressure: impulse * self.sound,
        }
    }
}
