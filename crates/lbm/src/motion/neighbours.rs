//! The bodies that a rank sees, and the pairs of them that are near enough to touch soon.

use std::collections::HashMap;
use std::sync::Arc;

use haloflux_core::grid::{Domain, Index, Region};
use haloflux_core::space::{Bounds, distance};

use super::rigid::{Rigid, State};

/// How far a body may go before the list is made anew, in cells.
const SKIN: f64 = 2.0;

/// The bodies of a patch that a rank sees, in the order of the case, so that no sum depends on who else is among them.
pub(super) struct Members {
    pub bodies: Arc<[Arc<Rigid>]>,
    pub states: Vec<State>,
    /// Whether each is free, and moved by this rank.
    pub is_own: Vec<bool>,
}

impl Members {
    pub fn new(members: impl Iterator<Item = (Arc<Rigid>, State)>) -> Self {
        let mut members = Vec::from_iter(members);
        members.sort_unstable_by_key(|own| own.0.nth);
        Self {
            states: members.iter().map(|own| own.1).collect(),
            is_own: members.iter().map(|own| own.0.freedom.is_some()).collect(),
            bodies: members.into_iter().map(|own| own.0).collect(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Arc<Rigid>, &State)> {
        self.bodies.iter().zip(&self.states)
    }

    /// The place of the `nth` of all bodies.
    pub fn place_of(&self, nth: usize) -> usize {
        self.bodies.partition_point(|own| own.nth < nth)
    }
}

/// The list holds more pairs than will touch, so when it was made changes no result.
#[derive(Default)]
pub(super) struct Neighbours {
    /// Each free body with a later body, or with an earlier one that is not free, if this rank moves either. Obstacles at rest are counted after the bodies.
    pub pairs: Vec<[usize; 2]>,
    listed_at: Vec<[f64; 3]>,
}

impl Neighbours {
    pub fn update(
        &mut self,
        domain: &Domain,
        Members { bodies, states, is_own }: &Members,
        obstacles: &[Bounds],
    ) {
        let is_near = |(at, state): (&[f64; 3], &State)| distance(*at, state.position) < SKIN;
        if self.listed_at.len() == states.len() && self.listed_at.iter().zip(states).all(is_near) {
            return;
        }
        self.listed_at = states.iter().map(|state| state.position).collect();
        let free = bodies.iter().filter(|body| body.freedom.is_some());
        let width =
            2.0 * (free.clone().map(|body| body.radius).sum::<f64>() / free.count() as f64 + SKIN);
        let counts = domain.shape().map(|cells| ((cells as f64 / width) as i64).max(1));
        let bins_of = |bounds: Bounds| {
            let bin = |place: [f64; 3], axis: usize| {
                let own = (place[axis] * counts[axis] as f64 / domain.shape()[axis] as f64).floor()
                    as i64;
                if domain.is_periodic(axis) { own } else { own.clamp(0, counts[axis] - 1) }
            };
            let lo = [0, 1, 2].map(|axis| bin(bounds.min, axis));
            let hi = [0, 1, 2]
                .map(|axis| bin(bounds.max, axis).saturating_add(1).min(lo[axis] + counts[axis]));
            Region { lo, hi }
                .indices()
                .map(|bin| [0, 1, 2].map(|axis| bin[axis].rem_euclid(counts[axis])))
        };
        let moving = bodies
            .iter()
            .zip(states)
            .map(|(body, state)| Bounds::of([state.position]).widened(body.radius + SKIN));
        let mut bins = HashMap::<Index, Vec<usize>>::new();
        for (nth, bounds) in moving.chain(obstacles.iter().copied()).enumerate() {
            bins_of(bounds).for_each(|bin| bins.entry(bin).or_default().push(nth));
        }
        let is_free = |nth: usize| bodies.get(nth).is_some_and(|body| body.freedom.is_some());
        self.pairs.clear();
        for members in bins.values() {
            for &one in members.iter().filter(|&&one| is_free(one)) {
                let others = members.iter().filter(|&&other| other > one || !is_free(other));
                let pairs = others.map(|&other| [one, other]);
                self.pairs.extend(
                    pairs.filter(|pair| pair.iter().any(|&nth| is_own.get(nth) == Some(&true))),
                );
            }
        }
        self.pairs.sort_unstable();
        self.pairs.dedup();
    }
}
