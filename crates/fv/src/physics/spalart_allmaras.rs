//! Spalart and Allmaras's model in its negative form (Allmaras, Johnson and Spalart, ICCFD7-1902,
//! 2012), which NASA's Turbulence Modeling Resource calls SA-neg. Viscosities are kinematic.

use haloflux_core::simd::{Pack, Select, Simd, SimdBase};

use super::Eddies;
use crate::lanes::{TINY, each_lane};

pub(super) const KARMAN: f64 = 0.41;
const SIGMA: f64 = 2.0 / 3.0;
const CB1: f64 = 0.1355;
const CB2: f64 = 0.622;
const CW1: f64 = CB1 / (KARMAN * KARMAN) + (1.0 + CB2) / SIGMA;
const CW2: f64 = 0.3;
const CW3_SIXTH: f64 = 64.0;
const CV1_CUBED: f64 = 7.1 * 7.1 * 7.1;
const CV2: f64 = 0.7;
const CV3: f64 = 0.9;
const CT3: f64 = 1.2;
const CN1: f64 = 16.0;
/// χ in the free stream of a fully turbulent flow.
const FREE_CHI: f64 = 3.0;
/// Stands for the distance of a wall's own nodes, whose sources are not used.
pub(super) const LEAST_DISTANCE: f64 = 1e-20;

/// The eddy viscosity over the molecules', for χ, which is ν̃ over the molecules'.
pub(super) fn viscosity_ratio(chi: f64) -> f64 {
    chi * chi * chi * chi / (chi * chi * chi + CV1_CUBED)
}

/// The χ that gives this `ratio` of viscosities.
pub(super) fn free_value(ratio: Option<f64>) -> f64 {
    let nearer = |chi: f64, ratio: f64| chi * (ratio / viscosity_ratio(chi)).sqrt().sqrt();
    ratio.map_or(FREE_CHI, |ratio| (0..150).fold(FREE_CHI, |chi, _| nearer(chi, ratio)))
}

#[inline(always)]
fn fv1<S: Simd>(chi: Pack<S>) -> Pack<S> {
    chi * chi * chi / (chi * chi * chi + CV1_CUBED)
}

#[inline(always)]
pub(super) fn eddy_viscosity<S: Simd>(viscosity: Pack<S>, value: Pack<S>) -> Pack<S> {
    value.max(0.0) * fv1(value.max(0.0) / viscosity)
}

/// The eddy viscosity's derivative.
#[inline(always)]
pub(super) fn slope<S: Simd>(viscosity: Pack<S>, value: Pack<S>) -> Pack<S> {
    let damping = fv1(value.max(0.0) / viscosity);
    damping * (4.0 - 3.0 * damping)
}

/// It includes the term in the square of the gradient, and is positive all the same.
#[inline(always)]
pub(super) fn diffusivity<S: Simd>(viscosity: Pack<S>, [own, other]: [Pack<S>; 2]) -> Pack<S> {
    let mean = 0.5 * (own + other);
    let (negative, limit) = (mean.min(0.0), CN1 * viscosity * viscosity * viscosity);
    let cube = negative * negative * negative;
    (viscosity + mean * (limit + cube) / (limit - cube) + 0.5 * CB2 * (other - own)) * (1.0 / SIGMA)
}

/// Production less destruction.
#[inline(always)]
pub(super) fn source<S: Simd>(
    viscosity: Pack<S>,
    eddies: &Eddies<S>,
    vorticity: Pack<S>,
) -> Pack<S> {
    let (value, distance) = (eddies.values[0], eddies.distance.max(LEAST_DISTANCE));
    let (chi, rate) = (value.max(0.0) / viscosity, value / (distance * distance));
    let mixing = rate.max(0.0) * (1.0 / (KARMAN * KARMAN));
    let added = mixing * (1.0 - chi / (1.0 + chi * fv1(chi)));
    let bounded =
        vorticity * (CV2 * CV2 * vorticity + CV3 * added) / ((CV3 - 2.0 * CV2) * vorticity - added);
    let shear = vorticity + added.simd_lt(-CV2 * vorticity).select(bounded, added);
    let r = (mixing / shear).min(10.0);
    let g = r + CW2 * (sixth(r) - r);
    let fw = sixth_root((1.0 + CW3_SIXTH) * sixth(g) / (sixth(g) + CW3_SIXTH), g.min(2.0));
    let ft2 = each_lane(chi, laminar_share);
    let positive = CB1 * (1.0 - ft2) * shear - (CW1 * fw - CB1 / (KARMAN * KARMAN) * ft2) * rate;
    let negative = CB1 * (1.0 - CT3) * vorticity + CW1 * rate;
    value * value.simd_lt(0.0).select(negative, positive)
}

/// f_t2, which is below rounding beyond χ = 9.
fn laminar_share(chi: f64) -> f64 {
    if chi > 9.0 { 0.0 } else { CT3 * libm::exp(-0.5 * chi * chi) }
}

/// By Halley's method. The `guess` is within 13%, so three steps leave only rounding.
#[inline(always)]
fn sixth_root<S: Simd>(power: Pack<S>, guess: Pack<S>) -> Pack<S> {
    let mut root = guess;
    for _ in 0..3 {
        let own = sixth(root);
        root *= (5.0 * own + 7.0 * power + TINY) / (7.0 * own + 5.0 * power + TINY);
    }
    root
}

#[inline(always)]
fn sixth<S: Simd>(base: Pack<S>) -> Pack<S> {
    let square = base * base;
    square * square * square
}
