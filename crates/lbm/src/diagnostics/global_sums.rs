//! Global measures of the flow. Their bits do not depend on ranks or threads.

use haloflux_core::Result;
use haloflux_core::grid::{Grid, Index};
use haloflux_core::reduce::{ExactSum, Peak, StateHash};
use haloflux_core::space::{dot, scaled, sum};
use haloflux_run::Context;

use super::moments::{FlowReader, RowFlow};
use crate::model::FLUID;
use crate::stepper::PopulationSet;

/// Sums over all fluid cells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GlobalSums {
    pub excess_mass: f64,
    pub kinetic_energy: f64,
    pub velocity: [f64; 3],
    /// The greatest speed and its cell. It is NaN where the density is not between 0 and 2.
    pub fastest: (f64, Index),
}

#[derive(Default)]
struct ThreadSums {
    /// Excess mass, kinetic energy, and the velocity's components.
    sums: [ExactSum; 5],
    squared_speed: Peak,
    row: RowFlow,
}

impl GlobalSums {
    /// With those of a patch whose cells have this `volume`.
    pub fn joined(self, other: &Self, volume: f64) -> Self {
        Self {
            excess_mass: self.excess_mass + volume * other.excess_mass,
            kinetic_energy: self.kinetic_energy + volume * other.kinetic_energy,
            velocity: sum(self.velocity, scaled(other.velocity, volume)),
            fastest: if other.fastest.0 > self.fastest.0 { other.fastest } else { self.fastest },
        }
    }

    /// Collective.
    pub fn take(
        context: &Context,
        grid: &Grid,
        flow: FlowReader,
        set: PopulationSet,
    ) -> Result<Self> {
        let (cells, domain) = (grid.chunk().cells, grid.domain());
        let parts = context.team.fold(cells.row_count(), ThreadSums::default, |own, number| {
            let row = cells.row(number);
            if flow.has_fluid(row) {
                flow.read_row(set, row, &mut own.row);
                own.add_row(flow.solid.row(0, row), domain.id(row.lo), domain.dimensions());
            }
        });
        let own = parts.reduce(ThreadSums::merged).unwrap_or_default();
        let [excess_mass, kinetic_energy, velocity @ ..] =
            ExactSum::totals(own.sums, context.comm)?;
        let (squared_speed, id) = own.squared_speed.global(context.comm)?.unwrap_or_default();
        let fastest = (squared_speed.sqrt(), domain.index_of(id));
        Ok(Self { excess_mass, kinetic_energy, velocity, fastest })
    }
}

impl ThreadSums {
    fn add_row(&mut self, solid: &[u8], first_id: u64, dimensions: usize) {
        let RowFlow { excess, velocity, .. } = &self.row;
        for x in (0..solid.len()).filter(|&x| solid[x] == FLUID) {
            let u = [velocity[0][x], velocity[1][x], velocity[2][x]];
            let is_fluid_like = excess[x].abs() < 1.0;
            let squared = if is_fluid_like { dot(u, u) } else { f64::NAN };
            self.sums[0].add(excess[x]);
            self.sums[1].add(0.5 * squared);
            (0..dimensions).for_each(|axis| self.sums[2 + axis].add(u[axis]));
            self.squared_speed.offer(squared, first_id + x as u64);
        }
    }

    fn merged(mut self, other: Self) -> Self {
        self.sums.iter_mut().zip(other.sums).for_each(|(sum, other)| sum.merge(other));
        self.squared_speed.merge(other.squared_speed);
        self
    }
}

/// Collective. Hashes the fluid cells' incoming populations, in natural order.
pub(crate) fn state_hash(context: &Context, grid: &Grid, flow: FlowReader) -> Result<StateHash> {
    let (cells, domain) = (grid.chunk().cells, grid.domain());
    let velocities = flow.stencil.velocities().len();
    let start = || (StateHash::default(), vec![0.0; cells.shape()[0]]);
    let parts = context.team.fold(cells.row_count(), start, |(hash, values), number| {
        let row = cells.row(number);
        for q in 0..if flow.has_fluid(row) { velocities } else { 0 } {
            flow.populations.read_row(flow.solid, PopulationSet::Incoming, q, row, values);
            let all = (domain.id(row.lo)..).zip(&*values).zip(flow.solid.row(0, row));
            let fluid = all.filter(|(_, cell)| **cell == FLUID);
            fluid.for_each(|((id, &value), _)| hash.add(id * velocities as u64 + q as u64, value));
        }
    });
    let mut hash = StateHash::default();
    parts.for_each(|(part, _)| hash.merge(part));
    hash.global(context.comm)
}
