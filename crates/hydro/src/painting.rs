//! The gas at time zero: uniform layers, each painted over those before it.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::IntOp;
use haloflux_core::grid::{Index, Region};
use haloflux_core::team::Team;
use haloflux_run::Context;

use crate::layers::{Heat, Layer};
use crate::problem::{Dialect, Problem};
use crate::sides::GhostRule;
use crate::state::{DENSITY, HydroState};

/// A problem's layers, as they fall on its cells.
pub(crate) struct Painting<'a> {
    problem: &'a Problem,
    /// For each layer, the cells in which it shows.
    pub cells: Vec<u64>,
}

impl<'a> Painting<'a> {
    /// Collective. `own` are this rank's cells.
    pub fn new(context: &Context, problem: &'a Problem, own: Region) -> Result<Self> {
        let mut painting = Self { problem, cells: Vec::new() };
        let none = || vec![0; problem.layers.len()];
        let count = |counts: &mut Vec<i64>, number| {
            let row = own.row(number);
            let top = painting.top_layers(row.range(0), row.lo[1]);
            top.chunk_by(usize::eq).for_each(|run| counts[run[0]] += run.len() as i64);
        };
        let mut counts = none();
        for part in context.team.fold(own.row_count(), none, count) {
            counts.iter_mut().zip(part).for_each(|(count, more)| *count += more);
        }
        context.comm.all_reduce(&mut counts, IntOp::Sum)?;
        painting.cells = counts.into_iter().map(|count| count as u64).collect();
        Ok(painting)
    }

    /// The density that a cell starts with.
    pub fn density_at(problem: &Problem, [x, y, _]: Index) -> f64 {
        let covers = |layer: &&Layer| {
            layer.shape.spans(&problem.mesh, 1, y) && layer.shape.covers(&problem.mesh, [x, y])
        };
        problem.layers.iter().rfind(covers).map_or(f64::NAN, |layer| layer.density)
    }

    /// A layer's internal energy per mass.
    pub fn energy(&self, nth: usize) -> f64 {
        let layer = &self.problem.layers[nth];
        match layer.heat {
            Heat::Specific(energy) => energy,
            Heat::Total(total) => {
                let cell_mass = layer.density * self.problem.mesh.cell_volume();
                total / (cell_mass * self.cells[nth].max(1) as f64)
            }
        }
    }

    /// Sets all owned values.
    pub fn paint(&self, team: &Team, state: &mut HydroState) {
        let layers = &self.problem.layers;
        let densities = Vec::from_iter(layers.iter().map(|layer| layer.density));
        let energies = Vec::from_iter((0..layers.len()).map(|nth| self.energy(nth)));
        state.cells.for_each_row(team, |component, row, cells| {
            let values = if component == DENSITY { &densities } else { &energies };
            let top = self.top_layers(row.range(0), row.lo[1]);
            cells.iter_mut().zip(top).for_each(|(cell, nth)| *cell = values[nth]);
        });
        state.nodes.for_each_row(team, |axis, row, nodes| {
            // Fields start as zeros.
            if layers.iter().all(|layer| layer.velocity[axis] == 0.0) {
                return;
            }
            let [below, above] =
                [-1, 0].map(|dy| self.top_layers(row.lo[0] - 1..row.hi[0], row.lo[1] + dy));
            for (nth, velocity) in nodes.iter_mut().enumerate() {
                let index = row.lo[axis] + if axis == 0 { nth as i64 } else { 0 };
                let cells = [below[nth], below[nth + 1], above[nth], above[nth + 1]];
                *velocity = self.node_velocity(axis, index, cells);
            }
        });
    }

    /// In a deck, the last layer to touch a node sets it, on a wall too. In a case the node has
    /// its share of its four cells' momentum, and does not move through a wall.
    fn node_velocity(&self, axis: usize, index: i64, cells: [usize; 4]) -> f64 {
        let (layers, ends) = (&self.problem.layers, self.problem.ends[axis]);
        let last = cells.into_iter().max().unwrap_or_default();
        if [ends.low, ends.high].contains(&Some((index, GhostRule::Mirror))) {
            return 0.0;
        }
        if self.problem.dialect == Dialect::Deck
            || cells.iter().all(|&nth| layers[nth].velocity[axis] == layers[last].velocity[axis])
        {
            return layers[last].velocity[axis];
        }
        let sum = |value: &dyn Fn(&Layer) -> f64| {
            let [sw, se, nw, ne] = cells.map(|nth| value(&layers[nth]));
            (sw + se) + (nw + ne)
        };
        sum(&|layer| layer.density * layer.velocity[axis]) / sum(&|layer| layer.density)
    }

    /// The last layer that covers each cell of a row. In a case, a cell outside the domain is its
    /// image inside. In a deck it is painted like any other.
    fn top_layers(&self, columns: Range<i64>, row: i64) -> Vec<usize> {
        let Problem { domain, mesh, layers, dialect, .. } = self.problem;
        let image = |axis: usize, index: i64| match domain.shape()[axis] as i64 {
            cells if *dialect == Dialect::Deck || (0..cells).contains(&index) => index,
            cells if domain.is_periodic(axis) => index.rem_euclid(cells),
            cells => index.clamp(0, cells - 1),
        };
        let (mut top, row) = (vec![0; columns.clone().count()], image(1, row));
        let over_first = layers.iter().enumerate().skip(1);
        for (nth, layer) in over_first.filter(|(_, layer)| layer.shape.spans(mesh, 1, row)) {
            for (top, column) in top.iter_mut().zip(columns.clone()) {
                if layer.shape.covers(mesh, [image(0, column), row]) {
                    *top = nth;
                }
            }
        }
        top
    }
}
