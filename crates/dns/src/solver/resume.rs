//! What a checkpoint holds: the state, and the statistics once they have a sample.

use haloflux_core::grid::Region;
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::{Contents, Element, SolverState, StateArray, StateRow};
use haloflux_run::{Averages, Elapsed, SolverConfig};

use super::Dns;
use crate::DnsConfig;
use crate::statistics::Statistics;

const WEIGHT: &str = "averages.weight";
const START: &str = "averages.from";
const OUTSIDE: &str = "lookups_outside";
const SWING: &str = "inlet.swing";

impl Dns<'_> {
    /// Collective.
    pub(super) fn hash_arrays(&self) -> Result<StateHash> {
        let (domain, mut hash) = (self.problem.domain, StateHash::default());
        for array in 0..self.array_names().len() {
            for row in self.grid.chunk().cells.rows() {
                let first = (array * domain.region().len()) as u64 + domain.id(row.lo);
                let values = (first..).zip(self.array_row(array, row));
                values.for_each(|(id, &value)| hash.add(id, value));
            }
        }
        hash.global(self.context.comm)
    }

    fn array_row(&self, array: usize, row: Region) -> &[f64] {
        match (array.checked_sub(self.problem.places().variables()), &self.statistics) {
            (Some(field), Some(statistics)) => statistics.sums.row(field, row),
            _ => self.stepper.store.row(array, row),
        }
    }

    /// Takes up the averages of a checkpoint, or fails if they would be lost.
    fn take_up_averages(&mut self, contents: &Contents) -> Result<()> {
        let [weight, start] = [WEIGHT, START].map(|name| contents.scalars.get(name).copied());
        let (Some(statistics), Some(config)) = (&mut self.statistics, self.problem.averages) else {
            return weight.map_or(Ok(()), |_| Err(Averages::would_be_lost(DnsConfig::NAME)));
        };
        let goes_on = start == Some(config.from);
        if !goes_on && config.from < contents.time {
            return Err(Error::Input(format!(
                "new averages cannot start before the checkpoint: set `dns.averages.from` to {} or later{}",
                contents.time,
                start.map(|start| format!(", or back to {start}")).unwrap_or_default()
            )));
        }
        statistics.weight = weight.filter(|_| goes_on).unwrap_or(0.0);
        Ok(())
    }

    fn array_names(&self) -> Vec<String> {
        let places = self.problem.places();
        let sampled = self.sampled().into_iter().flat_map(|_| Statistics::names(places));
        places.names().map(str::to_owned).chain(sampled).collect()
    }

    /// Collective.
    pub(super) fn register(&mut self, state: &mut SolverState) -> Result<()> {
        state.restoring().map_or(Ok(()), |contents| self.take_up_averages(contents))?;
        let variables = self.problem.places().variables();
        for (nth, name) in self.array_names().into_iter().enumerate() {
            let array =
                StateArray::new(name, Element::F64, self.problem.domain, self.grid.chunk().cells);
            state.array(array, |row, values: StateRow| {
                values.copy(match (nth.checked_sub(variables), &mut self.statistics) {
                    (Some(field), Some(statistics)) => statistics.sums.row_mut(field, row),
                    _ => self.stepper.store.row_mut(nth, row),
                })
            })?;
        }
        if self.problem.body.holds_flow() {
            state.shared("drag", &mut self.control.drag)?;
        }
        if self.sampled().is_some() && !self.problem.walls.is_empty() {
            state.shared("mean_wall_loads", self.mean_loads.values_mut())?;
        }
        let outside = self.problem.places().is_mixture.then_some((OUTSIDE, self.outside as f64));
        let weight = self.sampled().map(|statistics| (WEIGHT, statistics.weight));
        let start = self.problem.averages.map(|config| (START, config.from));
        let swing = self.problem.inlets().next().map(|_| (SWING, self.swing.speed));
        state.notes([outside, weight, start, swing].into_iter().flatten())?;

        let Some(contents) = state.restoring() else { return Ok(()) };
        contents.require_not_past(self.problem.time.end)?;
        self.clock = Elapsed { step: contents.step, time: contents.time };
        self.outside = contents.scalars.get(OUTSIDE).map_or(0, |&count| count as u64);
        self.swing.speed = contents.scalars.get(SWING).copied().unwrap_or(self.swing.speed);
        self.stepper.restart(&self.problem);
        self.control.measure(&self.problem, &self.stepper.store, &self.context)?;
        self.survey(0)
    }
}
