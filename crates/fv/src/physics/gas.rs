//! An ideal gas, and its state at a node.

use haloflux_core::simd::{Four, LANES, Pack, Simd, SimdBase, SimdFloat, Vec3};

use super::{Conserved, Primitive, Thermal, Wave};
use crate::lanes::{NodeRow, halves, store_halves};

/// The numerical Mach number is kept below this, in gas that is much faster than the stream or driven by a large pressure.
const FASTEST_SLOWED: f64 = 0.6;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gas {
    pub gamma: f64,
    /// `None` for the Euler equations.
    pub viscosity: Option<ViscosityLaw>,
    /// The numerical speed of sound over the true one, in the free stream. It is 1 but in slow flow, where
    /// dissipation and pseudo-time see a slower sound (Turkel, J. Comput. Phys. 72, 1987).
    pub slowing: f64,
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

    /// The free stream's, from which all others are counted. Slow flow needs their last digits.
    #[inline(always)]
    pub fn base_pressure(&self) -> f64 {
        1.0 / self.gamma
    }

    #[inline(always)]
    pub fn is_slowed(&self) -> bool {
        self.slowing < 1.0
    }
}

/// The state, with what every face would otherwise work out again. It is stored as a [`NodeRow`].
#[derive(Clone, Copy)]
pub(crate) struct NodeGas<S: Simd> {
    pub velocity: Vec3<S>,
    /// The numerical speed of sound.
    pub sound: Pack<S>,
    pub density: Pack<S>,
    /// Less the free stream's.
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

    pub fn temperature(&self, gas: &Gas) -> f64 {
        let [density, .., pressure] = self.primitives();
        (1.0 + gas.gamma * pressure) / density
    }

    /// Its velocity over a wall that has this one.
    pub fn slip(&self, wall: [f64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.0[0].0[axis] - wall[axis])
    }

    /// The numerical speed of sound.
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
        let temperature = (1.0 + gas.gamma * pressure) / density;
        let mut sound = temperature.sqrt();
        let viscosity = match gas.viscosity {
            Some(ViscosityLaw { free, sutherland, .. }) => {
                free * (1.0 + sutherland) * temperature * sound / (temperature + sutherland)
            }
            None => Pack::splat(sound.simd, 0.0),
        };
        let enthalpy = gas.heat_capacity() * temperature + 0.5 * velocity.dot(velocity);
        if gas.is_slowed() {
            let drive = velocity.dot(velocity).max(pressure.abs() / density);
            let square = drive * (1.0 / (FASTEST_SLOWED * FASTEST_SLOWED));
            sound = square.max(temperature * (gas.slowing * gas.slowing)).sqrt().min(sound);
        }
        Self { velocity, sound, density, pressure, enthalpy, viscosity }
    }

    #[inline(always)]
    pub fn of_thermal(gas: &Gas, Thermal { temperature, velocity, pressure }: Thermal<S>) -> Self {
        let density = (1.0 + gas.gamma * pressure) / temperature;
        Self::of(gas, Primitive { density, velocity, pressure })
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
    pub fn temperature(&self, gas: &Gas) -> Pack<S> {
        match gas.is_slowed() {
            true => (gas.gamma - 1.0) * (self.enthalpy - 0.5 * self.velocity.dot(self.velocity)),
            false => self.sound * self.sound,
        }
    }

    #[inline(always)]
    pub fn thermal(&self, gas: &Gas) -> Thermal<S> {
        let temperature = self.temperature(gas);
        Thermal { temperature, velocity: self.velocity, pressure: self.pressure }
    }

    /// The pressure of a gas that really had its numerical speed of sound.
    #[inline(always)]
    pub fn stiffness(&self, gas: &Gas) -> Pack<S> {
        self.density * self.sound * self.sound * gas.base_pressure()
    }

    /// What slowing adds to the change of density for each unit of pressure.
    #[inline(always)]
    pub fn softening(&self, gas: &Gas) -> Pack<S> {
        1.0 / (self.sound * self.sound) - 1.0 / self.temperature(gas)
    }

    /// What a unit of mass carries.
    #[inline(always)]
    pub fn specific(&self) -> Conserved<S> {
        let mass = Pack::splat(self.sound.simd, 1.0);
        Conserved { mass, momentum: self.velocity, energy: self.enthalpy }
    }

    /// What a unit of volume holds, but for a constant in its energy.
    #[inline(always)]
    pub fn conserved(&self) -> Conserved<S> {
        let carried = self.carried();
        Conserved { energy: carried.energy - self.pressure, ..carried }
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
        let temperature = self.temperature(gas);
        let inverse = 1.0 / (self.density * temperature);
        Wave {
            acoustic: pressure * self.sound * inverse,
            velocity: (change.momentum - self.velocity * change.mass) * (inverse * temperature),
            entropy: change.mass - pressure * inverse * self.density,
        }
    }

    /// A small change, in other variables.
    #[inline(always)]
    pub fn primitive_of(&self, gas: &Gas, change: Wave<S>) -> Primitive<S> {
        let pressure = change.acoustic * self.density * self.sound;
        let density = change.entropy + pressure / self.temperature(gas);
        Primitive { density, velocity: change.velocity, pressure }
    }
}
