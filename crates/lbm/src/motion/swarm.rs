//! Holds the free bodies of a patch as particles, so that each rank moves its own and sees those that are near.

use std::sync::Arc;

use haloflux_core::Result;
use haloflux_core::grid::Grid;
use haloflux_core::space::distance;
use haloflux_numerics::particles::{Particle, Particles};
use haloflux_run::Context;

use super::neighbours::Members;
use super::plan::{REACH, Tally};
use super::rigid::{INTERVAL, Rigid, State};

/// How far a body may go before the bodies are shared out anew, in cells. When that happens changes no result.
const SKIN: f64 = 2.0;
/// How far a body can be from its particle. It is slower than a cell a step, and its particle is at the centre of a cell.
const DRIFT: f64 = SKIN + INTERVAL as f64 + 0.5;

pub(super) struct Swarm<'a> {
    /// A particle's id is its body's place among all bodies, and its numbers are the body's state.
    particles: Particles<'a>,
    grid: Grid,
    /// The radius of the largest free body.
    largest: f64,
    /// The place among the members of each particle, and then of each ghost.
    places: Vec<usize>,
    /// Where the body of each particle was when they were shared out.
    shared_at: Vec<[f64; 3]>,
}

/// The centre of the cell of a `grid` that is nearest to a point of the lattice.
fn place_on(grid: &Grid, point: [f64; 3]) -> [f64; 3] {
    let (domain, window) = (grid.domain(), grid.decomposition().window());
    [0, 1, 2].map(|axis| {
        let (cell, cells) = (point[axis].floor() as i64, domain.shape()[axis] as i64);
        let cell = if domain.is_periodic(axis) { cell.rem_euclid(cells) } else { cell };
        let cell = cell.clamp(window.lo[axis], window.hi[axis] - 1);
        grid.origin()[axis] + (cell as f64 + 0.5) * grid.spacing()[axis]
    })
}

impl<'a> Swarm<'a> {
    pub fn new(context: &Context<'a>, grid: &Grid, largest: f64) -> Self {
        let particles = Particles::new(context, grid, State::default().numbers().count());
        Self { particles, grid: grid.clone(), largest, places: Vec::new(), shared_at: Vec::new() }
    }

    /// Collective. Takes up the free ones of some `members`, which all ranks give alike, in place of those that it had.
    pub fn seed(&mut self, members: &mut Members, all: &[Arc<Rigid>]) -> Result<()> {
        let free = members.iter().filter(|own| own.0.freedom.is_some());
        let placed =
            free.map(|(body, state)| (body.nth as u64, place_on(&self.grid, state.position)));
        self.particles.retain(|_| false);
        self.particles.add(placed.filter(|_| self.grid.chunk().rank == 0))?;
        self.places = self.particles.iter().map(|own| members.place_of(own.id as usize)).collect();
        self.regroup(members, all)
    }

    /// Collective. Moves each body to the rank that it lies on, and makes the `members` those that this rank's cells and bodies may touch.
    pub fn regroup(&mut self, members: &mut Members, all: &[Arc<Rigid>]) -> Result<()> {
        self.store(members);
        for (particle, &place) in self.particles.iter_mut().zip(&self.places) {
            *particle.position = place_on(&self.grid, members.states[place].position);
        }
        self.particles.migrate()?;
        let (beyond, cell) = (self.largest.max(REACH) + 2.0 * DRIFT, self.grid.spacing()[0]);
        self.particles.share(|own| (all[own.id as usize].radius + beyond) * cell)?;
        let seen = || self.particles.iter().chain(self.particles.ghosts());
        let driven = members.iter().filter(|own| own.0.freedom.is_none());
        let free = seen().map(|own| (all[own.id as usize].clone(), state_of(own)));
        *members = Members::new(driven.map(|(body, state)| (body.clone(), *state)).chain(free));
        self.places = seen().map(|own| members.place_of(own.id as usize)).collect();
        self.places[self.particles.iter().len()..]
            .iter()
            .for_each(|&place| members.is_own[place] = false);
        self.shared_at = self.particles.iter().map(|own| state_of(own).position).collect();
        Ok(())
    }

    /// Whether a body of this rank has gone so far that all must [`regroup`](Self::regroup).
    pub fn is_stale(&self, members: &Members) -> bool {
        let mut all = self.shared_at.iter().zip(&self.places);
        all.any(|(&at, &place)| distance(at, members.states[place].position) > SKIN)
    }

    fn store(&mut self, members: &Members) {
        for (particle, &place) in self.particles.iter_mut().zip(&self.places) {
            let mut state = members.states[place];
            particle.data.iter_mut().zip(state.numbers()).for_each(|(to, from)| *to = *from);
        }
    }

    /// Collective. Gives the `members` of other ranks their present states.
    pub fn refresh(&mut self, members: &mut Members) -> Result<()> {
        self.store(members);
        self.particles.refresh_ghosts()?;
        let places = &self.places[self.shared_at.len()..];
        self.particles
            .ghosts()
            .zip(places)
            .for_each(|(own, &place)| members.states[place] = state_of(own));
        Ok(())
    }

    /// Collective. `tallies` has this rank's part for each member in each step. Those of its own bodies become the totals.
    pub fn complete(&mut self, tallies: &mut [Vec<Tally>]) -> Result<()> {
        let mut sums = vec![[0; 6 * INTERVAL as usize]; self.places.len()];
        for (step, tallies) in tallies.iter().enumerate() {
            for (sums, &place) in sums.iter_mut().zip(&self.places) {
                sums.as_chunks_mut().0[step] = tallies[place];
            }
        }
        self.particles.add_from_ghosts(&mut sums)?;
        for (step, tallies) in tallies.iter_mut().enumerate() {
            for (sums, &place) in sums.iter().zip(&self.places) {
                tallies[place] = sums.as_chunks().0[step];
            }
        }
        Ok(())
    }
}

fn state_of(particle: Particle) -> State {
    let mut state = State::default();
    state.numbers().zip(particle.data).for_each(|(to, from)| *to = *from);
    state
}
