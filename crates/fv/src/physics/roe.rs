//! Roe's upwind flux (J. Comput. Phys. 43, 1981), and the states that MUSCL gives it.

use haloflux_core::simd::{Pack, Select, Simd, SimdBase, SimdFloat, Vec3};

use super::{Conserved, FacePack, Gas, NodeGas, Thermal};

/// Sound waves slower than this share of the speed of sound are damped all the same, which keeps
/// expansion shocks out (Harten, J. Comput. Phys. 49, 1983).
const SONIC_BAND: f64 = 0.1;
/// The weight of the difference ahead, in viscous flow. A half has half the dissipation of the gradient alone (Burg,
/// AIAA 2005-4999). Inviscid flow has no layers to gain by it, and would take more cycles.
const KAPPA: f64 = 0.5;
/// The risk of a shock in subsonic gas, for a step of pressure as large as the limiter's threshold. It is 1 at the speed of sound.
const STEP_RISK: f64 = 0.1;
/// Where no shock is near, the limiter's threshold is raised by up to one over this.
const LEAST_RISK: f64 = 1e-3;

/// How much a face damps its slow waves.
#[derive(Clone, Copy)]
pub(crate) struct Damping<S: Simd> {
    /// Entropy and shear waves are damped as if they crossed with this share of the speed of sound, or more.
    pub least_speed: Pack<S>,
    /// The full jump of velocity would raise too much pressure in slow flow. With this it is scaled by
    /// the Mach number, or by this if that is more (Rieper, J. Comput. Phys. 230, 2011).
    pub least_mach: Option<f64>,
    /// The [`shock_share`], in a supersonic stream. At 1 all waves are damped as the fastest is.
    pub shock: Option<Pack<S>>,
    /// The numerical speed of sound, where the gas is slowed.
    pub sound: Pack<S>,
}

impl<S: Simd> Damping<S> {
    /// Of a first-order flux.
    #[inline(always)]
    pub fn between([own, other]: [&NodeGas<S>; 2], least_speed: f64) -> Self {
        let sound = 0.5 * (own.sound + other.sound);
        Self {
            least_speed: Pack::splat(sound.simd, least_speed),
            least_mach: None,
            shock: None,
            sound,
        }
    }
}

/// Roe's mean of two states, and the speeds of its waves through a face.
#[derive(Clone, Copy)]
pub(crate) struct RoeMean<S: Simd> {
    pub velocity: Vec3<S>,
    pub enthalpy: Pack<S>,
    /// The speed at which entropy and shear are damped.
    pub drift: Pack<S>,
    speed: Pack<S>,
    impedance: Pack<S>,
    slowness: Pack<S>,
    softening: Pack<S>,
    /// Half the sum of the sound waves' Mach numbers less the drift's, and half their difference.
    even: Pack<S>,
    odd: Pack<S>,
    /// The share of `even` that acts on the jump of velocity.
    damped: Pack<S>,
}

impl<S: Simd> RoeMean<S> {
    #[inline(always)]
    pub fn new(
        gas: &Gas,
        [left, right]: [&NodeGas<S>; 2],
        FacePack { unit, sweep, .. }: FacePack<S>,
        damping: Damping<S>,
    ) -> Self {
        let ratio = (right.density / left.density).sqrt();
        let (density, weight) = (ratio * left.density, 1.0 / (1.0 + ratio));
        let velocity = (left.velocity + right.velocity * ratio) * weight;
        let enthalpy = (left.enthalpy + right.enthalpy * ratio) * weight;
        let square = velocity.dot(velocity);
        let temperature = (gas.gamma - 1.0) * (enthalpy - 0.5 * square);
        let (sound, softening) = match gas.is_slowed() {
            true => (damping.sound, 1.0 / (damping.sound * damping.sound) - 1.0 / temperature),
            false => (temperature.sqrt(), Pack::splat(ratio.simd, 0.0)),
        };
        let (speed, slowness) = (velocity.dot(unit), 1.0 / sound);
        let mach = (speed - sweep) * slowness;
        let least = match damping.shock {
            Some(shock) => damping.least_speed + shock * (1.0 + mach.abs()),
            None => damping.least_speed,
        };
        let drift = mach.abs().max(least);
        let (fast, slow) = (rounded(mach + 1.0), rounded(mach - 1.0));
        let (fast, slow) = (fast.max(least), slow.max(least));
        let even = 0.5 * (fast + slow) - drift;
        Self {
            velocity,
            enthalpy,
            drift: drift * sound,
            speed,
            impedance: density * sound,
            slowness,
            softening,
            even,
            odd: 0.5 * (fast - slow),
            damped: match damping.least_mach {
                Some(least) => even * (square.sqrt() * slowness).max(least).min(1.0),
                None => even,
            },
        }
    }

    /// |A| δU less `drift` δU, for these jumps of pressure and of the speed along `unit`. It is
    /// along (1, u, H) + across (0, n, q), after Turkel (AIAA 88-0621).
    #[inline(always)]
    pub fn acoustic(
        &self,
        gas: &Gas,
        unit: Vec3<S>,
        [pressure, speed]: [Pack<S>; 2],
    ) -> Conserved<S> {
        let impulse = self.impedance * speed;
        let mut along = (self.even * pressure + self.odd * impulse) * self.slowness;
        if gas.is_slowed() {
            along += self.drift * self.softening * pressure;
        }
        let across = self.odd * pressure + self.damped * impulse;
        Conserved {
            mass: along,
            momentum: self.velocity * along + unit * across,
            energy: self.enthalpy * along + self.speed * across,
        }
    }
}

/// The flux from the first state to the second, but for the work of a moving face.
#[inline(always)]
pub(crate) fn roe<S: Simd>(
    gas: &Gas,
    [left, right]: [&NodeGas<S>; 2],
    face @ FacePack { area, unit, .. }: FacePack<S>,
    damping: Damping<S>,
) -> Conserved<S> {
    let mean = RoeMean::new(gas, [left, right], face, damping);
    let speeds = [face.crossing(left.velocity), face.crossing(right.velocity)];
    let jump = right.pressure - left.pressure;
    let mut flux = left.carried() * (speeds[0] + mean.drift)
        + right.carried() * (speeds[1] - mean.drift)
        - mean.acoustic(gas, unit, [jump, speeds[1] - speeds[0]]);
    flux.momentum = flux.momentum + unit * (left.pressure + right.pressure);
    flux.energy += mean.drift * jump;
    flux * (0.5 * area)
}

/// From 0 in smooth flow to 1 in a strong shock or expansion, in whichever direction it lies. There
/// Roe's flux needs more damping, or it grows carbuncles and loses positivity (Quirk, 1994).
#[inline(always)]
pub(crate) fn shock_share<S: Simd>(
    gas: &Gas,
    [own, other]: [&NodeGas<S>; 2],
    [here, there]: [Vec3<S>; 2],
    offset: Vec3<S>,
) -> Pack<S> {
    let change = (here.dot(here) + there.dot(there)) * offset.dot(offset);
    let level = own.pressure + other.pressure + 2.0 * gas.base_pressure();
    change / (change + 0.25 * level * level)
}

/// The size of a Mach number, rounded off near zero.
#[inline(always)]
fn rounded<S: Simd>(mach: Pack<S>) -> Pack<S> {
    let parabola = mach * mach * (0.5 / SONIC_BAND) + 0.5 * SONIC_BAND;
    mach.abs().simd_lt(SONIC_BAND).select(parabola, mach.abs())
}

/// The states on the two sides of the face between two nodes. `trends` are the changes over the whole way to the other
/// that each one's gradient gives. Relative changes well below the root of `threshold` are not limited. In a strong
/// `shock` or expansion they are the nodes' own, which keeps the gas positive.
#[inline(always)]
pub(crate) fn reconstructed<S: Simd, const IS_VISCOUS: bool>(
    gas: &Gas,
    [own, other]: [Thermal<S>; 2],
    [forth, back]: [Thermal<S>; 2],
    threshold: f64,
    shock: Option<Pack<S>>,
) -> [NodeGas<S>; 2] {
    let (jump, base) = (other - own, gas.base_pressure());
    let pressures = [own.pressure + base, other.pressure + base];
    let coldest = own.temperature.min(other.temperature);
    let of_pressure = (threshold * gas.gamma * gas.gamma) * pressures[0] * pressures[1];
    // Subsonic gas at a smooth pressure has no shock or slip line, and a limiter would only thicken its shear layers.
    let mut thresholds = [threshold * coldest, of_pressure];
    if IS_VISCOUS {
        let steps = 0.5 * (forth.pressure * forth.pressure + back.pressure * back.pressure)
            + jump.pressure * jump.pressure;
        let sonic =
            own.velocity.dot(own.velocity).max(other.velocity.dot(other.velocity)) / coldest;
        let risk =
            STEP_RISK * steps + of_pressure * ((sonic * sonic) * (sonic * sonic) + LEAST_RISK);
        let ease = 1.0 + of_pressure / risk;
        thresholds = [thresholds[0] * ease, of_pressure * ease];
    }
    let least = [0.5 * coldest, 0.5 * pressures[0].min(pressures[1]) - base];
    let [mut forth, mut back, mut jump] = [forth, back, jump];
    if let Some(shock) = shock {
        let order = 1.0 - shock * shock;
        let order = order * order * order * order;
        (forth, back, jump) = (forth * order, back * order, jump * order);
    }
    [
        half_way::<S, IS_VISCOUS>(gas, own, [forth, jump], thresholds, least),
        half_way::<S, IS_VISCOUS>(gas, other, [back, jump * -1.0], thresholds, least),
    ]
}

/// With the thresholds of the pressure last, and the `least` temperature and pressure.
#[inline(always)]
fn half_way<S: Simd, const IS_VISCOUS: bool>(
    gas: &Gas,
    own: Thermal<S>,
    [trend, jump]: [Thermal<S>; 2],
    [threshold, of_pressure]: [Pack<S>; 2],
    least: [Pack<S>; 2],
) -> NodeGas<S> {
    // Velocity is limited as a vector. Component by component, shear would turn into flow across flat cells.
    let (ahead, behind) = (jump.velocity, trend.velocity * 2.0 - jump.velocity);
    let share =
        (behind.dot(ahead) + threshold) / (behind.dot(behind) + ahead.dot(ahead) + 2.0 * threshold);
    let bend = (ahead - behind) * (share * KAPPA);
    let change = if IS_VISCOUS { trend.velocity + bend } else { trend.velocity } * share;
    let temperature = (own.temperature
        + half_slope::<S, IS_VISCOUS>(trend.temperature, jump.temperature, threshold))
    .max(least[0]);
    let pressure = (own.pressure
        + half_slope::<S, IS_VISCOUS>(trend.pressure, jump.pressure, of_pressure))
    .max(least[1]);
    let velocity = own.velocity + change;
    let enthalpy = gas.heat_capacity() * temperature + 0.5 * velocity.dot(velocity);
    let plain = Gas { viscosity: None, slowing: 1.0, ..*gas };
    NodeGas { enthalpy, ..NodeGas::of_thermal(&plain, Thermal { temperature, velocity, pressure }) }
}

/// Van Leer's κ-scheme under van Albada's limiter (Astron. Astrophys. 108, 1982).
#[inline(always)]
fn half_slope<S: Simd, const IS_VISCOUS: bool>(
    trend: Pack<S>,
    ahead: Pack<S>,
    threshold: Pack<S>,
) -> Pack<S> {
    let behind = 2.0 * trend - ahead;
    let share = (behind * ahead + threshold) / (behind * behind + ahead * ahead + 2.0 * threshold);
    share * if IS_VISCOUS { trend + share * KAPPA * (ahead - behind) } else { trend }
}
