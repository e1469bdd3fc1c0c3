//! What an iteration of Newton's method fixes at its start: the steps in pseudo-time, and the weights of rows.

use haloflux_core::simd::{Four, Kernel, LANES, Simd, SimdBase};

use super::{PartView, Scales, Seven};

/// No weighted residual of a turbulence model is larger, in units of the free stream's speed.
const LARGEST_ROW: f64 = 0.03;

/// For one batch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Inertia {
    /// Its volumes over their steps.
    pub rate: Four,
    /// The factors on the model's rows. They bound a residual, which would otherwise take a linear solve for itself.
    pub weights: [Four; 2],
    /// Whether ω is far too low. Its row then weighs so little that the change which a linear solve gives it is noise.
    pub lacks_omega: [bool; LANES],
}

pub(crate) struct Inertias<'a> {
    pub view: PartView<'a>,
    pub scales: &'a Scales,
    pub cfl: f64,
    pub residuals: &'a [Seven],
    pub inertias: &'a mut [Inertia],
}

impl Kernel for Inertias<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let view = &self.view;
        for (nth, batch) in view.part.batches.iter().enumerate() {
            let (slots, residuals) = (view.part.slots(nth), &self.residuals[nth]);
            let node = view.node(simd, slots);
            let inertia = &mut self.inertias[nth];
            inertia.rate = Four::of(
                batch.section.load(simd) * (node.velocity.length() + node.sound) * (1.0 / self.cfl),
            );
            let Some(closure) = &view.scheme.turbulence else { continue };
            let (weight, flow) = (
                self.scales.of_model(simd, view, batch, slots),
                batch.section.load(simd) * self.scales.speed,
            );
            let scales = closure.scales(view.eddies(simd, slots).values);
            let lack = -weight * residuals[6].load(simd) / (scales[1] * flow);
            inertia.lacks_omega = lack.to_array().map(|lack| lack > 1.0);
            for (value, scale) in scales.into_iter().enumerate() {
                let imbalance = weight * residuals[5 + value].load(simd).abs() / scale;
                inertia.weights[value] =
                    Four::of(weight * flow / (flow + imbalance * (1.0 / LARGEST_ROW)));
            }
        }
    }
}
