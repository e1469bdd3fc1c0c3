//! The change that a residual makes in one local time step.

use haloflux_core::simd::{Kernel, LANES, Pack, Simd, SimdBase};

use super::PartView;
use crate::lanes::NodeRow;
use crate::physics::{Conserved, FacePack, Five, diffusion_rate};

pub(crate) struct Explicit<'a> {
    pub view: PartView<'a>,
    pub cfl: f64,
    pub residuals: &'a [Five],
    /// A [`Wave`](crate::physics::Wave) for each node.
    pub changes: &'a mut [NodeRow],
}

impl Kernel for Explicit<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (view, part) = (&self.view, self.view.part);
        for (nth, batch) in part.batches.iter().enumerate() {
            let own = view.node(simd, part.slots(nth));
            // The volume over its time step at a CFL number of 1.
            let mut rate: Pack<S> = batch.least_rate(simd);
            for link in part.links_of(batch) {
                let other = view.node(simd, link.neighbours);
                let face = FacePack::load(simd, &link.face);
                let flow = (own.velocity + other.velocity).dot(face.unit).abs();
                rate += 0.25 * face.area * (flow + own.sound + other.sound);
                if let Some(law) = &view.scheme.gas.viscosity {
                    let offset =
                        view.point(simd, link.neighbours) - view.point(simd, part.slots(nth));
                    rate += 2.0 * diffusion_rate(law, [&own, &other], offset, face);
                }
            }
            for boundary_faces in part.boundary_faces_of(batch) {
                let face = FacePack::load(simd, &boundary_faces.face);
                // It counts in full, because a wall damps the gas that meets it at this rate.
                rate += face.area * (own.velocity.dot(face.unit).abs() + own.sound);
            }
            let change = Conserved::load(simd, &self.residuals[nth]) * (-self.cfl / rate);
            own.wave_of(&view.scheme.gas, change).scatter(&mut self.changes[LANES * nth..]);
        }
    }
}
