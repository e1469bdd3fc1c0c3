//! A step in dense storage. Threads share the populations through a raw pointer, which is sound
//! because no two cells share a slot (see [`streaming`](crate::model::streaming)) and no cell is scheduled twice.
//!
//! Whole vectors of fluid collide where they lie, and the others in a buffer: see [`pattern`](super::pattern).

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::ops::Range;

use haloflux_core::grid::Layout;
use haloflux_core::simd::{Kernel, Native, Real, Simd, SimdBase, SimdMask, prefetch, vector_bytes};

use super::pattern::{LanePattern, Loan, SlotTable, lanes_in};
use super::schedule::{ScheduleBuilder, VectorSchedule, VectorSpan};
use crate::collision::{Collider, PREFETCH_BYTES, StepPass, Taps, VectorRun, slots_every};
use crate::model::stencil::MOST_VELOCITIES;
use crate::model::streaming::{Parity, RowEnds};
use crate::storage::rank_setup::RankSetup;

/// One kind of step over one chunk.
pub(crate) struct DenseSweep<T> {
    schedule: VectorSchedule<T>,
    velocities: usize,
    /// The lists that a tapped flow has.
    tapped: usize,
}

impl<T: Real> DenseSweep<T> {
    /// `layout` and the solids cover the same cells, each with a layer of ghosts.
    pub fn new(setup: RankSetup, layout: &Layout, parity: Parity) -> Self {
        let (problem, cells, ends) = (setup.problem, setup.cells(), RowEnds::of(setup.grid));
        let (simd, velocities) = (setup.context.tuning.simd, problem.stencil.velocities().len());
        assert!(
            layout.stored() == setup.solid.layout().stored() && layout.components() == velocities
        );
        let (lanes, has_cheap_masks) = (simd.lanes::<T>(), simd.vector_bytes() == 64);
        let builder =
            ScheduleBuilder { problem, cells, layout, parity, lanes, has_cheap_masks, ends };
        Self { schedule: builder.plan(), velocities, tapped: problem.tapped_lists() }
    }

    /// # Safety
    /// The populations have this sweep's layout, and nothing else uses these cells' slots meanwhile.
    pub unsafe fn run(&self, collider: &Collider<T>, pass: &StepPass<T>, rows: Range<usize>) {
        let VectorSchedule { spans, row_starts, .. } = &self.schedule;
        let spans = &spans[row_starts[rows.start]..row_starts[rows.end]];
        collider.simd.run(DenseUpdate { sweep: self, collider, pass, spans });
    }
}

/// Made only by [`DenseSweep::run`], whose promises it relies on.
struct DenseUpdate<'a, T> {
    sweep: &'a DenseSweep<T>,
    collider: &'a Collider<T>,
    pass: &'a StepPass<'a, T>,
    spans: &'a [VectorSpan],
}

impl<T: Real> Kernel for DenseUpdate<'_, T> {
    type Output = ();

    /// All loans are made first, so that their cache misses overlap, and no vector's load waits for them.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let lanes = Native::<T, S>::LEN;
        let is_joined = |one: &VectorSpan, next: &VectorSpan| {
            let kind = |own: &LanePattern| (own.is_staged, own.table, own.pushes);
            one.start + one.vectors as usize * lanes == next.start
                && !self.pattern(one).is_staged
                && kind(self.pattern(one)) == kind(self.pattern(next))
        };
        self.copy_loans::<true>(lanes);
        for spans in self.spans.chunk_by(is_joined) {
            let (place, pattern) = (spans[0].start, self.pattern(&spans[0]));
            let vectors = spans.iter().map(|span| span.vectors as usize).sum();
            if pattern.is_staged {
                for nth in 0..vectors {
                    self.stage(simd, pattern, place + nth * lanes);
                }
                continue;
            }
            let (cells, slots) =
                (self.pass.populations.wrapping_add(place), self.usual_slots(pattern));
            let run =
                VectorRun { cells, slots, vectors, place, ahead: PREFETCH_BYTES / size_of::<T>() };
            // SAFETY: every lane is an owned fluid cell, whose usual slots are its own or lent to it.
            unsafe { self.collide_and_push(simd, (&run, self.pass), pattern) };
        }
        self.copy_loans::<false>(lanes);
    }
}

impl<'a, T: Real> DenseUpdate<'a, T> {
    #[inline(always)]
    fn pattern(&self, span: &VectorSpan) -> &'a LanePattern {
        &self.sweep.schedule.patterns[span.pattern as usize]
    }

    /// Copies each lent population to its usual slot, or back from it.
    #[inline(never)]
    fn copy_loans<const LENDS: bool>(&self, lanes: usize) {
        for span in if self.pass.parity == Parity::Streaming { self.spans } else { &[] } {
            let (pattern, homes) = (self.pattern(span), &self.sweep.schedule.homes[..]);
            let (usual, vectors) = (
                self.usual_slots(pattern),
                if pattern.loans.is_empty() { 0 } else { span.vectors },
            );
            for nth in 0..vectors as usize {
                let cells = self.pass.populations.wrapping_add(span.start + nth * lanes);
                for &Loan { home, q, lane } in &pattern.loans {
                    let (home, usual) = (homes[usize::from(home)], usual[usize::from(q)]);
                    let ([from, to], cell) = (
                        if LENDS { [home, usual] } else { [usual, home] },
                        cells.wrapping_add(lane.into()),
                    );
                    // SAFETY: one slot is this cell's, and nothing else uses the other.
                    unsafe { *cell.offset(to) = *cell.offset(from) };
                }
            }
        }
    }

    /// Collides a run, and adds what moving walls give.
    ///
    /// # Safety
    /// The slots of every lane are valid, and this thread's alone.
    #[inline(always)]
    unsafe fn collide_and_push<S: Simd>(
        &self,
        simd: S,
        (run, pass): (&VectorRun<T>, &StepPass<T>),
        pattern: &LanePattern,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.collider.collide(run, pass) };
        let (Some(start), lanes) = (pattern.pushes, Native::<T, S>::LEN) else { return };
        let tables = self.sweep.schedule.pushes[start as usize..].chunks_exact(lanes);
        for (&slot, pushes) in run.slots[..self.sweep.velocities].iter().zip(tables) {
            let pushes = Native::<T, S>::from_slice(simd, pushes);
            for vector in 0..if pushes.simd_eq(T::default()).all_true() { 0 } else { run.vectors } {
                let at = run.cells.wrapping_add(vector * lanes).wrapping_offset(slot);
                // SAFETY: the caller's promise.
                unsafe { T::store::<S>(T::load(simd, at) + pushes, at) };
            }
        }
    }

    #[inline(always)]
    fn usual_slots(&self, pattern: &LanePattern) -> &'a SlotTable {
        &self.sweep.schedule.tables[pattern.table as usize]
    }

    /// The vector that starts at `place`, in a buffer. Its other lanes collide the fluid at rest.
    #[inline(always)]
    fn stage<S: Simd>(&self, simd: S, pattern: &LanePattern, place: usize) {
        let (lanes, count) = (Native::<T, S>::LEN, self.sweep.velocities.min(MOST_VELOCITIES));
        let (usual, own) = (self.usual_slots(pattern), &self.sweep.schedule.own_slots);
        let (cells, zeros) =
            (self.pass.populations.wrapping_add(place), Native::<T, S>::splat(simd, T::default()));
        let mut buffer = MaybeUninit::<[Native<T, S>; MOST_VELOCITIES]>::uninit();
        let buffer = buffer.as_mut_ptr().cast::<T>();
        // SAFETY: only the slots of the fluid lanes are touched, and those are owned cells.
        // The buffer's vectors are their lanes and nothing else, and each is written before it is read.
        unsafe {
            for q in 0..count {
                let (bounced, at) = (pattern.bounced[q], cells.wrapping_offset(usual[q]));
                prefetch(at.wrapping_byte_add(PREFETCH_BYTES));
                let mut values = T::load_lanes(simd, zeros, pattern.fluid ^ bounced, at);
                if bounced != 0 {
                    values = T::load_lanes(simd, values, bounced, cells.wrapping_offset(own[q]));
                }
                T::store::<S>(values, buffer.add(q * lanes));
            }
            let slots = const { &slots_every(Native::<T, S>::LEN) };
            let run = VectorRun { cells: buffer, slots, vectors: 1, place, ahead: 0 };
            let Taps { flow, pitch, .. } = self.pass.taps;
            if flow.is_null() {
                self.collide_and_push(simd, (&run, self.pass), pattern);
            } else {
                let mut tapped = [zeros; 4];
                let taps = Taps {
                    flow: tapped.as_mut_ptr().cast::<T>().wrapping_sub(place),
                    pitch: lanes,
                    ..self.pass.taps
                };
                self.collide_and_push(simd, (&run, &StepPass { taps, ..*self.pass }), pattern);
                for (nth, &values) in tapped[..self.sweep.tapped].iter().enumerate() {
                    T::store_lanes(
                        simd,
                        values,
                        pattern.fluid,
                        flow.wrapping_add(nth * pitch + place),
                    );
                }
            }
            if const { vector_bytes::<S>() == 64 } {
                for q in 0..count {
                    let (bounced, values) =
                        (pattern.bounced[q], T::load(simd, buffer.add(q * lanes)));
                    T::store_lanes(
                        simd,
                        values,
                        pattern.fluid ^ bounced,
                        cells.wrapping_offset(usual[q]),
                    );
                    if bounced != 0 {
                        T::store_lanes(simd, values, bounced, cells.wrapping_offset(own[q]));
                    }
                }
            } else {
                // AVX2's masked store takes some twenty cycles on AMD.
                for lane in lanes_in(pattern.fluid) {
                    for q in 0..count {
                        let slot = select_unpredictable(
                            pattern.bounced[q] >> lane & 1 == 1,
                            own[q],
                            usual[q],
                        );
                        *cells.add(lane).offset(slot) = *buffer.add(q * lanes + lane);
                    }
                }
            }
        }
    }
}
