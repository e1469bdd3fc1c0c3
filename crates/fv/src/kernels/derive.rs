//! What fluxes need from beyond their two nodes: gradients, and JST's smoothness.

use haloflux_core::simd::{Kernel, LANES, Mat3, Pack, Select, Simd, SimdBase};

use super::PartView;
use crate::lanes::{NodeRow, TINY};
use crate::physics::{Conserved, FacePack, GradientKernel, Smoothness};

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
                gradient(simd, view, nth).scatter(rows, stride);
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
    let own = view.node(simd, part.slots(nth)).thermal();
    let mut sums = GradientKernel::zero(simd);
    for link in part.links_of(&part.batches[nth]) {
        view.fetch_beyond(link, 0);
        let change = view.node(simd, link.neighbours).thermal() - own;
        sums = sums + GradientKernel::outer(change, FacePack::load(simd, &link.face).normal());
    }
    sums.mapped(Mat3::load(simd, &part.gradient_weights[nth]))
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
    let sensor = bend.abs() / (bend + 2.0 * count * own.pressure + TINY);
    Smoothness { laplacian, sensor, scale: batch.scale.load(simd) }
}
