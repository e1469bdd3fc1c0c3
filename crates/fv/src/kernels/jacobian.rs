//! The matrix from which Newton's preconditioner is made: that of first-order fluxes and thin viscous
//! layers, with the gas and the turbulence model coupled both ways.

use haloflux_core::simd::{Kernel, LANES, Mat3, Pack, Select, Simd, SimdBase, Vec3};

use super::boundary::through;
use super::equations::stored;
use super::residual::turning;
use super::transport::Transport;
use super::{Inertia, PartView, Scales, UNKNOWNS};
use crate::discretisation::Convection;
use crate::lanes::{NodeSlots, TINY};
use crate::part::{FaceLink, NodeBatch, TurningBatch};
use crate::physics::{
    Closure, Conserved, Damping, Diffusion, Eddies, FacePack, LinearFace, Model, NodeGas, Shear,
    Thermal, conserved_change, gap, shock_share,
};

/// The share of its scale by which an unknown is changed, where a derivative is a difference.
const NUDGE: f64 = 1e-7;

/// A block in each lane, by columns.
type Block<S> = [[Pack<S>; UNKNOWNS]; UNKNOWNS];

/// The blocks of one part's rows.
pub(crate) struct Blocks<'a> {
    pub values: &'a mut [f32],
    /// The unknowns that the flow has, and the length to which a column is padded.
    pub unknowns: &'a [usize],
    pub width: usize,
    /// The block of each lane of each link, and of each batch. Those that are idle have none.
    pub of_links: &'a [[u32; LANES]],
    pub of_batches: &'a [[u32; LANES]],
}

impl Blocks<'_> {
    pub const NONE: u32 = u32::MAX;

    #[inline(always)]
    fn store<S: Simd>(&mut self, places: [u32; LANES], block: &Block<S>) {
        let size = self.unknowns.len() * self.width;
        for (lane, place) in
            places.into_iter().enumerate().filter(|(_, place)| *place != Self::NONE)
        {
            let columns = self.values[place as usize * size..][..size].chunks_exact_mut(self.width);
            for (values, &column) in columns.zip(self.unknowns) {
                for (value, &row) in values.iter_mut().zip(self.unknowns) {
                    *value = block[column][row][lane] as f32;
                }
            }
        }
    }
}

pub(crate) struct Jacobian<'a> {
    pub view: PartView<'a>,
    pub scales: &'a Scales,
    pub inertias: &'a [Inertia],
    /// The weight of the present state in the derivative in time.
    pub rate: f64,
    pub blocks: Blocks<'a>,
}

impl Kernel for Jacobian<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let (view, zero) = (&self.view, Pack::splat(simd, 0.0));
        let mut changes = [self.scales.change([zero; UNKNOWNS]); 5];
        for (nth, change) in changes.iter_mut().enumerate() {
            let mut unit = [zero; UNKNOWNS];
            unit[nth] = zero + 1.0;
            *change = self.scales.change(unit);
        }
        for (nth, batch) in view.part.batches.iter().enumerate() {
            let slots = view.part.slots(nth);
            let (own, scales) = (view.node(simd, slots), self.scales);
            let row = Row {
                view,
                scales,
                changes: &changes,
                batch,
                inertia: &self.inertias[nth],
                slots,
                own,
            };
            let mut diagonal = row.diagonal(self.rate, view.part.turning.get(nth));
            let mut model = None;
            if let Some(closure) = &view.scheme.turbulence {
                let rows = model.insert(ModelRows::new(&row, closure, nth));
                rows.add_own_terms(&row, &mut diagonal, self.rate);
            }
            for place in batch.links.clone() {
                let (link, mut beside) = (&view.part.links[place], [[zero; UNKNOWNS]; UNKNOWNS]);
                let by_eddies = row.add_face(link, [&mut diagonal, &mut beside]);
                if let Some(model) = &model {
                    model.add_face(&row, link, by_eddies, [&mut diagonal, &mut beside]);
                }
                row.hold(&mut beside, false);
                self.blocks.store(self.blocks.of_links[place], &beside);
            }
            row.hold(&mut diagonal, true);
            if let Some(model) = model.filter(|_| !batch.boundary_faces.is_empty()) {
                model.add_wall_omega(&row, &mut diagonal);
            }
            self.blocks.store(self.blocks.of_batches[nth], &diagonal);
        }
    }
}

/// The rows of one batch.
struct Row<'a, S: Simd> {
    view: &'a PartView<'a>,
    scales: &'a Scales,
    /// A unit of each of the gas's unknowns.
    changes: &'a [Thermal<S>; 5],
    batch: &'a NodeBatch,
    inertia: &'a Inertia,
    slots: NodeSlots,
    own: NodeGas<S>,
}

impl<S: Simd> Row<'_, S> {
    #[inline(always)]
    fn add(&self, column: &mut [Pack<S>; UNKNOWNS], flux: Conserved<S>) {
        for (entry, term) in column.iter_mut().zip(self.scales.rows(self.view, flux)) {
            *entry += term;
        }
    }

    #[inline(always)]
    fn nudged(&self, change: Thermal<S>) -> NodeGas<S> {
        let gas = &self.view.scheme.gas;
        NodeGas::of_thermal(gas, self.own.thermal(gas) + change * NUDGE)
    }

    /// The gas's terms in time, and those of the boundary and of a rotating `frame`.
    #[inline(always)]
    fn diagonal(&self, rate: f64, frame: Option<&TurningBatch>) -> Block<S> {
        let Self { view, batch, slots, ref own, .. } = *self;
        let (simd, gas) = (own.sound.simd, &view.scheme.gas);
        let mut block = [[Pack::splat(simd, 0.0); UNKNOWNS]; UNKNOWNS];
        for (column, &change) in block.iter_mut().zip(self.changes) {
            let in_time = conserved_change(gas, own, change) * (batch.volume.load(simd) * rate);
            self.add(column, in_time + stored(view, own, change) * self.inertia.rate.load(simd));
            for faces in view.part.boundary_faces_of(batch) {
                for side in [-1.0, 1.0] {
                    let nudged = self.nudged(change * side);
                    self.add(column, through(view, slots, &nudged, faces) * (0.5 * side / NUDGE));
                }
            }
            if let Some(frame) = frame {
                self.add(
                    column,
                    (turning(frame, &self.nudged(change)) - turning(frame, own)) * (1.0 / NUDGE),
                );
            }
        }
        block
    }

    /// Adds to the node's own block and to its neighbour's. Gives the flux for each unit of eddy viscosity at either.
    #[inline(always)]
    fn add_face(&self, link: &FaceLink, [diagonal, beside]: [&mut Block<S>; 2]) -> Conserved<S> {
        let Self { view, slots, ref own, .. } = *self;
        let (simd, gas) = (own.sound.simd, &view.scheme.gas);
        let (other, face) = (view.node(simd, link.neighbours), view.part.moving_face(simd, link));
        let mut damping = Damping::between([own, &other], view.scheme.least_newton_speed());
        damping.least_speed *= link.signed_stretch(simd).abs();
        let mut offset = Vec3::zero(simd);
        if view.scheme.needs_points() {
            offset = view.point(simd, link.neighbours) - view.point(simd, slots);
        }
        if let Convection::Muscl(muscl) = view.scheme.convection {
            damping.least_mach = Some(muscl.least_mach);
            if muscl.is_supersonic {
                let slopes = [
                    view.gradient(simd, slots).pressure,
                    view.gradient(simd, link.neighbours).pressure,
                ];
                damping.shock = Some(shock_share(gas, [own, &other], slopes, offset));
            }
        }
        let linear = LinearFace::new(gas, [own, &other], face, damping);
        let (mut viscous, mut by_eddies) = (None, Conserved::zero(simd));
        if let Some(law) = &gas.viscosity {
            let eddy = 0.5
                * (view.eddy_viscosity(simd, slots) + view.eddy_viscosity(simd, link.neighbours));
            let diffusion =
                Diffusion::new(gas, law, [0.5 * (own.viscosity + other.viscosity), eddy]);
            let (reach, excess) =
                (face.area / gap(offset, face), own.thermal(gas) - other.thermal(gas));
            let half = Diffusion::new(gas, law, [Pack::splat(simd, 0.0), Pack::splat(simd, 0.5)]);
            by_eddies = linear.viscous(half, reach, excess);
            viscous = Some((diffusion, reach, linear.viscous(diffusion, reach, excess).momentum));
        }
        for (nth, &change) in self.changes.iter().enumerate() {
            let mut here = linear.convective(gas, own, 1.0, change);
            let mut there = linear.convective(gas, &other, -1.0, change);
            if let Some((diffusion, reach, stress)) = viscous {
                let (flux, work) =
                    (linear.viscous(diffusion, reach, change), 0.5 * stress.dot(change.velocity));
                (here, there) = (here + flux, there - flux);
                (here.energy, there.energy) = (here.energy + work, there.energy + work);
            }
            self.add(&mut diagonal[nth], here);
            self.add(&mut beside[nth], there);
        }
        by_eddies
    }

    /// Leaves only the diagonal of the rows whose unknowns a wall holds.
    #[inline(always)]
    fn hold(&self, block: &mut Block<S>, is_diagonal: bool) {
        let simd = self.own.sound.simd;
        let (zero, sticks) = (Pack::splat(simd, 0.0), self.batch.mobility.load(simd).simd_eq(0.0));
        let height = match self.view.scheme.turbulence {
            Some(_) => self.view.eddies(simd, self.slots).height,
            None => zero,
        };
        let rate =
            if is_diagonal { self.batch.section.load(simd) * self.scales.wave } else { zero };
        for (nth, column) in block.iter_mut().enumerate() {
            for row in [1, 2, 3] {
                if !(is_diagonal && row == nth) {
                    column[row] = sticks.select(zero, column[row]);
                }
            }
            for row in [5, 6] {
                column[row] =
                    height.simd_gt(0.0).select(if row == nth { rate } else { zero }, column[row])
                        * self.inertia.weights[row - 5].load(simd);
            }
        }
    }
}

/// The turbulence model's share of a batch's rows.
struct ModelRows<'a, S: Simd> {
    closure: &'a Closure,
    transport: Transport<'a, S>,
    scales: [Pack<S>; 2],
    /// The velocity's gradient, and what turns a face's normal into its share of that.
    gradient: Mat3<S>,
    weights: Mat3<S>,
    shear: Shear<S>,
    /// The scaled residuals' derivatives by the vorticity for Spalart and Allmaras, and by the strain for SST.
    by_shear: [Pack<S>; 2],
}

impl<'a, S: Simd> ModelRows<'a, S> {
    #[inline(always)]
    fn new(row: &Row<'a, S>, closure: &'a Closure, nth: usize) -> Self {
        let (simd, view) = (row.own.sound.simd, row.view);
        let transport = Transport::new(simd, view, closure, row.slots);
        let gradient = view.gradient(simd, row.slots).velocity;
        let (shear, scales) = (Shear::of(gradient), closure.scales(transport.eddies.values));
        let weights = Mat3::load(simd, &view.part.gradient_weights[nth]);
        let mut rows =
            Self { closure, transport, scales, gradient, weights, shear, by_shear: scales };
        let size = if closure.model == Model::Sst { shear.strain } else { shear.vorticity };
        let step = NUDGE * (size + 1e-6);
        let nudged = Shear { vorticity: shear.vorticity + step, strain: shear.strain + step };
        rows.by_shear = rows.source_change(row, &rows.transport.eddies, nudged, step);
        rows
    }

    /// What the sources add to the scaled residuals for each unit of a `step` to these values.
    #[inline(always)]
    fn source_change(
        &self,
        row: &Row<S>,
        eddies: &Eddies<S>,
        shear: Shear<S>,
        step: Pack<S>,
    ) -> [Pack<S>; 2] {
        let Transport { gas, field, .. } = &self.transport;
        let old = self.closure.sources(
            gas,
            &self.transport.eddies,
            field,
            (self.shear, self.transport.thickness),
        );
        let new = self.closure.sources(gas, eddies, field, (shear, self.transport.thickness));
        let factor = row.batch.volume.load(step.simd) / step;
        [(old[0] - new[0]) * factor / self.scales[0], (old[1] - new[1]) * factor / self.scales[1]]
    }

    #[inline(always)]
    fn add_own_terms(&self, row: &Row<S>, diagonal: &mut Block<S>, rate: f64) {
        let simd = row.own.sound.simd;
        let mut own = row.batch.volume.load(simd) * rate;
        for faces in row.view.part.boundary_faces_of(row.batch) {
            own += self.transport.inflow(faces);
        }
        for nth in 0..self.closure.count() {
            let mut eddies = self.transport.eddies;
            eddies.values[nth] += NUDGE * self.scales[nth];
            let mut change = self.source_change(row, &eddies, self.shear, Pack::splat(simd, NUDGE));
            // A source that feeds itself would weaken the diagonal.
            change[nth] = change[nth].max(0.0) + own + row.inertia.rate.load(simd);
            diagonal[5 + nth][5..].copy_from_slice(&change);
        }
    }

    /// A wall's ω follows the friction, and so the slip. Near a stagnation point that is the row's largest term.
    #[inline(always)]
    fn add_wall_omega(&self, row: &Row<S>, diagonal: &mut Block<S>) {
        if self.closure.model != Model::Sst {
            return;
        }
        let (transport, simd) = (&self.transport, row.own.sound.simd);
        let rise = (transport.wall_omega(1.0 + NUDGE) - transport.wall_omega(1.0)) / self.scales[1];
        let rate =
            row.batch.section.load(simd) * row.scales.wave * row.inertia.weights[1].load(simd);
        let velocity = row.own.velocity;
        let slope =
            velocity * (rate * rise * (row.scales.speed / NUDGE) / (velocity.dot(velocity) + TINY));
        for axis in 0..3 {
            diagonal[1 + axis][6] -= slope[axis];
        }
    }

    #[inline(always)]
    fn add_face(
        &self,
        row: &Row<S>,
        link: &FaceLink,
        by_eddies: Conserved<S>,
        [diagonal, beside]: [&mut Block<S>; 2],
    ) {
        let (simd, view, closure) = (row.own.sound.simd, row.view, self.closure);
        let (exchange, own) = (self.transport.across(link), &self.transport);
        let (other, field) =
            (view.node(simd, link.neighbours), view.eddy_field(simd, link.neighbours));
        let (here, there) = (
            closure.slopes(&own.gas, &own.eddies, &own.field),
            closure.slopes(&other, &exchange.eddies, &field),
        );
        let (scales, normal) =
            (closure.scales(exchange.eddies.values), FacePack::load(simd, &link.face).normal());
        // The change of the shear for each unit of the neighbour's velocity.
        let share = self.weights.times(normal);
        let shear = match closure.model {
            Model::SpalartAllmaras => {
                Shear::curl(self.gradient).cross(share) * (1.0 / self.shear.vorticity)
            }
            Model::Sst => {
                (self.gradient.times(share) + self.gradient.transpose_times(share))
                    * (1.0 / self.shear.strain)
            }
        };
        let entering =
            exchange.inflow.simd_gt(0.0).select(Pack::splat(simd, -0.5), Pack::splat(simd, 0.0));
        for nth in 0..closure.count() {
            let excess = own.eddies.values[nth] - exchange.eddies.values[nth];
            let rate = exchange.inflow + exchange.mixing[nth];
            diagonal[5 + nth][5 + nth] += rate;
            beside[5 + nth][5 + nth] = -rate * scales[nth] / self.scales[nth];
            row.add(&mut diagonal[5 + nth], by_eddies * (here[nth] * self.scales[nth]));
            row.add(&mut beside[5 + nth], by_eddies * (there[nth] * scales[nth]));
            let carried = normal * (entering * excess * row.scales.speed / self.scales[nth]);
            let sheared = shear * (self.by_shear[nth] * row.scales.speed);
            for axis in 0..3 {
                diagonal[1 + axis][5 + nth] += carried[axis] - sheared[axis];
                beside[1 + axis][5 + nth] = carried[axis] + sheared[axis];
            }
        }
    }
}
