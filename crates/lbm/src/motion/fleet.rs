//! All bodies that cross the cells, as the output and the checkpoints see them.

use std::sync::Arc;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::Grid;
use haloflux_core::reduce::StateHash;
use haloflux_core::space::{cross, difference, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_io::checkpoint::SolverState;
use haloflux_run::Context;

use super::confines::{Confines, Departure};
use super::contacts::Contacts;
use super::group::{Group, Sample};
use super::neighbours::Members;
use super::plan::Plan;
use super::rigid::{Load, Rigid, State};
use super::turn::applied;
use crate::setup::{Hierarchy, Problem};

/// The numbers of one body in a sample: its force, torque, position, velocity, spin and angles.
pub(crate) const PATH: usize = 18;

pub(crate) struct Fleet<'a> {
    comm: &'a dyn Comm,
    bodies: Arc<[Arc<Rigid>]>,
    /// Of the finest level.
    problem: Arc<Problem>,
    /// The states of all bodies, when they were last gathered.
    states: Vec<State>,
    /// The steps of the finest level that they had made then.
    step: u64,
    /// The patch of each body.
    homes: Vec<usize>,
    /// A group for each patch of the finest level. Bodies on two patches cannot touch.
    pub groups: Vec<Option<Group<'a>>>,
}

impl<'a> Fleet<'a> {
    /// Collective. `grids` has that of each patch. `None` if no body crosses cells.
    pub fn new(
        context: &Context<'a>,
        hierarchy: &Hierarchy,
        grids: &[&Grid],
    ) -> Result<Option<Self>> {
        let problem = hierarchy.problems[hierarchy.problems.len() - 1].clone();
        let (comm, movers) = (context.comm, &problem.bodies.movers);
        if movers.is_empty() {
            return Ok(None);
        }
        let is_any_free = movers.iter().any(|own| own.motion.density.is_some());
        let rigid = |nth| Rigid::new(nth, &problem, is_any_free).map(Arc::new);
        let bodies = comm.agree((0..movers.len()).map(rigid).collect::<Result<Arc<[_]>>>())?;
        let states = Vec::from_iter(bodies.iter().map(|body| body.start(&problem.units)));
        let contacts =
            comm.agree(is_any_free.then(|| Contacts::new(&problem).map(Arc::new)).transpose())?;
        let all = Members::new(bodies.iter().cloned().zip(states.clone()));
        comm.agree(contacts.iter().try_for_each(|own| own.require_apart(&all)))?;
        let patches = hierarchy.levels.patches();
        let home = |(body, state): (&Arc<Rigid>, &State)| {
            let holds = |cells| Confines { domain: problem.domain, cells }.holds(body, state);
            let own = patches.iter().position(|own| own.level == problem.level && holds(own.cells));
            own.ok_or_else(|| Error::setting(
                format!("solids.{}", body.number),
                "a body that moves must lie on the finest level, which keeps 4 cells of level 0 from inlets and outlets: raise `levels`, or put a box of `refine` round its path",
            ))
        };
        let homes = comm.agree(all.iter().map(home).collect())?;
        let mut fleet = Self { comm, bodies, problem, states, step: 0, homes, groups: Vec::new() };
        for (nth, (patch, grid)) in patches.iter().zip(grids).enumerate() {
            let own = (&fleet.bodies, fleet.members_of(nth));
            let group = (patch.level == fleet.problem.level)
                .then(|| Group::new(context, (&fleet.problem, grid), own, contacts.as_ref()));
            fleet.groups.push(group);
        }
        fleet.scatter()?;
        Ok(Some(fleet))
    }

    fn members_of(&self, patch: usize) -> Members {
        let all = self.bodies.iter().cloned().zip(self.states.iter().copied());
        Members::new(all.filter(|own| self.homes[own.0.nth] == patch))
    }

    /// Collective. Starts the groups from its states.
    fn scatter(&mut self) -> Result<()> {
        for patch in 0..self.groups.len() {
            let members = self.members_of(patch);
            if let Some(group) = &mut self.groups[patch] {
                group.start(members, self.step)?;
            }
        }
        Ok(())
    }

    /// The steps of the finest level between two samples.
    pub fn sample_every(&self) -> u64 {
        self.problem.sampling.as_ref().map_or(1, |own| own.every)
    }

    /// Collective. Brings its states up to those of the groups, and gives each body's [`PATH`] at the steps that they have sampled.
    pub fn gather(&mut self) -> Result<Vec<f64>> {
        let (every, count) = (self.sample_every(), self.bodies.len());
        let (width, before) = (State::default().numbers().count(), self.step / every);
        self.step = self.groups.iter().flatten().next().map_or(self.step, |own| own.step);
        // One rank gives each number, so a sum of their bits is that number.
        let mut bits = vec![0; count * (width + PATH * (self.step / every - before) as usize)];
        let (states, paths) = bits.split_at_mut(count * width);
        let put = |(to, from): (&mut i64, f64)| *to = from.to_bits() as i64;
        for group in self.groups.iter().flatten() {
            for nth in group.wards() {
                let (body, mut state) = (group.members.bodies[nth].nth, group.members.states[nth]);
                states[body * width..]
                    .iter_mut()
                    .zip(state.numbers().map(|own| *own))
                    .for_each(put);
            }
            for Sample { step, body, state, load } in &group.samples {
                let first = ((step / every - before - 1) as usize * count + body) * PATH;
                paths[first..].iter_mut().zip(self.path(*body, state, *load)).for_each(put);
            }
        }
        self.groups.iter_mut().flatten().for_each(|own| own.samples.clear());
        self.comm.all_reduce(&mut bits, IntOp::Sum)?;
        let mut numbers = bits.into_iter().map(|own| f64::from_bits(own as u64));
        self.states
            .iter_mut()
            .flat_map(State::numbers)
            .zip(&mut numbers)
            .for_each(|(to, from)| *to = from);
        Ok(numbers.collect())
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
        self.groups.iter_mut().flatten().for_each(|own| own.problem = problem.clone());
    }

    /// A plan that has all bodies, in the present step alone.
    pub fn present(&self) -> Arc<Plan> {
        let mut plan = Plan::new(self.bodies.clone(), self.problem.domain, self.step);
        plan.push(&self.states);
        plan.finish()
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

    /// Why the run cannot go on, once a body has left.
    pub fn objection(&self) -> Option<String> {
        let (nth, departure) = self.bodies.iter().zip(&self.states).find_map(|(body, state)| {
            let group = self.groups[self.homes[body.nth]].as_ref();
            let group = group.filter(|own| self.step.is_multiple_of(own.look_every))?;
            Some((body.nth, group.confines.departure(body, state)?))
        })?;
        let (name, units) = (&self.bodies[nth].name, &self.problem.units);
        let (way, remedy) = match departure {
            Departure::Side(side) => {
                (format!("the domain by {side}"), "lengthen the domain, or end the run sooner")
            }
            Departure::Level => {
                ("the finest level".into(), "put a box of `refine` round its whole path")
            }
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
        let places = Vec::from_iter(self.states.iter_mut().flat_map(State::numbers));
        let mut values = Vec::from_iter(places.iter().map(|place| **place));
        state.shared("moving bodies", &mut values)?;
        places.into_iter().zip(values).for_each(|(place, value)| *place = value);
        let Some(contents) = state.restoring() else { return Ok(()) };
        self.step = contents.step << self.problem.level;
        self.scatter()
    }
}
