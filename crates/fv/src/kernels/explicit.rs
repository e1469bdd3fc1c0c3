//! The change that a residual makes in one local time step.

use haloflux_core::simd::{Kernel, LANES, Pack, Simd, SimdBase};

use super::Scene;
use crate::lanes::Row;
use crate::physics::{Conserved, Face, Five, diffusion_rate};

pub(crate) struct Explicit<'a> {
    pub scene: Scene<'a>,
    pub cfl: f64,
    pub residuals: &'a [Five],
    /// A [`Wave`](crate::physics::Wave) for each node.
    pub changes: &'a mut [Row],
}

impl Kernel for Explicit<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (scene, part) = (&self.scene, self.scene.part);
        for (nth, batch) in part.batches.iter().enumerate() {
            let own = scene.node(simd, part.slots(nth));
            // The volume over its time step at a CFL number of 1.
            let mut rate: Pack<S> = batch.least_rate.load(simd);
            for link in part.links_of(batch) {
                let other = scene.node(simd, link.neighbours);
                let face = Face::load(simd, &link.face);
                let flow = (own.velocity + other.velocity).dot(face.unit).abs();
                rate += 0.25 * face.area * (flow + own.sound + other.sound);
                if let Some(law) = &scene.scheme.gas.viscosity {
                    let offset =
                        scene.point(simd, link.neighbours) - scene.point(simd, part.slots(nth));
                    rate += 2.0 * diffusion_rate(law, [&own, &other], offset, face);
                }
            }
            for rims in part.rims_of(batch) {
                let face = Face::load(simd, &rims.face);
                // It counts in full, because a wall damps the gas that meets it at this rate.
                rate += face.area * (own.velocity.dot(face.unit).abs() + own.sound);
            }
            let change = Conserved::load(simd, &self.residuals[nth]) * (-self.cfl / rate);
            own.wave_of(&scene.scheme.gas, change).scatter(&mut self.changes[LANES * nth..]);
        }
    }
}
