//! The force and torque on each measured body, through the run.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Field};
use haloflux_run::Diagnostics;
use haloflux_run::loads::{LoadHistory, force_axes, load_statistics};
use haloflux_run::values::{at_least, count};

use crate::LbmConfig;
use crate::geometry::Bodies;
use crate::problem::Problem;
use crate::scales::Reference;
use crate::units::Units;

/// The numbers of one body in one sample: its force and then its torque.
const LOAD: usize = 6;

/// How forces are measured.
#[derive(Clone, Debug)]
pub(crate) struct Sampling {
    pub every: u64,
    /// That of the statistics, if the case gives it.
    pub first_step: Option<u64>,
    /// The directions of drag, lift and side force.
    axes: [[f64; 3]; 3],
}

impl Sampling {
    /// `None` if no body is measured.
    pub fn new(
        config: &LbmConfig,
        bodies: &Bodies,
        units: &Units,
        reference: &Reference,
    ) -> Result<Option<Self>> {
        let forces = &config.forces;
        count("forces.every", forces.every)?;
        let axes = force_axes([&forces.drag, &forces.lift], reference.direction, units.dimensions)?;
        let from = forces.from.map(|time| at_least("forces.from", time, 0.0)).transpose()?;
        let first_step = from
            .or(config.averages.as_ref().map(|averages| averages.from))
            .map(|time| units.steps_in(time));
        Ok((!bodies.names.is_empty()).then_some(Self { every: forces.every, first_step, axes }))
    }
}

/// What is known of a measured body from the start.
#[derive(Clone, Debug)]
pub(crate) struct Measured {
    pub name: String,
    /// In cells. `None` if it has no coefficients.
    pub area: Option<f64>,
    /// The share of the domain's cross-section that it covers.
    pub blockage: f64,
}

/// One number that is reported of a body: a weighted sum of its load.
struct Column {
    body: usize,
    name: String,
    weights: [f64; LOAD],
    is_coefficient: bool,
}

impl Column {
    fn value(&self, sample: &[f64]) -> f64 {
        self.weights
            .iter()
            .zip(&sample[LOAD * self.body..])
            .map(|(weight, part)| weight * part)
            .sum::<f64>()
            + 0.0
    }
}

/// Every rank has all of it.
pub(crate) struct Loads {
    pub bodies: Vec<Measured>,
    /// A sample has each body in turn, in lattice units.
    pub history: LoadHistory,
    columns: Vec<Column>,
    sampling: Sampling,
    units: Units,
    reference: Reference,
}

impl Loads {
    /// Collective.
    pub fn new(
        comm: &dyn Comm,
        problem: &Problem,
        sampling: &Sampling,
        solid: &Field<u8>,
    ) -> Result<Self> {
        let (units, shape) = (problem.units, problem.domain.shape());
        let section: f64 = (0..3)
            .map(|axis| {
                sampling.axes[0][axis].abs() * (problem.domain.region().len() / shape[axis]) as f64
            })
            .sum();
        let (mut bodies, mut columns) = (Vec::new(), Vec::new());
        for (body, name) in problem.bodies.names.iter().enumerate() {
            let [area, frontal] = problem.bodies.areas(comm, solid, body, &sampling.axes)?;
            let area =
                Some(area).filter(|&area| area > 0.0 && problem.bodies.has_coefficients(body));
            let mut add = |name: String, first: usize, direction: [f64; 3], scale: f64| {
                let mut weights = [0.0; LOAD];
                weights[first..][..3].copy_from_slice(&direction.map(|along| scale * along));
                columns.push(Column { body, is_coefficient: !name.contains('_'), name, weights });
            };
            if let Some((area, speed)) = area.zip(problem.reference.speed) {
                let coefficients =
                    ["cd", "cl", "cs"].into_iter().zip(sampling.axes).take(units.dimensions);
                coefficients.for_each(|(name, direction)| {
                    add(name.into(), 0, direction, 2.0 / (speed * speed * area))
                });
            }
            let (force, along) = (units.pressure() * units.area(), |axis: &Axis| {
                from_fn(|own| f64::from(own == axis.index()))
            });
            Axis::ALL[..units.dimensions]
                .iter()
                .for_each(|axis| add(format!("force_{axis}"), 0, along(axis), force));
            Axis::ALL[2 * (3 - units.dimensions)..]
                .iter()
                .for_each(|axis| add(format!("torque_{axis}"), 3, along(axis), force * units.cell));
            bodies.push(Measured { name: name.clone(), area, blockage: frontal / section });
        }
        Ok(Self {
            history: LoadHistory::new(LOAD * bodies.len(), sampling.every),
            bodies,
            columns,
            sampling: sampling.clone(),
            units,
            reference: problem.reference,
        })
    }

    /// Those of a body's result. One body's have no prefix. Of several, the first with coefficients
    /// also lends the main ones their plain names.
    fn names(&self, body: usize, result: &str) -> Vec<String> {
        let is_main = ["cd", "cl", "strouhal"].contains(&result)
            && self.bodies.iter().position(|body| body.area.is_some()) == Some(body);
        let prefixed =
            (self.bodies.len() > 1).then(|| format!("{}.{result}", self.bodies[body].name));
        (prefixed.is_none() || is_main)
            .then(|| result.to_owned())
            .into_iter()
            .chain(prefixed)
            .collect()
    }

    fn report(&self, results: &mut Diagnostics, body: usize, result: &str, value: f64) {
        results.extend(self.names(body, result).into_iter().map(|name| (name, value)));
    }

    pub fn has_drag(&self) -> bool {
        self.columns.iter().any(|column| column.is_coefficient)
    }

    /// Each body's area, in the case's units, and its blockage.
    pub fn constants(&self) -> Diagnostics {
        let mut constants = Diagnostics::default();
        for (nth, body) in self.bodies.iter().enumerate() {
            if let Some(area) = body.area {
                self.report(&mut constants, nth, "reference_area", area * self.units.area());
                self.report(&mut constants, nth, "blockage", body.blockage);
            }
        }
        constants
    }

    /// Those of the last sample, which are zero before the first.
    pub fn latest(&self) -> Diagnostics {
        let mut results = Diagnostics::default();
        for column in &self.columns {
            let value = self.history.samples().next_back().map_or(0.0, |last| column.value(last));
            self.report(&mut results, column.body, &column.name, value);
        }
        results
    }

    /// Means, spreads and Strouhal numbers over the window, unless it holds no sample yet.
    pub fn statistics(&self) -> Diagnostics {
        let Sampling { every, first_step, .. } = self.sampling;
        let samples = self.history.samples();
        let first =
            first_step.map_or(samples.len() / 2, |step| (step.saturating_sub(1) / every) as usize);
        let signal = |column: &Column| {
            (
                column.name.clone(),
                samples.clone().skip(first).map(|sample| column.value(sample)).collect(),
            )
        };
        let transit =
            self.reference.speed.map(|speed| self.reference.length / (speed * every as f64));
        let mut results = Diagnostics::default();
        for (body, columns) in
            self.columns.chunk_by(|one, other| one.body == other.body).enumerate()
        {
            let coefficients = columns.iter().filter(|column| column.is_coefficient).count();
            for (name, value) in
                load_statistics(&Vec::from_iter(columns.iter().map(signal)), coefficients, transit)
                    .0
            {
                self.report(&mut results, body, &name, value);
            }
        }
        results
    }

    /// The first line of its file.
    pub fn heading(&self) -> String {
        LoadHistory::heading(
            self.columns.iter().filter_map(|column| self.names(column.body, &column.name).pop()),
        )
    }

    /// The lines that its file lacks.
    pub fn take_lines(&mut self) -> String {
        let columns =
            |sample: &[f64]| self.columns.iter().map(|column| column.value(sample)).collect();
        self.history.take_lines(self.units.step, columns)
    }
}
