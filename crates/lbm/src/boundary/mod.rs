//! The boundaries that are more than halfway bounce-back: curved walls, with the loads on them and
//! the correction of their mass, inlets, outlets and the interfaces between levels.
//!
//! The kernel bounces every closed link. These lists then correct what it left in the link's slot,
//! from the populations of the same cell alone. So they need no exchange, and run inside time blocks.

mod cap_outlet;
mod curved;
mod eddies;
mod held;
mod immersion;
mod inlet;
mod interface;
mod mass_correction;
mod memory;
mod outlet;
mod profile;
mod rule;
mod spinning;
mod supply;
mod wall_slip;

pub(crate) use curved::{SAMPLE, WallRules};
pub(crate) use immersion::Immersion;
pub(crate) use interface::{PortSlots, Ports, Rim};
pub(crate) use memory::{OutletCells, OutletMemory};
pub(crate) use outlet::OutletRules;
pub(crate) use rule::{Note, SlotFinder};

use std::collections::BTreeMap;
use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::BoxSide;
use haloflux_core::simd::Real;

use crate::collision::StepPass;
use crate::flags::Surfaces;
use crate::setup::Condition;
use crate::storage::RankSetup;
use cap_outlet::CapOutlet;
use inlet::{InletLink, InletRules};
use mass_correction::MassCorrection;
use spinning::Spinning;
use wall_slip::WallSlip;

pub(crate) struct Boundaries {
    /// The steps of the present block, counted from the start of the run.
    block: Range<u64>,
    pub walls: WallRules,
    slip: Option<WallSlip>,
    spinning: Spinning,
    /// The bodies that cross the cells.
    pub immersion: Option<Immersion>,
    pub mass_correction: MassCorrection,
    inlets: Vec<InletRules>,
    pub outlets: Vec<OutletRules>,
    /// Each after the number of its condition.
    cap_outlets: Vec<(usize, CapOutlet)>,
    pub rim: Rim,
    /// The ports to each child.
    pub ports: Vec<Ports>,
}

impl Boundaries {
    /// Collective. A block has at most `depth` steps.
    pub fn new(
        setup: RankSetup,
        surfaces: &Surfaces,
        depth: usize,
        slots: SlotFinder,
    ) -> Result<Self> {
        let mass_correction = MassCorrection::new(setup, surfaces, slots)?;
        let (problem, comm, all) = (setup.problem, setup.context.comm, &surfaces.openings[..]);
        let (mut inlets, mut outlets, mut cap_outlets) = (Vec::new(), Vec::new(), Vec::new());
        for (openings, supplies) in all.iter().zip(supply::supplies(problem, all, &surfaces.caps)?)
        {
            match problem.side(openings.face) {
                Condition::Inlet(inflow) => {
                    let (key, links) = (
                        format!("sides.{}", openings.face),
                        InletLink::of_side(setup, (openings, all), &supplies),
                    );
                    inlets.push(InletRules::new(
                        setup,
                        (&key, inflow, openings.face.inwards()),
                        &links,
                        depth,
                        slots,
                    )?);
                }
                Condition::Outlet(outflow) => outlets.push(comm.agree(OutletRules::new(
                    setup,
                    (surfaces, openings),
                    outflow,
                    depth,
                    slots,
                ))?),
                Condition::Wall(_) | Condition::Slip => {}
            }
        }
        for ((port, condition), own @ (cap, cells)) in (BoxSide::ALL.len()..)
            .zip(&problem.caps)
            .zip(problem.bodies.caps.iter().zip(&surfaces.caps))
        {
            match condition {
                Condition::Inlet(inflow) => {
                    let links = InletLink::of_cap(
                        problem,
                        port,
                        &cells.cells,
                        supply::cap_supply(comm, (problem, inflow), own)?,
                    );
                    inlets.push(InletRules::new(
                        setup,
                        (&cap.key(), inflow, cap.inwards),
                        &links,
                        depth,
                        slots,
                    )?);
                }
                Condition::Outlet(outflow) => cap_outlets
                    .push((port, comm.agree(CapOutlet::new(setup, own, outflow, depth, slots))?)),
                Condition::Wall(_) | Condition::Slip => {}
            }
        }
        let walls = WallRules::new(setup, &surfaces.links, depth, slots);
        let slip = WallSlip::new(setup, &surfaces.links, &walls.rules.0.entries, slots);
        let spinning = Spinning::new(setup, &surfaces.links, &walls.rules.0.entries);
        let rim = Rim::new(setup.grid.chunk().cells, &[], Vec::new());
        Ok(Self {
            block: 0..0,
            walls,
            slip,
            spinning,
            immersion: None,
            mass_correction,
            inlets,
            outlets,
            cap_outlets,
            rim,
            ports: Vec::new(),
        })
    }

    /// Has every inlet rise over so many `steps`.
    pub fn set_ramps(&mut self, steps: f64) {
        self.inlets.iter_mut().for_each(|inlet| inlet.inflow.ramp_steps = steps);
    }

    /// Gets ready for a block of `steps`, after `first_step` others.
    pub fn begin_block(&mut self, first_step: u64, steps: u64) {
        self.block = first_step..first_step + steps;
        self.spinning.begin_block(self.block.clone());
        for outlet in &mut self.outlets {
            outlet.held.begin_block(first_step, steps as usize);
        }
        self.cap_outlets.iter_mut().for_each(|own| own.1.begin_block(self.block.clone()));
        self.inlets
            .iter_mut()
            .flat_map(|own| &mut own.eddies)
            .for_each(|own| own.begin_block(self.block.clone()));
    }

    /// Notes what the rules need of the incoming populations of some rows.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    pub unsafe fn before<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            self.walls.rules.before(pass, rows.clone());
            let rules = &self.walls.rules.0.entries;
            self.spinning.before(pass.step, rows.clone(), rules);
            for slip in self.slip.iter() {
                slip.before(pass, rows.clone(), (rules, self.spinning.spins(pass.step)));
            }
            self.outlets.iter().for_each(|outlet| outlet.before(pass, rows.clone()));
            self.cap_outlets.iter().for_each(|own| own.1.before(pass, rows.clone()));
        }
        self.inlets.iter().for_each(|inlet| inlet.prefetch(rows.clone()));
    }

    /// Has the bodies that cross the cells push those rows, once they have collided on this `thread`.
    ///
    /// # Safety
    /// As for [`before`](Self::before). Any taps are those of the collision.
    #[inline]
    pub unsafe fn push_by_bodies<T: Real>(
        &self,
        pass: StepPass<T>,
        thread: usize,
        rows: Range<usize>,
    ) {
        if let Some(immersion) = &self.immersion {
            // SAFETY: the caller's promise.
            unsafe { immersion.push(pass, (self.block.start + pass.step as u64, thread), rows) }
        }
    }

    /// Corrects the bounced populations of those rows, once they have collided.
    ///
    /// # Safety
    /// As for [`before`](Self::before).
    pub unsafe fn after<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        let step = self.block.start + pass.step as u64;
        let is_last = step + 1 == self.block.end;
        // SAFETY: the caller's promise.
        unsafe {
            // In a gap one link's rule reads another's slot, so all read before any writes.
            self.walls.rules.resolve(pass, rows.clone());
            self.outlets.iter().for_each(|outlet| outlet.resolve(pass, rows.clone(), is_last));
            self.ports.iter().for_each(|ports| ports.note(pass, rows.clone()));
            self.walls.weigh(pass, step, rows.clone());
            self.mass_correction.mend(pass, rows.clone(), &self.walls.rules.0.entries);
            self.walls.rules.write(pass, rows.clone());
            self.outlets.iter().for_each(|outlet| outlet.rules.write(pass, rows.clone()));
            self.cap_outlets.iter().for_each(|own| own.1.write(pass, rows.clone()));
            self.inlets.iter().for_each(|inlet| inlet.push(pass, step, rows.clone()));
            self.rim.swap(pass, step, rows);
        }
    }

    /// Calls `visit` with patches of an opening, and parts of the mass that left this rank by each in the last of so many
    /// `steps`. `port` is the number of its condition. Before any step, an inlet gives that of the first.
    pub fn outflows(&self, port: usize, steps: u64, visit: &mut dyn FnMut(usize, f64)) {
        for inlet in &self.inlets {
            inlet.outflows(port, steps.saturating_sub(1), visit);
        }
        self.outlet_cells().filter(|own| own.0 == port).for_each(|own| own.1.outflows(visit));
    }

    /// The cells of each outlet, after the number of its condition.
    pub fn outlet_cells(&self) -> impl Iterator<Item = (usize, &OutletCells)> {
        let of_sides = self.outlets.iter().map(|own| (own.face.number(), &own.cells));
        of_sides.chain(self.cap_outlets.iter().map(|(port, own)| (*port, &own.cells)))
    }

    /// The single numbers of the outlets' state, for a checkpoint.
    pub fn scalars(&self) -> impl Iterator<Item = (String, f64)> {
        self.outlets.iter().filter_map(|own| Some((fall_name(own.face), own.held.stored()?)))
    }

    pub fn restore_scalars(&mut self, scalars: &BTreeMap<String, f64>, time: f64) {
        for outlet in &mut self.outlets {
            outlet.held.restore(scalars.get(&fall_name(outlet.face)).copied(), time);
        }
    }
}

fn fall_name(face: BoxSide) -> String {
    format!("fall({face})")
}
