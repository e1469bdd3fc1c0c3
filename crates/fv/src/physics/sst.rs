//! Menter's shear-stress transport model (AIAA J. 32, 1994), in the form that NASA's Turbulence
//! Modeling Resource calls SSTm. Viscosities are kinematic.

use haloflux_core::simd::{Pack, Simd, SimdBase, SimdFloat, Vec3};

use super::spalart_allmaras::{KARMAN, LEAST_DISTANCE};
use super::{Eddies, EddyField, NodeGas, Shear, WallGas};
use crate::lanes::each_lane;

const BETA_STAR: f64 = 0.09;
const ROOT_BETA_STAR: f64 = 0.3;
const A1: f64 = 0.31;
/// Each near a wall, and far from it.
const SIGMA_K: [f64; 2] = [0.85, 1.0];
const SIGMA_OMEGA: [f64; 2] = [0.5, 0.856];
const BETA: [f64; 2] = [0.075, 0.0828];
const GAMMA: [f64; 2] = [gamma(0), gamma(1)];
/// The production of k is at most so many times its destruction.
const MOST_PRODUCTION: f64 = 20.0;
/// No real eddies grow faster than this share of the strain rate (Durbin, Int. J. Heat Fluid Flow 17, 1996).
/// Without the bound, k runs away in a coarse first cell at a stagnation point. It is eased by the cells that lie between
/// a node and the wall, since the flow renews each so much faster, and so it leaves a resolved wall alone.
const REALISABLE: f64 = 0.577;
/// The free stream's eddy viscosity over its own, and its intensity, as in NASA's aerofoil cases.
const FREE_EDDIES: [f64; 2] = [0.009, 0.00052];

const fn gamma(nth: usize) -> f64 {
    BETA[nth] / BETA_STAR - SIGMA_OMEGA[nth] * KARMAN * KARMAN / ROOT_BETA_STAR
}

pub(super) fn free_values(
    [speed, viscosity]: [f64; 2],
    [ratio, intensity]: [Option<f64>; 2],
) -> [f64; 2] {
    let swing = speed * intensity.unwrap_or(FREE_EDDIES[1]);
    let energy = 1.5 * swing * swing;
    [energy, energy / (viscosity * ratio.unwrap_or(FREE_EDDIES[0]))]
}

/// ω in the viscous sublayer, and in the logarithmic layer.
fn layer_omegas(viscosity: f64, distance: f64, friction: f64) -> [f64; 2] {
    let sublayer = 6.0 * viscosity / (BETA[0] * distance * distance);
    [sublayer, friction / (ROOT_BETA_STAR * KARMAN * distance)]
}

/// With this `eddy` viscosity beside the free stream's.
pub(super) fn layer_values(
    [k, omega]: [f64; 2],
    [viscosity, age]: [f64; 2],
    [distance, friction, eddy]: [f64; 3],
) -> [f64; 2] {
    let [sublayer, logarithmic] = layer_omegas(viscosity, distance, friction);
    let own = libm::hypot(sublayer, logarithmic) + omega / (1.0 + BETA[1] * omega * age);
    [((k / omega).min(eddy) + eddy) * own, own]
}

/// Menter's ten times the value in the first cell, or where that cell is high, the logarithmic layer's at half its height.
pub(super) fn wall_omega(gas: WallGas, friction: f64) -> f64 {
    let [sublayer, logarithmic] = layer_omegas(gas.viscosity / gas.density, gas.height, friction);
    libm::hypot(10.0 * sublayer, 2.0 * logarithmic)
}

#[inline(always)]
fn blended<S: Simd>(blend: Pack<S>, [near, far]: [f64; 2]) -> Pack<S> {
    far + (near - far) * blend
}

/// The eddies' length over the wall's distance, and what stands for that in the sublayer.
#[inline(always)]
fn nearness<S: Simd>(viscosity: Pack<S>, eddies: &Eddies<S>) -> [Pack<S>; 2] {
    let ([k, omega], distance) = (eddies.values, eddies.distance.max(LEAST_DISTANCE));
    let inverse = 1.0 / (omega * distance * distance);
    [k.max(0.0).sqrt() * distance * inverse * (1.0 / BETA_STAR), 500.0 * viscosity * inverse]
}

/// Most nodes are so near a wall or so far from it that the function is known to rounding.
fn tanh(argument: f64) -> f64 {
    match argument {
        ..1e-8 => argument,
        20.0.. => 1.0,
        _ => libm::tanh(argument),
    }
}

/// F₁.
#[inline(always)]
pub(super) fn blend<S: Simd>(
    node: &NodeGas<S>,
    eddies: &Eddies<S>,
    [of_k, of_omega]: [Vec3<S>; 2],
) -> Pack<S> {
    let ([k, omega], distance) = (eddies.values, eddies.distance.max(LEAST_DISTANCE));
    let viscosity = node.viscosity / node.density;
    let [eddy, sublayer] = nearness(viscosity, eddies);
    let cross = (2.0 * SIGMA_OMEGA[1] * of_k.dot(of_omega) / omega).max(1e-20);
    // The gas's own viscosity counts as eddies. In a laminar layer, a k near zero would otherwise switch F₁ back and forth.
    let edge = 4.0 * SIGMA_OMEGA[1] * (k + viscosity * omega) / (cross * distance * distance);
    let argument = eddy.max(sublayer).min(edge);
    each_lane(argument * argument * argument * argument, tanh)
}

/// k over the eddy viscosity.
#[inline(always)]
fn limited_omega<S: Simd>(viscosity: Pack<S>, eddies: &Eddies<S>, shear: Shear<S>) -> Pack<S> {
    let [eddy, sublayer] = nearness(viscosity, eddies);
    let argument = (2.0 * eddy).max(sublayer);
    eddies.values[1].max(shear.vorticity * each_lane(argument * argument, tanh) * (1.0 / A1))
}

#[inline(always)]
pub(super) fn eddy_viscosity<S: Simd>(
    viscosity: Pack<S>,
    eddies: &Eddies<S>,
    shear: Shear<S>,
) -> Pack<S> {
    eddies.values[0].max(0.0) / limited_omega(viscosity, eddies, shear)
}

#[inline(always)]
pub(super) fn diffusivities<S: Simd>(
    [own, other]: [&NodeGas<S>; 2],
    [here, there]: [&EddyField<S>; 2],
) -> [Pack<S>; 2] {
    let (molecular, half) = (own.viscosity + other.viscosity, 0.5 / own.density);
    let of_k = blended(here.blend, SIGMA_K) * here.viscosity
        + blended(there.blend, SIGMA_K) * there.viscosity;
    let of_omega = blended(here.blend, SIGMA_OMEGA) * here.viscosity
        + blended(there.blend, SIGMA_OMEGA) * there.viscosity;
    [(molecular + of_k) * half, (molecular + of_omega) * half]
}

#[inline(always)]
pub(super) fn sources<S: Simd>(
    viscosity: Pack<S>,
    eddies: &Eddies<S>,
    field: &EddyField<S>,
    (shear, thickness): (Shear<S>, Pack<S>),
) -> [Pack<S>; 2] {
    let ([k, omega], square) = (eddies.values, shear.strain * shear.strain);
    let decay = BETA_STAR * omega;
    let growth = (square / limited_omega(viscosity, eddies, shear)).min(MOST_PRODUCTION * decay);
    let growth = growth.min(REALISABLE * shear.strain * (eddies.distance / thickness).max(1.0));
    let cross = 2.0 * SIGMA_OMEGA[1] * field.gradients[0].dot(field.gradients[1]) / omega;
    // Without a bound this term can take ω through zero, on the way to a solution.
    let cross = cross.max(-MOST_PRODUCTION * decay * omega);
    let of_omega = blended(field.blend, GAMMA) * square
        - blended(field.blend, BETA) * omega * omega
        + (1.0 - field.blend) * cross;
    [growth * k.max(0.0) - decay * k, of_omega]
}
