//! The equations of a turbulence model, with first-order upwinding.

use haloflux_core::simd::{Four, LANES, Pack, Select, Simd, SimdBase, Vec3};
use haloflux_core::space::length;

use super::PartView;
use super::boundary::wall_gases;
use crate::lanes::{NodeSlots, TINY};
use crate::part::{Beyond, BoundaryBatch, FaceLink, NodeBatch};
use crate::physics::{Closure, Eddies, EddyField, FacePack, Model, NodeGas, Shear, WallGas, gap};

/// The nodes of one batch.
pub(super) struct Transport<'a, S: Simd> {
    view: &'a PartView<'a>,
    closure: &'a Closure,
    slots: NodeSlots,
    point: Vec3<S>,
    pub gas: NodeGas<S>,
    pub eddies: Eddies<S>,
    pub field: EddyField<S>,
    /// The volume over its largest face. Only SST needs it.
    pub thickness: Pack<S>,
}

/// What one face does.
pub(super) struct Exchange<S: Simd> {
    pub eddies: Eddies<S>,
    /// The volume that flows in for each unit of time, and that which diffusion swaps of each value.
    pub inflow: Pack<S>,
    pub mixing: [Pack<S>; 2],
    /// What leaves.
    pub net: [Pack<S>; 2],
}

impl<'a, S: Simd> Transport<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, view: &'a PartView<'a>, closure: &'a Closure, slots: NodeSlots) -> Self {
        let (gas, point) = (view.node(simd, slots), view.point(simd, slots));
        let batch = &view.part.batches[(slots.0[0] as usize - view.part.first) / LANES];
        let mut largest = Pack::splat(simd, TINY);
        for link in view.part.links_of(batch).iter().filter(|_| closure.model == Model::Sst) {
            largest = largest.max(FacePack::load(simd, &link.face).area);
        }
        Self {
            thickness: batch.volume.load(simd).abs() / largest + TINY,
            view,
            closure,
            slots,
            point,
            gas,
            eddies: view.eddies(simd, slots),
            field: view.eddy_field(simd, slots),
        }
    }

    /// The residuals of the batch at `slots`, as if none of its nodes were on a wall.
    #[inline(always)]
    pub fn residuals(&self, batch: &NodeBatch, slots: NodeSlots) -> [Pack<S>; 2] {
        let (simd, part) = (self.point.x.simd, self.view.part);
        let shear = Shear::of(self.view.gradient(simd, slots).velocity);
        let sources =
            self.closure.sources(&self.gas, &self.eddies, &self.field, (shear, self.thickness));
        let volume = batch.volume.load(simd);
        let mut net = [-volume * sources[0], -volume * sources[1]];
        for link in part.links_of(batch) {
            let leaving = self.across(link).net;
            net = [net[0] + leaving[0], net[1] + leaving[1]];
        }
        for faces in part.boundary_faces_of(batch) {
            let ([first, second], free) = (self.eddies.values, self.closure.free);
            let inflow = self.inflow(faces);
            net = [net[0] + inflow * (first - free[0]), net[1] + inflow * (second - free[1])];
        }
        net
    }

    #[inline(always)]
    pub fn across(&self, link: &FaceLink) -> Exchange<S> {
        let (simd, view) = (self.point.x.simd, self.view);
        let (gas, eddies) = (view.node(simd, link.neighbours), view.eddies(simd, link.neighbours));
        let (field, face) =
            (view.eddy_field(simd, link.neighbours), view.part.moving_face(simd, link));
        let eddies = self.closure.as_seen(&gas, eddies, &field, &self.eddies);
        let offset = view.point(simd, link.neighbours) - self.point;
        let inflow = (((self.gas.velocity + gas.velocity).dot(face.unit) - 2.0 * face.sweep)
            * (-0.5 * face.area))
            .max(0.0);
        let reach = face.area / gap(offset, face);
        let diffusivities = self.closure.diffusivities(
            [&self.gas, &gas],
            [&self.eddies, &eddies],
            [&self.field, &field],
        );
        // The share of the face that the difference between the nodes does not account for.
        let askew = (face.normal() - offset * reach) * 0.5;
        let mixing = [diffusivities[0] * reach, diffusivities[1] * reach];
        let mut net = [Pack::splat(simd, 0.0); 2];
        for nth in 0..self.closure.count() {
            let (own, other) = (self.eddies.values[nth], eddies.values[nth]);
            let mut slant = (self.field.gradients[nth] + field.gradients[nth]).dot(askew);
            if self.closure.model == Model::Sst {
                // This is 1 where the value is smooth, and keeps it from being drained below zero.
                slant *= 4.0 * own * other / ((own + other) * (own + other) + TINY);
            }
            net[nth] = (inflow + mixing[nth]) * (own - other) - diffusivities[nth] * slant;
        }
        Exchange { eddies, inflow, mixing, net }
    }

    /// The volume of the free stream's eddies that enters for each unit of time.
    #[inline(always)]
    pub fn inflow(&self, faces: &BoundaryBatch) -> Pack<S> {
        let simd = self.point.x.simd;
        match faces.beyond {
            Beyond::Gas(_) | Beyond::Reservoir(_) | Beyond::Pressure(_) => {
                let face = faces.moving_face(simd);
                (face.sweep * face.area - self.gas.velocity.dot(face.normal())).max(0.0)
            }
            Beyond::Wall | Beyond::Surface { .. } => Pack::splat(simd, 0.0),
        }
    }

    /// The ω of the nodes that are on a wall, if their slip were `factor` times what it is.
    #[inline(always)]
    pub fn wall_omega(&self, factor: f64) -> Pack<S> {
        let mut omega = Four::default();
        for (lane, gas) in
            wall_gases(&self.gas, &Four::of(self.eddies.height)).into_iter().enumerate()
        {
            if gas.height > 0.0 {
                let slot = self.slots.0[lane] as usize;
                let slip = self.view.state[slot].slip(self.view.part.wall_at(slot).0);
                let gas = WallGas { speed: factor * length(slip), ..gas };
                omega.0[lane] =
                    self.closure.wall_values(gas, self.view.wall_law.friction_velocity(gas))[1];
            }
        }
        omega.load(self.point.x.simd)
    }

    /// `residuals`, but on a wall `rate` times the excess over the wall's values.
    #[inline(always)]
    pub fn held(&self, residuals: [Pack<S>; 2], rate: Pack<S>) -> [Pack<S>; 2] {
        let ([first, second], is_wall) = (self.eddies.values, self.eddies.height.simd_gt(0.0));
        let excess = second - self.wall_omega(1.0);
        [is_wall.select(rate * first, residuals[0]), is_wall.select(rate * excess, residuals[1])]
    }
}
