//! The gas at time zero: uniform layers, each painted over those before it.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{Index, Region};

use crate::layers::{Heat, Layer};
use crate::problem::{Dialect, Problem};
use crate::sides::GhostRule;
use crate::state::{DENSITY, ENERGY, HydroState};

/// A problem's layers, as they fall on its cells.
pub(crate) struct Painting<'a> {
    problem: &'a Problem,
    /// For each layer, the cells in which it shows.
    pub cells: Vec<u64>,
}

impl<'a> Painting<'a> {
    /// Collective. `own` are this rank's cells.
    pub fn new(comm: &dyn Comm, problem: &'a Problem, own: Region) -> Result<Self> {
        let mut painting = Self { problem, cells: Vec::new() };
        let mut counts = vec![0; problem.layers.len()];
        for row in own.rows() {
            for layer in painting.top_layers(row.range(0), row.lo[1]) {
                counts[layer] += 1;
            }
        }
        comm.all_reduce(&mut counts, IntOp::Sum)?;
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
    pub fn paint(&self, state: &mut HydroState) {
        let layers = &self.problem.layers;
        let densities = Vec::from_iter(layers.iter().map(|layer| layer.density));
        let energies = Vec::from_iter((0..layers.len()).map(|nth| self.energy(nth)));
        for row in state.cells.layout().owned().rows() {
            let top = self.top_layers(row.range(0), row.lo[1]);
            for (component, values) in [(DENSITY, &densities), (ENERGY, &energies)] {
                let cells = state.cells.row_mut(component, row);
                cells.iter_mut().zip(&top).for_each(|(cell, &nth)| *cell = values[nth]);
            }
        }
        // Fields start as zeros.
        let moving = (0..2).filter(|&axis| layers.iter().any(|layer| layer.velocity[axis] != 0.0));
        let owned = state.nodes.layout().owned();
        for (axis, row) in moving.flat_map(|axis| owned.rows().map(move |row| (axis, row))) {
            let [below, above] =
                [-1, 0].map(|dy| self.top_layers(row.lo[0] - 1..row.hi[0], row.lo[1] + dy));
            let nodes = state.nodes.row_mut(axis, row).iter_mut().zip(row.indices());
            for (nth, (velocity, node)) in nodes.enumerate() {
                let cells = [below[nth], below[nth + 1], above[nth], above[nth + 1]];
                *velocity = self.node_velocity(axis, node[axis], cells);
            }
        }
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
