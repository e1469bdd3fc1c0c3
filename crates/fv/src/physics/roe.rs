//! Roe's upwind flux (J. Comput. Phys. 43, 1981), and the states that MUSCL gives it.

use haloflux_core::simd::{Pack, Select, Simd, SimdBase, SimdFloat, Vec3};

use super::{Conserved, FacePack, Gas, NodeGas, Primitive, Thermal};

/// Sound waves slower than this share of the speed of sound are damped all the same, which keeps
/// expansion shocks out (Harten, J. Comput. Phys. 49, 1983).
const SONIC_BAND: f64 = 0.1;

/// The flux from the first state to the second. Entropy and shear waves are damped as if they
/// crossed the face with `least_speed` times the speed of sound, or more.
///
/// In slow flow, the full jump of velocity would raise far too much pressure. With `least_mach` it
/// is scaled by the Mach number, or by that if it is more (Rieper, J. Comput. Phys. 230, 2011).
#[inline(always)]
pub(crate) fn roe<S: Simd>(
    gas: &Gas,
    [left, right]: [&NodeGas<S>; 2],
    FacePack { area, unit }: FacePack<S>,
    least_speed: f64,
    least_mach: Option<f64>,
) -> Conserved<S> {
    let ratio = (right.density / left.density).sqrt();
    let (density, weight) = (ratio * left.density, 1.0 / (1.0 + ratio));
    let velocity = (left.velocity + right.velocity * ratio) * weight;
    let enthalpy = (left.enthalpy + right.enthalpy * ratio) * weight;
    let kinetic = 0.5 * velocity.dot(velocity);
    let sound = ((gas.gamma - 1.0) * (enthalpy - kinetic)).sqrt();
    let slowness = 1.0 / sound;

    let speeds = [left.velocity.dot(unit), right.velocity.dot(unit)];
    let speed = (speeds[0] + speeds[1] * ratio) * weight;
    let mach = speed * slowness;
    let (fast, slow) = (rounded(mach + 1.0), rounded(mach - 1.0));
    let drift = mach.abs().max(least_speed);
    let (even, odd) = (0.5 * (fast + slow) - drift, 0.5 * (fast - slow));

    // |A| δU = |q| δU + along (1, u, H) + across (0, n, q), after Turkel (AIAA 88-0621).
    let jump = right.primitive() - left.primitive();
    let (pressure, impulse) = (jump.pressure, density * sound * (speeds[1] - speeds[0]));
    let drift = drift * sound;
    let along = (even * pressure + odd * impulse) * slowness;
    let damped = match least_mach {
        Some(least) => impulse * ((2.0 * kinetic).sqrt() * slowness).max(least).min(1.0),
        None => impulse,
    };
    let across = odd * pressure + even * damped;
    let (from, to) = (left.carried(), right.carried());
    let sum = from * (speeds[0] + drift) + to * (speeds[1] - drift);
    let flux = Conserved {
        mass: sum.mass - along,
        momentum: sum.momentum - velocity * along
            + unit * (left.pressure + right.pressure - across),
        energy: sum.energy + drift * pressure - enthalpy * along - speed * across,
    };
    flux * (0.5 * area)
}

/// The size of a Mach number, rounded off near zero.
#[inline(always)]
fn rounded<S: Simd>(mach: Pack<S>) -> Pack<S> {
    let parabola = mach * mach * (0.5 / SONIC_BAND) + 0.5 * SONIC_BAND;
    mach.abs().simd_lt(SONIC_BAND).select(parabola, mach.abs())
}

/// The state half-way from `own` to `other`. `trend` is the change over the whole way that the
/// gradient at `own` gives. Changes well below the root of `threshold` are not limited.
#[inline(always)]
pub(crate) fn reconstructed<S: Simd>(
    gas: &Gas,
    [own, other]: [Thermal<S>; 2],
    trend: Thermal<S>,
    threshold: f64,
) -> NodeGas<S> {
    let jump = other - own;
    let change = Thermal {
        temperature: half_slope(trend.temperature, jump.temperature, threshold),
        velocity: Vec3 {
            x: half_slope(trend.velocity.x, jump.velocity.x, threshold),
            y: half_slope(trend.velocity.y, jump.velocity.y, threshold),
            z: half_slope(trend.velocity.z, jump.velocity.z, threshold),
        },
        pressure: half_slope(trend.pressure, jump.pressure, threshold),
    };
    let Thermal { temperature, velocity, pressure } = own + change;
    let temperature = temperature.max(0.5 * own.temperature.min(other.temperature));
    let pressure = pressure.max(0.5 * own.pressure.min(other.pressure));
    let state = Primitive { density: gas.gamma * pressure / temperature, velocity, pressure };
    let enthalpy = gas.heat_capacity() * temperature + 0.5 * velocity.dot(velocity);
    NodeGas { enthalpy, ..NodeGas::of(&Gas { viscosity: None, ..*gas }, state) }
}

/// Van Albada's mean of the differences behind and ahead (Astron. Astrophys. 108, 1982), halved.
#[inline(always)]
fn half_slope<S: Simd>(trend: Pack<S>, ahead: Pack<S>, threshold: f64) -> Pack<S> {
    let behind = 2.0 * trend - ahead;
    trend * (behind * ahead + threshold) / (behind * behind + ahead * ahead + 2.0 * threshold)
}
