//! The bodies on one patch of the finest level, from one block of its steps to the next.

use std::sync::Arc;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::Grid;
use haloflux_core::space::{length, sum};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_run::Context;

use super::confines::Confines;
use super::contacts::Contacts;
use super::neighbours::{Members, Neighbours};
use super::plan::{Plan, TALLY_UNITS, Tally};
use super::rigid::{INTERVAL, Load, Rigid, State};
use super::swarm::Swarm;
use crate::model::stencil::SOUND_SPEED;
use crate::setup::Problem;

/// A plan has about so many steps at most.
const MOST_PLANNED: u64 = 64;

/// A body after a sampled step, with the load of that step.
pub(super) struct Sample {
    pub step: u64,
    pub body: usize,
    pub state: State,
    pub load: Load,
}

/// What only a patch with free bodies has.
struct Free<'a> {
    swarm: Swarm<'a>,
    contacts: Arc<Contacts>,
    neighbours: Neighbours,
}

pub(crate) struct Group<'a> {
    comm: &'a dyn Comm,
    /// The bodies of all patches.
    all: Arc<[Arc<Rigid>]>,
    pub(super) problem: Arc<Problem>,
    pub(super) members: Members,
    free: Option<Free<'a>>,
    pub(super) confines: Confines,
    /// The steps that they have made.
    pub(super) step: u64,
    /// The steps between two looks for a body that has left.
    pub(super) look_every: u64,
    pub has_left: bool,
    /// The states after the sampled steps of the present plan, with the steps before each.
    sampled: Vec<(u64, Vec<State>)>,
    /// The samples of the bodies that this rank answers for, until they are taken.
    pub(super) samples: Vec<Sample>,
}

/// The first step only sets the fluid within a body moving, so it has no load.
fn load_of(tally: Tally, step: u64) -> Load {
    let share = f64::from(step > 0);
    [0, 1]
        .map(|part| [0, 1, 2].map(|axis| share * tally[3 * part + axis] as f64 / TALLY_UNITS[part]))
}

impl<'a> Group<'a> {
    /// A group of these `members` of `all` bodies, on the `grid` of a patch. It is ready once it has been told where to [`start`](Self::start).
    pub(super) fn new(
        context: &Context<'a>,
        (problem, grid): (&Arc<Problem>, &Grid),
        (all, members): (&Arc<[Arc<Rigid>]>, Members),
        contacts: Option<&Arc<Contacts>>,
    ) -> Self {
        let free = members.bodies.iter().filter(|own| own.freedom.is_some());
        let largest = free.map(|own| own.radius).reduce(f64::max);
        Self {
            comm: context.comm,
            all: all.clone(),
            problem: problem.clone(),
            free: largest.zip(contacts).map(|(largest, contacts)| Free {
                swarm: Swarm::new(context, grid, largest),
                contacts: contacts.clone(),
                neighbours: Neighbours::default(),
            }),
            confines: Confines { domain: problem.domain, cells: grid.decomposition().window() },
            look_every: (1 << problem.level).max(largest.map_or(1, |_| INTERVAL)),
            members,
            step: 0,
            has_left: false,
            sampled: Vec::new(),
            samples: Vec::new(),
        }
    }

    /// Collective. Goes on from all its `members` as they are after so many steps.
    pub(super) fn start(&mut self, members: Members, step: u64) -> Result<()> {
        (self.members, self.step, self.has_left) = (members, step, false);
        let Some(free) = &mut self.free else { return Ok(()) };
        free.neighbours = Neighbours::default();
        free.swarm.seed(&mut self.members, &self.all)
    }

    /// The places of the members that this rank answers for: its own free ones, and on rank 0 the driven ones.
    pub(super) fn wards(&self) -> impl Iterator<Item = usize> {
        let Members { bodies, is_own, .. } = &self.members;
        let is_first = self.comm.rank() == 0;
        (0..bodies.len())
            .filter(move |&nth| is_own[nth] || is_first && bodies[nth].freedom.is_none())
    }

    /// Collective. Moves the bodies through up to so many `steps`, in whole blocks of `depth` if it can, and tells the fluid where they were.
    /// A sample is due after `every` so many steps.
    pub fn plan(&mut self, (steps, depth): (u64, u64), every: u64) -> Result<Arc<Plan>> {
        let most = match self.free {
            Some(_) => INTERVAL - self.step % INTERVAL,
            None => (MOST_PLANNED / depth).max(1) * depth,
        };
        let (members, end) = (&mut self.members, self.step + steps.min(most));
        let mut plan = Plan::new(members.bodies.clone(), self.problem.domain, self.step);
        while self.step < end && !self.has_left {
            if let Some(free) = self.free.as_mut().filter(|_| self.step > plan.first_step) {
                free.swarm.refresh(members)?;
            }
            plan.push(&members.states);
            let contacts = self.free.as_mut().map(|Free { contacts, neighbours, .. }| {
                contacts.loads(members, neighbours, &self.problem)
            });
            let is_looking = (self.step + 1).is_multiple_of(self.look_every);
            for (nth, (body, state)) in members.bodies.iter().zip(&mut members.states).enumerate() {
                if members.is_own[nth] || body.freedom.is_none() {
                    let contacts = contacts.as_ref().map_or(Load::default(), |all| all[nth]);
                    body.step(state, (self.step, &self.problem.units), contacts);
                    self.has_left |= is_looking && self.confines.departure(body, state).is_some();
                }
            }
            if (self.step + 1).is_multiple_of(every) {
                self.sampled.push((self.step, members.states.clone()));
            }
            self.step += 1;
        }
        Ok(plan.finish())
    }

    /// Collective. Takes up the loads of the fluid, which has followed a `plan`.
    pub fn follow(&mut self, plan: &Plan) -> Result<()> {
        let (steps, members) = (plan.first_step..self.step, &mut self.members);
        let mut tallies = Vec::from_iter(steps.clone().map(|step| plan.tallies(step)));
        if let Some(free) = &mut self.free {
            free.swarm.complete(&mut tallies)?;
        }
        for (nth, (body, state)) in members.bodies.iter().zip(&mut members.states).enumerate() {
            for (step, tallies) in steps.clone().zip(&tallies).filter(|_| members.is_own[nth]) {
                let load = load_of(tallies[nth], step);
                state.felt = [0, 1].map(|part| sum(state.felt[part], load[part]));
                if (step + 1).is_multiple_of(INTERVAL) {
                    body.feel(state);
                }
            }
        }
        for (step, states) in std::mem::take(&mut self.sampled) {
            self.add_samples(step, &states, &mut tallies[(step - steps.start) as usize])?;
        }
        let unsound = self.first_unsound();
        // The greatest word is that of the first body.
        let mut words = [
            unsound.map_or(0, |nth| (self.all.len() - self.members.bodies[nth].nth) as i64),
            self.has_left.into(),
            self.free.as_ref().is_some_and(|own| own.swarm.is_stale(&self.members)).into(),
        ];
        let own_word = words[0];
        if self.free.is_some() {
            self.comm.all_reduce(&mut words, IntOp::Max)?;
        }
        self.has_left = words[1] > 0;
        match (words, &mut self.free) {
            ([first @ (1..), ..], _) => {
                let own = unsound.filter(|_| own_word == first);
                self.comm.agree(own.map_or(Ok(()), |nth| Err(self.blow_up(nth))))
            }
            (_, None) => Ok(()),
            ([.., 0], Some(free)) => free.swarm.refresh(&mut self.members),
            (_, Some(free)) => {
                free.neighbours = Neighbours::default();
                free.swarm.regroup(&mut self.members, &self.all)
            }
        }
    }

    /// Collective. The `tallies` of driven bodies are only this rank's parts.
    fn add_samples(&mut self, step: u64, states: &[State], tallies: &mut [Tally]) -> Result<()> {
        let bodies = &self.members.bodies;
        let driven = Vec::from_iter((0..bodies.len()).filter(|&nth| bodies[nth].freedom.is_none()));
        let mut totals = Vec::from_iter(driven.iter().map(|&nth| tallies[nth]));
        if !totals.is_empty() {
            self.comm.all_reduce(totals.as_flattened_mut(), IntOp::Sum)?;
        }
        driven.iter().zip(totals).for_each(|(&nth, total)| tallies[nth] = total);
        let samples = Vec::from_iter(self.wards().map(|nth| Sample {
            step: step + 1,
            body: bodies[nth].nth,
            state: states[nth],
            load: load_of(tallies[nth], step),
        }));
        self.samples.extend(samples);
        Ok(())
    }

    /// The first member that this rank moves whose speed has no value, or has passed that of sound.
    fn first_unsound(&self) -> Option<usize> {
        self.members.iter().zip(&self.members.is_own).position(|((body, state), &is_own)| {
            let is_sound =
                length(state.velocity) < SOUND_SPEED && body.top_speed(state).is_finite();
            !is_sound && (is_own || body.freedom.is_none())
        })
    }

    fn blow_up(&self, member: usize) -> Error {
        let (body, state) = (&self.members.bodies[member], &self.members.states[member]);
        let place =
            format!("`{}` moves at {} cells per step", body.name, short(body.top_speed(state)));
        let remedy = "check that its formulas have a value at all times, and give its greatest speed as `lbm.speed`";
        Error::blow_up(self.step >> self.problem.level, place, remedy)
    }
}
