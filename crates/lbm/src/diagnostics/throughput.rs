//! What flows through the inlets and outlets, and at what pressure.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{BoxSide, Field, Index, Region};
use haloflux_core::reduce::ExactSum;
use haloflux_run::Diagnostics;

use super::moments::{FlowReader, RowFlow};
use crate::boundary::Boundaries;
use crate::flags::{CapCells, Openings};
use crate::model::FLUID;
use crate::model::stencil::{quadratic_part, upstream};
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

/// A cell's weight in the mean pressure of its opening. Where an inlet meets a modelled wall, the stream loses a part of
/// its speed within one cell, whose pressure is then singular. Such cells count only in an opening that has no others.
fn weight(problem: &Problem, solid: &Field<u8>, face: BoxSide, cell: Index) -> f64 {
    let sides = BoxSide::ALL[..2 * problem.units.dimensions].iter();
    let mut beside =
        sides.filter(|side| side.axis() != face.axis()).map(|side| upstream(cell, side.outwards()));
    let is_singular = problem.walls.layers[0].is_some()
        && problem.side(face).inflow().is_some()
        && beside.any(|own| solid[own] != FLUID);
    if is_singular { f64::EPSILON } else { 1.0 }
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
        let mut sums = vec![<[ExactSum; 3]>::default(); 1 + listed];
        let mut read = RowFlow::default();
        let mut add = |patch: usize, which: usize, value: f64| {
            let places = [0].into_iter().chain((listed > 0).then_some(1 + patch));
            places.for_each(|nth| sums[nth][which].add(value));
        };
        boundaries.outflows(face.number(), steps, &mut |patch, mass| add(patch, 0, mass));
        let layer = face.layer(problem.domain.region()).intersect(&flow.solid.layout().owned());
        for row in layer.rows() {
            flow.read_row(PopulationSet::Incoming, row, &mut read);
            for (cell, excess) in row.indices().zip(&read.excess) {
                if flow.solid[cell] == FLUID {
                    let (patch, weight) =
                        (openings.patch_of(cell), weight(problem, flow.solid, face, cell));
                    add(patch, 1, weight * (excess + problem.hydrostatic_excess(cell)));
                    add(patch, 2, weight);
                }
            }
        }
        let of_part = |(nth, sums): (usize, [ExactSum; 3])| {
            let [outflow, excess, weight] = ExactSum::totals(sums, comm)?;
            let name = if nth == 0 { face.to_string() } else { format!("{face}_{nth}") };
            Ok(Self { name, outflow, excess: excess / weight })
        };
        sums.into_iter().enumerate().map(of_part).collect()
    }

    /// Collective. As [`of`](Self::of), for the `nth` cap. Its pressure is that half way along its links, which on average
    /// is on the cap: there the populations that came and went add up to twice their even equilibrium.
    pub fn of_cap(
        comm: &dyn Comm,
        problem: &Problem,
        (nth, cells): (usize, &CapCells),
        (flow, boundaries, steps): (FlowReader, &Boundaries, u64),
    ) -> Result<Self> {
        let (cap, stencil) = (&problem.bodies.caps[nth], problem.stencil);
        let is_singular = problem.walls.layers[0].is_some() && problem.caps[nth].inflow().is_some();
        let weight = |is_on_rim: bool| if is_singular && is_on_rim { f64::EPSILON } else { 1.0 };
        let ([mut outflow, mut excess, mut weights], mut read) =
            (<[ExactSum; 3]>::default(), RowFlow::default());
        boundaries.outflows(BoxSide::ALL.len() + nth, steps, &mut |patch, mass| {
            outflow.add(mass);
            excess.add(0.5 * weight(patch == 1) * mass);
        });
        for own in &cells.cells {
            let (row, mut incoming) = (Region::single(own.cell), [0.0]);
            flow.read_row(PopulationSet::Incoming, row, &mut read);
            for q in own.velocities() {
                flow.populations.read_row(
                    flow.solid,
                    PopulationSet::Incoming,
                    q,
                    row,
                    &mut incoming,
                );
                let moving = quadratic_part(
                    stencil.velocities().len(),
                    stencil.velocities()[q],
                    read.velocity.each_ref().map(|along| along[0]),
                );
                excess.add(weight(own.is_on_rim) * (incoming[0] - stencil.weights()[q] * moving));
                weights.add(weight(own.is_on_rim) * stencil.weights()[q]);
            }
        }
        let [outflow, excess, weights] = ExactSum::totals([outflow, excess, weights], comm)?;
        let excess = if steps == 0 {
            problem.initial.at(cap.centroid.map(|along| along as i64))?.0
        } else {
            excess / weights
        };
        Ok(Self {
            name: cap.name.clone(),
            outflow,
            excess: excess + problem.weight.excess_at(cap.centroid),
        })
    }

    /// Its results, in the case's units.
    pub fn results(&self, Problem { units, .. }: &Problem) -> Diagnostics {
        Diagnostics::from_iter([
            (format!("{}.outflow", self.name), self.outflow * units.speed() * units.area() + 0.0),
            (format!("{}.pressure", self.name), units.pressure_at(self.excess)),
        ])
    }
}
