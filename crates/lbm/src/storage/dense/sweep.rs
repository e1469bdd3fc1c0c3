//! A step in dense storage. Threads share the populations through a raw pointer, which is sound
//! because no two cells share a slot (see [`streaming`](crate::model::streaming)) and no cell is scheduled twice.
//!
//! Open vectors go through the [`VectorRun`], and the others need masks. Without AVX-512 those are
//! slow, so there all whole vectors of fluid are treated as open. Where a link is not, its open slot
//! lies in a solid or a ghost that nothing else uses, and is lent the population for the collision.
//! A cut link has no such slot to spare, so its vector always takes the masks.

use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::Range;

use haloflux_core::grid::Layout;
use haloflux_core::simd::{Kernel, LaneMask, Native, Real, Simd, SimdBase, prefetch};

use super::schedule::{LanePattern, OPEN, ScheduleBuilder, VectorSchedule, VectorSpan};
use crate::collision::{Collider, PREFETCH_BYTES, PopulationVectors, StepPass, VectorRun, collide};
use crate::model::stencil::{MOST_VELOCITIES, VelocitySet, for_each_velocity, opposite};
use crate::model::streaming::{Parity, RowEnds};
use crate::storage::rank_setup::{RankSetup, has_avx512, with_route};

/// One kind of step over one chunk.
pub(crate) struct DenseSweep<T> {
    schedule: VectorSchedule<T>,
    /// From a cell's offset to its slot for each velocity, if the link is open.
    open_slots: [isize; MOST_VELOCITIES],
    /// From a cell's offset to its slot for each velocity, if the link is closed.
    own_slots: [isize; MOST_VELOCITIES],
    /// From one end of a row to the other.
    row_len: usize,
    update: unsafe fn(&Self, &Collider<T>, StepPass<T>, &[VectorSpan]),
}

impl<T: Real> DenseSweep<T> {
    /// `layout` and the solids cover the same cells, each with a layer of ghosts.
    pub fn new(setup: RankSetup, layout: &Layout, parity: Parity) -> Self {
        let (problem, cells, ends) = (setup.problem, setup.cells(), RowEnds::of(setup.grid));
        let lanes = setup.context.tuning.simd.lanes::<T>();
        let velocities = problem.stencil.velocities();
        let solid = setup.solid.layout();
        assert!(layout.stored() == solid.stored() && layout.components() == velocities.len());
        let slots = |parity: Parity| {
            from_fn(|q| {
                let (component, offset) =
                    parity.slot(velocities, if q < velocities.len() { q } else { 0 });
                let shift =
                    (0..3).map(|axis| offset[axis] as isize * layout.strides()[axis] as isize);
                (component * layout.component_stride()) as isize + shift.sum::<isize>()
            })
        };
        Self {
            schedule: ScheduleBuilder { problem, cells, layout, parity, lanes, ends }.plan(),
            open_slots: slots(parity),
            own_slots: slots(Parity::Local),
            row_len: layout.owned().shape()[0],
            update: with_route!(setup, Self::dispatch),
        }
    }

    /// Updates some rows, numbered as in the chunk.
    ///
    /// # Safety
    /// The populations have this sweep's layout, and nothing else uses these cells' slots meanwhile.
    pub unsafe fn run(&self, collider: &Collider<T>, pass: StepPass<T>, rows: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { (self.update)(self, collider, pass, self.schedule.spans(rows)) }
    }

    /// # Safety
    /// `spans` are of this sweep's schedule, and nothing else uses their cells' slots meanwhile.
    unsafe fn dispatch<L: VelocitySet, const FORCED: bool, const INLINED: bool>(
        &self,
        collider: &Collider<T>,
        pass: StepPass<T>,
        spans: &[VectorSpan],
    ) {
        let (sweep, stencil) = (self, PhantomData);
        let update = DenseUpdate::<T, L, FORCED, INLINED> { sweep, collider, pass, spans, stencil };
        collider.simd.run(update);
    }
}

/// Made only by [`DenseSweep::dispatch`], whose promises it relies on.
struct DenseUpdate<'a, T, L, const FORCED: bool, const INLINED: bool> {
    sweep: &'a DenseSweep<T>,
    collider: &'a Collider<T>,
    pass: StepPass<'a, T>,
    spans: &'a [VectorSpan],
    stencil: PhantomData<L>,
}

impl<T: Real, L: VelocitySet, const FORCED: bool, const INLINED: bool> Kernel
    for DenseUpdate<'_, T, L, FORCED, INLINED>
{
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { sweep, collider, pass, spans, .. } = self;
        let lanes = Native::<T, S>::LEN;
        let pattern = |span: &VectorSpan| &sweep.schedule.patterns[span.pattern as usize];
        let is_stretched = |span: &VectorSpan| match has_avx512::<S, T>() {
            true => span.pattern == OPEN,
            false => pattern(span).fluid.count_ones() as usize == lanes && !pattern(span).has_cuts,
        };
        let vectors = |span: &VectorSpan| {
            let start = pass.populations.wrapping_add(span.start);
            (0..span.vectors as usize).map(move |nth| start.wrapping_add(nth * lanes))
        };
        let is_joined = |one: &VectorSpan, next: &VectorSpan| {
            one.start + one.vectors as usize * lanes == next.start
                && is_stretched(one)
                && is_stretched(next)
        };
        for joined in spans.chunk_by(is_joined) {
            let first = &joined[0];
            if !is_stretched(first) {
                for nth in 0..first.vectors as usize {
                    // SAFETY: the pattern's fluid lanes are owned fluid cells.
                    unsafe { self.update_masked(simd, pattern(first), first.start + nth * lanes) };
                }
                continue;
            }
            let stretch = VectorRun {
                cells: pass.populations.wrapping_add(first.start),
                slots: &sweep.open_slots,
                vectors: joined.iter().map(|span| span.vectors as usize).sum(),
                place: first.start,
            };
            // SAFETY: every lane is an owned fluid cell, so all its slots are stored, and no other
            // cell uses the open slot of a link that is not open.
            unsafe {
                if has_avx512::<S, T>() {
                    if INLINED {
                        stretch.collide_singly::<S, L, FORCED>(simd, &collider.rates, &pass);
                    } else {
                        collider.collide(&stretch, &pass);
                    }
                    continue;
                }
                let has_loans = joined.iter().any(|span| span.pattern != OPEN);
                if has_loans {
                    sweep.copy_loans::<L, true>(joined, pass.populations, lanes);
                }
                if INLINED {
                    stretch.collide_in_batches::<S, L, FORCED, true>(simd, &collider.rates, &pass);
                } else {
                    collider.collide(&stretch, &pass);
                }
                for span in joined.iter().filter(|span| span.pattern != OPEN) {
                    for cells in vectors(span) {
                        sweep.push::<S, L>(simd, pattern(span), cells);
                    }
                }
                if has_loans {
                    sweep.copy_loans::<L, false>(joined, pass.populations, lanes);
                }
            }
        }
    }
}

impl<T: Real> DenseSweep<T> {
    /// The lanes that the population `q` reaches from the other end of the row, and how far its
    /// slot there is from the open one.
    #[inline(always)]
    fn wrap<L: VelocitySet>(&self, pattern: &LanePattern, q: usize) -> (LaneMask, isize) {
        match L::VELOCITIES[q][0] {
            1 => (pattern.ends[0] & !pattern.bounced[q], self.row_len as isize),
            -1 => (pattern.ends[1] & !pattern.bounced[q], -(self.row_len as isize)),
            _ => (0, 0),
        }
    }

    /// Copies each population whose real slot is not its open one to that, or back from it. It is scalar
    /// code, so all collisions and instruction sets share it.
    ///
    /// # Safety
    /// Both slots of every lane of these spans are valid, and this thread's alone.
    #[inline(never)]
    unsafe fn copy_loans<L: VelocitySet, const LENDS: bool>(
        &self,
        spans: &[VectorSpan],
        populations: *mut T,
        lanes: usize,
    ) {
        // SAFETY: the caller's promise.
        let copy = |home: *mut T, open: *mut T| unsafe {
            if LENDS { *open = *home } else { *home = *open }
        };
        for span in spans.iter().filter(|span| span.pattern != OPEN) {
            for nth in 0..span.vectors as usize {
                let cells = populations.wrapping_add(span.start + nth * lanes);
                self.for_each_loan::<L>(
                    &self.schedule.patterns[span.pattern as usize],
                    cells,
                    copy,
                );
            }
        }
    }

    /// Calls `visit` with the real and the open slot of each link of a vector for which they differ.
    #[inline(always)]
    fn for_each_loan<L: VelocitySet>(
        &self,
        pattern: &LanePattern,
        cells: *mut T,
        visit: impl Fn(*mut T, *mut T),
    ) {
        for_each_velocity!(L, |q| {
            let (open, (wrapped, distance)) =
                (cells.wrapping_offset(self.open_slots[q]), self.wrap::<L>(pattern, q));
            let mut bounced = pattern.bounced[q];
            while bounced != 0 {
                let lane = bounced.trailing_zeros() as usize;
                visit(
                    cells.wrapping_offset(self.own_slots[q]).wrapping_add(lane),
                    open.wrapping_add(lane),
                );
                bounced &= bounced - 1;
            }
            if wrapped != 0 {
                let open = open.wrapping_add(wrapped.trailing_zeros() as usize);
                visit(open.wrapping_offset(distance), open);
            }
        });
    }

    /// Adds what moving walls give to the open slots of a whole vector.
    ///
    /// # Safety
    /// Those are valid, and this thread's alone.
    #[inline(always)]
    unsafe fn push<S: Simd, L: VelocitySet>(&self, simd: S, pattern: &LanePattern, cells: *mut T) {
        let Some(start) = pattern.pushes else { return };
        let tables = self.schedule.pushes[start as usize..].chunks(Native::<T, S>::LEN);
        for (&slot, pushes) in self.open_slots[..L::VELOCITIES.len()].iter().zip(tables) {
            let (at, pushes) =
                (cells.wrapping_offset(slot), Native::<T, S>::from_slice(simd, pushes));
            // SAFETY: the caller's promise.
            unsafe { T::store::<S>(T::load(simd, at) + pushes, at) };
        }
    }
}

impl<T: Real, L: VelocitySet, const FORCED: bool, const INLINED: bool>
    DenseUpdate<'_, T, L, FORCED, INLINED>
{
    /// The vector that starts at `place`. Lanes without fluid collide the fluid at rest, and store nothing.
    ///
    /// # Safety
    /// The slots that `pattern` gives its fluid lanes are valid, and this thread's alone.
    #[inline(always)]
    unsafe fn update_masked<S: Simd>(&self, simd: S, pattern: &LanePattern, place: usize) {
        let Self { sweep, collider, pass, .. } = self;
        let cells = pass.populations.wrapping_add(place);
        let (open_slot, own_slot) = (
            |q: usize| cells.wrapping_offset(sweep.open_slots[q]),
            |q: usize| cells.wrapping_offset(sweep.own_slots[q]),
        );
        let wrap = |q: usize| {
            let (wrapped, distance) = sweep.wrap::<L>(pattern, q);
            (wrapped, open_slot(q).wrapping_offset(distance))
        };
        let mut f: PopulationVectors<T, S> =
            [Native::<T, S>::splat(simd, T::default()); MOST_VELOCITIES];
        for_each_velocity!(L, |q| {
            let (bounced, (wrapped, far_slot)) = (pattern.bounced[q], wrap(q));
            prefetch(open_slot(q).wrapping_byte_add(PREFETCH_BYTES));
            // SAFETY: the caller's promise.
            unsafe {
                f[q] = T::load_lanes(simd, f[q], pattern.fluid ^ bounced ^ wrapped, open_slot(q));
                if wrapped != 0 {
                    f[q] = T::load_lanes(simd, f[q], wrapped, far_slot);
                }
                if bounced != 0 {
                    f[q] = T::load_lanes(simd, f[q], bounced, own_slot(q));
                }
            }
        });
        if INLINED {
            pass.watch::<S>(place, collide::<S, T, L, FORCED>(simd, &collider.rates, &mut f));
        } else {
            collider.collide_vector::<S, L>(&mut f, place, pass);
        }
        if let Some(start) = pattern.pushes {
            let lanes = Native::<T, S>::LEN;
            let pushes = &sweep.schedule.pushes[start as usize..][..lanes * L::VELOCITIES.len()];
            for_each_velocity!(L, |q| {
                f[opposite(q)] += Native::<T, S>::from_slice(simd, &pushes[q * lanes..][..lanes]);
            });
        }
        for_each_velocity!(L, |q| {
            let (bounced, (wrapped, far_slot)) = (pattern.bounced[q], wrap(q));
            // SAFETY: the caller's promise.
            unsafe {
                T::store_lanes(
                    simd,
                    f[opposite(q)],
                    pattern.fluid ^ bounced ^ wrapped,
                    open_slot(q),
                );
                if wrapped != 0 {
                    T::store_lanes(simd, f[opposite(q)], wrapped, far_slot);
                }
                if bounced != 0 {
                    T::store_lanes(simd, f[opposite(q)], bounced, own_slot(q));
                }
            }
        });
    }
}
