//! The force and torque on each measured body, through the run.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Field;
use haloflux_core::space::{Bounds, difference, dot, scaled, sum};
use haloflux_input::BodySize;
use haloflux_run::Diagnostics;
use haloflux_run::loads::{LoadHistory, load_statistics};

use super::measured::{Kind, LOAD, Measured};
use crate::boundary::{SAMPLE, WallRules};
use crate::model::Units;
use crate::motion::{Fleet, PATH};
use crate::setup::{ForceSampling, Problem, in_case};

/// What one patch has of the bodies.
pub(crate) struct BodyPart<'a> {
    pub problem: &'a Problem,
    pub solid: &'a Field<u8>,
    pub walls: &'a WallRules,
}

/// Every rank has all of it.
pub(crate) struct Loads {
    pub bodies: Vec<Measured>,
    /// A sample has each body in turn.
    pub history: LoadHistory,
    pub friction: LoadHistory,
    sampling: ForceSampling,
    units: Units,
    /// The sample of the fluid at rest.
    at_rest: Vec<f64>,
    /// The place of the body that lends its coefficients their plain names.
    main: Option<usize>,
}

impl Loads {
    /// Collective. `parts` has every patch, level by level. The bodies lie on the level `on_bodies`, or finer ones.
    pub fn new(
        comm: &dyn Comm,
        sampling: &ForceSampling,
        parts: &[BodyPart],
        on_bodies: usize,
        fleet: Option<&Fleet>,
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
        let section = dot(sections, axes[0].map(f64::abs));
        let (mut bodies, mut at_rest) = (Vec::<Measured>::new(), Vec::new());
        let mut add = |name: &String,
                       kind,
                       (bounds, frontal): (Option<Bounds>, f64),
                       given: Option<f64>,
                       buoyancy|
         -> Result<()> {
            let size = bounds.map(|bounds| {
                let within = in_case(&units, bounds).intersect(&sampling.scene.domain);
                BodySize { frontal_area: frontal * units.area(), ..BodySize::of_box(&within, axes) }
            });
            let (mut reference, forces) = (problem.coefficients, &sampling.forces);
            let is_first = forces
                .on
                .as_ref()
                .filter(|on| on.len() == 1)
                .map_or(bodies.is_empty(), |on| on[0] == *name);
            let given = given.or(forces.area.filter(|_| is_first));
            let usual =
                forces.reference(&sampling.scene, size)?.area.filter(|_| !problem.is_stirred);
            (reference.area, reference.buoyancy) = (given.or(usual), buoyancy);
            let first = bodies.last().map_or(0, |last| last.first + last.width());
            bodies.push(Measured {
                name: name.clone(),
                reference,
                blockage: frontal / section,
                kind,
                first,
            });
            Ok(())
        };
        for (body, name) in all.names.iter().enumerate() {
            let frontal = finest.bodies.frontal_area(comm, &solids, body, &axes)?
                * (finest.units.area() / units.area());
            let buoyancy = |BodyPart { problem: Problem { units, .. }, walls, .. }: &BodyPart| {
                Ok(scaled(walls.buoyancy(comm, body)?, units.pressure() * units.area()))
            };
            let buoyancies = parts.iter().map(buoyancy).collect::<Result<Vec<_>>>()?;
            let kind = all.spinner_of(body).map_or(Kind::AtRest, |nth| {
                let own = &all.spinners[nth];
                Kind::Spinner {
                    spin: own.motion.spin.clone(),
                    arm: difference(all.pivot(body), own.pivot),
                }
            });
            at_rest.resize(at_rest.len() + LOAD + usize::from(kind != Kind::AtRest), 0.0);
            let buoyancy = buoyancies.into_iter().reduce(sum).unwrap_or_default();
            add(name, kind, (all.bounds(body), frontal), all.given_area(body), buoyancy)?;
        }
        for (nth, (mover, fleet)) in all.movers.iter().zip(fleet.into_iter().cycle()).enumerate() {
            let parts = Vec::from_iter(&mover.parts);
            let size = if mover.is_listed {
                (Some(mover.bounds()), all.shadow(comm, &parts, &axes)?)
            } else {
                (None, 0.0)
            };
            let given = parts.iter().find_map(|part| part.given_area);
            add(
                &mover.name,
                Kind::Mover { is_listed: mover.is_listed },
                size,
                given,
                fleet.buoyancy(nth),
            )?;
        }
        at_rest.extend(fleet.into_iter().flat_map(Fleet::at_rest));
        let is_chosen =
            |body: &Measured| sampling.forces.on.iter().flatten().any(|name| *name == body.name);
        let with_area = || bodies.iter().enumerate().filter(|own| own.1.reference.area.is_some());
        Ok(Self {
            history: LoadHistory::new(at_rest.len(), sampling.every),
            friction: LoadHistory::of_friction(all.names.len().max(1), sampling.every),
            main: with_area().find(|own| is_chosen(own.1)).or(with_area().next()).map(|own| own.0),
            sampling: sampling.clone(),
            bodies,
            units,
            at_rest,
        })
    }

    /// Moves the samples of each patch, which is on a level, into the history, with the `paths` of the bodies that cross cells.
    /// All have as many, and the first is on level 0.
    pub fn add_samples<'p>(
        &mut self,
        patches: impl Iterator<Item = (usize, &'p mut Vec<f64>)>,
        paths: &[f64],
    ) {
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
        let movers =
            self.bodies.iter().filter(|own| matches!(own.kind, Kind::Mover { .. })).count();
        let (fixed, mut totals, mut paths) = (
            self.bodies.len() - movers,
            totals.chunks(SAMPLE),
            paths.chunks((PATH * movers).max(1)),
        );
        for _ in 0..(totals.len() / fixed.max(1)).max(paths.len()) {
            let steps = (self.history.samples().len() as u64 + 1) * self.sampling.every;
            for (body, own) in self.bodies[..fixed].iter().zip(&mut totals) {
                self.history.values.extend(&own[..LOAD]);
                self.history.values.extend(body.power_of_spin(&self.units, own, steps));
                self.friction.values.extend(&own[LOAD..]);
            }
            self.history.values.extend(paths.next().unwrap_or_default());
        }
    }

    /// The names of a body's result. One body's have no prefix. Of several, the first with coefficients
    /// also lends the main ones their plain names.
    fn names(&self, body: usize, result: &str) -> Vec<String> {
        let is_main = ["cd", "cl", "strouhal"].contains(&result) && self.main == Some(body);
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
        let of_body = |nth: usize| {
            let all = self.bodies[nth].reference.coefficients(1.0, [0.0; 3]).into_iter();
            Vec::from_iter(all.map(|(name, _)| self.names(nth, name).swap_remove(0)))
        };
        self.main.map(of_body).unwrap_or_default()
    }

    /// The names of the powers of the bodies that spin in their place.
    pub fn powers(&self) -> Vec<String> {
        let spinners = self.listed().filter(|own| matches!(own.1.kind, Kind::Spinner { .. }));
        spinners.flat_map(|(nth, _)| self.names(nth, "power")).collect()
    }

    /// The bodies that have results, each after its place.
    pub fn listed(&self) -> impl Iterator<Item = (usize, &Measured)> {
        self.bodies.iter().enumerate().filter(|own| own.1.kind != Kind::Mover { is_listed: false })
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
        for (nth, body) in self.listed() {
            let [x, y, z] = body.reference.buoyancy;
            let load =
                last.map_or([x, y, z, 0.0, 0.0, 0.0], |sample| body.load(&self.units, sample));
            for (name, value) in body.results(&self.units, load, last.unwrap_or(&self.at_rest)).0 {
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
        for (nth, body) in self.listed() {
            let loads = self.history.known_from(first).map(|sample| body.load(units, sample));
            let interval = *every as f64 * units.step;
            let has_friction = |_: &_| !matches!(body.kind, Kind::Mover { .. });
            let parts = self
                .history
                .samples()
                .zip(self.friction.samples())
                .skip(first)
                .filter(has_friction)
                .map(|(load, friction)| {
                    [&load[body.first..], &friction[3 * nth..]].map(|own| {
                        scaled([own[0], own[1], own[2]], units.pressure() * units.area())
                    })
                });
            let powers = self.history.known_from(first).filter_map(|sample| body.power(sample));
            let mut split = load_statistics(&[("power".into(), powers.collect())], 0, None).0;
            split.extend(body.reference.split(units.density, parts).0);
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
            let results = body.results(&self.units, [0.0; LOAD], &self.at_rest).0.into_iter();
            results.filter_map(move |(name, _)| self.names(nth, &name).pop())
        };
        LoadHistory::heading(self.bodies.iter().enumerate().flat_map(names))
    }

    /// The lines that its file lacks.
    pub fn take_lines(&mut self) -> String {
        let (bodies, units) = (&self.bodies, &self.units);
        let columns = |sample: &[f64]| {
            let results = bodies
                .iter()
                .flat_map(|body| body.results(units, body.load(units, sample), sample).0);
            results.map(|result| result.1).collect()
        };
        self.history.take_lines(units.step, columns)
    }
}
