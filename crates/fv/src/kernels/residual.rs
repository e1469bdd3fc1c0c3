//! The net flux out of each volume.

use haloflux_core::simd::{Kernel, Pack, Simd, SimdBase};

use super::PartView;
use crate::discretisation::{Convection, Muscl};
use crate::lanes::NodeSlots;
use crate::part::{Beyond, BoundaryBatch, FaceLink};
use crate::physics::{
    Conserved, FacePack, Five, GradientKernel, NodeGas, Primitive, ViscosityLaw, jst,
    reconstructed, roe, viscous_flux, viscous_flux_between,
};

/// What drives a coarse level in the full approximation scheme.
pub(crate) enum Forcing<'a> {
    /// The finest level has none.
    None,
    /// It holds the residual that came down, which this one is to equal. It becomes the difference.
    Due(&'a mut [Five]),
    /// It is added.
    Known(&'a [Five]),
}

/// Gives the sums of the squares of the residuals of mass, and of all five.
pub(crate) struct ResidualKernel<'a> {
    pub view: PartView<'a>,
    pub forcing: Forcing<'a>,
    /// For each batch.
    pub residuals: &'a mut [Five],
}

impl Kernel for ResidualKernel<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> [f64; 2] {
        let (view, part) = (&self.view, self.view.part);
        let mut squares = [Pack::splat(simd, 0.0); 2];
        for (nth, batch) in part.batches.iter().enumerate() {
            let (slots, links) = (part.slots(nth), part.links_of(batch));
            let volume = BatchVolumes { simd, view, slots, own: view.node(simd, slots) };
            let mut net = match view.scheme.convection {
                Convection::Jst(coefficients) => volume.central(links, coefficients),
                Convection::Muscl(muscl) => volume.muscl(links, muscl),
                Convection::FirstOrder(_) => volume.upwind(links),
            };
            if let Some(law) = &view.scheme.gas.viscosity {
                net = net + volume.viscous(links, law);
            }
            for boundary_faces in part.boundary_faces_of(batch) {
                net = net + volume.through(boundary_faces);
            }
            match &mut self.forcing {
                Forcing::None => {}
                Forcing::Due(forcing) => {
                    let wanted = Conserved::load(simd, &forcing[nth]);
                    (forcing[nth], net) = ((wanted - net).stored(), wanted);
                }
                Forcing::Known(forcing) => net = net + Conserved::load(simd, &forcing[nth]),
            }
            net.momentum = net.momentum * batch.mobility.load(simd);
            squares[0] += net.mass * net.mass;
            squares[1] += net.momentum.dot(net.momentum) + net.energy * net.energy;
            self.residuals[nth] = net.stored();
        }
        let (mass, rest) = (squares[0].to_array(), squares[1].to_array());
        let mass = mass[0] + mass[1] + mass[2] + mass[3];
        [mass, mass + rest[0] + rest[1] + rest[2] + rest[3]]
    }
}

/// The volumes of one batch.
struct BatchVolumes<'a, S: Simd> {
    simd: S,
    view: &'a PartView<'a>,
    slots: NodeSlots,
    own: NodeGas<S>,
}

impl<S: Simd> BatchVolumes<'_, S> {
    #[inline(always)]
    fn central(&self, links: &[FaceLink], coefficients: [f64; 2]) -> Conserved<S> {
        let Self { simd, view, slots, ref own } = *self;
        let (here, mut net) = (view.smoothness(simd, slots), Conserved::zero(simd));
        for link in links {
            view.fetch_beyond(link, 1);
            let other = view.node(simd, link.neighbours);
            let there = view.smoothness(simd, link.neighbours);
            let (face, stretch) = (FacePack::load(simd, &link.face), link.signed_stretch(simd));
            net = net + jst([own, &other], [&here, &there], face, stretch.abs(), coefficients);
        }
        net
    }

    #[inline(always)]
    fn muscl(&self, links: &[FaceLink], Muscl { threshold, least_mach }: Muscl) -> Conserved<S> {
        let Self { simd, view, slots, .. } = *self;
        let (gas, least_speed) = (&view.scheme.gas, view.scheme.least_speed());
        let (own, point) = (self.own.thermal(), view.point(simd, slots));
        let (gradient, mut net) = (view.gradient(simd, slots), Conserved::zero(simd));
        for link in links {
            view.fetch_beyond(link, 2);
            let other = view.node(simd, link.neighbours).thermal();
            let offset = view.point(simd, link.neighbours) - point;
            let back = view.gradient(simd, link.neighbours).along(offset * -1.0);
            let left = reconstructed(gas, [own, other], gradient.along(offset), threshold);
            let right = reconstructed(gas, [other, own], back, threshold);
            let face = FacePack::load(simd, &link.face);
            net = net + roe(gas, [&left, &right], face, least_speed, Some(least_mach));
        }
        net
    }

    #[inline(always)]
    fn upwind(&self, links: &[FaceLink]) -> Conserved<S> {
        let Self { simd, view, ref own, .. } = *self;
        let (least_speed, mut net) = (view.scheme.least_speed(), Conserved::zero(simd));
        for link in links {
            view.fetch_beyond(link, 0);
            let other = view.node(simd, link.neighbours);
            let face = FacePack::load(simd, &link.face);
            net = net + roe(&view.scheme.gas, [own, &other], face, least_speed, None);
        }
        net
    }

    #[inline(always)]
    fn viscous(&self, links: &[FaceLink], law: &ViscosityLaw) -> Conserved<S> {
        let Self { simd, view, slots, ref own } = *self;
        let (point, gradient) = (view.point(simd, slots), self.gradient(slots));
        let mut net = Conserved::zero(simd);
        for link in links {
            let other = view.node(simd, link.neighbours);
            let mean = (gradient + self.gradient(link.neighbours)) * 0.5;
            let offset = view.point(simd, link.neighbours) - point;
            let face = FacePack::load(simd, &link.face);
            net = net + viscous_flux_between(law, [own, &other], mean, offset, face);
        }
        net
    }

    /// Zero on a level that has none.
    #[inline(always)]
    fn gradient(&self, slots: NodeSlots) -> GradientKernel<S> {
        match self.view.scheme.has_gradients() {
            true => self.view.gradient(self.simd, slots),
            false => GradientKernel::zero(self.simd),
        }
    }

    #[inline(always)]
    fn through(&self, boundary_faces: &BoundaryBatch) -> Conserved<S> {
        let Self { simd, view, slots, ref own } = *self;
        let (gas, face) = (&view.scheme.gas, FacePack::load(simd, &boundary_faces.face));
        let normal = face.normal();
        let outer = match &boundary_faces.beyond {
            Beyond::Gas(primitives) => Primitive::load(simd, primitives),
            Beyond::Pressure(pressure) => {
                Primitive { pressure: pressure.load(simd), ..own.primitive() }
            }
            Beyond::Wall => {
                // The pressure of the sound wave that stops the gas.
                let impact = own.density * own.sound * own.velocity.dot(face.unit);
                let momentum = normal * (own.pressure + impact);
                return Conserved { momentum, ..Conserved::zero(simd) };
            }
        };
        let flux = roe(gas, [own, &NodeGas::of(gas, outer)], face, view.scheme.least_speed(), None);
        match &gas.viscosity {
            Some(law) => {
                let gradient = self.gradient(slots);
                flux + viscous_flux(law, (own.velocity, own.viscosity), &gradient, normal)
            }
            None => flux,
        }
    }
}
