//! Friction and the conduction of heat.

use haloflux_core::simd::{Pack, Simd, SimdBase, Vec3};

use super::{Conserved, FacePack, GradientKernel, NodeGas, ViscosityLaw};
use crate::lanes::TINY;

/// An edge that crosses its face at a flatter angle than this cosine is taken to cross at it.
const LEAST_COSINE: f64 = 0.05;

/// The flux that `gradient` drives through a face with this velocity and viscosity.
#[inline(always)]
pub(crate) fn viscous_flux<S: Simd>(
    law: &ViscosityLaw,
    (velocity, viscosity): (Vec3<S>, Pack<S>),
    gradient: &GradientKernel<S>,
    normal: Vec3<S>,
) -> Conserved<S> {
    let strain = gradient.velocity;
    let traction = normal * (2.0 / 3.0 * strain.trace())
        - (strain.times(normal) + strain.transpose_times(normal));
    let energy = traction.dot(velocity) - law.conduction * gradient.temperature.dot(normal);
    let mass = Pack::splat(energy.simd, 0.0);
    Conserved { mass, momentum: traction * viscosity, energy: energy * viscosity }
}

/// The flux between two nodes `offset` apart. The mean of their gradients is corrected along the
/// normal until it agrees with their difference, which couples odd and even nodes.
#[inline(always)]
pub(crate) fn viscous_flux_between<S: Simd>(
    law: &ViscosityLaw,
    [own, other]: [&NodeGas<S>; 2],
    mean: GradientKernel<S>,
    offset: Vec3<S>,
    face: FacePack<S>,
) -> Conserved<S> {
    let missing = other.thermal() - own.thermal() - mean.along(offset);
    let gradient = mean + GradientKernel::outer(missing, face.unit * (1.0 / gap(offset, face)));
    let middle = ((own.velocity + other.velocity) * 0.5, (own.viscosity + other.viscosity) * 0.5);
    viscous_flux(law, middle, &gradient, face.normal())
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
fn gap<S: Simd>(offset: Vec3<S>, face: FacePack<S>) -> Pack<S> {
    offset.dot(face.unit).max(LEAST_COSINE * offset.length()) + TINY
}
