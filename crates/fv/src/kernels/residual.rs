//! The net flux out of each volume.

use haloflux_core::simd::{Kernel, Pack, Simd, SimdBase, SimdFloat, Vec3, transposed};

use super::PartView;
use super::boundary::through;
use crate::discretisation::{Convection, Muscl};
use crate::lanes::NodeSlots;
use crate::part::{FaceLink, TurningBatch};
use crate::physics::{
    Conserved, Damping, Diffusion, FacePack, Five, NodeGas, ViscosityLaw, jst, reconstructed, roe,
    shock_share, viscous_flux_between,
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
    fn run<S: Simd>(self, simd: S) -> [f64; 2] {
        match self.view.part.turning.is_empty() {
            true => self.sum::<S, false>(simd),
            false => self.sum::<S, true>(simd),
        }
    }
}

impl ResidualKernel<'_> {
    #[inline(always)]
    fn sum<S: Simd, const TURNS: bool>(mut self, simd: S) -> [f64; 2] {
        let (view, part) = (&self.view, self.view.part);
        let mut squares = [Pack::splat(simd, 0.0); 2];
        for (nth, batch) in part.batches.iter().enumerate() {
            let (slots, links) = (part.slots(nth), part.links_of(batch));
            let volume =
                BatchVolumes::<S, TURNS> { simd, view, slots, own: view.node(simd, slots) };
            let mut net = match view.scheme.convection {
                Convection::Jst(coefficients) => volume.central(links, coefficients),
                Convection::Muscl(muscl) if view.scheme.gas.viscosity.is_some() => {
                    volume.muscl::<true>(links, muscl)
                }
                Convection::Muscl(muscl) => volume.muscl::<false>(links, muscl),
                Convection::FirstOrder(_) => volume.upwind(links),
            };
            if let Some(law) = &view.scheme.gas.viscosity {
                net = net + volume.viscous(links, law);
            }
            for boundary_faces in part.boundary_faces_of(batch) {
                net = net + through(view, slots, &volume.own, boundary_faces);
            }
            if TURNS {
                net = net + turning(&part.turning[nth], &volume.own);
            }
            if view.scheme.force != [0.0; 3] {
                let ([x, y, z], volume) = (view.scheme.force, batch.volume.load(simd));
                net.momentum = net.momentum - Vec3::new([volume * x, volume * y, volume * z]);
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

/// What a rotating frame takes from volumes of this `gas`: its axes turn away from their momentum.
#[inline(always)]
pub(super) fn turning<S: Simd>(batch: &TurningBatch, gas: &NodeGas<S>) -> Conserved<S> {
    let simd = gas.sound.simd;
    let mut net = gas.specific() * batch.growth.load(simd);
    net.momentum = net.momentum + Vec3::load(simd, &batch.spin).cross(gas.velocity) * gas.density;
    net
}

/// The volumes of one batch, whose faces move if a frame `TURNS`.
struct BatchVolumes<'a, S: Simd, const TURNS: bool> {
    simd: S,
    view: &'a PartView<'a>,
    slots: NodeSlots,
    own: NodeGas<S>,
}

impl<S: Simd, const TURNS: bool> BatchVolumes<'_, S, TURNS> {
    #[inline(always)]
    fn face(&self, link: &FaceLink) -> FacePack<S> {
        match TURNS {
            true => self.view.part.moving_face(self.simd, link),
            false => FacePack::load(self.simd, &link.face),
        }
    }

    #[inline(always)]
    fn central(&self, links: &[FaceLink], coefficients: [f64; 2]) -> Conserved<S> {
        let Self { simd, view, slots, ref own } = *self;
        let (here, mut net) = (view.smoothness(simd, slots), Conserved::zero(simd));
        for link in links {
            view.fetch_beyond(link, 1);
            let other = view.node(simd, link.neighbours);
            let there = view.smoothness(simd, link.neighbours);
            let (face, stretch) = (self.face(link), link.signed_stretch(simd));
            if TURNS {
                net.energy += face.work([own.pressure, other.pressure]);
            }
            net = net
                + jst(
                    &view.scheme.gas,
                    [own, &other],
                    [&here, &there],
                    face,
                    stretch.abs(),
                    coefficients,
                );
        }
        net
    }

    #[inline(always)]
    fn muscl<const IS_VISCOUS: bool>(
        &self,
        links: &[FaceLink],
        Muscl { threshold, least_mach, is_supersonic }: Muscl,
    ) -> Conserved<S> {
        let Self { simd, view, slots, .. } = *self;
        let (gas, least_speed) = (&view.scheme.gas, view.scheme.least_speed());
        let (own, point) = (self.own.thermal(gas), view.point(simd, slots));
        let (gradient, mut net) = (view.gradient(simd, slots), Conserved::zero(simd));
        for link in links {
            view.fetch_beyond(link, 2);
            let neighbour = view.node(simd, link.neighbours);
            let (other, beyond) = (neighbour.thermal(gas), view.gradient(simd, link.neighbours));
            let offset = view.point(simd, link.neighbours) - point;
            let [forth, back] = self.offsets(link, offset);
            let face = self.face(link);
            let mut damping = Damping::between([&self.own, &neighbour], least_speed);
            damping.least_mach = Some(least_mach);
            if is_supersonic {
                let slopes = [gradient.pressure, beyond.pressure];
                damping.shock = Some(shock_share(gas, [&self.own, &neighbour], slopes, offset));
            }
            let [left, right] = reconstructed::<S, IS_VISCOUS>(
                gas,
                [own, other],
                [gradient.along(forth), beyond.along(back)],
                threshold,
                damping.shock,
            );
            net = net + roe(gas, [&left, &right], face, damping);
            if TURNS {
                net.energy += face.work([left.pressure, right.pressure]);
            }
        }
        net
    }

    /// The ways from each node of an edge to the other. Along a curved wall, an edge leaves a node at an
    /// angle that would take it through many layers of flat cells, and their gradient would give wild values. So each
    /// way is bent to rise only as far as the edge really does (compare Diskin and Thomas, AIAA J. 49, 2011).
    #[inline(always)]
    fn offsets(&self, link: &FaceLink, offset: Vec3<S>) -> [Vec3<S>; 2] {
        if self.view.layers.is_empty() {
            return [offset, offset * -1.0];
        }
        let [x, y, z, here] = transposed(self.simd, self.slots.pick(self.view.layers));
        let [a, b, c, there] = transposed(self.simd, link.neighbours.pick(self.view.layers));
        let (own, other) = (Vec3 { x, y, z }, Vec3::new([a, b, c]));
        let agreement = own.dot(other);
        let other = other * Pack::splat(self.simd, 1.0).copysign(agreement);
        let rises = [own.dot(offset), other.dot(offset)];
        let shift = 0.5 * agreement.abs() * (rises[1] - rises[0]);
        let bent =
            [(rises[0] + shift).min(here).max(-here), (rises[1] - shift).min(there).max(-there)];
        [offset + own * (bent[0] - rises[0]), other * (rises[1] - bent[1]) - offset]
    }

    #[inline(always)]
    fn upwind(&self, links: &[FaceLink]) -> Conserved<S> {
        let Self { simd, view, ref own, .. } = *self;
        let (least_speed, mut net) = (view.scheme.least_speed(), Conserved::zero(simd));
        for link in links {
            view.fetch_beyond(link, 0);
            let other = view.node(simd, link.neighbours);
            let face = FacePack::load(simd, &link.face);
            net = net
                + roe(
                    &view.scheme.gas,
                    [own, &other],
                    face,
                    Damping::between([own, &other], least_speed),
                );
        }
        net
    }

    #[inline(always)]
    fn viscous(&self, links: &[FaceLink], law: &ViscosityLaw) -> Conserved<S> {
        let Self { simd, view, slots, ref own } = *self;
        let (point, gradient) = (view.point(simd, slots), view.any_gradient(simd, slots));
        let (gas, eddy) = (&view.scheme.gas, view.eddy_viscosity(simd, slots));
        let mut net = Conserved::zero(simd);
        for link in links {
            let other = view.node(simd, link.neighbours);
            let mean = (gradient + view.any_gradient(simd, link.neighbours)) * 0.5;
            let offset = view.point(simd, link.neighbours) - point;
            let face = FacePack::load(simd, &link.face);
            let eddy = 0.5 * (eddy + view.eddy_viscosity(simd, link.neighbours));
            let diffusion =
                Diffusion::new(gas, law, [0.5 * (own.viscosity + other.viscosity), eddy]);
            let nodes = [own.thermal(gas), other.thermal(gas)];
            net = net + viscous_flux_between(diffusion, nodes, mean, offset, face);
        }
        net
    }
}
