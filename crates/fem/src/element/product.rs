//! The Jacobian times a vector, from the elements.

use haloflux_core::simd::{Kernel, Simd, Vec3};

use super::cell::{
    ElementFrame, ElementGeometry, corners, each_corner, gather, over_edges, scatter,
};
use super::{BatchRun, LocalNodes, Physics, Tangent};

pub(crate) struct JacobianProduct<'a, const N: usize> {
    pub physics: Physics,
    pub run: BatchRun<'a, N>,
    pub tangents: &'a [Tangent],
    pub locals: &'a mut LocalNodes,
}

impl<const N: usize> Kernel for JacobianProduct<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { physics, run, tangents, locals } = self;
        let (mean, mass) = (ElementGeometry::<S, N>::MEAN, ElementGeometry::<S, N>::MASS);
        if run.batches.is_empty() {
            return;
        }
        let mut next = ElementGeometry::of(simd, locals, &run, 0);
        for (nth, (batch, tangent)) in run.batches.iter().zip(tangents).enumerate() {
            // A shape waits for a division, so the next one is begun early.
            let following = (nth + 1).min(run.batches.len() - 1);
            let shape =
                std::mem::replace(&mut next, ElementGeometry::of(simd, locals, &run, following));
            let state = gather!(simd, locals, batch, state);
            let frame = ElementFrame::of(simd, &physics, locals, &run, nth);
            let slopes = shape.slopes(ElementFrame::relative(frame, state.vector_sum() * mean));

            // From here on, each name stands for the change of that quantity, unless it is `old`.
            let input = gather!(simd, locals, batch, input);
            let velocities = input.vector_sum();
            let turns = shape.slopes(velocities * (mean * physics.newton));
            let convection = input.along(&slopes) + state.along(&turns);
            let convection = ElementFrame::with_turning(frame, convection, velocities * mean);
            let old_subscale = Vec3::load(simd, &tangent.subscale) * shape.volume;
            let rate = (slopes[0] * turns[0] + over_edges!(|k| slopes[k] * turns[k]))
                * tangent.sensitivity.load(simd);
            let mut imbalance = convection + shape.scalar_gradient(&input);
            if physics.inertia != 0.0 {
                imbalance = imbalance + velocities * (mean * physics.inertia);
            }
            let subscale =
                (imbalance * shape.volume - old_subscale * rate) * tangent.tau.load(simd);

            let (share, viscosity) = (shape.volume * mean, shape.volume * physics.viscosity);
            let pressure = input.scalar_sum() * share;
            let fluxes = corners!(|k| shape.friction(k, &input) * viscosity
                + subscale * slopes[k]
                + old_subscale * turns[k]
                - shape.gradients[k] * pressure);
            let leaks = corners!(|k| subscale.dot_in(shape.gradients[k], N - 1));
            let (source, expansion) = (convection * share, shape.divergence(&input) * share);
            let inertia = shape.volume * (mass * physics.inertia);
            // The gradients add up to zero, so the first corner gets what the others lose.
            each_corner!(|k| {
                let (mut momentum, continuity) = match k {
                    0 => {
                        (source - over_edges!(|l| fluxes[l]), expansion - over_edges!(|l| leaks[l]))
                    }
                    _ => (source + fluxes[k], expansion + leaks[k]),
                };
                if physics.inertia != 0.0 {
                    momentum = momentum + (velocities + input.vectors[k]) * inertia;
                }
                scatter(locals, batch, k, momentum, continuity)
            });
        }
    }
}
