//! Passes populations between a patch and its parent, and conserves their mass and momentum.
//!
//! It is the volumetric scheme of Chen and others (2006) and of Rohde and others (2006), without ghost cells. What a
//! coarse cell sends towards the patch is spread over that cell's children, which stream two fine steps and do not
//! collide. What leaves the patch in those steps is averaged in the coarse cell that it reaches. So a port of the
//! parent has an entry for each child that enters the patch, and as many come back.

use haloflux_core::exchange::Exchange;
use haloflux_core::reduce::ExactSum;
use haloflux_core::{Result, Timings, timed};
use haloflux_run::Context;

use super::lattice::Lattice;
use super::port_runs::PortRuns;
use crate::boundary::Note;

/// [`Coupling::send`] or [`Coupling::receive`].
pub(crate) type Passing =
    fn(&mut Coupling, &Context, &mut dyn Lattice, &mut dyn Lattice) -> Result<()>;

pub(crate) struct Coupling {
    /// The patch's place among its parent's children.
    pub(super) child: usize,
    pub(super) ports: PortRuns,
    /// The exchanges of the ports that give slopes, of the entries to the patch, and of the entries back.
    pub(super) exchanges: [Exchange<f64>; 3],
    pub(super) repair: Option<MassRepair>,
    pub(super) timings: Timings,
}

/// Where a wall crosses the interface, the levels do not have the same links. Each still gets the populations that its
/// flow needs, and the net mass that this makes is taken from the cells at the wall.
pub(super) struct MassRepair {
    /// The ports that do not balance by themselves.
    pub ports: Vec<u32>,
    /// This rank's part of what sliding walls add in a step, by pushes whose partners are on the other level.
    pub pushed: ExactSum,
    /// The slots at rest that take the correction, and their number on all ranks.
    pub slots: Vec<usize>,
    pub count: u64,
}

impl Coupling {
    /// Collective. Follows a step of the parent.
    pub fn send(
        &mut self,
        context: &Context,
        parent: &mut dyn Lattice,
        patch: &mut dyn Lattice,
    ) -> Result<()> {
        let sent = &mut parent.boundaries_mut().ports[self.child].sent;
        self.exchanges[0].run([Note::values(sent)])?;
        let (sent, entries) = (&*Note::values(sent), &mut patch.boundaries_mut().rim.entries);
        let spread = |task: usize| self.ports.spread(task, sent, entries);
        timed(&mut self.timings.compute, || {
            context.team.for_each(self.ports.tasks(), spread, || {})
        });
        self.exchanges[1].run([Note::values(entries)])
    }

    /// Collective. Follows the patch's two steps.
    pub fn receive(
        &mut self,
        context: &Context,
        parent: &mut dyn Lattice,
        patch: &mut dyn Lattice,
    ) -> Result<()> {
        let entries = Note::values(&mut patch.boundaries_mut().rim.entries);
        self.exchanges[2].run([&mut *entries])?;
        let ports = &self.ports;
        parent.amend_ports(self.child, &|task, coming, sent| {
            ports.average(task, entries, coming, sent)
        });
        let Some(MassRepair { ports, pushed, slots, count }) = &self.repair else { return Ok(()) };
        let (gains, mut gain) = (&parent.boundaries().ports[self.child].sent, pushed.clone());
        ports.iter().for_each(|&port| gain.add(gains[port as usize].get()));
        parent.add_to_slots(
            slots,
            -timed(&mut self.timings.reduce, || gain.total(context.comm))? / *count as f64,
        );
        Ok(())
    }

    pub fn timings(&self) -> Timings {
        self.exchanges.iter().map(Exchange::timings).fold(self.timings, |sum, own| sum + own)
    }
}
