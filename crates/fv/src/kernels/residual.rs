//! The net flux out of each volume.

use haloflux_core::simd::{Kernel, Pack, Simd, SimdBase};

use super::Scene;
use crate::lanes::Slots;
use crate::part::{Beyond, Link, Rims};
use crate::physics::{
    Conserved, Face, Five, Gradient, Node, Primitive, Viscosity, jst, reconstructed, roe,
    viscous_flux, viscous_flux_between,
};
use crate::scheme::{Convection, Muscl};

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
pub(crate) struct Residual<'a> {
    pub scene: Scene<'a>,
    pub forcing: Forcing<'a>,
    /// For each batch.
    pub residuals: &'a mut [Five],
}

impl Kernel for Residual<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> [f64; 2] {
        let (scene, part) = (&self.scene, self.scene.part);
        let mut squares = [Pack::splat(simd, 0.0); 2];
        for (nth, batch) in part.batches.iter().enumerate() {
            let (slots, links) = (part.slots(nth), part.links_of(batch));
            let volume = Volume { simd, scene, slots, own: scene.node(simd, slots) };
            let mut net = match scene.scheme.convection {
                Convection::Jst(coefficients) => volume.central(links, coefficients),
                Convection::Muscl(muscl) => volume.muscl(links, muscl),
                Convection::FirstOrder(_) => volume.upwind(links),
            };
            if let Some(law) = &scene.scheme.gas.viscosity {
                net = net + volume.viscous(links, law);
            }
            for rims in part.rims_of(batch) {
                net = net + volume.through(rims);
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
struct Volume<'a, S: Simd> {
    simd: S,
    scene: &'a Scene<'a>,
    slots: Slots,
    own: Node<S>,
}

impl<S: Simd> Volume<'_, S> {
    #[inline(always)]
    fn central(&self, links: &[Link], coefficients: [f64; 2]) -> Conserved<S> {
        let Self { simd, scene, slots, ref own } = *self;
        let (here, mut net) = (scene.smoothness(simd, slots), Conserved::zero(simd));
        for link in links {
            scene.fetch_beyond(link, 1);
            let other = scene.node(simd, link.neighbours);
            let there = scene.smoothness(simd, link.neighbours);
            let (face, stretch) = (Face::load(simd, &link.face), link.signed_stretch(simd));
            net = net + jst([own, &other], [&here, &there], face, stretch.abs(), coefficients);
        }
        net
    }

    #[inline(always)]
    fn muscl(&self, links: &[Link], Muscl { threshold, least_mach }: Muscl) -> Conserved<S> {
        let Self { simd, scene, slots, .. } = *self;
        let (gas, least_speed) = (&scene.scheme.gas, scene.scheme.least_speed());
        let (own, point) = (self.own.thermal(), scene.point(simd, slots));
        let (gradient, mut net) = (scene.gradient(simd, slots), Conserved::zero(simd));
        for link in links {
            scene.fetch_beyond(link, 2);
            let other = scene.node(simd, link.neighbours).thermal();
            let offset = scene.point(simd, link.neighbours) - point;
            let back = scene.gradient(simd, link.neighbours).along(offset * -1.0);
            let left = reconstructed(gas, [own, other], gradient.along(offset), threshold);
            let right = reconstructed(gas, [other, own], back, threshold);
            let face = Face::load(simd, &link.face);
            net = net + roe(gas, [&left, &right], face, least_speed, Some(least_mach));
        }
        net
    }

    #[inline(always)]
    fn upwind(&self, links: &[Link]) -> Conserved<S> {
        let Self { simd, scene, ref own, .. } = *self;
        let (least_speed, mut net) = (scene.scheme.least_speed(), Conserved::zero(simd));
        for link in links {
            scene.fetch_beyond(link, 0);
            let other = scene.node(simd, link.neighbours);
            let face = Face::load(simd, &link.face);
            net = net + roe(&scene.scheme.gas, [own, &other], face, least_speed, None);
        }
        net
    }

    #[inline(always)]
    fn viscous(&self, links: &[Link], law: &Viscosity) -> Conserved<S> {
        let Self { simd, scene, slots, ref own } = *self;
        let (point, gradient) = (scene.point(simd, slots), self.gradient(slots));
        let mut net = Conserved::zero(simd);
        for link in links {
            let other = scene.node(simd, link.neighbours);
            let mean = (gradient + self.gradient(link.neighbours)) * 0.5;
            let offset = scene.point(simd, link.neighbours) - point;
            let face = Face::load(simd, &link.face);
            net = net + viscous_flux_between(law, [own, &other], mean, offset, face);
        }
        net
    }

    /// Zero on a level that has none.
    #[inline(always)]
    fn gradient(&self, slots: Slots) -> Gradient<S> {
        match self.scene.scheme.has_gradients() {
            true => self.scene.gradient(self.simd, slots),
            false => Gradient::zero(self.simd),
        }
    }

    #[inline(always)]
    fn through(&self, rims: &Rims) -> Conserved<S> {
        let Self { simd, scene, slots, ref own } = *self;
        let (gas, face) = (&scene.scheme.gas, Face::load(simd, &rims.face));
        let normal = face.normal();
        let outer = match &rims.beyond {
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
        let flux = roe(gas, [own, &Node::of(gas, outer)], face, scene.scheme.least_speed(), None);
        match &gas.viscosity {
            Some(law) => {
                let gradient = self.gradient(slots);
                flux + viscous_flux(law, (own.velocity, own.viscosity), &gradient, normal)
            }
            None => flux,
        }
    }
}
