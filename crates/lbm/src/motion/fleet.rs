//! All bodies that cross the cells, from one block of steps to the next.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::BoxSide;
use haloflux_core::reduce::StateHash;
use haloflux_core::space::{Bounds, cross, difference, length, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_io::checkpoint::SolverState;

use super::contacts::Contacts;
use super::plan::{Plan, Stance};
use super::rigid::{Load, Rigid, State};
use super::turn::applied;
use crate::model::gap_to;
use crate::model::stencil::SOUND_SPEED;
use crate::setup::{Hierarchy, Problem};

/// The numbers of one body in a sample: its force, torque, position, velocity, spin and angles.
pub(crate) const PATH: usize = 18;
/// The steps for which free bodies move under one load, unless a step of their [`Fleet::patch`] is longer. They bound the blocks in time.
const INTERVAL: u64 = 2;
/// A plan has about so many steps at most.
const MOST_PLANNED: u64 = 64;
/// A body keeps so many cells from the rim of its level.
const RIM_MARGIN: f64 = 2.0;
/// What a force and a torque of 1 count in a tally.
pub(crate) const TALLY_UNITS: [f64; 2] = [(1_u64 << 44) as f64, (1_u64 << 38) as f64];

pub(crate) struct Fleet {
    pub bodies: Arc<[Rigid]>,
    /// Of the finest level.
    problem: Arc<Problem>,
    states: Vec<State>,
    /// The steps of the finest level that they have made.
    step: u64,
    /// If any is free: the steps between two loads, and what it may touch.
    freedom: Option<(u64, Contacts)>,
    /// The sums of each body's loads in the present interval.
    felt: Vec<Load>,
    /// The boxes of the finest level's patches.
    patches: Vec<Bounds>,
    /// The patch whose steps it plans: that of level 0, or for free bodies the finest, if there is only one.
    pub patch: usize,
    /// The levels between that and the finest.
    lag: usize,
    /// Each body's [`PATH`] at the sampled steps, until they are taken.
    pub samples: Vec<f64>,
    /// The states after each step of its patch in the present plan.
    planned: Vec<Vec<State>>,
}

impl Fleet {
    /// `None` if no body crosses cells.
    pub fn new(hierarchy: &Hierarchy) -> Result<Option<Self>> {
        let problem = hierarchy.problems[hierarchy.problems.len() - 1].clone();
        let movers = &problem.bodies.movers;
        if movers.is_empty() {
            return Ok(None);
        }
        let is_any_free = movers.iter().any(|own| own.motion.density.is_some());
        let all = hierarchy.levels.patches();
        let is_nested =
            is_any_free && all.iter().filter(|own| own.level == problem.level).count() == 1;
        let patch = all.iter().position(|own| is_nested && own.level == problem.level).unwrap_or(0);
        let lag = problem.level - all[patch].level;
        let interval = is_any_free.then(|| INTERVAL.max(1 << lag));
        let bodies = movers
            .iter()
            .map(|own| Rigid::new(own, &problem, interval))
            .collect::<Result<Arc<[_]>>>()?;
        let finest = hierarchy.levels.patches().iter().filter(|patch| patch.level == problem.level);
        let mut fleet = Self {
            states: bodies.iter().map(|body| body.start(&problem.units)).collect(),
            freedom: interval
                .map(|own| Contacts::new(&problem).map(|contacts| (own, contacts)))
                .transpose()?,
            felt: vec![Load::default(); bodies.len()],
            patches: finest
                .map(|patch| Bounds {
                    min: patch.cells.lo.map(|at| at as f64),
                    max: patch.cells.hi.map(|at| at as f64),
                })
                .collect(),
            planned: Vec::new(),
            patch,
            lag,
            samples: Vec::new(),
            step: 0,
            bodies,
            problem,
        };
        if let Some((_, contacts)) = &mut fleet.freedom {
            contacts.require_apart((&fleet.bodies, &fleet.states))?;
        }
        match fleet.present().stances(0).iter().position(|own| !fleet.is_on_level(own)) {
            Some(nth) => Err(Error::setting(
                format!("solids.{}", fleet.bodies[nth].number),
                "a body that moves must lie on the finest level, which keeps 4 cells of level 0 from inlets and outlets: raise `levels`, or put a box of `refine` round its path",
            )),
            None => Ok(Some(fleet)),
        }
    }

    /// What a run tells of the start, if a body needs time to take hold of the fluid.
    pub fn ramp_fact(&self) -> Option<(&'static str, String)> {
        let steps = self.bodies.iter().map(|body| body.ramp_steps).fold(0.0, f64::max);
        let time = short(steps * self.problem.units.step);
        (steps > 0.0)
            .then(|| ("start", format!("the bodies take hold of the fluid until time {time}")))
    }

    /// Takes up the problem of its level once that has dropped its shapes.
    pub fn adopt(&mut self, problem: &Arc<Problem>) {
        self.problem = problem.clone();
    }

    /// A plan that has only the present step.
    pub fn present(&self) -> Arc<Plan> {
        let mut plan = Plan::new(self.bodies.clone(), self.problem.domain, self.step);
        plan.push(&self.states);
        plan.finish()
    }

    /// Plans up to so many `steps` of its patch, in whole blocks of `depth` if it can. It tells how many it has: none once a body has left.
    pub fn plan(&mut self, steps: u64, depth: u64) -> (Arc<Plan>, u64) {
        let (level, units) = (self.lag, self.problem.units);
        let most = match &self.freedom {
            Some((interval, _)) => (interval - self.step % interval) >> level,
            None => ((MOST_PLANNED >> level) / depth).max(1) * depth,
        };
        let (mut plan, mut states) =
            (Plan::new(self.bodies.clone(), self.problem.domain, self.step), self.states.clone());
        self.planned.clear();
        for step in self.step..self.step + (steps.min(most) << level) {
            plan.push(&states);
            if step.is_multiple_of(1 << self.problem.level)
                && self.departure(plan.stances(step)).is_some()
            {
                break;
            }
            let contacts = self
                .freedom
                .as_mut()
                .map(|own| own.1.loads((&self.bodies, &states), &self.problem));
            for (nth, (body, state)) in self.bodies.iter().zip(&mut states).enumerate() {
                body.step(
                    state,
                    (step, &units),
                    contacts.as_ref().map_or(Load::default(), |all| all[nth]),
                );
            }
            self.planned.extend((step + 1).is_multiple_of(1 << level).then(|| states.clone()));
        }
        (plan.finish(), self.planned.len() as u64)
    }

    /// Collective. Follows the steps of a `plan`. Takes a sample after `every` so many steps of level 0.
    pub fn follow(&mut self, comm: &dyn Comm, plan: &Plan, every: u64) -> Result<()> {
        let (level, count) = (self.lag, self.bodies.len());
        let is_sampled = |step: &u64| (step + 1).is_multiple_of(every << self.problem.level);
        let steps = self.step..self.step + ((self.planned.len() as u64) << level);
        let steps = Vec::from_iter(steps.filter(|step| self.freedom.is_some() || is_sampled(step)));
        let tallies = steps
            .iter()
            .flat_map(|step| &plan.tallies[(step - self.step) as usize * count..][..count]);
        let mut tallies = Vec::from_iter(tallies.flatten().map(|own| own.load(Relaxed)));
        if !tallies.is_empty() {
            comm.all_reduce(&mut tallies, IntOp::Sum)?;
        }
        for (step, tallies) in steps.iter().zip(tallies.chunks(6 * count)) {
            for (nth, tally) in tallies.chunks(6).enumerate() {
                // The first step only sets the fluid within a body moving.
                let share = f64::from(*step > 0);
                let load = [0, 1].map(|part| {
                    [0, 1, 2].map(|axis| share * tally[3 * part + axis] as f64 / TALLY_UNITS[part])
                });
                self.felt[nth] = [0, 1].map(|part| sum(self.felt[nth][part], load[part]));
                if is_sampled(step) {
                    self.samples.extend(self.path(
                        nth,
                        &self.planned[((step - self.step) >> level) as usize][nth],
                        load,
                    ));
                }
            }
        }
        self.step += (self.planned.len() as u64) << level;
        self.planned.pop().into_iter().for_each(|last| self.states = last);
        let interval = self.freedom.as_ref().map_or(1, |own| own.0);
        if self.step.is_multiple_of(interval) {
            for ((body, state), felt) in
                self.bodies.iter().zip(&mut self.states).zip(&mut self.felt)
            {
                body.feel(
                    state,
                    std::mem::take(felt).map(|part| scaled(part, 1.0 / interval as f64)),
                );
            }
        }
        self.require_sound()
    }

    /// Fails if a body's speed has no value, or has passed that of sound.
    fn require_sound(&self) -> Result<()> {
        let speed = |state: &State| length(state.velocity);
        let is_sound = |&(body, state): &(&Rigid, &State)| {
            speed(state) < SOUND_SPEED && body.top_speed(state).is_finite()
        };
        let Some((body, state)) = self.bodies.iter().zip(&self.states).find(|own| !is_sound(own))
        else {
            return Ok(());
        };
        let place =
            format!("`{}` moves at {} cells per step", body.name, short(body.top_speed(state)));
        let remedy = "check that its formulas have a value at all times, and give its greatest speed as `lbm.speed`";
        Err(Error::blow_up(self.step >> self.problem.level, place, remedy))
    }

    /// The force of the fluid at rest on a body, in the case's units.
    pub fn buoyancy(&self, body: usize) -> [f64; 3] {
        let units = &self.problem.units;
        scaled(
            self.problem.weight.force,
            -self.bodies[body].inertia.volume * units.pressure() * units.area(),
        )
    }

    /// The [`PATH`] of each body in the fluid at rest.
    pub fn at_rest(&self) -> Vec<f64> {
        self.states
            .iter()
            .enumerate()
            .flat_map(|(nth, state)| self.path(nth, state, Load::default()))
            .collect()
    }

    /// In the case's units, with the buoyancy.
    fn path(
        &self,
        nth: usize,
        state: &State,
        [force, torque]: Load,
    ) -> impl Iterator<Item = f64> + use<> {
        let (body, units, lift) = (&self.bodies[nth], &self.problem.units, self.buoyancy(nth));
        let arm = applied(&state.turn.matrix(), difference(body.inertia.centroid, body.origin));
        let unit = units.pressure() * units.area();
        let vectors = [
            sum(scaled(force, unit), lift),
            scaled(sum(scaled(torque, unit), cross(arm, lift)), units.cell),
            units.in_case(state.position),
            scaled(state.velocity, units.speed()),
            scaled(state.spin, 1.0 / units.step),
            state.angles,
        ];
        vectors.into_iter().flatten().map(|number| number + 0.0)
    }

    fn is_on_level(&self, Stance { bounds, .. }: &Stance) -> bool {
        let (domain, own) = (&self.problem.domain, bounds.widened(RIM_MARGIN));
        let holds = |patch: &Bounds, axis: usize| {
            let size = domain.shape()[axis] as f64;
            let is_whole = patch.min[axis] == 0.0 && patch.max[axis] == size;
            let [low, high] = if domain.is_periodic(axis) {
                [own.min[axis], own.max[axis]]
            } else {
                [own.min[axis].max(0.0), own.max[axis].min(size)]
            };
            is_whole || patch.min[axis] <= low && high <= patch.max[axis]
        };
        self.patches.iter().any(|patch| (0..domain.dimensions()).all(|axis| holds(patch, axis)))
    }

    /// The first body that has left, and the side by which it has, unless it has left its level. Its middle has then passed that side,
    /// or if it reached past it from the start, all of it has.
    fn departure(&self, stances: &[Stance]) -> Option<(usize, Option<BoxSide>)> {
        let domain = &self.problem.domain;
        (0..stances.len()).find_map(|nth| {
            let (stance, parts) = (&stances[nth], &self.bodies[nth].parts);
            let has_passed = |side: &BoxSide| {
                let gap = |point: [f64; 3]| gap_to(*side, domain, &Bounds::of([point]));
                let last = [stance.bounds.max, stance.bounds.min][side.end()];
                let started_within =
                    || parts.iter().all(|part| gap_to(*side, domain, &part.bounds) >= 0.0);
                let is_half_out = gap(stance.bounds.center()) < 0.0 && started_within();
                !domain.is_periodic(side.axis().index()) && (is_half_out || gap(last) < 0.0)
            };
            let side = BoxSide::ALL[..2 * domain.dimensions()].iter().copied().find(has_passed);
            (side.is_some() || !self.is_on_level(stance)).then_some((nth, side))
        })
    }

    /// Why the run cannot go on, once a body has left.
    pub fn objection(&self) -> Option<String> {
        let (nth, side) = self.departure(self.present().stances(self.step))?;
        let (name, units) = (&self.bodies[nth].name, &self.problem.units);
        let (way, remedy) = match side {
            Some(side) => {
                (format!("the domain by {side}"), "lengthen the domain, or end the run sooner")
            }
            None => ("the finest level".into(), "put a box of `refine` round its whole path"),
        };
        let (time, place) =
            (short(self.step as f64 * units.step), units.place(self.states[nth].position));
        Some(format!(
            "`{name}` has left {way} at time {time}, at {place}, so the run has ended with a checkpoint\nremedy: {remedy}"
        ))
    }

    pub fn hash(&self) -> StateHash {
        let mut hash = StateHash::default();
        (0..)
            .zip(self.states.clone().iter_mut().flat_map(State::numbers))
            .for_each(|(nth, number)| hash.add(nth, *number));
        hash
    }

    /// Collective.
    pub fn register(&mut self, state: &mut SolverState) -> Result<()> {
        let felt = self.felt.iter_mut().flatten().flatten();
        let places = Vec::from_iter(self.states.iter_mut().flat_map(State::numbers).chain(felt));
        let mut values = Vec::from_iter(places.iter().map(|place| **place));
        state.shared("moving bodies", &mut values)?;
        places.into_iter().zip(values).for_each(|(place, value)| *place = value);
        self.step =
            state.restoring().map_or(self.step, |contents| contents.step << self.problem.level);
        Ok(())
    }
}
