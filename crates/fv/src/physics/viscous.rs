//! Friction and the conduction of heat.

use haloflux_core::simd::{Pack, Simd, SimdBase, Vec3};

use super::{Conserved, FacePack, Gas, GradientKernel, NodeGas, Thermal, ViscosityLaw};
use crate::lanes::TINY;

/// An edge that crosses its face at a flatter angle than this cosine is taken to cross at it.
const LEAST_COSINE: f64 = 0.05;

/// The Prandtl number of eddies.
pub(crate) const EDDY_PRANDTL: f64 = 0.9;

/// What carries momentum and heat down their gradients.
#[derive(Clone, Copy)]
pub(crate) struct Diffusion<S: Simd> {
    pub viscosity: Pack<S>,
    pub conductivity: Pack<S>,
}

impl<S: Simd> Diffusion<S> {
    /// With the viscosity of the molecules, and that of the eddies.
    #[inline(always)]
    pub fn new(gas: &Gas, law: &ViscosityLaw, [own, eddy]: [Pack<S>; 2]) -> Self {
        let conductivity = law.conduction * own + (gas.heat_capacity() / EDDY_PRANDTL) * eddy;
        Self { viscosity: own + eddy, conductivity }
    }
}

/// The flux that `gradient` drives through a face with this velocity.
#[inline(always)]
pub(crate) fn viscous_flux<S: Simd>(
    Diffusion { viscosity, conductivity }: Diffusion<S>,
    velocity: Vec3<S>,
    gradient: &GradientKernel<S>,
    normal: Vec3<S>,
) -> Conserved<S> {
    let strain = gradient.velocity;
    let traction = normal * (2.0 / 3.0 * strain.trace())
        - (strain.times(normal) + strain.transpose_times(normal));
    let momentum = traction * viscosity;
    let energy = momentum.dot(velocity) - conductivity * gradient.temperature.dot(normal);
    Conserved { mass: Pack::splat(energy.simd, 0.0), momentum, energy }
}

/// The flux between two nodes `offset` apart. The mean of their gradients is corrected along the
/// normal until it agrees with their difference, which couples odd and even nodes.
#[inline(always)]
pub(crate) fn viscous_flux_between<S: Simd>(
    diffusion: Diffusion<S>,
    [own, other]: [Thermal<S>; 2],
    mean: GradientKernel<S>,
    offset: Vec3<S>,
    face: FacePack<S>,
) -> Conserved<S> {
    let missing = other - own - mean.along(offset);
    let gradient = mean + GradientKernel::outer(missing, face.unit * (1.0 / gap(offset, face)));
    viscous_flux(diffusion, (own.velocity + other.velocity) * 0.5, &gradient, face.normal())
}

/// The volume per time that the fastest diffusion evens out between two nodes.
#[inline(always)]
pub(crate) fn diffusion_rate<S: Simd>(
    law: &ViscosityLaw,
    [own, other]: [&NodeGas<S>; 2],
    offset: Vec3<S>,
    face: FacePack<S>,
) -> Pack<S> {
    let conductance = 0.5 * law.fastest * (own.viscosity + other.viscosity) * face.area;
    conductance / (own.density * gap(offset, face))
}

/// The distance between two nodes, across their face.
#[inline(always)]
pub(crate) fn gap<S: Simd>(offset: Vec3<S>, face: FacePack<S>) -> Pack<S> {
    offset.dot(face.unit).max(LEAST_COSINE * offset.length()) + TINY
}
