//! The residual, and what else is summed from the state.

use haloflux_core::simd::{Four, Kernel, Pack, Simd, SimdBase, Vec3};

use super::cell::{ElementGeometry, Stabilised, each_corner, gather, over_edges, scatter, stored};
use super::{BatchRun, History, LocalNodes, Physics, Tangent};

/// What a loop adds up at the nodes.
pub(crate) enum NodalSum<'a> {
    /// It also fills in the batches' tangents, if it is given any.
    Residual(&'a mut [Tangent]),
    /// The terms of the Jacobian's diagonal that are always positive.
    Diagonal,
    /// The volume in the place of the pressure, and its product with the vorticity.
    VolumeAndVorticity,
}

pub(crate) struct Summation<'a, const N: usize> {
    pub sum: NodalSum<'a>,
    pub physics: Physics,
    pub run: BatchRun<'a, N>,
    pub locals: &'a mut LocalNodes,
}

impl<const N: usize> Kernel for Summation<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { sum, physics, run, locals } = self;
        match sum {
            NodalSum::Residual(tangents) => residual(simd, &physics, &run, locals, tangents),
            NodalSum::Diagonal => diagonal(simd, &physics, &run, locals),
            NodalSum::VolumeAndVorticity => vorticity(simd, &run, locals),
        }
    }
}

#[inline(always)]
fn residual<S: Simd, const N: usize>(
    simd: S,
    physics: &Physics,
    run: &BatchRun<N>,
    locals: &mut LocalNodes,
    tangents: &mut [Tangent],
) {
    let (mean, mass) = (ElementGeometry::<S, N>::MEAN, ElementGeometry::<S, N>::MASS);
    for (nth, batch) in run.batches.iter().enumerate() {
        let flow = Stabilised::of(simd, physics, locals, run, nth);
        let Stabilised { shape, state, rates, slopes, subscale, .. } = flow;
        if let Some(tangent) = tangents.get_mut(nth) {
            let (tau, sensitivity) = (Four::of(flow.tau), Four::of(flow.sensitivity));
            *tangent = Tangent { subscale: stored::<S, N>(subscale), tau, sensitivity };
        }
        let source = flow.convection * mean + rates.vector_sum() * mass;
        let (pressure, expansion) = (state.scalar_sum() * mean, shape.divergence(&state) * mean);
        each_corner!(|k| {
            let momentum = source
                + rates.vectors[k] * mass
                + subscale * slopes[k]
                + shape.friction(k, &state) * physics.viscosity
                - shape.gradients[k] * pressure;
            let continuity = expansion + subscale.dot_in(shape.gradients[k], N - 1);
            scatter(locals, batch, k, momentum * shape.volume, continuity * shape.volume)
        });
    }
}

#[inline(always)]
fn diagonal<S: Simd, const N: usize>(
    simd: S,
    physics: &Physics,
    run: &BatchRun<N>,
    locals: &mut LocalNodes,
) {
    let inertia = 2.0 * ElementGeometry::<S, N>::MASS * physics.inertia;
    for (nth, batch) in run.batches.iter().enumerate() {
        let Stabilised { shape, slopes, tau, .. } = Stabilised::of(simd, physics, locals, run, nth);
        each_corner!(|k| {
            let stiffness = shape.stiffness(k, k);
            let momentum = stiffness * physics.viscosity + tau * slopes[k] * slopes[k] + inertia;
            scatter(
                locals,
                batch,
                k,
                Vec3::new([momentum * shape.volume; 3]),
                tau * stiffness * shape.volume,
            )
        });
    }
}

/// In 2D its one component is the first.
#[inline(always)]
fn vorticity<S: Simd, const N: usize>(simd: S, run: &BatchRun<N>, locals: &mut LocalNodes) {
    for (nth, batch) in run.batches.iter().enumerate() {
        let (shape, state) =
            (ElementGeometry::of(simd, locals, run, nth), gather!(simd, locals, batch, state));
        let Vec3 { x, y, z } = over_edges!(|k| shape.gradients[k].cross(state.change(k)));
        let zero = Pack::splat(simd, 0.0);
        let (curl, volume) = (
            if N == 4 { [x, y, z] } else { [z, zero, zero] },
            shape.volume * ElementGeometry::<S, N>::MEAN,
        );
        each_corner!(|k| scatter(locals, batch, k, Vec3::new(curl) * volume, volume));
    }
}

/// Moves the subscales on by a step.
pub(crate) struct SubscaleUpdate<'a, const N: usize> {
    pub physics: Physics,
    /// Without its history.
    pub run: BatchRun<'a, N>,
    pub history: &'a mut [History],
    pub locals: &'a LocalNodes,
}

impl<const N: usize> Kernel for SubscaleUpdate<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for nth in 0..self.run.batches.len() {
            let run = BatchRun { history: self.history, ..self.run };
            let flow = Stabilised::of(simd, &self.physics, self.locals, &run, nth);
            self.history[nth] = [stored::<S, N>(flow.subscale), self.history[nth][0]];
        }
    }
}
