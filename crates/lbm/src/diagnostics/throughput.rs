//! What flows through the inlets and outlets, and at what pressure.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_run::Diagnostics;

use super::moments::{FlowReader, RowFlow};
use crate::boundary::Boundaries;
use crate::flags::Openings;
use crate::model::FLUID;
use crate::setup::Problem;
use crate::stepper::PopulationSet;

/// A side with more openings, such as that of a porous medium, is reported only as a whole.
pub(crate) const MOST_LISTED_PATCHES: usize = 16;

/// The flow out through a side or one of its openings, and the mean pressure in the cells next to it.
pub(crate) struct Throughput {
    name: String,
    /// In lattice units.
    pub outflow: f64,
    /// The density less 1, with the hydrostatic part.
    excess: f64,
}

impl Throughput {
    /// Collective. The throughput of the whole side after `steps`, and then of each opening that is listed.
    /// The flow is the mass that crossed the side in the last step, so that all of them add up.
    pub fn of(
        comm: &dyn Comm,
        problem: &Problem,
        openings: &Openings,
        (flow, boundaries, steps): (FlowReader, &Boundaries, u64),
    ) -> Result<Vec<Self>> {
        let (face, patches) = (openings.face, &openings.patches);
        let listed =
            if (2..=MOST_LISTED_PATCHES).contains(&patches.len()) { patches.len() } else { 0 };
        let mut sums = vec![<[ExactSum; 2]>::default(); 1 + listed];
        let mut read = RowFlow::default();
        let mut add = |patch: usize, which: usize, value: f64| {
            let places = [0].into_iter().chain((listed > 0).then_some(1 + patch));
            places.for_each(|nth| sums[nth][which].add(value));
        };
        boundaries.outflows(face, steps, &mut |patch, mass| add(patch, 0, mass));
        let layer = face.layer(problem.domain.region()).intersect(&flow.solid.layout().owned());
        for row in layer.rows() {
            flow.read_row(PopulationSet::Incoming, row, &mut read);
            for (cell, excess) in row.indices().zip(&read.excess) {
                if flow.solid[cell] == FLUID {
                    add(openings.patch_of(cell), 1, excess + problem.hydrostatic_excess(cell));
                }
            }
        }
        let cells = patches.iter().map(|patch| patch.cell_count());
        let of_part = |(nth, (sums, cells)): (usize, ([ExactSum; 2], f64))| {
            let [outflow, excess] = ExactSum::totals(sums, comm)?;
            let name = if nth == 0 { face.to_string() } else { format!("{face}_{nth}") };
            Ok(Self { name, outflow, excess: excess / cells })
        };
        let cells = [cells.clone().sum()].into_iter().chain(cells);
        sums.into_iter().zip(cells).enumerate().map(of_part).collect()
    }

    /// Its results, in the case's units.
    pub fn results(&self, Problem { units, .. }: &Problem) -> Diagnostics {
        Diagnostics::from_iter([
            (format!("{}.outflow", self.name), self.outflow * units.speed() * units.area() + 0.0),
            (format!("{}.pressure", self.name), units.pressure_at(self.excess)),
        ])
    }
}
