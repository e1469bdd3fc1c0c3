//! What fluxes need from beyond their two nodes: gradients, and JST's smoothness.

use haloflux_core::simd::{Kernel, LANES, Mat3, Pack, Select, Simd, SimdBase};

use super::Scene;
use crate::lanes::{Row, TINY};
use crate::physics::{Conserved, Face, Gradient, Smoothness};

pub(crate) struct Derive<'a> {
    pub scene: Scene<'a>,
    /// The part's own rows.
    pub derived: &'a mut [Row],
}

impl Kernel for Derive<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (scene, stride) = (&self.scene, self.scene.scheme.derived_rows());
        for (nth, rows) in self.derived.chunks_exact_mut(LANES * stride).enumerate() {
            if scene.scheme.has_gradients() {
                gradient(simd, scene, nth).scatter(rows, stride);
            }
            if scene.scheme.has_smoothness() {
                smoothness(simd, scene, nth).scatter(&mut rows[stride - 1..], stride);
            }
        }
    }
}

#[inline(always)]
fn gradient<S: Simd>(simd: S, scene: &Scene, nth: usize) -> Gradient<S> {
    let part = scene.part;
    let own = scene.node(simd, part.slots(nth)).thermal();
    let mut sums = Gradient::zero(simd);
    for link in part.links_of(&part.batches[nth]) {
        scene.fetch_beyond(link, 0);
        let change = scene.node(simd, link.neighbours).thermal() - own;
        sums = sums + Gradient::outer(change, Face::load(simd, &link.face).normal());
    }
    sums.mapped(Mat3::load(simd, &part.gradient_weights[nth]))
}

#[inline(always)]
fn smoothness<S: Simd>(simd: S, scene: &Scene, nth: usize) -> Smoothness<S> {
    let (part, batch) = (scene.part, &scene.part.batches[nth]);
    let own = scene.node(simd, part.slots(nth));
    let (zero, one) = (Pack::splat(simd, 0.0), Pack::splat(simd, 1.0));
    let (mut laplacian, mut bend, mut count) = (Conserved::zero(simd), zero, zero);
    for link in part.links_of(batch) {
        scene.fetch_beyond(link, 0);
        let other = scene.node(simd, link.neighbours);
        let counts = link.signed_stretch(simd).simd_gt(0.0).select(one, zero);
        laplacian = laplacian + (other.carried() - own.carried()) * counts;
        bend += (other.pressure - own.pressure) * counts;
        count += counts;
    }
    let sensor = bend.abs() / (bend + 2.0 * count * own.pressure + TINY);
    Smoothness { laplacian, sensor, scale: batch.scale.load(simd) }
}
