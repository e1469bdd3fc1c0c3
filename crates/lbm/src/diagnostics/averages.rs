//! Fields that are averaged over time.

use haloflux_core::Result;
use haloflux_core::grid::Region;
use haloflux_core::team::Team;
use haloflux_core::transpose::Rows;
use haloflux_numerics::averages::Accumulators;

use super::moments::{FlowReader, RowFlow};
use crate::model::FLUID;
use crate::setup::SampleSteps;
use crate::stepper::PopulationSet;

/// What each cell adds up, by the names that checkpoints give them.
pub(crate) const SUMS: [&str; 7] =
    ["sum(ux)", "sum(uy)", "sum(uz)", "sum(ux^2)", "sum(uy^2)", "sum(uz^2)", "sum(rho-1)"];
pub(crate) const SQUARES: usize = 3;
pub(crate) const EXCESS: usize = 6;

pub(crate) struct Sums {
    pub schedule: SampleSteps,
    /// Each of [`SUMS`], in each cell.
    pub values: Accumulators,
}

impl Sums {
    pub fn new(schedule: SampleSteps, cells: Region) -> Result<Self> {
        Ok(Self { schedule, values: Accumulators::new(Rows::new(cells, SUMS.len()))? })
    }

    pub fn add(&mut self, team: &Team, flow: FlowReader) {
        let pitch = self.values.pitch();
        self.values.sample(team, |now: &mut RowFlow, row, sums| {
            flow.read_row(PopulationSet::Incoming, row, now);
            let terms = now.velocity.iter().chain(&now.velocity).chain([&now.excess]);
            for (nth, (sums, terms)) in sums.chunks_mut(pitch).zip(terms).enumerate() {
                let is_squared = (SQUARES..EXCESS).contains(&nth);
                let cells = sums.iter_mut().zip(terms).zip(flow.solid.row(0, row));
                cells.filter(|cell| *cell.1 == FLUID).for_each(|((sum, term), _)| {
                    *sum += if is_squared { term * term } else { *term }
                });
            }
        });
    }
}
