//! Where the bodies are in each step of a block, and which cells of a row they reach.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use haloflux_core::grid::{Domain, Region};
use haloflux_core::space::{Bounds, cross, difference, scaled, sum};

use super::rigid::{Rigid, State};
use super::turn::{Matrix, applied, undone};
use crate::model::periods;
use crate::shapes::Nearest;

/// No body acts on cells beyond this distance.
pub(super) const REACH: f64 = Nearest::REACH + 0.5;

/// What a force and a torque of 1 count in a tally.
pub(crate) const TALLY_UNITS: [f64; 2] = [(1_u64 << 44) as f64, (1_u64 << 38) as f64];

/// A body in one step.
#[derive(Clone, Debug)]
pub(crate) struct Stance {
    /// Its place among all bodies that cross cells.
    pub body: usize,
    /// Its pivot, moved by whole periods so that the body's middle is in the domain.
    pub center: [f64; 3],
    pub velocity: [f64; 3],
    pub spin: [f64; 3],
    /// What the last step has added to those two.
    pub gains: [[f64; 3]; 2],
    pub is_free: bool,
    rows: Matrix,
    /// Where its pivot started.
    origin: [f64; 3],
    bounds: Bounds,
    /// The places of its parts' boxes.
    parts: Range<usize>,
}

/// Loads are summed in integers, so that no sum depends on the ranks or the threads.
pub(crate) type Tally = [i64; 6];

pub(crate) struct Plan {
    bodies: Arc<[Arc<Rigid>]>,
    domain: Domain,
    /// The steps that have been made before its first.
    pub first_step: u64,
    pub steps: u64,
    /// Step after step, and in each body after body.
    stances: Vec<Stance>,
    boxes: Vec<Bounds>,
    /// For each layer across the last axis, the bodies that reach it in any step.
    by_layer: Vec<Vec<u32>>,
    /// For each stance, the load of this rank's cells.
    tallies: Vec<[AtomicI64; 6]>,
}

/// What a thread needs to look at a row.
#[derive(Default)]
pub(crate) struct RowScratch {
    spans: Vec<(usize, Range<i64>)>,
    nearest: Vec<Nearest>,
}

impl Stance {
    /// Where a point of the body is now, from where it started.
    #[inline(always)]
    pub fn placed(&self, point: [f64; 3]) -> [f64; 3] {
        sum(self.center, applied(&self.rows, difference(point, self.origin)))
    }

    /// The reverse of [`placed`](Self::placed).
    #[inline(always)]
    pub fn unplaced(&self, point: [f64; 3]) -> [f64; 3] {
        sum(self.origin, undone(&self.rows, difference(point, self.center)))
    }

    #[inline(always)]
    pub fn velocity_at(&self, arm: [f64; 3]) -> [f64; 3] {
        sum(self.velocity, cross(self.spin, arm))
    }
}

impl Plan {
    pub(super) fn new(bodies: Arc<[Arc<Rigid>]>, domain: Domain, first_step: u64) -> Self {
        let (steps, stances, boxes, by_layer, tallies) = Default::default();
        Self { bodies, domain, first_step, steps, stances, boxes, by_layer, tallies }
    }

    /// Adds a step in which the bodies have these `states`.
    pub(super) fn push(&mut self, states: &[State]) {
        let step = (self.first_step + self.steps) as f64;
        self.steps += 1;
        for (body, state) in self.bodies.iter().zip(states) {
            let State { position, velocity, spin, mut gains, lead, .. } = *state;
            let [mut velocity, mut spin] = [sum(velocity, lead[0]), sum(spin, lead[1])];
            if step < body.ramp_steps {
                let [before, now] = [step - 1.0, step].map(|steps| body.grip(steps));
                let gain = |own, gain| sum(scaled(own, now - before), scaled(gain, before));
                gains = [gain(velocity, gains[0]), gain(spin, gains[1])];
                [velocity, spin] = [velocity, spin].map(|own| scaled(own, now));
            }
            let (rows, first) = (state.turn.matrix(), self.boxes.len());
            let (bounds, shift) = body.whereabouts(state, &self.domain);
            let shifted =
                |own: Bounds| Bounds { min: sum(own.min, shift), max: sum(own.max, shift) };
            self.boxes.extend(body.boxes(state).map(|own| shifted(own).widened(REACH)));
            self.stances.push(Stance {
                center: sum(position, shift),
                is_free: body.freedom.is_some(),
                origin: body.origin,
                body: body.nth,
                bounds,
                parts: first..self.boxes.len(),
                velocity,
                spin,
                gains,
                rows,
            });
        }
    }

    /// Readies it for the sweeps, once it has all its steps.
    pub(super) fn finish(mut self) -> Arc<Self> {
        let (axis, count) = (self.domain.dimensions() - 1, self.bodies.len());
        let layers = self.domain.shape()[axis] as i64;
        self.by_layer = vec![Vec::new(); layers as usize];
        for body in 0..count {
            for Stance { bounds, .. } in self.stances.iter().skip(body).step_by(count) {
                let [low, high] = [bounds.min[axis] - REACH, bounds.max[axis] + REACH]
                    .map(|own| (own as i64).clamp(-layers, 2 * layers));
                for layer in (low - 1..=high)
                    .filter(|layer| self.domain.is_periodic(axis) || (0..layers).contains(layer))
                {
                    let own = &mut self.by_layer[layer.rem_euclid(layers) as usize];
                    own.extend((own.last() != Some(&(body as u32))).then_some(body as u32));
                }
            }
        }
        self.tallies = self.stances.iter().map(|_| Default::default()).collect();
        Arc::new(self)
    }

    /// The bodies after so many steps.
    pub fn stances(&self, step: u64) -> &[Stance] {
        &self.stances[(step - self.first_step) as usize * self.bodies.len()..][..self.bodies.len()]
    }

    /// The distance of a point from a body, after so many steps.
    pub fn distance(&self, step: u64, body: usize, point: [f64; 3]) -> f64 {
        let point = self.stances(step)[body].unplaced(point);
        self.bodies[body]
            .parts
            .iter()
            .map(|part| part.nearest(point).distance)
            .fold(f64::MAX, f64::min)
    }

    /// The load of this rank's cells on each body, in the step after so many others.
    pub(super) fn tallies(&self, step: u64) -> Vec<Tally> {
        let own = &self.tallies[(step - self.first_step) as usize * self.bodies.len()..]
            [..self.bodies.len()];
        own.iter().map(|sums| sums.each_ref().map(|sum| sum.load(Relaxed))).collect()
    }

    #[inline]
    pub fn add_to_tally(&self, step: u64, body: usize, tally: Tally) {
        let sums = &self.tallies[(step - self.first_step) as usize * self.bodies.len() + body];
        sums.iter()
            .zip(tally)
            .filter(|own| own.1 != 0)
            .for_each(|(sum, part)| _ = sum.fetch_add(part, Relaxed));
    }

    /// Calls `visit` with each body that may reach a `row` after so many steps, and with a run of its cells: the first one, the arm from the
    /// body's pivot to the cell at x = 0, and what each knows of the body. The bodies come in order.
    #[inline(always)]
    pub fn for_each_run(
        &self,
        (step, row): (u64, Region),
        scratch: &mut RowScratch,
        mut visit: impl FnMut(usize, &Stance, (i64, [f64; 3]), &[Nearest]),
    ) {
        let (domain, stances) = (&self.domain, self.stances(step));
        let (dimensions, period) = (domain.dimensions(), domain.shape()[0] as i64);
        for body in self.by_layer[row.lo[dimensions - 1] as usize].iter().map(|&own| own as usize) {
            let stance = &stances[body];
            let middle = stance.bounds.center();
            // The line of the row's nearest image, from the centre of the cell at x = 0.
            let mut start = [0.5, 0.0, 0.0];
            for axis in 1..dimensions {
                let own = row.lo[axis] as f64 + 0.5;
                start[axis] = own - periods(domain, axis, own - middle[axis]);
            }
            let meets = |own: &Bounds| {
                (1..dimensions)
                    .all(|axis| own.min[axis] <= start[axis] && start[axis] <= own.max[axis])
            };
            if !meets(&stance.bounds.widened(REACH)) {
                continue;
            }
            let (own_start, direction) = (stance.unplaced(start), stance.rows[0]);
            // Along a periodic axis a body counts within one period about its middle.
            let first = if domain.is_periodic(0) {
                (middle[0] - 0.5 * period as f64).floor() as i64
            } else {
                0
            };
            let cell = |place: f64| place.clamp(first as f64, (first + period) as f64) as i64;
            let parts = &self.bodies[body].parts;
            scratch.spans.clear();
            for (nth, _) in
                self.boxes[stance.parts.clone()].iter().enumerate().filter(|own| meets(own.1))
            {
                let span = parts[nth].span(own_start, direction);
                scratch.spans.extend(span.map(|[enters, leaves]| {
                    (nth, cell(enters.ceil())..cell(leaves.floor() + 1.0))
                }));
            }
            let whole = scratch
                .spans
                .iter()
                .map(|own| own.1.clone())
                .reduce(|one, other| one.start.min(other.start)..one.end.max(other.end));
            let Some(whole) = whole else { continue };
            for shift in [-period, 0, period] {
                let cells = whole.start.max(row.lo[0] - shift)..whole.end.min(row.hi[0] - shift);
                if cells.is_empty() {
                    continue;
                }
                scratch.nearest.clear();
                scratch.nearest.resize((cells.end - cells.start) as usize, Nearest::FAR);
                for (nth, span) in &scratch.spans {
                    for x in span.start.max(cells.start)..span.end.min(cells.end) {
                        let own = parts[*nth]
                            .nearest_to_flow(sum(own_start, scaled(direction, x as f64)));
                        let known = &mut scratch.nearest[(x - cells.start) as usize];
                        *known =
                            known.or(Nearest { normal: applied(&stance.rows, own.normal), ..own });
                    }
                }
                let center = sum(stance.center, [shift as f64, 0.0, 0.0]);
                visit(
                    body,
                    stance,
                    (cells.start + shift, difference(start, center)),
                    &scratch.nearest,
                );
            }
        }
    }
}
