//! The friction on each wall and the heat that crosses it, as means over its area.

use std::array::from_fn;
use std::sync::Mutex;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Index};
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::length;
use haloflux_core::team::locked;
use haloflux_core::transpose::Arrival;
use haloflux_run::Diagnostics;

use crate::lines::{LineJob, Lines, SlotMap, TransposeKind};
use crate::physics::{FluidModel, Primitive};
use crate::problem::{Problem, WallRule};
use crate::scratch::{Ahead, GHOSTS, Point};
use crate::stepper::Stepper;

/// A gradient at a wall is that of a polynomial through it and so many points.
const POINTS: usize = 4;
const VALUES: usize = 9;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WallMean {
    /// The stress with which the fluid drags the wall.
    pub shear: [f64; 3],
    pub velocity: [f64; 3],
    /// The heat flux into the fluid.
    pub heat_flux: f64,
    pub density: f64,
    pub viscosity: f64,
}

impl WallMean {
    fn values(self) -> [f64; VALUES] {
        let Self { shear: [a, b, c], velocity: [u, v, w], heat_flux, density, viscosity } = self;
        [a, b, c, u, v, w, heat_flux, density, viscosity]
    }

    fn of([a, b, c, u, v, w, heat_flux, density, viscosity]: [f64; VALUES]) -> Self {
        Self { shear: [a, b, c], velocity: [u, v, w], heat_flux, density, viscosity }
    }

    pub fn friction_velocity(&self) -> f64 {
        (length(self.shear) / self.density).sqrt()
    }

    /// A distance from the wall, in wall units.
    pub fn plus(&self, distance: f64) -> f64 {
        distance * self.density * self.friction_velocity() / self.viscosity
    }
}

/// The [`WallMean`] of each of a problem's walls, at one time or averaged over many.
#[derive(Clone, Debug)]
pub(crate) struct WallLoads(Vec<[f64; VALUES]>);

impl WallLoads {
    pub fn none(problem: &Problem) -> Self {
        Self(vec![[0.0; VALUES]; problem.walls.len()])
    }

    /// Collective.
    pub fn of(
        problem: &Problem,
        stepper: &mut Stepper,
        comm: &dyn Comm,
        time: f64,
    ) -> Result<Self> {
        let mut route = SlotMap::default();
        (0..problem.places().variables()).for_each(|variable| route.read(variable, variable));
        // A transpose brings at least one field back, and this one is free between steps.
        route.write(0, problem.places().transform()[0], Arrival::Replace);
        let mut loads = Vec::new();
        let on_one_axis = |one: &WallRule, next: &WallRule| one.side.axis() == next.side.axis();
        for walls in problem.walls.chunk_by(on_one_axis) {
            let axis = walls[0].side.axis().index();
            let sums = Mutex::new(vec![from_fn(|_| ExactSum::default()); walls.len()]);
            let job = WallSums { problem, walls, time, sums };
            stepper.lines.along(axis, &mut stepper.store, (&route, TransposeKind::State), &job)?;
            for sums in locked(&job.sums).drain(..) {
                let [sums @ .., area] = ExactSum::totals(sums, comm)?;
                loads.push(sums.map(|sum| sum / area));
            }
        }
        Ok(Self(loads))
    }

    /// Takes in a `sample`, which has this `share` of all the weight so far.
    pub fn include(&mut self, sample: &Self, share: f64) {
        for (mean, value) in self.values_mut().iter_mut().zip(sample.0.as_flattened()) {
            *mean = (1.0 - share) * *mean + share * value;
        }
    }

    /// All that a checkpoint needs of it.
    pub fn values_mut(&mut self) -> &mut [f64] {
        self.0.as_flattened_mut()
    }

    pub fn each<'a>(
        &'a self,
        problem: &'a Problem,
    ) -> impl Iterator<Item = (&'a WallRule, WallMean)> + Clone {
        problem.walls.iter().zip(self.0.iter().copied().map(WallMean::of))
    }

    /// The measures of each wall, and then those of all walls together.
    pub fn diagnostics(&self, problem: &Problem) -> Diagnostics {
        let mut all = Diagnostics::default();
        for (wall, mean) in self.each(problem) {
            let axes = Axis::ALL.into_iter().take(problem.dimensions());
            for axis in axes.filter(|&axis| !wall.is_slip && axis != wall.side.axis()) {
                all.extend([(format!("{}.shear_{axis}", wall.side), mean.shear[axis.index()])]);
            }
            let heat = (format!("{}.heat_flux", wall.side), mean.heat_flux);
            all.extend(wall.temperature.is_some().then_some(heat));
        }
        all.extend(self.overall(problem));
        all
    }

    /// The means over the walls that have friction, and over those that have a temperature.
    pub fn overall(&self, problem: &Problem) -> Vec<(&'static str, f64)> {
        let mean = |value: &dyn Fn(&WallRule, WallMean) -> Option<f64>| {
            let (sum, areas) = self.each(problem).fold((0.0, 0.0), |(sum, areas), (wall, mean)| {
                // A wall's area is the volume over the length of its normal.
                let area = 1.0 / problem.length(wall.side.axis().index());
                value(wall, mean).map_or((sum, areas), |own| (sum + area * own, areas + area))
            });
            (areas > 0.0).then(|| sum / areas)
        };
        let reynolds = |wall: &WallRule, own: WallMean| Some(own.plus(layer_depth(problem, wall)?));
        let all = [
            ("wall_shear", mean(&|wall, own| (!wall.is_slip).then(|| length(own.shear)))),
            ("wall_heat_flux", mean(&|wall, own| wall.temperature.as_ref().map(|_| own.heat_flux))),
            ("re_tau", mean(&reynolds)),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

/// The length in a channel's friction Reynolds number: half the gap between two no-slip walls, or
/// the whole of it to a slip wall.
pub(crate) fn layer_depth(problem: &Problem, wall: &WallRule) -> Option<f64> {
    let axis = wall.side.axis().index();
    let opposite = problem.wall(axis, 1 - wall.side.end()).filter(|_| !wall.is_slip)?;
    Some(problem.length(axis) * if opposite.is_slip { 1.0 } else { 0.5 })
}

/// Integrates over the walls at the ends of one axis.
struct WallSums<'a> {
    problem: &'a Problem,
    walls: &'a [WallRule],
    time: f64,
    /// The integrals of each wall's values, and then its area.
    sums: Mutex<Vec<[ExactSum; VALUES + 1]>>,
}

impl LineJob for WallSums<'_> {
    fn solve(&self, line: &mut [Point], lines: Lines, _: &mut Ahead) {
        let (problem, places) = (self.problem, self.problem.places());
        for (number, wall) in self.walls.iter().enumerate() {
            let (axis, end) = (wall.side.axis().index(), wall.side.end());
            let grid = &problem.axes[axis];
            let points: [usize; POINTS] = from_fn(|nth| [nth, grid.len() - 1 - nth][end]);
            let distances =
                points.map(|point| (grid.coordinates[point] - problem.ends(axis)[end]).abs());
            // An inlet holds its own profile, whose jump at the wall would swamp the mean.
            for (lane, start) in
                lines.starts().enumerate().filter(|(_, start)| !self.is_on_inlet(axis, *start))
            {
                let states = points.map(|point| {
                    let values: [f64; 6] = from_fn(|slot| line[GHOSTS + point][slot].0[lane]);
                    problem.fluid.primitive(&places.read(&values, 1))
                });
                let area = problem.volume(start) / grid.edges[0];
                let values = self.at(wall, start, &states, distances).values();
                let sums = &mut locked(&self.sums)[number];
                sums.iter_mut()
                    .zip(values.into_iter().chain([1.0]))
                    .for_each(|(sum, value)| sum.add(area * value));
            }
        }
    }
}

impl WallSums<'_> {
    /// Whether the whole of a line along `axis` lies on an inlet.
    fn is_on_inlet(&self, axis: usize, line: Index) -> bool {
        let mut others = self.problem.inlets().filter(|&(other, _)| other != axis);
        others.any(|(other, end)| line[other] == self.problem.side(other, end).lo[other])
    }

    /// The values at the foot of one line, from the `states` at these `distances` along it.
    fn at(
        &self,
        wall: &WallRule,
        line: Index,
        states: &[Primitive; POINTS],
        distances: [f64; POINTS],
    ) -> WallMean {
        let fluid = &self.problem.fluid;
        let given = wall.at(fluid, self.problem.foot(wall.side, line), self.time);
        // Lagrange's weights, for the polynomial that is zero at the wall.
        let weights: [f64; POINTS] = from_fn(|nth| {
            let (own, others) = (distances[nth], (0..POINTS).filter(|&other| other != nth));
            others.fold(1.0 / own, |weight, other| {
                weight * distances[other] / (distances[other] - own)
            })
        });
        let slope = |rise: &dyn Fn(&Primitive) -> f64| {
            states.iter().zip(weights).map(|(state, weight)| weight * rise(state)).sum::<f64>()
        };
        let (mut state, mut heat_flux) = (states[0], 0.0);
        if let (FluidModel::Gas(gas), Some(energy)) = (fluid, given.energy) {
            (state.density, state.scalars[0]) = (state.density * state.scalars[0] / energy, energy);
            let conductivity = gas.viscosity.at(energy) * gas.gamma / gas.prandtl;
            heat_flux = conductivity * slope(&|own| energy - own.scalars[0]);
        }
        let viscosity = fluid.viscosity(&state);
        let shear = from_fn(|axis| match wall.is_slip || axis == wall.side.axis().index() {
            true => 0.0,
            false => viscosity * slope(&|own| own.velocity[axis] - given.velocity[axis]),
        });
        WallMean { shear, velocity: given.velocity, heat_flux, density: state.density, viscosity }
    }
}
