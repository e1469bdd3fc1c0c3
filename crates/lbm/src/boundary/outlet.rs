//! A side with a given pressure. Each population that comes in is the last one, moved a part of
//! the way towards that pressure.
//!
//! A free outlet does so by anti-bounce-back (Ginzburg and others, 2008), with some equilibrium mixed
//! in, which takes the shear stress to zero. A normal outlet is exact for any developed flow, in or out.
//! In such a flow the populations that differ only in their velocity across the side add up to their
//! share of a fluid at rest, so the outlet holds each of those sums.

use std::array::from_fn;
use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::BoxSide;
use haloflux_core::simd::{Real, prefetch, prefetch_all};
use haloflux_core::space::{dot, scaled, sum};

use super::held::{HeldPressure, dynamic_excess};
use super::memory::{OutletCells, OutletMemory};
use super::rule::{Rules, SlotFinder, Weights, cells_at};
use crate::collision::StepPass;
use crate::config::Collision;
use crate::flags::{Openings, Surfaces};
use crate::model::stencil::{
    MOST_VELOCITIES, SOUND_SPEED, VelocitySet, for_each_velocity, opposite, quadratic_part,
    upstream, with_stencil,
};
use crate::model::streaming::Parity;
use crate::model::{ByRow, StencilKind, stencil, steps_across};
use crate::setup::Outflow;
use crate::storage::RankSetup;

/// Below this tau the rule alone lets a mode grow at the outlet, so equilibrium is mixed in, up to
/// the share below. A share of 0.05 still blew up, and one of 1 let backflow grow.
const DAMPED_BELOW: f64 = 0.56;
const MOST_DAMPING: f64 = 0.5;
/// The least share where nothing holds the velocity along the side.
const LEAST_FREE_DAMPING: f64 = 0.1;
/// The share of its error that a sum along the normal loses in a step. At 1/3 a wake blew up.
const STIFFNESS: f64 = 0.1;
/// Where pressures drive the flow, a cell gets half its damping at this slope of its velocity.
const HALF_DAMPED_SLOPE: f64 = 0.1;

/// What a normal outlet needs beyond a free one.
struct Normal {
    /// For each velocity, its parts along the side, as one of nine numbers.
    lines: [usize; MOST_VELOCITIES],
    /// The sum of the weights on each such line.
    weights: [f64; 9],
    /// The part of the normal stress that the collision takes out of the pressure on the walls.
    stress_share: f64,
    /// Whether only a slanted flow is damped. A developed inflow magnifies any error many times.
    damps_slope_only: bool,
    /// The flow carries the shear stress along, which adds a third moment of this many times their product.
    carriage: f64,
}

pub(crate) struct OutletRules {
    pub face: BoxSide,
    pub(super) held: HeldPressure,
    pub(super) rules: Rules,
    pub cells: OutletCells,
    /// For each parity, the slots of each cell.
    slots: [Vec<usize>; 2],
    /// Each cell's place on the side, if the pressure depends on it.
    points: Vec<[f64; 3]>,
    stencil: StencilKind,
    /// For one that absorbs sound, the share by which a step moves the mean outflow.
    memory_rate: Option<f64>,
    /// The share of equilibrium in what comes in.
    damping: f64,
    normal: Option<Normal>,
    draws_from_rest: bool,
}

/// One cell's incoming populations, and what the outlet makes of them.
struct CellFlow {
    f: [f64; MOST_VELOCITIES],
    excess: f64,
    u: [f64; 3],
    /// The density less 1 that it is to have.
    held: f64,
}

impl CellFlow {
    #[inline(always)]
    fn equilibrium<L: VelocitySet>(&self, q: usize) -> f64 {
        let (velocity, count) = (L::VELOCITIES[q], L::VELOCITIES.len());
        let moving = 3.0 * stencil::dot(velocity, self.u) + quadratic_part(count, velocity, self.u);
        L::WEIGHTS[q] * (self.held + moving)
    }
}

impl Normal {
    fn new(setup: RankSetup, face: BoxSide, tau: f64) -> Self {
        let (problem, mut lines, mut weights) = (setup.problem, [0; MOST_VELOCITIES], [0.0; 9]);
        for (q, velocity) in problem.stencil.velocities().iter().enumerate() {
            let [along, across] = face.tangents().map(|axis| (velocity[axis] + 1) as usize);
            lines[q] = 3 * along + across;
            weights[lines[q]] += problem.stencil.weights()[q];
        }
        // The cumulant collision relaxes the mean normal stress at once, and the rest as shear.
        let stress_share = match problem.collision {
            Collision::Cumulant => 3.0 * (1.0 - 1.0 / tau) / (problem.units.dimensions - 1) as f64,
            _ => 0.0,
        };
        let carriage = 2.0 * setup.fluid.tau_odd.min(1.0) / setup.fluid.tau;
        let damps_slope_only = problem.is_driven_by_pressures;
        Self { lines, weights, stress_share, damps_slope_only, carriage }
    }

    /// Calls `set` with each velocity in `links`, and its next population.
    #[inline(always)]
    fn next<L: VelocitySet>(
        &self,
        flow: &CellFlow,
        (axis, links, mut damping): (usize, u32, f64),
        mut set: impl FnMut(f64),
    ) {
        let (CellFlow { f, u, .. }, mut sums) = (flow, [0.0; 9]);
        // The viscous stress on the side, and the trace of the whole stress.
        let (mut traction, mut trace) = (scaled(*u, -u[axis]), -dot(*u, *u));
        for_each_velocity!(L, |q| {
            let [x, y, z] = L::VELOCITIES[q];
            let velocity = [x as f64, y as f64, z as f64];
            sums[self.lines[q]] += f[q];
            traction = sum(traction, scaled(velocity, velocity[axis] * f[q]));
            trace += dot(velocity, velocity) * f[q];
        });
        let lost = self.stress_share * (traction[axis] - trace / L::DIMENSIONS as f64);
        let excess = flow.excess - lost;
        (sums[self.lines[0]], traction[axis]) = (sums[self.lines[0]] - lost, 0.0);
        if self.damps_slope_only {
            let sideways = dot(*u, *u) - u[axis] * u[axis];
            let forwards = HALF_DAMPED_SLOPE * u[axis];
            damping *= sideways / (sideways + forwards * forwards).max(f64::MIN_POSITIVE);
        }
        for_each_velocity!(L, |q| {
            if links >> q & 1 == 1 {
                let (velocity, weight, line) = (L::VELOCITIES[q], L::WEIGHTS[q], self.lines[q]);
                let moved = f[q]
                    + 2.0 * weight * (flow.held - excess)
                    + STIFFNESS * (self.weights[line] * excess - sums[line]);
                let across = velocity[axis] as f64;
                let shear = 9.0
                    * weight
                    * stencil::dot(velocity, traction)
                    * (across + self.carriage * u[axis]);
                set(moved + damping * (flow.equilibrium::<L>(q) + shear - moved));
            }
        });
    }
}

impl OutletRules {
    pub(super) fn new(
        setup: RankSetup,
        (surfaces, openings): (&Surfaces, &Openings),
        outflow: &Outflow,
        depth: usize,
        slots: SlotFinder,
    ) -> Result<Self> {
        let (problem, chunk, face) = (setup.problem, setup.grid.chunk().cells, openings.face);
        let sponge = problem.sponge.as_ref().filter(|sponge| sponge.faces.contains(&face));
        let tau = setup.fluid.tau + sponge.map_or(0.0, |sponge| 3.0 * sponge.viscosity);
        let least = if outflow.is_normal { 0.0 } else { LEAST_FREE_DAMPING };
        let damping = (10.0 * (DAMPED_BELOW - tau)).clamp(least, MOST_DAMPING);
        let mut outlet = Self {
            face,
            held: HeldPressure::new(setup, face, &surfaces.layers[face.axis().index()], depth),
            rules: Rules::new(chunk),
            cells: OutletCells {
                name: face.to_string(),
                region: face.layer(problem.domain.region()),
                keeps_mean: outflow.is_absorbing,
                all: ByRow::new(chunk),
            },
            slots: Default::default(),
            points: Vec::new(),
            stencil: problem.stencil,
            memory_rate: outflow.is_absorbing.then(|| 1.0 / steps_across(face, &problem.domain)),
            damping,
            draws_from_rest: problem.draws_from_rest(),
            normal: outflow.is_normal.then(|| Normal::new(setup, face, tau)),
        };
        let (half, velocities) = (0.5 * (1.0 - damping), problem.stencil.velocities());
        let weights = Weights { incoming: [half; 2], outgoing: [-half, half] };
        for index in cells_at(setup, face) {
            let comes_through =
                |&q: &usize| problem.opening_to(upstream(index, velocities[q])) == Some(face);
            let links = (1..velocities.len()).filter(comes_through);
            links.clone().for_each(|q| outlet.rules.add(setup, index, q, weights, slots));
            for parity in [Parity::Local, Parity::Streaming] {
                let own = (0..velocities.len()).map(|q| slots(parity, q, index));
                outlet.slots[parity as usize].extend(own);
            }
            let center = problem.units.center_of(index);
            let point = from_fn(|axis| center[axis] - 0.5 * face.inwards()[axis]);
            outlet.points.extend(outlet.held.varies_in_space().then_some(point));
            let (patch, links) = (openings.patch_of(index), links.map(|q| 1 << q).sum());
            outlet.cells.push(
                index,
                patch,
                links,
                -dot(problem.initial.at(index)?.1, face.inwards()),
            );
        }
        Ok(outlet)
    }

    /// # Safety
    /// As for [`Rules::before`].
    pub(super) unsafe fn before<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        self.prefetch(pass, rows.clone());
        // SAFETY: the caller's promise.
        unsafe {
            if self.normal.is_none() {
                self.rules.before(pass, rows.clone());
            }
            with_stencil!(self.stencil, L => self.add_pressure::<T, L>(pass, rows));
        }
    }

    /// The kernel has not touched these rows yet, and each population of a cell at the end of one
    /// lies in a cache line of its own. Asking for all of them at once overlaps the misses.
    #[inline]
    fn prefetch<T>(&self, pass: StepPass<T>, rows: Range<usize>) {
        let (places, count) =
            (self.cells.all.places(rows.clone()), self.stencil.velocities().len());
        let slots = &self.slots[pass.parity as usize][places.start * count..places.end * count];
        prefetch_all(slots);
        prefetch_all(self.rules.0.of_rows(rows));
        prefetch_all(&self.cells.all.entries[places]);
        slots.iter().for_each(|&slot| prefetch(pass.populations.wrapping_add(slot)));
    }

    /// A wave that leaves has a density of its velocity over the speed of sound. An absorbing
    /// outlet lets the density follow that, and returns to its own in the time that sound takes to
    /// cross the domain, as Poinsot and Lele's does (1992).
    ///
    /// # Safety
    /// As for [`Rules::before`].
    unsafe fn add_pressure<T: Real, L: VelocitySet>(&self, pass: StepPass<T>, rows: Range<usize>) {
        let (places, count, inwards) =
            (self.cells.all.places(rows.clone()), L::VELOCITIES.len(), self.face.inwards());
        let slots = self.slots[pass.parity as usize][places.start * count..].chunks_exact(count);
        let mut rules = self.rules.0.of_rows(rows).iter();
        for (place, slots) in places.zip(slots) {
            let (cell, mut f) = (&self.cells.all.entries[place], [0.0; MOST_VELOCITIES]);
            for_each_velocity!(L, |q| {
                // SAFETY: the caller's promise.
                f[q] = unsafe { pass.get(slots[q]) };
            });
            let (mut excess, mut u) = (f[0], [0.0; 3]);
            for_each_velocity!(L, |q| {
                if q % 2 == 1 {
                    excess += f[q] + f[opposite(q)];
                    for axis in (0..3).filter(|&axis| L::VELOCITIES[q][axis] != 0) {
                        u[axis] += L::VELOCITIES[q][axis] as f64 * (f[q] - f[opposite(q)]);
                    }
                }
            });
            let mut held = self.held.at(pass.step, self.points.get(place));
            if self.draws_from_rest {
                held -= dynamic_excess(dot(u, inwards));
            }
            if let Some(rate) = self.memory_rate {
                let mean = &cell.memories[OutletMemory::MeanOutflow as usize];
                let surge = -dot(u, inwards) - mean.get();
                mean.set(mean.get() + rate * surge);
                held += surge * (1.0 / SOUND_SPEED);
            }
            let flow = CellFlow { f, excess, u, held };
            if let Some(normal) = &self.normal {
                let set = |next| rules.next().into_iter().for_each(|rule| rule.sum.set(next));
                normal.next::<L>(&flow, (self.face.axis().index(), cell.links, self.damping), set);
                continue;
            }
            for_each_velocity!(L, |q| {
                if cell.links >> q & 1 == 1
                    && let Some(rule) = rules.next()
                {
                    let bounced = 2.0 * L::WEIGHTS[q] * (held - excess);
                    let damped = bounced + self.damping * (flow.equilibrium::<L>(q) - bounced);
                    rule.sum.set(rule.sum.get() + damped);
                }
            });
        }
    }

    /// Completes the rules, once the cells have collided. With `is_last`, it notes what leaves.
    ///
    /// # Safety
    /// As for [`Rules::before`].
    pub(super) unsafe fn resolve<T: Real>(
        &self,
        pass: StepPass<T>,
        rows: Range<usize>,
        is_last: bool,
    ) {
        if self.normal.is_none() {
            // SAFETY: the caller's promise.
            unsafe { self.rules.resolve(pass, rows.clone()) };
        }
        let mut rules = self.rules.0.of_rows(rows.clone()).iter();
        for cell in if is_last { self.cells.all.of_rows(rows) } else { &[] } {
            let own = rules.by_ref().take(cell.links.count_ones() as usize);
            // SAFETY: the caller's promise.
            let outflow = own.map(|rule| unsafe { pass.get(rule.own) } - rule.sum.get()).sum();
            cell.memories[OutletMemory::LastOutflow as usize].set(outflow);
        }
    }
}
