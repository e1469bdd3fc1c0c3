//! Passes populations between a patch and its parent, and conserves their mass and momentum.
//!
//! It is the volumetric scheme of Chen and others (2006) and of Rohde and others (2006), without ghost cells. What a
//! coarse cell sends towards the patch is spread over that cell's children, which stream two fine steps and do not
//! collide. What leaves the patch in those steps is averaged in the coarse cell that it reaches. So a port of the
//! parent has an entry for each child that enters the patch, and as many come back.

use std::ops::Range;

use haloflux_core::exchange::Exchange;
use haloflux_core::reduce::ExactSum;
use haloflux_core::{Result, Timings, timed};
use haloflux_run::Context;

use super::lattice::Lattice;
use super::threads::PORTS_PER_TASK;
use crate::boundary::Note;

/// [`Coupling::send`] or [`Coupling::receive`].
pub(crate) type Passing =
    fn(&mut Coupling, &Context, &mut dyn Lattice, &mut dyn Lattice) -> Result<()>;

pub(super) struct Port {
    pub entries: Range<u32>,
    /// Whether the patch covers the far end of its link, so that all that comes back is from there.
    pub is_covered: bool,
    /// Along each axis of the interface, the two ports whose difference gives the slope, and the factor for a quarter of a cell.
    pub slopes: [([u32; 2], f32); 2],
}

pub(crate) struct Coupling {
    /// The patch's place among its parent's children.
    pub(super) child: usize,
    pub(super) ports: Vec<Port>,
    /// For each entry, how many quarters of a coarse cell lie between its link and its port's, along the axes of the slopes.
    pub(super) offsets: Vec<[i8; 2]>,
    /// The children of a cell: 4 or 8.
    pub(super) children: f64,
    /// Of the ports that give slopes, of the entries to the patch, and of those back.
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
        let (ports, offsets) = (&self.ports, &self.offsets);
        let spread = |task: usize| {
            let first = task * PORTS_PER_TASK;
            for (port, &value) in ports[first..].iter().zip(&sent[first..]).take(PORTS_PER_TASK) {
                let [along, across] = port.slopes.map(|([low, high], factor)| {
                    f64::from(factor) * (sent[high as usize] - sent[low as usize])
                });
                for (entry, &[a, b]) in entries[port.places()].iter().zip(&offsets[port.places()]) {
                    entry.set(value + (along * f64::from(a) + across * f64::from(b)));
                }
            }
        };
        timed(&mut self.timings.compute, || {
            context.team.for_each(ports.len().div_ceil(PORTS_PER_TASK), spread, || {})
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
        let (ports, children) = (&self.ports, self.children);
        parent.amend_ports(self.child, &|nth, old, sent| {
            let own = &entries[ports[nth].places()];
            let (total, count): (f64, _) = (own.iter().sum(), own.len() as f64);
            let new = match ports[nth].is_covered || count >= children {
                true => total / count,
                false => (total + (children - count) * old) / children,
            };
            // The mass that both levels have gained by this port.
            sent.set(new - old + (count * sent.get() - total) / children);
            new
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

impl Port {
    #[inline]
    pub fn places(&self) -> Range<usize> {
        self.entries.start as usize..self.entries.end as usize
    }
}
