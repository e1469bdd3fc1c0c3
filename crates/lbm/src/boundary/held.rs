//! The pressure that an outlet holds in the cells next to it, step by step.

use std::f64::consts::FRAC_PI_4;

use haloflux_core::grid::BoxSide;

use crate::model::{Units, Weight};
use crate::setup::{Condition, Outflow, Problem};
use crate::storage::RankSetup;

pub(super) struct HeldPressure {
    own: SidePressure,
    fall: Option<Fall>,
    units: Units,
    weight: Weight,
    /// For each step of the present block: the time, and the density less 1 that all cells share.
    block: Vec<[f64; 2]>,
}

/// An outlet's pressure, with the middle of its side.
struct SidePressure(Outflow, [f64; 3]);

/// The pressure is given on the side, and the cells' centres lie half a cell down the fall to an
/// outlet opposite. An outlet's rule has the inertia of half a cell by itself, so only the part of the
/// fall that friction takes is added here. That part follows the whole as a duct's flow does.
struct Fall {
    far: SidePressure,
    /// The first half cell's share of the resistance between the two sides.
    share: f64,
    /// The share by which friction catches up in a step.
    rate: f64,
    /// The part of the difference of density that friction takes.
    by_friction: f64,
}

/// The density that fluid from rest loses in reaching a `speed` inwards, by Bernoulli's law.
#[inline]
pub(super) fn dynamic_excess(speed: f64) -> f64 {
    1.5 * speed.max(0.0).powi(2)
}

impl SidePressure {
    fn of(problem: &Problem, face: BoxSide) -> Option<Self> {
        let Condition::Outlet(outflow) = problem.side(face) else { return None };
        Some(Self(outflow.clone(), problem.section(face).centroid()))
    }
}

impl HeldPressure {
    /// `layers` counts the open cells in each layer across the outlet's axis. A block has at most
    /// `depth` steps.
    pub fn new(setup: RankSetup, face: BoxSide, layers: &[u64], depth: usize) -> Self {
        let problem = setup.problem;
        let own = SidePressure::of(problem, face).expect("the side is an outlet");
        let (units, weight, block) = (problem.units, problem.weight, Vec::with_capacity(depth));
        let mut held = Self { own, fall: None, units, weight, block };
        if let Some(far) = SidePressure::of(problem, face.opposite()) {
            // Poiseuille's resistance goes as the area to the power -3 in 2D, and -2 in 3D.
            let resistance = |&cells: &u64| libm::pow(cells as f64, units.dimensions as f64 - 5.0);
            let first = resistance(&layers[face.end() * (layers.len() - 1)]);
            let whole: f64 = layers.iter().map(resistance).sum();
            let share = if whole.is_finite() { 0.5 * first / whole } else { 0.0 };
            // A channel's friction is 3 nu over its squared hydraulic radius, and a pipe's 2 nu.
            // A circle's perimeter is pi / 4 of that of its staircase.
            let is_round = units.dimensions == 3 && problem.bodies.has_duct();
            let radius = setup.hydraulic_radius / if is_round { FRAC_PI_4 } else { 1.0 };
            let friction = (5 - units.dimensions) as f64 / (radius * radius);
            let rate = (setup.fluid.viscosity() * friction).min(1.0);
            held.fall = Some(Fall { far, share, rate, by_friction: 0.0 });
            if !problem.initial.is_at_rest() {
                held.restore(None, 0.0);
            }
        }
        held
    }

    fn excess_of(&self, SidePressure(outflow, middle): &SidePressure, time: f64) -> f64 {
        outflow.excess(&self.units, &self.weight, *middle, time)
    }

    fn whole_fall(&self, time: f64) -> f64 {
        let far = self.fall.as_ref().map_or(&self.own, |fall| &fall.far);
        self.excess_of(far, time) - self.excess_of(&self.own, time)
    }

    /// Works out the values for a block of `steps`, after `first_step` others.
    pub fn begin_block(&mut self, first_step: u64, steps: usize) {
        self.block.clear();
        for step in (first_step..).take(steps) {
            let time = (step as f64 + 0.5) * self.units.step;
            let (whole, is_uniform) = (self.whole_fall(time), !self.varies_in_space());
            let mut shared = if is_uniform { self.excess_of(&self.own, time) } else { 0.0 };
            if let Some(Fall { share, rate, by_friction, .. }) = &mut self.fall {
                *by_friction += *rate * (whole - *by_friction);
                shared += *share * *by_friction;
            }
            self.block.push([time, shared]);
        }
    }

    pub fn varies_in_space(&self) -> bool {
        self.own.0.pressure.varies_in_space()
    }

    /// The density less 1 in a step of the block. Only a formula of the place needs a `point` on the side.
    #[inline]
    pub fn at(&self, step: usize, point: Option<&[f64; 3]>) -> f64 {
        let [time, shared] = self.block[step];
        point.map_or(shared, |&at| shared + self.own.0.excess(&self.units, &self.weight, at, time))
    }

    /// Its state, if it has any.
    pub fn stored(&self) -> Option<f64> {
        self.fall.as_ref().map(|fall| fall.by_friction)
    }

    /// Takes up a [stored](Self::stored) state, or else that of a steady flow at `time`.
    pub fn restore(&mut self, stored: Option<f64>, time: f64) {
        let by_friction = stored.unwrap_or_else(|| self.whole_fall(time));
        self.fall.iter_mut().for_each(|fall| fall.by_friction = by_friction);
    }
}
