//! The force by which a body that crosses the cells holds the fluid to its own velocity. Its cells stay fluid, so no flag or plan changes.
//!
//! As in partially saturated cells (Noble and Torczynski, 1998), a cell takes up a share of its slip after each collision. The share is the one
//! that puts the wall of a steady shear flow at its true distance (after Luchini and others, 2025), whatever the viscosity. Across the
//! wall the fluid is held outright, so a blade that is thinner than a cell still pushes it.

use std::ops::Range;
use std::sync::Arc;

use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::{Real, SimdLevel};
use haloflux_core::space::{cross, difference, dot, scaled, sum};
use haloflux_core::team::PerThread;

use super::rule::SlotFinder;
use crate::collision::StepPass;
use crate::model::stencil::{VelocitySet, for_each_velocity, opposite, with_stencil};
use crate::model::streaming::Parity;
use crate::model::{ByRow, FLUID, Fluid, StencilKind};
use crate::motion::{Plan, RowScratch, Stance, TALLY_UNITS};
use crate::shapes::Nearest;
use crate::storage::RankSetup;

/// The greatest share of the slip across a wall that a step takes up. At 2 no fluid would cross, but the slip would ring for ever.
const TIGHTEST: f64 = 1.8;
/// The depth in a body at which a cell is half held in all directions.
const DEEP: f64 = 2.0;

/// A pull that keeps a cell without any from dividing by zero.
const FAINT: f64 = 1e-30;

#[inline(always)]
fn fourth_power(value: f64) -> f64 {
    (value * value) * (value * value)
}

/// Fluid cells of a row whose slots follow one another.
struct SlotRun {
    cells: Range<i64>,
    /// What the kernel calls the first.
    place: usize,
}

pub(crate) struct Immersion {
    /// Where the bodies are in the present block.
    pub plan: Option<Arc<Plan>>,
    runs: ByRow<SlotRun>,
    /// The slots of each run's first cell, for each parity.
    slots: [Vec<usize>; 2],
    scratch: PerThread<RowScratch>,
    stencil: StencilKind,
    simd: SimdLevel,
    viscosity: f64,
    /// A layer of cells that are held acts as a wall that lies so far before their centres (after Ginzburg, 2008).
    offset: f64,
    fluid: Fluid,
}

impl Immersion {
    /// `None` unless a body can cross this patch. `place` is what the kernel calls a cell.
    pub fn new(setup: RankSetup, slot: SlotFinder, place: &dyn Fn(Index) -> usize) -> Option<Self> {
        let RankSetup { context, grid, problem, fluid, solid, cuts, .. } = setup;
        if problem.ratio > 1 || problem.bodies.movers.is_empty() {
            return None;
        }
        let (cells, velocities) = (grid.chunk().cells, problem.stencil.velocities());
        let (mut runs, mut slots) = (ByRow::<SlotRun>::new(cells), [Vec::new(), Vec::new()]);
        for row in cells.rows() {
            let mut kinds = vec![0_u32; row.len()];
            for (q, &velocity) in velocities.iter().enumerate() {
                let beside = solid.row(0, row.shift(velocity));
                kinds
                    .iter_mut()
                    .zip(beside)
                    .for_each(|(kind, &mark)| *kind |= u32::from(mark != FLUID) << q);
            }
            // A cut link and the end of a row have slots of their own, and so may a cell at a wall, which can be a mirror.
            let lone = cuts
                .in_row(row)
                .iter()
                .map(|cut| (cut.0 - row.lo[0]) as usize)
                .chain([0, row.len() - 1]);
            lone.for_each(|x| kinds[x] |= 1 << 31);
            for (x, cell) in row.indices().enumerate().filter(|own| kinds[own.0] & 1 == 0) {
                match runs.entries.last_mut() {
                    Some(run) if kinds[x] == 0 && kinds[x - 1] == 0 => run.cells.end += 1,
                    _ => {
                        runs.push(
                            cell,
                            SlotRun { cells: cell[0]..cell[0] + 1, place: place(cell) },
                        );
                        for parity in [Parity::Local, Parity::Streaming] {
                            slots[parity as usize]
                                .extend((0..velocities.len()).map(|q| slot(parity, q, cell)));
                        }
                    }
                }
            }
        }
        Some(Self {
            plan: None,
            scratch: PerThread::new(&context.team, RowScratch::default),
            stencil: problem.stencil,
            simd: context.tuning.simd,
            viscosity: fluid.viscosity(),
            offset: (0.5 - 0.5 * (8.0 / 3.0 * problem.odd_product(fluid)).sqrt()).max(0.01),
            fluid: *fluid,
            runs,
            slots,
        })
    }

    /// The shares of a cell's slip that it loses: along the wall, and across it.
    #[inline(always)]
    fn shares(&self, near: &Nearest) -> [f64; 2] {
        let along = match near.thickness {
            2.0.. => self.share_at_solid(near),
            ..1.0 => self.share_at_sheet(near),
            own => {
                (own - 1.0) * self.share_at_solid(near) + (2.0 - own) * self.share_at_sheet(near)
            }
        };
        // Each further hold sets in smoothly, or every cell that the wall passes would jolt the body.
        let rise = |way: f64| 1.0 - 1.0 / (1.0 + fourth_power(way.max(0.0)));
        let across = along + (TIGHTEST - along) * rise(1.0 - near.clearance / Nearest::REACH);
        // Deep inside there is no wall, and a share of 1 damps best.
        let deep = rise(-near.distance / DEEP);
        [along, across].map(|share| share + deep * (1.0 - share))
    }

    /// Each link along an axis that meets the wall pulls the harder, the sooner it does. The cells behind are held.
    #[inline(always)]
    fn share_at_solid(&self, &Nearest { distance, normal, .. }: &Nearest) -> f64 {
        let (offset, [x, y, z]) = (self.offset, normal.map(f64::abs));
        let gap = distance + offset * x.max(y).max(z);
        // At a low viscosity the last of the gap would close in a step, so it fades out.
        let gap = gap.max(offset * fourth_power((0.75 + 0.25 * gap / offset).clamp(0.0, 1.0)));
        let pull =
            self.viscosity * ((x - gap).max(0.0) + (y - gap).max(0.0) + (z - gap).max(0.0) + FAINT);
        pull / (pull / TIGHTEST + (1.0 - offset) * (1.0 - offset) * gap)
    }

    /// A sheet has no cells to hold, but the fluid behind it is dragged too.
    #[inline(always)]
    fn share_at_sheet(&self, near: &Nearest) -> f64 {
        let (gap, pull) = (near.distance.max(0.0), near.pull() + FAINT);
        let lead = self.offset * (1.0 - self.offset);
        (self.viscosity * pull / ((0.5 * self.viscosity + lead) * pull + gap)).min(TIGHTEST)
    }

    /// Pushes the outgoing populations of some rows, in the step after `step` others.
    ///
    /// # Safety
    /// The populations and the taps are those of the collision that these rows have just had, and nothing else uses them meanwhile.
    pub unsafe fn push<T: Real>(
        &self,
        pass: StepPass<T>,
        (step, thread): (u64, usize),
        rows: Range<usize>,
    ) {
        let (Some(plan), scratch) = (&self.plan, &mut *self.scratch.of(thread)) else { return };
        // SAFETY: the caller's promise.
        self.simd.vectorise(
            #[inline(always)]
            || unsafe { with_stencil!(self.stencil, L => self.push_rows::<T, L>(pass, (plan, step), rows, scratch)) },
        )
    }

    /// # Safety
    /// As for [`push`](Self::push).
    #[inline(always)]
    unsafe fn push_rows<T: Real, L: VelocitySet>(
        &self,
        pass: StepPass<T>,
        (plan, step): (&Plan, u64),
        rows: Range<usize>,
        scratch: &mut RowScratch,
    ) {
        let count = L::VELOCITIES.len();
        for number in rows {
            let (row, places): (Region, _) =
                (self.runs.region().row(number), self.runs.places(number..number + 1));
            plan.for_each_run(
                (step, row),
                scratch,
                #[inline(always)]
                |body, stance, (first, arm), nearest| {
                    let (mut tally, end) = ([0_i64; 6], first + nearest.len() as i64);
                    let runs = &self.runs.entries[places.clone()];
                    let skipped = runs.partition_point(|run| run.cells.end <= first);
                    for (nth, run) in (places.start + skipped..)
                        .zip(&runs[skipped..])
                        .take_while(|own| own.1.cells.start < end)
                    {
                        let slots = &self.slots[pass.parity as usize][nth * count..][..count];
                        for x in run.cells.start.max(first)..run.cells.end.min(end) {
                            let (near, offset) =
                                (&nearest[(x - first) as usize], (x - run.cells.start) as usize);
                            if near.clearance < Nearest::REACH {
                                let arm = [arm[0] + x as f64, arm[1], arm[2]];
                                // SAFETY: the caller's promise.
                                let force = unsafe {
                                    self.push_cell::<T, L>(
                                        pass,
                                        (slots, offset, run.place),
                                        (stance, arm),
                                        near,
                                    )
                                };
                                for (part, (vector, unit)) in [force, cross(arm, force)]
                                    .into_iter()
                                    .zip(TALLY_UNITS)
                                    .enumerate()
                                {
                                    (0..3).for_each(|axis| {
                                        tally[3 * part + axis] = tally[3 * part + axis]
                                            .wrapping_add((vector[axis] * unit) as i64)
                                    });
                                }
                            }
                        }
                    }
                    plan.add_to_tally(step, body, tally);
                },
            );
        }
    }

    /// Pushes the cell at an `offset` in a run with these `slots` and this `place`, and gives its force on the body.
    ///
    /// # Safety
    /// As for [`push`](Self::push).
    #[inline(always)]
    unsafe fn push_cell<T: Real, L: VelocitySet>(
        &self,
        pass: StepPass<T>,
        (slots, offset, place): (&[usize], usize, usize),
        (stance, arm): (&Stance, [f64; 3]),
        near: &Nearest,
    ) -> [f64; 3] {
        // Each outgoing population lies in the slot of its opposite.
        let (mut values, mut momentum) = ([0.0; 27], [0.0; 3]);
        for_each_velocity!(L, |q| {
            // SAFETY: the caller's promise.
            values[q] = unsafe { pass.get(slots[opposite(q)] + offset) };
            for axis in (0..3).filter(|&axis| L::VELOCITIES[q][axis] != 0) {
                momentum[axis] += L::VELOCITIES[q][axis] as f64 * values[q];
            }
        });
        let warmth = if pass.taps.warmth.is_null() {
            0.0
        } else {
            // SAFETY: the caller's promise.
            unsafe { *pass.taps.warmth.wrapping_add(place + offset) }.into()
        };
        let lift = scaled(self.fluid.lift, warmth - self.fluid.neutral);
        let slip = difference(
            stance.velocity_at(arm),
            difference(momentum, scaled(sum(self.fluid.force, lift), 0.5)),
        );
        let [along, across] = self.shares(near);
        let push = sum(
            scaled(slip, along),
            scaled(near.normal, (across - along) * dot(slip, near.normal)),
        );
        // The change of the equilibrium, as in the exact difference method (Kupershtokh and others, 2009).
        let middle = sum(momentum, scaled(push, 0.5));
        let work = 3.0 * dot(push, middle);
        for_each_velocity!(L, |q| {
            let [of_push, of_middle] = [push, middle].map(|vector| {
                (0..3)
                    .filter(|&axis| L::VELOCITIES[q][axis] != 0)
                    .fold(-0.0, |sum, axis| sum + L::VELOCITIES[q][axis] as f64 * vector[axis])
            });
            let added = L::WEIGHTS[q] * (of_push * (3.0 + 9.0 * of_middle) - work);
            // SAFETY: the caller's promise.
            unsafe { pass.set(slots[opposite(q)] + offset, values[q] + added) };
        });
        for (axis, push) in
            push[..L::DIMENSIONS].iter().enumerate().filter(|_| !pass.taps.flow.is_null())
        {
            let at = pass.taps.flow.wrapping_add(axis * pass.taps.pitch + place + offset);
            // SAFETY: the caller's promise.
            unsafe { *at = T::from_f64((*at).into() + 0.5 * push) };
        }
        // What moves the fluid within the body is no force of the fluid round it.
        let filled = (0.5 - near.distance).clamp(0.0, 1.0)
            - (0.5 - near.distance - near.thickness).clamp(0.0, 1.0);
        let gain = sum(
            sum(stance.gains[0], cross(stance.gains[1], arm)),
            cross(stance.spin, cross(stance.spin, arm)),
        );
        let inner =
            difference(gain, if stance.is_free { lift } else { sum(self.fluid.force, lift) });
        difference(scaled(inner, filled), push)
    }
}
