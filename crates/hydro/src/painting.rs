//! The gas at time zero: layers, each painted over those before it.

use haloflux_core::comm::IntOp;
use haloflux_core::grid::{Index, Region};
use haloflux_core::reduce::ExactSum;
use haloflux_core::team::Team;
use haloflux_core::{Error, Result};
use haloflux_run::Context;

use crate::layers::{Gas, Heat, Layer};
use crate::problem::{Dialect, Problem};
use crate::sides::GhostRule;
use crate::state::{DENSITY, HydroState};

/// A problem's layers, as they fall on its cells.
pub(crate) struct Painting<'a> {
    problem: &'a Problem,
    /// The count of the cells in which each layer shows, and their mass.
    pub cells: Vec<u64>,
    masses: Vec<f64>,
}

impl<'a> Painting<'a> {
    /// Collective. `own` are this rank's cells.
    pub fn new(context: &Context, problem: &'a Problem, own: Region) -> Result<Self> {
        let (Problem { layers, mesh, .. }, comm) = (problem, context.comm);
        let mut painting = Self { problem, cells: Vec::new(), masses: Vec::new() };
        // Only a deposit needs its mass, and in like cells that follows from their count.
        let is_weighed = |layer: &Layer| {
            matches!(layer.heat, Heat::Total(_))
                && (layer.density.constant().is_none() || mesh.curvature().is_some())
        };
        let weighed = Vec::from_iter((0..layers.len()).filter(|&nth| is_weighed(&layers[nth])));
        let none = || (vec![0; layers.len()], vec![ExactSum::default(); weighed.len()]);
        let count = |(counts, masses): &mut (Vec<i64>, Vec<ExactSum>), number| {
            let row = own.row(number);
            let top = painting.top_layers(row);
            top.chunk_by(usize::eq).for_each(|run| counts[run[0]] += run.len() as i64);
            for (cell, nth) in row.indices().zip(top).filter(|_| !weighed.is_empty()) {
                if let Ok(place) = weighed.binary_search(&nth) {
                    masses[place].add(
                        mesh.value(&layers[nth].density, cell) * mesh.relative_volume(cell[0]),
                    );
                }
            }
        };
        let (mut counts, mut sums) = none();
        for (more, masses) in context.team.fold(own.row_count(), none, count) {
            counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
            sums.iter_mut().zip(masses).for_each(|(sum, more)| sum.merge(more));
        }
        comm.all_reduce(&mut counts, IntOp::Sum)?;
        let mut sums =
            ExactSum::totals_by(sums, |words| comm.all_reduce(words, IntOp::Sum))?.into_iter();
        let mass = |(layer, &count): (&Layer, &i64)| match is_weighed(layer) {
            true => sums.next().unwrap_or_default() * mesh.unit_volume(),
            false => {
                layer.density.constant().unwrap_or_default()
                    * mesh.unit_volume()
                    * count.max(1) as f64
            }
        };
        painting.masses = layers.iter().zip(&counts).map(mass).collect();
        painting.cells = counts.into_iter().map(|count| count as u64).collect();
        Ok(painting)
    }

    /// Collective. The greatest [`Gas::scales`] of any layer. Fails if a formula gives no sound gas,
    /// and names the first cell of the whole grid in which it does not.
    pub fn scales(&self, context: &Context, own: Region) -> Result<[f64; 2]> {
        let Problem { layers, gamma, domain, mesh, .. } = self.problem;
        let greater = |one: [f64; 2], other: [f64; 2]| [one[0].max(other[0]), one[1].max(other[1])];
        let uniform =
            (0..layers.len()).filter(|&nth| layers[nth].is_uniform() && self.masses[nth] > 0.0);
        let mut most =
            uniform.map(|nth| self.gas(nth, [0; 3]).scales(*gamma)).fold([0.0; 2], greater);
        if layers.iter().all(Layer::is_uniform) {
            return Ok(most);
        }
        let survey = |(most, first): &mut ([f64; 2], i64), number| {
            let row = own.row(number);
            for (cell, nth) in row.indices().zip(self.top_layers(row)) {
                let gas = self.gas(nth, cell);
                *most = greater(*most, gas.scales(*gamma));
                if gas.check(layers[nth].heat.key(), *gamma).is_err() {
                    *first = (domain.id(cell) as i64).min(*first);
                }
            }
        };
        let mut first = i64::MAX;
        for part in context.team.fold(own.row_count(), || ([0.0; 2], i64::MAX), survey) {
            (most, first) = (greater(most, part.0), first.min(part.1));
        }
        let [first, _] = context.comm.range(first)?;
        if first < i64::MAX {
            let cell = domain.index_of(first as u64);
            let nth = self.top_layers(Region::single(cell))[0];
            let fault = self.gas(nth, cell).check(layers[nth].heat.key(), *gamma);
            fault.map_err(|(key, fault)| {
                Error::setting(
                    format!("states.{nth}.{key}"),
                    format!("{fault} in {}", mesh.place(cell)),
                )
            })?;
        }
        context.comm.greatest(most)
    }

    /// The density that a cell starts with.
    pub fn density_at(problem: &Problem, cell: Index) -> f64 {
        let Problem { layers, mesh, .. } = problem;
        let covers =
            |layer: &&Layer| layer.shape.spans_row(mesh, cell) && layer.shape.covers(mesh, cell);
        layers.iter().rfind(covers).map_or(f64::NAN, |layer| mesh.value(&layer.density, cell))
    }

    /// The gas that a cell of the domain starts with.
    pub fn gas_at(&self, cell: Index) -> Gas {
        self.gas(self.top_layers(Region::single(cell))[0], cell)
    }

    /// Sets all owned values.
    pub fn paint(&self, team: &Team, state: &mut HydroState) {
        let Problem { layers, mesh, .. } = self.problem;
        state.cells.for_each_row(team, |component, row, values| {
            for ((value, cell), nth) in
                values.iter_mut().zip(row.indices()).zip(self.top_layers(row))
            {
                *value = if component == DENSITY {
                    mesh.value(&layers[nth].density, cell)
                } else {
                    self.energy(nth, cell)
                };
            }
        });
        state.nodes.for_each_row(team, |axis, row, nodes| {
            // Fields start as zeros.
            if layers.iter().any(|layer| layer.velocity[axis].constant() != Some(0.0)) {
                self.paint_nodes(axis, row, nodes);
            }
        });
    }

    fn gas(&self, nth: usize, cell: Index) -> Gas {
        let (layer, mesh) = (&self.problem.layers[nth], &self.problem.mesh);
        let velocity = layer.velocity.each_ref().map(|own| mesh.value(own, cell));
        Gas { density: mesh.value(&layer.density, cell), energy: self.energy(nth, cell), velocity }
    }

    /// A layer's internal energy per mass.
    #[inline]
    fn energy(&self, nth: usize, cell: Index) -> f64 {
        let Problem { layers, mesh, gamma, .. } = self.problem;
        match &layers[nth].heat {
            Heat::Specific(energy) => mesh.value(energy, cell),
            Heat::Pressure(pressure) => {
                mesh.value(pressure, cell)
                    / ((gamma - 1.0) * mesh.value(&layers[nth].density, cell))
            }
            Heat::Total(total) => total / self.masses[nth],
        }
    }

    /// One component of the velocity along a `row` of nodes. In a deck, the last layer to touch a node
    /// sets it, on a wall too. In a case the node has its share of its cells' momentum, and does not
    /// move through a wall.
    fn paint_nodes(&self, axis: usize, row: Region, nodes: &mut [f64]) {
        let Problem { layers, mesh, dialect, .. } = self.problem;
        let cells = row.with_range(0, row.lo[0] - 1..row.hi[0]);
        let shifts = [[0, -1, 0], [0, 0, 0], [0, -1, -1], [0, 0, -1]]
            .into_iter()
            .take(1 << (mesh.axes() - 1));
        let rows = Vec::from_iter(
            shifts.map(|shift| (cells.shift(shift).lo, self.top_layers(cells.shift(shift)))),
        );
        let speed = |nth: usize| layers[nth].velocity[axis].constant();
        let alike = rows[0].1[0];
        match speed(alike)
            .filter(|_| rows.iter().all(|(_, top)| top.iter().all(|&nth| nth == alike)))
        {
            Some(speed) => nodes.fill(speed),
            None => {
                for (place, velocity) in nodes.iter_mut().enumerate() {
                    let round = || rows.iter().flat_map(|(_, top)| [top[place], top[place + 1]]);
                    let is_last = |&last: &f64| {
                        *dialect == Dialect::Deck || round().all(|nth| speed(nth) == Some(last))
                    };
                    *velocity = round()
                        .max()
                        .and_then(speed)
                        .filter(is_last)
                        .unwrap_or_else(|| self.mean_velocity(axis, &rows, place));
                }
            }
        }
        for (node, velocity) in row.indices().zip(nodes).filter(|_| *dialect == Dialect::Case) {
            if self.problem.side_at(axis, node[axis]) == Some(GhostRule::Mirror) {
                *velocity = 0.0;
            }
        }
    }

    /// The mass-weighted mean over the cells at `place` and the next, in `rows` that each have their first cell and their layers.
    fn mean_velocity(&self, axis: usize, rows: &[(Index, Vec<usize>)], place: usize) -> f64 {
        let Problem { layers, mesh, .. } = self.problem;
        let add = |one: [f64; 2], other: [f64; 2]| [one[0] + other[0], one[1] + other[1]];
        let of_row = |(first, top): &(Index, Vec<usize>)| {
            let of_cell = |place: usize| {
                let (cell, layer) = (
                    self.problem.image([first[0] + place as i64, first[1], first[2]]),
                    &layers[top[place]],
                );
                let mass = mesh.value(&layer.density, cell) * mesh.relative_volume(cell[0]);
                [mass * mesh.value(&layer.velocity[axis], cell), mass]
            };
            add(of_cell(place), of_cell(place + 1))
        };
        let planes = rows.chunks(2).map(|pair| add(of_row(&pair[0]), of_row(&pair[1])));
        planes.reduce(add).map_or(0.0, |[momentum, mass]| momentum / mass)
    }

    /// The last layer that covers each cell of a row. In a case, a cell outside the domain is its
    /// image inside. In a deck it is painted like any other.
    fn top_layers(&self, row: Region) -> Vec<usize> {
        let Problem { mesh, layers, dialect, .. } = self.problem;
        let image =
            |cell: Index| if *dialect == Dialect::Deck { cell } else { self.problem.image(cell) };
        let (mut top, [_, y, z]) = (vec![0; row.len()], image(row.lo));
        let over_first = layers.iter().enumerate().skip(1);
        for (nth, layer) in over_first.filter(|(_, layer)| layer.shape.spans_row(mesh, [0, y, z])) {
            for (top, column) in top.iter_mut().zip(row.range(0)) {
                if layer.shape.covers(mesh, image([column, y, z])) {
                    *top = nth;
                }
            }
        }
        top
    }
}
