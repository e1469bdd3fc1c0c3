//! A cap with a given pressure, at any angle to the grid.
//!
//! It is a wall that moves along its normal, in each cell just so fast that the links there have that pressure. So the pressure
//! holds on the cap itself, whatever the staircase, and the flow crosses it at right angles. The cell's own stress tells how
//! the speed varies from link to link. A rule for each link alone would turn the errors at the rim into errors of pressure.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::simd::Real;
use haloflux_core::space::{difference, dot, scaled, sum};

use super::held::dynamic_excess;
use super::memory::{OutletCells, OutletMemory};
use super::rule::{Note, SlotFinder};
use crate::collision::StepPass;
use crate::flags::CapCells;
use crate::model::stencil::{SOUND_SPEED, quadratic_part};
use crate::model::streaming::Parity;
use crate::model::{ByRow, StencilKind, Units, Weight, steps_across};
use crate::setup::Outflow;
use crate::shapes::Cap;
use crate::storage::RankSetup;

/// For an outlet that reflects sound: the density for each speed beyond the recent mean, and the share by which a step moves
/// that mean. They damp the shortest waves, and add the inertia of half a cell.
const DAMPING: [f64; 2] = [0.3, 0.2];

/// An inflow that follows its own gradient magnifies any error, and blew up at a cell Reynolds number of 60. So it follows less by
/// up to this share, and by half of that at this Reynolds number.
const INFLOW_DAMPING: [f64; 2] = [0.25, 50.0];

pub(crate) struct CapOutlet {
    pub cells: OutletCells,
    /// The slots of each cell, for each parity.
    slots: [Vec<usize>; 2],
    /// Each cell's speed inwards before the collision, and the gradient of that speed.
    flows: Vec<[Note; 4]>,
    /// Each velocity's components, its weight, and its part along the normal.
    velocities: Vec<([f64; 3], f64, f64)>,
    stencil: StencilKind,
    inwards: [f64; 3],
    tau: f64,
    /// As in [`DAMPING`].
    damping: [f64; 2],
    pressure: (Outflow, Units, Weight, [f64; 3]),
    /// The density less 1 in each step of the present block.
    block: Vec<f64>,
    draws_from_rest: bool,
}

impl CapOutlet {
    /// A block has at most `depth` steps.
    pub(super) fn new(
        setup: RankSetup,
        (cap, found): (&Cap, &CapCells),
        outflow: &Outflow,
        depth: usize,
        slots: SlotFinder,
    ) -> Result<Self> {
        let (problem, stencil) = (setup.problem, setup.problem.stencil);
        let (name, region) = (cap.name.clone(), cap.cells().intersect(&problem.domain.region()));
        let mut cells = OutletCells {
            name,
            region,
            keeps_mean: true,
            all: ByRow::new(setup.grid.chunk().cells),
        };
        for own in &found.cells {
            cells.push(
                own.cell,
                own.is_on_rim.into(),
                own.links,
                -dot(problem.initial.at(own.cell)?.1, cap.inwards),
            );
        }
        let of_parity = |parity: Parity| {
            found
                .cells
                .iter()
                .flat_map(|own| {
                    (0..stencil.velocities().len()).map(move |q| slots(parity, q, own.cell))
                })
                .collect()
        };
        let velocities =
            stencil.velocities().iter().map(|velocity| velocity.map(|along| along as f64));
        Ok(Self {
            cells,
            slots: [Parity::Local, Parity::Streaming].map(of_parity),
            flows: found.cells.iter().map(|_| Default::default()).collect(),
            velocities: velocities
                .zip(stencil.weights())
                .map(|(c, &weight)| (c, weight, dot(c, cap.inwards)))
                .collect(),
            stencil,
            inwards: cap.inwards,
            tau: setup.fluid.tau,
            damping: if outflow.is_absorbing {
                [1.0 / SOUND_SPEED, 1.0 / steps_across(None, &problem.domain)]
            } else {
                DAMPING
            },
            pressure: (outflow.clone(), problem.units, problem.weight, cap.centroid),
            draws_from_rest: problem.draws_from_rest(),
            block: Vec::with_capacity(depth),
        })
    }

    pub(super) fn begin_block(&mut self, steps: Range<u64>) {
        let (outflow, units, weight, centroid) = &self.pressure;
        self.block.clear();
        self.block.extend(steps.map(|step| {
            outflow.excess(units, weight, *centroid, (step as f64 + 0.5) * units.step)
        }));
    }

    /// The share of a cell's gradient that its links follow, at this `speed` inwards.
    fn trust(&self, speed: f64) -> f64 {
        let ratio = speed.max(0.0) / (INFLOW_DAMPING[1] * (self.tau - 0.5) / 3.0);
        1.0 - INFLOW_DAMPING[0] * ratio * ratio / (1.0 + ratio * ratio)
    }

    fn slots_of(&self, parity: Parity, place: usize) -> &[usize] {
        &self.slots[parity as usize][place * self.velocities.len()..][..self.velocities.len()]
    }

    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    pub(super) unsafe fn before<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        for place in self.cells.all.places(rows) {
            let (mut velocity, mut traction) = ([0.0; 3], [0.0; 3]);
            for (&slot, &(c, _, rise)) in
                self.slots_of(pass.parity, place).iter().zip(&self.velocities)
            {
                // SAFETY: the caller's promise.
                let momentum = scaled(c, unsafe { pass.get(slot) });
                (velocity, traction) =
                    (sum(velocity, momentum), sum(traction, scaled(momentum, rise)));
            }
            let speed = dot(velocity, self.inwards);
            let viscous = difference(traction, scaled(velocity, speed));
            let [x, y, z] = scaled(
                difference(viscous, scaled(self.inwards, dot(viscous, self.inwards))),
                -3.0 * self.trust(speed) / self.tau,
            );
            self.flows[place]
                .iter()
                .zip([speed, x, y, z])
                .for_each(|(note, value)| note.set(value));
        }
    }

    /// Sets the links of some rows, once those have collided.
    ///
    /// # Safety
    /// As for [`before`](Self::before).
    pub(super) unsafe fn write<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        let (lattice, [impedance, rate]) = (self.stencil.velocities(), self.damping);
        for place in self.cells.all.places(rows) {
            let (cell, slots) = (&self.cells.all.entries[place], self.slots_of(pass.parity, place));
            let [speed, gradient @ ..] = self.flows[place].each_ref().map(Note::get);
            let links =
                self.velocities.iter().enumerate().filter(|(q, _)| cell.links >> q & 1 == 1);
            // The links' mean density is `resting + stiffness * inflow`, where the cap moves inwards at the speed `inflow`.
            let (mut resting, mut stiffness, mut total) = (0.0, 0.0, 0.0);
            for (q, &(c, weight, rise)) in links.clone() {
                let fall = 0.5 * dot(c, gradient);
                let moving =
                    quadratic_part(lattice.len(), lattice[q], scaled(self.inwards, speed - fall));
                // SAFETY: the caller's promise.
                let outgoing = unsafe { pass.get(slots[q]) };
                resting += rise
                    * (outgoing - weight * moving + 6.0 * (self.tau - 1.0) * weight * rise * fall);
                (stiffness, total) =
                    (stiffness + 3.0 * weight * rise * rise, total + weight * rise);
            }
            let mean = &cell.memories[OutletMemory::MeanOutflow as usize];
            let held = self.block[pass.step]
                - if self.draws_from_rest { dynamic_excess(speed) } else { 0.0 };
            let inflow = (total * (held - impedance * mean.get()) - resting)
                / (stiffness + total * impedance);
            mean.set(mean.get() - rate * (inflow + mean.get()));
            let mut outflow = 0.0;
            for (q, &(c, weight, rise)) in links {
                let push = 6.0 * weight * rise * (inflow - 0.5 * dot(c, gradient));
                // SAFETY: the caller's promise.
                unsafe { pass.set(slots[q], pass.get(slots[q]) + push) };
                outflow -= push;
            }
            cell.memories[OutletMemory::LastOutflow as usize].set(outflow);
        }
    }
}
