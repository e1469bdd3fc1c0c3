//! The force and torque on each measured body, through the run.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Field;
use haloflux_core::space::{dot, scaled, sum};
use haloflux_input::BodySize;
use haloflux_run::Diagnostics;
use haloflux_run::forces::Reference;
use haloflux_run::loads::LoadHistory;

use crate::boundary::{SAMPLE, WallRules};
use crate::model::Units;
use crate::setup::{ForceSampling, Problem, in_case};

/// The numbers of one body in one sample: its force and then its torque.
const LOAD: usize = 6;

/// What is known of a measured body from the start.
#[derive(Clone, Debug)]
pub(crate) struct Measured {
    pub name: String,
    /// In the case's units. It has no area if it has no coefficients.
    pub reference: Reference,
    /// The share of the domain's cross-section that it covers.
    pub blockage: f64,
}

/// What one patch has of the bodies.
pub(crate) struct BodyPart<'a> {
    pub problem: &'a Problem,
    pub solid: &'a Field<u8>,
    pub walls: &'a WallRules,
}

/// Every rank has all of it.
pub(crate) struct Loads {
    pub bodies: Vec<Measured>,
    /// A sample has each body in turn, in the lattice units of level 0.
    pub history: LoadHistory,
    pub friction: LoadHistory,
    sampling: ForceSampling,
    units: Units,
}

/// The load of one body in a sample, in the case's units.
fn load(units: &Units, sample: &[f64], body: usize) -> [f64; LOAD] {
    let force = units.pressure() * units.area();
    std::array::from_fn(|nth| {
        sample[LOAD * body + nth] * if nth < 3 { force } else { force * units.cell } + 0.0
    })
}

impl Loads {
    /// Collective. `parts` has every patch, level by level. The bodies lie on the level `on_bodies`, or finer ones.
    pub fn new(
        comm: &dyn Comm,
        sampling: &ForceSampling,
        parts: &[BodyPart],
        on_bodies: usize,
    ) -> Result<Self> {
        let problem = parts[0].problem;
        let (units, axes, all) = (problem.units, problem.coefficients.axes, &problem.bodies);
        // Voxels show their shadow on the finest level that is sure to hold all of them.
        let finest = parts
            .iter()
            .map(|part| part.problem)
            .rfind(|own| own.level <= on_bodies)
            .unwrap_or(problem);
        let solids = Vec::from_iter(
            parts.iter().filter(|part| part.problem.level == finest.level).map(|part| part.solid),
        );
        let cells = problem.domain.region().len();
        let sections = problem.domain.shape().map(|layers| (cells / layers) as f64);
        let (section, mut bodies) = (dot(sections, axes[0].map(f64::abs)), Vec::new());
        for (body, name) in all.names.iter().enumerate() {
            let frontal = finest.bodies.frontal_area(comm, &solids, body, &axes)?
                * (finest.units.area() / units.area());
            let size = all.bounds(body).map(|bounds| {
                let within = in_case(&units, bounds).intersect(&sampling.scene.domain);
                BodySize { frontal_area: frontal * units.area(), ..BodySize::of_box(&within, axes) }
            });
            let (mut reference, forces) = (problem.coefficients, &sampling.forces);
            let given = all.given_area(body).or(forces.area.filter(|_| body == 0));
            reference.area = given.or(forces.reference(&sampling.scene, size)?.area);
            let buoyancy = |BodyPart { problem: Problem { units, .. }, walls, .. }: &BodyPart| {
                Ok(scaled(walls.buoyancy(comm, body)?, units.pressure() * units.area()))
            };
            let buoyancies = parts.iter().map(buoyancy).collect::<Result<Vec<_>>>()?;
            reference.buoyancy = buoyancies.into_iter().reduce(sum).unwrap_or_default();
            bodies.push(Measured { name: name.clone(), reference, blockage: frontal / section });
        }
        let history = LoadHistory::new(LOAD * bodies.len(), sampling.every);
        let friction = LoadHistory::of_friction(bodies.len(), sampling.every);
        Ok(Self { history, friction, bodies, sampling: sampling.clone(), units })
    }

    /// Moves the samples of each patch, which is on a level, into the history. All have as many, and the first is on level 0.
    pub fn add_samples<'p>(&mut self, patches: impl Iterator<Item = (usize, &'p mut Vec<f64>)>) {
        let (mut totals, dimensions) = (Vec::new(), self.units.dimensions);
        for (level, samples) in patches {
            if level == 0 {
                totals.append(samples);
            }
            // A force goes as a cell's face, and a torque as its volume.
            let shares = [dimensions - 1, dimensions, dimensions - 1]
                .map(|power| 1.0 / (1_u64 << (power * level)) as f64);
            for (nth, (total, own)) in totals.iter_mut().zip(samples.drain(..)).enumerate() {
                *total += shares[nth % SAMPLE / 3] * own;
            }
        }
        for of_body in totals.chunks(SAMPLE) {
            self.history.values.extend(&of_body[..LOAD]);
            self.friction.values.extend(&of_body[LOAD..]);
        }
    }

    /// The names of a body's result. One body's have no prefix. Of several, the first with coefficients
    /// also lends the main ones their plain names.
    fn names(&self, body: usize, result: &str) -> Vec<String> {
        let is_main = ["cd", "cl", "strouhal"].contains(&result)
            && self.bodies.iter().position(|body| body.reference.area.is_some()) == Some(body);
        let prefixed =
            (self.bodies.len() > 1).then(|| format!("{}.{result}", self.bodies[body].name));
        let plain = (prefixed.is_none() || is_main).then(|| result.to_owned());
        plain.into_iter().chain(prefixed).collect()
    }

    fn report(&self, results: &mut Diagnostics, body: usize, result: &str, value: f64) {
        results.extend(self.names(body, result).into_iter().map(|name| (name, value)));
    }

    /// The names of the first body's coefficients, if any body has such.
    pub fn coefficients(&self) -> Vec<String> {
        let names = |(nth, body): (usize, &Measured)| {
            let all = body.reference.coefficients(1.0, [0.0; 3]).into_iter();
            Vec::from_iter(all.map(|(name, _)| self.names(nth, name).swap_remove(0)))
        };
        let mut all = self.bodies.iter().enumerate().map(names);
        all.find(|names| !names.is_empty()).unwrap_or_default()
    }

    /// Each body's area, in the case's units, and its blockage.
    pub fn constants(&self) -> Diagnostics {
        let mut constants = Diagnostics::default();
        for (nth, body) in self.bodies.iter().enumerate() {
            if let Some(area) = body.reference.area {
                self.report(&mut constants, nth, "reference_area", area);
                self.report(&mut constants, nth, "blockage", body.blockage);
            }
        }
        constants
    }

    /// The results of the last sample, or before the first those of the fluid at rest.
    pub fn latest(&self) -> Diagnostics {
        let (mut results, last) = (Diagnostics::default(), self.history.samples().next_back());
        let last = last.filter(|sample| !sample[0].is_nan());
        for (nth, body) in self.bodies.iter().enumerate() {
            let [x, y, z] = body.reference.buoyancy;
            let load =
                last.map_or([x, y, z, 0.0, 0.0, 0.0], |sample| load(&self.units, sample, nth));
            for (name, value) in body.reference.results(self.units.density, &load).0 {
                self.report(&mut results, nth, &name, value);
            }
        }
        results
    }

    /// Means, spreads, Strouhal numbers and the shares of friction over the window, unless it holds no sample yet.
    pub fn statistics(&self) -> Diagnostics {
        let (ForceSampling { every, first_step, .. }, units) = (&self.sampling, &self.units);
        let (samples, mut results) = (self.history.samples(), Diagnostics::default());
        let first =
            first_step.map_or(samples.len() / 2, |step| (step.saturating_sub(1) / every) as usize);
        for (nth, body) in self.bodies.iter().enumerate() {
            let loads = self.history.known_from(first).map(|sample| load(units, sample, nth));
            let interval = *every as f64 * units.step;
            let parts = self.history.samples().zip(self.friction.samples()).skip(first).map(
                |(load, friction)| {
                    [&load[LOAD * nth..], &friction[3 * nth..]].map(|own| {
                        scaled([own[0], own[1], own[2]], units.pressure() * units.area())
                    })
                },
            );
            let split = body.reference.split(units.density, parts).0;
            for (name, value) in
                body.reference.statistics(units.density, loads, interval).0.into_iter().chain(split)
            {
                self.report(&mut results, nth, &name, value);
            }
        }
        results
    }

    /// The first line of its file.
    pub fn heading(&self) -> String {
        let names = |(nth, body): (usize, &Measured)| {
            let results = body.reference.results(1.0, &[0.0; LOAD]).0.into_iter();
            results.filter_map(move |(name, _)| self.names(nth, &name).pop())
        };
        LoadHistory::heading(self.bodies.iter().enumerate().flat_map(names))
    }

    /// The lines that its file lacks.
    pub fn take_lines(&mut self) -> String {
        let (bodies, units) = (&self.bodies, &self.units);
        let columns = |sample: &[f64]| {
            let results = bodies.iter().enumerate().flat_map(|(nth, body)| {
                body.reference.results(units.density, &load(units, sample, nth)).0
            });
            results.map(|result| result.1).collect()
        };
        self.history.take_lines(units.step, columns)
    }
}
