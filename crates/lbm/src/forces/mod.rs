//! The force and torque on each measured body, through the run.

use std::array::from_fn;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Field};
use haloflux_core::{Error, Result};
use haloflux_io::space::{cross, dot, length};
use haloflux_run::Diagnostics;
use haloflux_run::signal::{Spread, strouhal};

use crate::LbmConfig;
use crate::geometry::Bodies;
use crate::model::Problem;
use crate::scales::Reference;
use crate::units::Units;
use crate::values::{not_negative, vector_if_given};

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
        if forces.every == 0 {
            return Err(Error::setting("forces.every", "must be at least 1"));
        }
        let unit = |key: &str, vector: [f64; 3]| match length(vector) {
            size if size > 1e-9 && size.is_finite() => Ok(vector.map(|along| along / size)),
            _ => {
                Err(Error::setting(key, "a direction is not zero, and lift is not along the drag"))
            }
        };
        let drag = unit(
            "forces.drag",
            vector_if_given("forces.drag", &forces.drag, units.dimensions)?
                .unwrap_or(reference.direction),
        )?;
        let upwards = if drag[1].abs() < 0.9 { 1 } else { 2 * (units.dimensions - 2) };
        let lift = vector_if_given("forces.lift", &forces.lift, units.dimensions)?
            .unwrap_or(from_fn(|axis| f64::from(axis == upwards)));
        let lift = unit("forces.lift", from_fn(|axis| lift[axis] - dot(lift, drag) * drag[axis]))?;
        let from = forces.from.map(|time| not_negative("forces.from", time)).transpose()?;
        let first_step = from
            .or(config.averages.as_ref().map(|averages| averages.from))
            .map(|time| units.steps_in(time));
        Ok((!bodies.names.is_empty()).then_some(Self {
            every: forces.every,
            first_step,
            axes: [drag, lift, cross(drag, lift)],
        }))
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

/// Every rank has all of it.
pub(crate) struct Loads {
    pub bodies: Vec<Measured>,
    /// By sample and then by body, in lattice units. The first is after `every` steps.
    pub samples: Vec<f64>,
    columns: Vec<Column>,
    sampling: Sampling,
    units: Units,
    reference: Reference,
    /// The samples that are in the file, once its heading is.
    reported: Option<usize>,
}

impl Loads {
    pub const FILE: &str = "forces.csv";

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
            bodies,
            samples: Vec::new(),
            columns,
            sampling: sampling.clone(),
            units,
            reference: problem.reference,
            reported: None,
        })
    }

    fn width(&self) -> usize {
        LOAD * self.bodies.len()
    }

    fn count(&self) -> usize {
        self.samples.len() / self.width()
    }

    fn value(&self, column: &Column, sample: usize) -> f64 {
        let load = &self.samples[sample * self.width() + LOAD * column.body..];
        column.weights.iter().zip(load).map(|(weight, part)| weight * part).sum::<f64>() + 0.0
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
            let value = self.count().checked_sub(1).map_or(0.0, |last| self.value(column, last));
            self.report(&mut results, column.body, &column.name, value);
        }
        results
    }

    /// Means, spreads and Strouhal numbers over the window, unless it holds no sample yet.
    pub fn statistics(&self) -> Diagnostics {
        let Sampling { every, first_step, .. } = self.sampling;
        let window = first_step
            .map_or(self.count() / 2, |step| step.saturating_sub(1).div_euclid(every) as usize)
            ..self.count();
        let mut results = Diagnostics::default();
        for (body, columns) in self
            .columns
            .chunk_by(|one, other| one.body == other.body)
            .enumerate()
            .filter(|_| !window.is_empty())
        {
            let signal = |column: &Column| {
                window.clone().map(|sample| self.value(column, sample)).collect::<Vec<_>>()
            };
            let spreads: Vec<_> =
                columns.iter().map(|column| Spread::of(&signal(column))).collect();
            for (column, Spread { mean, deviation, least, most }) in columns.iter().zip(&spreads) {
                let shown = if column.is_coefficient {
                    4
                } else {
                    1 + usize::from(!columns[0].is_coefficient)
                };
                for (measure, value) in
                    [("mean", mean), ("std", deviation), ("min", least), ("max", most)]
                        .into_iter()
                        .take(shown)
                {
                    self.report(&mut results, body, &format!("{}_{measure}", column.name), *value);
                }
            }
            let across = columns.iter().zip(&spreads).filter(|pair| pair.0.is_coefficient).skip(1);
            let swinging =
                across.max_by(|one, other| one.1.deviation.total_cmp(&other.1.deviation));
            if let Some(((column, _), speed)) = swinging.zip(self.reference.speed) {
                let samples_per_transit = self.reference.length / (speed * every as f64);
                if let Some(number) =
                    strouhal(&signal(column), spreads[0].mean, samples_per_transit)
                {
                    self.report(&mut results, body, "strouhal", number);
                }
            }
        }
        results
    }

    /// The lines that its file lacks.
    pub fn take_lines(&mut self) -> String {
        let heading = |column: &Column| {
            format!(",{}", self.names(column.body, &column.name).pop().unwrap_or_default())
        };
        let mut lines = match self.reported {
            None => format!("step,time{}\n", self.columns.iter().map(heading).collect::<String>()),
            Some(_) => String::new(),
        };
        for sample in self.reported.unwrap_or(0)..self.count() {
            let step = (sample as u64 + 1) * self.sampling.every;
            let values: String = self
                .columns
                .iter()
                .map(|column| format!(",{:?}", self.value(column, sample)))
                .collect();
            lines += &format!("{step},{:?}{values}\n", step as f64 * self.units.step);
        }
        self.reported = Some(self.count());
        lines
    }

    /// Makes room for the samples up to a step, which are in the file already.
    pub fn expect(&mut self, step: u64) {
        let count = (step / self.sampling.every) as usize;
        (self.samples, self.reported) = (vec![0.0; count * self.width()], Some(count));
    }
}
