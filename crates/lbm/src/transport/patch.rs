//! The heat and the tracers on one rank's part of a patch, and their part in its sweep.

use std::array::from_fn;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use haloflux_core::exchange::Exchange;
use haloflux_core::grid::{Field, Grid, Index, Region};
use haloflux_core::simd::{Real, SimdLevel};
use haloflux_core::team::locked;
use haloflux_core::{Result, Timings};
use haloflux_run::Context;

use super::arrays::{Array, Arrays, Lent, TURNS, UpdateHalo};
use super::carried::Carried;
use super::census::Census;
use super::contacts::Surroundings;
use super::gates::Gates;
use super::immersed::Rows;
use super::kernel::{Update, potential_gain};
use super::rim::Rim;
use super::scratch::Scratch;
use super::spans::{Span, spans};
use super::taps::TapRuns;
use crate::boundary::SlotFinder;
use crate::collision::{StepPass, Taps};
use crate::flags::{CapCells, Face, Faces, MediumRun};
use crate::model::streaming::RowEnds;
use crate::model::{ByRow, STEPS_PER_UPDATE};
use crate::motion::{Plan, RowScratch};
use crate::setup::Problem;

/// What the threads share.
pub(crate) struct Transport {
    pub(super) problem: Arc<Problem>,
    pub(super) arrays: Arrays,
    pub(super) values: Field<f64>,
    /// The `values`, as they were last lent.
    lent: Lent,
    pub(super) runs: ByRow<MediumRun>,
    pub(super) faces: ByRow<Face>,
    spans: ByRow<Span>,
    taps: TapRuns,
    pub(super) gates: Gates,
    pub(super) scalars: Vec<Carried>,
    pub(super) rim: Rim,
    /// The cells next to finer patches, each with its medium.
    ports: ByRow<(Index, u8)>,
    is_wrapping: bool,
    pub(super) simd: SimdLevel,
    /// The steps that the patch has made before the present block.
    pub step: u64,
    /// The last step of that block which updates the scalars.
    last_update: u64,
    /// Where the bodies that cross its cells are.
    pub plan: Option<Arc<Plan>>,
    /// Whether the flow is being spun up, in which nothing rises.
    pub is_waiting: bool,
}

/// The exchange before each of the three updates that take turns.
pub(crate) struct Ghosts([Exchange<f64>; TURNS]);

impl Ghosts {
    /// Collective. Fills the ghosts that the update after so many `steps` reads.
    pub fn fill(&mut self, transport: &mut Transport, steps: u64) -> Result<()> {
        self.0[(steps / STEPS_PER_UPDATE % TURNS as u64) as usize].run([&mut transport.values])?;
        transport.lend();
        Ok(())
    }

    /// Collective. Fills all that any update reads.
    pub fn fill_all(&mut self, transport: &mut Transport) -> Result<()> {
        transport.lend();
        // SAFETY: the field has just been lent, and no thread runs.
        unsafe {
            transport.wrap(0..transport.arrays.received(0), 0..transport.cells().row_count())
        };
        (0..TURNS as u64).try_for_each(|turn| self.fill(transport, turn * STEPS_PER_UPDATE))
    }

    pub fn timings(&self) -> Timings {
        self.0[0].timings() + self.0[1].timings() + self.0[2].timings()
    }
}

impl Transport {
    /// Collective. With all values at zero. `places` are those that the storage gives a row.
    pub fn new(
        context: &Context,
        (grid, problem, is_parent): (&Grid, &Arc<Problem>, bool),
        (faces, caps, census): (&Faces, &[CapCells], &Census),
        (slots, places): (SlotFinder, &dyn Fn(Region) -> Range<usize>),
    ) -> Result<(Self, Ghosts)> {
        let (comm, simd, arrays) =
            (context.comm, context.tuning.simd, Arrays::new(problem, is_parent));
        let mut values = grid.exposed_field(comm, "scalars", arrays.shape())?.allow_stale_ghosts();
        let (layout, is_wrapping) = (*values.layout(), RowEnds::of(grid) == RowEnds::Wrapping);
        let open = |turn| grid.exchange(comm, &UpdateHalo { arrays, turn, is_wrapping }, [&values]);
        let (ghosts, place) =
            (Ghosts([open(0)?, open(1)?, open(2)?]), (&**problem, faces, &layout));
        let gates = Gates::new(place, caps, slots);
        let scalars = (0..arrays.scalars).map(|nth| Carried::new(place, nth, &gates, census));
        let transport = Self {
            problem: problem.clone(),
            arrays,
            lent: Lent {
                start: values.values_mut().as_mut_ptr(),
                stride: layout.component_stride(),
            },
            values,
            runs: faces.runs.clone(),
            faces: faces.closed.clone(),
            spans: spans(faces, &layout, [arrays.dimensions, simd.lanes::<f64>()]),
            taps: TapRuns::new(&faces.runs, &layout, places, simd),
            scalars: comm.agree(scalars.collect())?,
            gates,
            rim: Rim::none(layout.owned()),
            ports: ByRow::new(layout.owned()),
            is_wrapping,
            simd,
            step: 0,
            last_update: 0,
            plan: None,
            is_waiting: false,
        };
        Ok((transport, ghosts))
    }

    /// Takes up the problem of its level once that has dropped its shapes.
    pub fn adopt(&mut self, problem: &Arc<Problem>) {
        self.problem = problem.clone();
    }

    pub(super) fn cells(&self) -> Region {
        self.values.layout().owned()
    }

    /// The updates that it has made, between blocks.
    pub(super) fn turn(&self) -> u64 {
        self.step / STEPS_PER_UPDATE
    }

    /// One component, by the offsets that cells have in the first.
    pub(super) fn array(&self, component: usize) -> &[f64] {
        &self.values.values()[(component * self.lent.stride).min(self.values.values().len())..]
    }

    /// The medium of an owned cell, unless it is a solid that does not conduct, or a finer patch covers it.
    pub fn medium_at(&self, cell: Index) -> Option<u8> {
        let runs = self.runs.of_row_of(cell);
        runs.get(runs.partition_point(|run| run.cells.hi[0] <= cell[0]))
            .filter(|run| run.cells.contains(cell))
            .map(|run| run.medium)
    }

    pub(super) fn add_ports(&mut self, cells: impl Iterator<Item = Index>) {
        let domain = self.problem.domain;
        let mut ids = Vec::from_iter(
            self.ports.entries.iter().map(|own| own.0).chain(cells).map(|cell| domain.id(cell)),
        );
        ids.sort_unstable();
        ids.dedup();
        self.ports = ByRow::new(self.cells());
        for cell in ids.into_iter().map(|id| domain.index_of(id)) {
            self.ports.push(cell, (cell, self.medium_at(cell).unwrap_or(0)));
        }
    }

    pub fn is_parent(&self) -> bool {
        self.arrays.shape().components() > self.arrays.received(0)
    }

    /// For blocks of at most `depth` steps.
    pub fn scratch<T: Real>(&self, depth: usize) -> Scratch<T> {
        let updates =
            if self.arrays.dimensions == 2 { depth.div_ceil(STEPS_PER_UPDATE as usize) } else { 1 };
        Scratch::new(
            self.taps.scratch_len(),
            self.cells().shape()[0],
            [updates, self.arrays.scalars],
        )
    }

    /// Lends the field to the sweeps, until it is next used in any other way.
    fn lend(&mut self) {
        self.lent.start = self.values.values_mut().as_mut_ptr();
    }

    /// Readies it for a block of so many `steps`.
    pub fn begin_block(&mut self, steps: u64) {
        self.lend();
        let updated = (self.step + steps) / STEPS_PER_UPDATE * STEPS_PER_UPDATE;
        if updated > self.step {
            self.last_update = updated - 1;
            let holders = self.scalars.iter().flat_map(|own| own.immersed.holders());
            holders.for_each(|own| *locked(&own.sums) = Default::default());
        }
    }

    /// Calls `visit` with its rows in a `step`, if bodies cross them.
    #[inline]
    fn with_bodies(&self, step: u64, visit: impl FnOnce(Rows)) {
        if let Some(plan) = self.plan.as_deref().filter(|_| self.arrays.is_crossed) {
            visit(Rows {
                plan,
                step,
                runs: &self.runs,
                offset: &|cells| self.values.layout().offset(0, cells.lo),
            });
        }
    }

    /// Takes some `rows` of one layer through the collision of a step, for which it calls `collide` with batches of them.
    ///
    /// # Safety
    /// The field is lent, the rows are this thread's alone, and the tiling allows them this step.
    #[inline]
    pub unsafe fn collide<T: Real>(
        &self,
        pass: StepPass<T>,
        rows: Range<usize>,
        scratch: &mut Scratch<T>,
        collide: impl Fn(StepPass<T>, Range<usize>),
    ) {
        let (step, scalars) = (self.step + pass.step as u64, &self.problem.scalars);
        let (is_tapped, is_buoyant) = (
            step.is_multiple_of(STEPS_PER_UPDATE),
            scalars.convection.is_some() && !self.is_waiting,
        );
        if !is_tapped && !is_buoyant {
            return collide(pass, rows);
        }
        let temperatures = self.lent.array(self.arrays.values(0, step.div_ceil(STEPS_PER_UPDATE)));
        let flow: [Array; 4] = from_fn(|nth| self.lent.array(nth));
        let wanted = |all: Taps<T>| {
            let (warmth, flow) = (
                if is_buoyant { all.warmth } else { null() },
                if is_tapped { all.flow } else { null_mut() },
            );
            StepPass { taps: Taps { warmth, flow, ..all }, ..pass }
        };
        let first = self.values.layout().offset(0, self.cells().row(rows.start).lo);
        if let Some(taps) =
            self.taps.in_field([temperatures, flow[0]], self.lent.stride, (&rows, first))
        {
            collide(wanted(taps), rows.clone());
        } else {
            for first in rows.clone().step_by(self.taps.rows_per_batch) {
                let batch = first..rows.end.min(first + self.taps.rows_per_batch);
                let taps = self.taps.in_scratch(scratch.taps(), &batch);
                if is_buoyant {
                    // SAFETY: the caller's promise.
                    unsafe { self.taps.lend_warmth(taps, batch.clone(), temperatures) };
                }
                collide(wanted(taps), batch.clone());
                if is_tapped {
                    // SAFETY: the caller's promise.
                    unsafe { self.taps.take_flow(taps, batch, &flow[..self.arrays.flows]) };
                }
            }
        }
        if is_tapped {
            // SAFETY: the caller's promise.
            unsafe {
                self.with_bodies(step, |place| {
                    for (nth, carried) in self.scalars.iter().enumerate() {
                        let openness = self.lent.array(self.arrays.flows + nth);
                        carried.immersed.close(
                            (place, rows.clone()),
                            openness,
                            &mut scratch.bodies,
                        );
                    }
                });
                self.wrap(0..self.arrays.noted(), rows.clone());
                self.gates.weigh(pass, rows, false);
            }
        }
    }

    /// Notes what the boundaries' rules have let into some `rows`.
    ///
    /// # Safety
    /// As for [`collide`](Self::collide).
    #[inline]
    pub unsafe fn note_inflows<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        if (self.step + pass.step as u64).is_multiple_of(STEPS_PER_UPDATE) {
            // SAFETY: the caller's promise.
            unsafe { self.gates.weigh(pass, rows, true) }
        }
    }

    /// Updates the scalars of some `rows`, if this `step` of the block is due for that.
    ///
    /// # Safety
    /// As for [`collide`](Self::collide).
    #[inline]
    pub unsafe fn update<T: Real>(
        &self,
        step: usize,
        rows: Range<usize>,
        scratch: &mut Scratch<T>,
    ) {
        if !(self.step + step as u64).is_multiple_of(STEPS_PER_UPDATE) {
            // The first row of a layer does not lie above the last one of the layer before.
            let next = Some(rows.end)
                .filter(|end| !end.is_multiple_of(self.cells().shape()[1]))
                .unwrap_or(usize::MAX);
            let (nth, step, first) =
                (step / STEPS_PER_UPDATE as usize, self.step + step as u64, rows.start);
            // SAFETY: the caller's promise.
            unsafe {
                let mut bodies = std::mem::take(&mut scratch.bodies);
                self.update_all((step, rows), &mut bodies, &mut |scalar| {
                    scratch.row_faces([nth, scalar], [(step, first), (step, next)])
                });
                scratch.bodies = bodies;
            }
        }
    }

    /// # Safety
    /// As for [`collide`](Self::collide).
    unsafe fn update_all(
        &self,
        (step, rows): (u64, Range<usize>),
        bodies: &mut RowScratch,
        row_faces: &mut dyn FnMut(usize) -> (Array, bool),
    ) {
        let (arrays, lent, layout) = (self.arrays, self.lent, self.values.layout());
        let (turn, time) = (step / STEPS_PER_UPDATE, step as f64 * self.problem.units.step);
        let (velocity, potentials) = (
            from_fn(|axis| lent.array(axis)),
            [turn, turn + 1].map(|turn| lent.array(arrays.potential(turn))),
        );
        let (eddies, received) = (
            arrays.has_eddies().then(|| lent.array(arrays.dimensions)),
            lent.array(arrays.received(0)),
        );
        let (gates, ports) =
            (self.gates.all.places(rows.clone()), self.ports.of_rows(rows.clone()));
        let (spans, strides, dimensions) = (&self.spans, layout.strides(), arrays.dimensions);
        // SAFETY: the caller's promise. Each list holds only cells of these rows.
        unsafe {
            let speed = |at: usize| {
                velocity[..dimensions]
                    .iter()
                    .map(|own: &Array| own.get(at).powi(2))
                    .sum::<f64>()
                    .sqrt()
            };
            for (nth, carried) in self.scalars.iter().enumerate() {
                let values @ [_, now, next] =
                    [turn + 2, turn, turn + 1].map(|turn| lent.array(arrays.values(nth, turn)));
                let (media, moves_potential) = (&carried.media[..], nth == 0);
                let openness = arrays.is_crossed.then(|| lent.array(arrays.flows + nth));
                carried.contacts.prefetch(rows.clone());
                let (row_faces, is_served) = row_faces(nth);
                self.simd.run(
                    Update {
                        spans,
                        rows: rows.clone(),
                        row_faces,
                        is_served,
                        media,
                        strides,
                        dimensions,
                        values,
                        velocity,
                        eddies,
                        openness,
                        potentials,
                        moves_potential,
                    }
                    .trusted(),
                );
                if moves_potential {
                    let fill = |at: usize, inflow: f64| {
                        potentials[1].add(at, potential_gain(dimensions) * inflow)
                    };
                    self.gates.all.entries[gates.clone()]
                        .iter()
                        .for_each(|gate| fill(gate.at, gate.inflow.get()));
                    self.rim.pass_fluid(arrays, (velocity, potentials[0]), rows.clone(), fill);
                    ports
                        .iter()
                        .map(|port| layout.offset(0, port.0))
                        .for_each(|at| fill(at, received.get(at)));
                }
                for own @ (_, gate) in gates.clone().zip(&self.gates.all.entries[gates.clone()]) {
                    let value = now.get(gate.at);
                    next.add(
                        gate.at,
                        media[0].weight()
                            * gate.inflow.get()
                            * (carried.crossing(own, value, time) - value),
                    );
                }
                self.rim.pass_scalar((arrays, nth), media, ([now, next], eddies), rows.clone());
                for (at, medium) in ports.iter().filter_map(|port| {
                    Some((layout.offset(0, port.0), media.get(usize::from(port.1))?))
                }) {
                    next.add(
                        at,
                        medium.weight()
                            * (lent.array(arrays.received(1 + nth)).get(at)
                                - received.get(at) * now.get(at)),
                    );
                }
                for source in &carried.sources {
                    let weight = media[usize::from(source.medium)].weight();
                    source.for_each(rows.clone(), time, |dose, amount| {
                        (dose.at..dose.at + dose.cells).for_each(|at| next.add(at, weight * amount))
                    });
                }
                let around = Surroundings {
                    problem: &self.problem,
                    faces: &self.faces.entries,
                    media,
                    speed: &speed,
                    time,
                };
                carried.contacts.settle(
                    around,
                    values,
                    (velocity, potentials[0], openness),
                    rows.clone(),
                );
                self.with_bodies(step, |place| {
                    let counted =
                        (&self.problem.units, (step == self.last_update).then(|| self.rate()));
                    carried.immersed.hold(
                        (place, rows.clone()),
                        (next, &media[0], carried.datum),
                        counted,
                        bodies,
                    )
                });
                self.wrap([arrays.values(nth, turn + 1)], rows.clone());
            }
            for at in ports.iter().map(|port| layout.offset(0, port.0)) {
                (0..=arrays.scalars).for_each(|nth| lent.array(arrays.received(nth)).set(at, 0.0));
            }
            self.wrap([arrays.potential(turn + 1)], rows);
        }
    }

    /// Copies the ends of some `rows` to their ghosts, if they wrap round.
    ///
    /// # Safety
    /// The field is lent, and the rows are this thread's alone.
    #[inline]
    unsafe fn wrap(&self, components: impl IntoIterator<Item = usize>, rows: Range<usize>) {
        let (cells, length) = (self.cells(), self.cells().shape()[0]);
        for array in components
            .into_iter()
            .filter(|_| self.is_wrapping)
            .map(|component| self.lent.array(component))
        {
            for first in rows.clone().map(|row| self.values.layout().offset(0, cells.row(row).lo)) {
                for depth in 0..2 {
                    // SAFETY: the caller's promise. In a row of one cell, the second ghost copies the first.
                    unsafe {
                        array.set(first + length + depth, array.get(first + depth));
                        array.set(first - 1 - depth, array.get(first + length - 1 - depth));
                    }
                }
            }
        }
    }
}
