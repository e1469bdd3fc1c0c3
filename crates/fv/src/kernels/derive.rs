//! What fluxes need from beyond their two nodes: gradients, the eddy viscosity, and JST's smoothness.

use haloflux_core::simd::{Kernel, LANES, Mat3, Pack, Select, Simd, SimdBase, Vec3};

use super::PartView;
use crate::discretisation::EDDY_ROW;
use crate::lanes::{NodeRow, TINY};
use crate::physics::{
    Closure, Conserved, EddyField, FacePack, GradientKernel, Shear, Smoothness, lacking_viscosity,
};

pub(crate) struct Derive<'a> {
    pub view: PartView<'a>,
    /// The part's own rows.
    pub derived: &'a mut [NodeRow],
}

impl Kernel for Derive<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (view, stride) = (&self.view, self.view.scheme.derived_rows());
        for (nth, rows) in self.derived.chunks_exact_mut(LANES * stride).enumerate() {
            if view.scheme.has_gradients() {
                let gradient = gradient(simd, view, nth);
                gradient.scatter(rows, stride);
                if let Some(closure) = &view.scheme.turbulence {
                    let field = eddy_field(simd, view, closure, nth, Shear::of(gradient.velocity));
                    field.scatter(&mut rows[EDDY_ROW..], stride);
                }
            }
            if view.scheme.has_smoothness() {
                smoothness(simd, view, nth).scatter(&mut rows[stride - 1..], stride);
            }
        }
    }
}

#[inline(always)]
fn gradient<S: Simd>(simd: S, view: &PartView, nth: usize) -> GradientKernel<S> {
    let part = view.part;
    let own = view.node(simd, part.slots(nth)).thermal(&view.scheme.gas);
    let mut sums = GradientKernel::zero(simd);
    for link in part.links_of(&part.batches[nth]) {
        view.fetch_beyond(link, 0);
        let change = view.node(simd, link.neighbours).thermal(&view.scheme.gas) - own;
        sums = sums + GradientKernel::outer(change, FacePack::load(simd, &link.face).normal());
    }
    sums.mapped(Mat3::load(simd, &part.gradient_weights[nth]))
}

#[inline(always)]
fn eddy_field<S: Simd>(
    simd: S,
    view: &PartView,
    closure: &Closure,
    nth: usize,
    shear: Shear<S>,
) -> EddyField<S> {
    let part = view.part;
    let (own, mut sums) = (view.eddies(simd, part.slots(nth)), [Vec3::zero(simd); 2]);
    for link in part.links_of(&part.batches[nth]) {
        let (other, normal) =
            (view.eddies(simd, link.neighbours), FacePack::load(simd, &link.face).normal());
        sums[0] = sums[0] + normal * (other.values[0] - own.values[0]);
        if closure.count() == 2 {
            // The gradient of ω is ω times that of its logarithm, or a spike beside a node could drain that node.
            let (own, other) = (own.values[1], other.values[1]);
            sums[1] = sums[1] + normal * (2.0 * own * (other - own) / (other + own));
        }
    }
    let weights = Mat3::load(simd, &part.gradient_weights[nth]);
    let gradients = [weights.times(sums[0]), weights.times(sums[1])];
    let node = view.node(simd, part.slots(nth));
    let mut field = closure.field(&node, &own, gradients, shear);
    if own.height.to_array().iter().any(|&height| height > 0.0) {
        let mut beside = Pack::splat(simd, 0.0);
        for link in part.links_of(&part.batches[nth]) {
            beside = beside.max(closure.mixing(&view.eddies(simd, link.neighbours)));
        }
        field.viscosity += lacking_viscosity(&node, own.height, [shear.vorticity, beside]);
    }
    field
}

#[inline(always)]
fn smoothness<S: Simd>(simd: S, view: &PartView, nth: usize) -> Smoothness<S> {
    let (part, batch) = (view.part, &view.part.batches[nth]);
    let own = view.node(simd, part.slots(nth));
    let (zero, one) = (Pack::splat(simd, 0.0), Pack::splat(simd, 1.0));
    let (mut laplacian, mut bend, mut count) = (Conserved::zero(simd), zero, zero);
    for link in part.links_of(batch) {
        view.fetch_beyond(link, 0);
        let other = view.node(simd, link.neighbours);
        let counts = link.signed_stretch(simd).simd_gt(0.0).select(one, zero);
        laplacian = laplacian + (other.carried() - own.carried()) * counts;
        bend += (other.pressure - own.pressure) * counts;
        count += counts;
    }
    let level = count * own.stiffness(&view.scheme.gas);
    let sensor = bend.abs() / (level + (level + bend).max(TINY));
    Smoothness { laplacian, bend, sensor, scale: batch.scale.load(simd) }
}
