//! The cells by which fluid enters and leaves. Each measures the mass that the flow's own rules pass, so a scalar has the same flow rate.

use std::ops::Range;

use haloflux_core::grid::{BoxSide, Index, Layout};
use haloflux_core::simd::Real;
use haloflux_core::sorting::sort_by_key;
use haloflux_core::space::{difference, scaled};

use crate::boundary::{Note, SlotFinder};
use crate::collision::StepPass;
use crate::flags::{CapCells, Faces};
use crate::model::stencil::upstream;
use crate::model::streaming::Parity;
use crate::model::{ByRow, STEPS_PER_UPDATE};
use crate::setup::Problem;

/// One cell's part of an opening.
pub(super) struct Gate {
    pub cell: Index,
    pub at: usize,
    /// The opening's place among the borders.
    pub border: usize,
    /// Where the case has it.
    pub point: [f64; 3],
    slots: Range<usize>,
    /// The fluid that enters in an update.
    pub inflow: Note,
}

pub(super) struct Gates {
    pub all: ByRow<Gate>,
    slots: Vec<usize>,
}

impl Gates {
    pub fn new(
        (problem, faces, layout): (&Problem, &Faces, &Layout),
        caps: &[CapCells],
        slot: SlotFinder,
    ) -> Self {
        let (units, velocities, mut found) =
            (&problem.units, problem.stencil.velocities(), Vec::new());
        for side in problem.open_sides().filter(|_| problem.level == 0) {
            let (layer, fluid) = (
                side.layer(problem.domain.region()),
                faces.runs.entries.iter().filter(|run| run.medium == 0),
            );
            for cell in fluid.flat_map(|run| run.cells.intersect(&layer).indices()) {
                let links = (1..velocities.len())
                    .filter(|&q| problem.opening_to(upstream(cell, velocities[q])) == Some(side));
                found.push((cell, side.number(), Vec::from_iter(links), side.inwards()));
            }
        }
        for (border, (cap, own)) in (BoxSide::ALL.len()..).zip(problem.bodies.caps.iter().zip(caps))
        {
            found.extend(
                own.cells
                    .iter()
                    .map(|own| (own.cell, border, own.velocities().collect(), cap.inwards)),
            );
        }
        sort_by_key(&mut found, |own| (problem.domain.id(own.0), own.1));
        let mut gates = Self { all: ByRow::new(layout.owned()), slots: Vec::new() };
        for (cell, border, links, inwards) in found {
            let (start, point) = (
                gates.slots.len(),
                units.in_case(difference(units.center_of(cell), scaled(inwards, 0.5))),
            );
            gates.slots.extend(links.into_iter().map(|q| slot(Parity::Local, q, cell)));
            let (at, slots) = (layout.offset(0, cell), start..gates.slots.len());
            gates.all.push(cell, Gate { cell, at, border, point, slots, inflow: Note::default() });
        }
        gates
    }

    /// Weighs the links of some `rows`: first as the collision has bounced them, and then once the boundaries' rules `have_run`.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    #[inline]
    pub unsafe fn weigh<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>, have_run: bool) {
        for gate in self.all.of_rows(rows) {
            // SAFETY: the caller's promise.
            let mass: f64 =
                self.slots[gate.slots.clone()].iter().map(|&slot| unsafe { pass.get(slot) }).sum();
            gate.inflow.set(if have_run {
                STEPS_PER_UPDATE as f64 * (mass - gate.inflow.get())
            } else {
                mass
            });
        }
    }
}
