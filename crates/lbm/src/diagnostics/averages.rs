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
use crate::transport::Transport;

/// What each cell adds up, by the names that checkpoints give them.
pub(crate) const SUMS: [&str; 10] = [
    "sum(ux)",
    "sum(uy)",
    "sum(uz)",
    "sum(ux^2)",
    "sum(uy^2)",
    "sum(uz^2)",
    "sum(rho-1)",
    "sum(uy'uz')",
    "sum(ux'uz')",
    "sum(ux'uy')",
];
pub(crate) const SQUARES: usize = 3;
pub(crate) const EXCESS: usize = 6;
/// The products of two components' deviations from their means, by the third axis. They are summed as by Welford (1962).
pub(crate) const PRODUCTS: usize = 7;

pub(crate) struct Sums {
    pub schedule: SampleSteps,
    /// Each of [`SUMS`] and then each scalar, in each cell.
    pub values: Accumulators,
    /// The first samples, which a checkpoint without products brought.
    pub without_products: u64,
}

impl Sums {
    pub fn new(schedule: SampleSteps, cells: Region, scalars: usize) -> Result<Self> {
        Ok(Self {
            schedule,
            values: Accumulators::new(Rows::new(cells, SUMS.len() + scalars))?,
            without_products: 0,
        })
    }

    /// Takes the sample of this `step`.
    pub fn add(&mut self, team: &Team, flow: FlowReader, transport: Option<&Transport>, step: u64) {
        let (pitch, earlier) = (self.values.pitch(), self.schedule.samples(step) as f64 - 1.0);
        let (per_sample, share) = (1.0 / earlier.max(1.0), earlier / (earlier + 1.0));
        self.values.sample(team, |now: &mut RowFlow, row, sums| {
            let fluid = flow.solid.row(0, row).iter().enumerate().filter(|cell| *cell.1 == FLUID);
            for (nth, sums) in sums.chunks_mut(pitch).skip(SUMS.len()).enumerate() {
                let values = transport.map_or(&[][..], |own| own.row(nth, row));
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            }
            if !flow.has_fluid(row) {
                return;
            }
            flow.read_row(PopulationSet::Incoming, row, now);
            for (x, _) in fluid {
                let [u, v, w] = [0, 1, 2]
                    .map(|axis| now.velocity[axis][x] - per_sample * sums[axis * pitch + x]);
                (PRODUCTS..)
                    .zip([v * w, u * w, u * v])
                    .for_each(|(nth, product)| sums[nth * pitch + x] += share * product);
            }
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
