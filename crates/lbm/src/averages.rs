//! Fields that are averaged over time.

use std::sync::{Mutex, MutexGuard};

use haloflux_core::Result;
use haloflux_core::grid::Region;
use haloflux_core::team::{Team, locked};
use haloflux_run::Averages;

use crate::lattice::Stage;
use crate::moments::{Flow, RowFlow};
use crate::units::Units;

/// What each cell adds up, by the names that checkpoints give them.
pub(crate) const SUMS: [&str; 7] =
    ["sum(ux)", "sum(uy)", "sum(uz)", "sum(ux^2)", "sum(uy^2)", "sum(uz^2)", "sum(rho-1)"];
pub(crate) const SQUARES: usize = 3;
pub(crate) const EXCESS: usize = 6;

/// The steps that are sampled: the multiples of `every` after `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SampleSteps {
    pub start: u64,
    pub every: u64,
}

impl SampleSteps {
    pub fn new(averages: Averages, units: &Units) -> Result<Self> {
        averages.checked(50).map(|(from, every)| Self { start: units.steps_in(from), every })
    }

    /// The number of samples up to this step.
    pub fn samples(self, step: u64) -> u64 {
        (step / self.every).saturating_sub(self.start / self.every)
    }

    /// From this step to the next that is sampled.
    pub fn steps_until_next(self, step: u64) -> u64 {
        (step.max(self.start) / self.every).saturating_add(1).saturating_mul(self.every) - step
    }
}

pub(crate) struct Sums {
    pub schedule: SampleSteps,
    cells: Region,
    /// Each row has each of [`SUMS`] along its length.
    rows: Vec<Mutex<Vec<f64>>>,
}

impl Sums {
    pub fn new(schedule: SampleSteps, cells: Region) -> Self {
        Self {
            schedule,
            cells,
            rows: cells.rows().map(|row| Mutex::new(vec![0.0; SUMS.len() * row.len()])).collect(),
        }
    }

    fn lock(&self, row: Region) -> MutexGuard<'_, Vec<f64>> {
        locked(&self.rows[self.cells.row_number(row.lo)])
    }

    pub fn add(&mut self, team: &Team, flow: Flow) {
        let add_row = |now: &mut RowFlow, number: usize| {
            let row = self.cells.row(number);
            flow.read_row(Stage::Incoming, row, now);
            let terms = now.velocity.iter().chain(&now.velocity).chain([&now.excess]);
            for (nth, (sums, terms)) in self.lock(row).chunks_mut(row.len()).zip(terms).enumerate()
            {
                let is_squared = (SQUARES..EXCESS).contains(&nth);
                let cells = sums.iter_mut().zip(terms).zip(flow.solid.row(0, row));
                cells.filter(|cell| *cell.1 == crate::geometry::FLUID).for_each(
                    |((sum, term), _)| *sum += if is_squared { term * term } else { *term },
                );
            }
        };
        team.fold(self.rows.len(), RowFlow::default, add_row).for_each(drop);
    }

    /// Lends one of [`SUMS`] along an owned row.
    pub fn with_row<R>(&self, sum: usize, row: Region, visit: impl FnOnce(&mut [f64]) -> R) -> R {
        let start = sum * self.cells.shape()[0] + (row.lo[0] - self.cells.lo[0]) as usize;
        visit(&mut self.lock(row)[start..][..row.len()])
    }
}
