//! The Jacobian's blocks.

use haloflux_core::simd::{Four, Kernel, LANES, Pack, Simd, SimdBase, Vec3};

use super::cell::{ElementFrame, ElementGeometry, Stabilised, corners, over_edges, unknowns};
use super::{BatchRun, LocalNodes, Physics};

/// For each pair of corners of four elements, the place of their block in the row of the first.
pub(crate) type BlockPlaces<const N: usize> = [[[u16; LANES]; N]; N];

pub(crate) struct MatrixAssembly<'a, const N: usize> {
    pub physics: Physics,
    pub run: BatchRun<'a, N>,
    pub slots: &'a [BlockPlaces<N>],
    pub locals: &'a LocalNodes,
    /// Where each of the part's rows starts, and last a spare block that takes the other rows.
    pub starts: &'a [usize],
    /// From the first row on, each by its columns.
    pub blocks: &'a mut [[Four; N]],
}

impl<const N: usize> Kernel for MatrixAssembly<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { physics, run, slots, locals, starts, blocks } = self;
        let (mean, mass) =
            (ElementGeometry::<S, N>::MEAN, ElementGeometry::<S, N>::MASS * physics.inertia);
        let start = |local: u16| starts[usize::from(local).min(starts.len() - 1)] - starts[0];
        for (nth, (batch, slots)) in run.batches.iter().zip(slots).enumerate() {
            let flow = Stabilised::of(simd, &physics, locals, &run, nth);
            let Stabilised { shape: ElementGeometry { gradients, volume }, slopes, .. } = flow;
            let (share, tau) = (volume * mean, volume * flow.tau);
            let subscale = flow.subscale * physics.newton;
            // The changes of convection, 1/τ and the subscale with the mean velocity, by its axis.
            let rates = (gradients[0] * slopes[0] + over_edges!(|k| gradients[k] * slopes[k]))
                * flow.sensitivity;
            let (mut convections, mut subscales) = ([subscale; 3], [subscale; 3]);
            for axis in 0..N - 1 {
                let derivative =
                    flow.state.along(&corners!(|k| gradients[k][axis])) * physics.newton;
                let mut unit = Vec3::new([Pack::splat(simd, 0.0); 3]);
                unit[axis] += 1.0;
                let derivative = ElementFrame::with_turning(flow.frame, derivative, unit);
                let mut imbalance = derivative - subscale * rates[axis];
                imbalance[axis] += physics.inertia;
                convections[axis] = derivative * (share * mean);
                subscales[axis] = imbalance * (tau * mean);
            }
            for row in 0..N {
                let (gradient, upwind) = (gradients[row], slopes[row] * tau);
                let (mut momenta, mut continuities) = (convections, gradient.components());
                for axis in 0..N - 1 {
                    momenta[axis] = convections[axis]
                        + subscales[axis] * slopes[row]
                        + subscale * (gradient[axis] * share);
                    continuities[axis] = subscales[axis].dot_in(gradient, N - 1);
                }
                let [a, b, c, d] = batch[row];
                let rows = [start(a), start(b), start(c), start(d)];
                for column in 0..N {
                    let stiffness = gradient.dot_in(gradients[column], N - 1);
                    let inertia = if row == column { 2.0 * mass } else { mass };
                    let transport = (share + upwind) * slopes[column]
                        + (stiffness * physics.viscosity + inertia) * volume;
                    let continuity = Vec3::new(continuities)
                        + gradients[column] * share
                        + gradient * (tau * slopes[column]);
                    let push = gradients[column] * upwind - gradient * share;
                    let mut values = [unknowns::<S, N>(push, tau * stiffness); N];
                    for axis in 0..N - 1 {
                        let mut momentum = momenta[axis];
                        momentum[axis] += transport;
                        values[axis] = unknowns::<S, N>(momentum, continuity[axis]);
                    }
                    for lane in 0..LANES {
                        let block = &mut blocks[rows[lane] + usize::from(slots[row][column][lane])];
                        for nth in 0..N {
                            block[nth] = Four::of(block[nth].load(simd) + values[nth][lane]);
                        }
                    }
                }
            }
        }
    }
}
