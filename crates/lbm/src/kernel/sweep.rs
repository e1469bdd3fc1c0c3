//! The hot loop of dense storage. Threads share the populations through a raw pointer, which is sound because no
//! two cells share a slot (see [`streaming`](crate::streaming)) and no cell is scheduled twice.

use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::Range;

use haloflux_core::grid::{Field, Layout};
use haloflux_core::simd::{Kernel, Real, Simd, SimdBase, SimdLevel, Vector, prefetch};

use super::collision::{Populations, Rates, collide};
use super::schedule::{OPEN, Pattern, Planner, Schedule, Span};
use super::{Pass, for_each_velocity};
use crate::model::{Fluid, Problem};
use crate::stencil::{MOST_VELOCITIES, Stencil, opposite, with_stencil};
use crate::streaming::{Parity, Rows};

/// How far ahead each stream is fetched. The hardware loses track of 19 streams, above all of the
/// unaligned ones, and this makes a streaming step a third faster.
const PREFETCH_BYTES: usize = 384;

/// One kind of step over one chunk.
pub(crate) struct Sweep<T> {
    schedule: Schedule<T>,
    rates: Rates<T>,
    /// From a cell's offset to its slot for each velocity, if the link is open.
    open_slots: [isize; MOST_VELOCITIES],
    /// The same, if it is not.
    own_slots: [isize; MOST_VELOCITIES],
    /// From one end of a row to the other.
    row_len: usize,
    simd: SimdLevel,
    update: unsafe fn(&Self, Pass<T>, &[Span]),
}

impl<T: Real> Sweep<T> {
    /// `layout` and `solid` cover the same cells, each with a layer of ghosts.
    pub fn new(
        problem: &Problem,
        fluid: &Fluid,
        solid: &Field<u8>,
        layout: &Layout,
        rows: Rows,
        parity: Parity,
        simd: SimdLevel,
    ) -> Self {
        let velocities = problem.stencil.velocities();
        assert!(
            layout.stored() == solid.layout().stored() && layout.components() == velocities.len()
        );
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
            schedule: Planner { problem, solid, layout, parity, lanes: simd.lanes::<T>(), rows }
                .plan(),
            rates: Rates::new(problem.stencil, fluid),
            open_slots: slots(parity),
            own_slots: slots(Parity::Local),
            row_len: layout.owned().shape()[0],

            simd,
            update: with_stencil!(problem.stencil, L => match fluid.is_forced() {
                true => Self::dispatch::<L, true>,
                false => Self::dispatch::<L, false>,
            }),
        }
    }

    /// Updates some rows, numbered as in the chunk.
    ///
    /// # Safety
    /// The populations have this sweep's layout, and nothing else uses these cells' slots meanwhile.
    pub unsafe fn run(&self, pass: Pass<T>, rows: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { (self.update)(self, pass, self.schedule.spans(rows)) }
    }

    /// # Safety
    /// `spans` are of this sweep's schedule, and nothing else uses their cells' slots meanwhile.
    unsafe fn dispatch<L: Stencil, const FORCED: bool>(&self, pass: Pass<T>, spans: &[Span]) {
        self.simd.run(Update::<T, L, FORCED> { sweep: self, pass, spans, stencil: PhantomData });
    }
}

/// Made only by [`Sweep::dispatch`], whose promises it relies on.
struct Update<'a, T, L, const FORCED: bool> {
    sweep: &'a Sweep<T>,
    pass: Pass<'a, T>,
    spans: &'a [Span],
    stencil: PhantomData<L>,
}

impl<T: Real, L: Stencil, const FORCED: bool> Kernel for Update<'_, T, L, FORCED> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (Self { sweep, pass, spans, .. }, lanes) = (self, Vector::<T, S>::LEN);
        let mut ahead = Lookahead::new(pass.populations, spans, lanes);
        for span in spans {
            let places = (0..span.vectors as usize).map(|nth| span.start + nth * lanes);
            if span.pattern == OPEN {
                for place in places {
                    let cells = pass.populations.wrapping_add(place);
                    // SAFETY: every lane is an owned fluid cell, whose open slots are stored.
                    let excess =
                        unsafe { update_open::<S, T, L, FORCED>(simd, sweep, cells, ahead.next()) };
                    pass.watch::<S>(place, excess);
                }
            } else {
                let pattern = &sweep.schedule.patterns[span.pattern as usize];
                for place in places {
                    let cells = pass.populations.wrapping_add(place);
                    // SAFETY: the pattern's fluid lanes are owned fluid cells.
                    let excess = unsafe {
                        update_masked::<S, T, L, FORCED>(simd, sweep, pattern, cells, ahead.next())
                    };
                    pass.watch::<S>(place, excess);
                }
            }
        }
    }
}

/// Walks the same vectors as the kernel, a little ahead of it, so that solids are not fetched.
struct Lookahead<'a, T> {
    populations: *const T,
    spans: std::slice::Iter<'a, Span>,
    lanes: usize,
    offset: usize,
    vectors_left: u32,
}

impl<'a, T> Lookahead<'a, T> {
    #[inline(always)]
    fn new(populations: *const T, spans: &'a [Span], lanes: usize) -> Self {
        let mut ahead =
            Self { populations, spans: spans.iter(), lanes, offset: 0, vectors_left: 0 };
        for _ in 0..PREFETCH_BYTES / (lanes * size_of::<T>()) {
            ahead.next();
        }
        ahead
    }

    /// Past the last span it goes straight on, which is where the next task usually starts.
    #[inline(always)]
    fn next(&mut self) -> *const T {
        if self.vectors_left == 0 {
            let onward = (self.offset, u32::MAX);
            (self.offset, self.vectors_left) =
                self.spans.next().map_or(onward, |span| (span.start, span.vectors));
        }
        let cells = self.populations.wrapping_add(self.offset);
        (self.offset, self.vectors_left) = (self.offset + self.lanes, self.vectors_left - 1);
        cells
    }
}

/// # Safety
/// The open slots of every lane are valid, and this thread's alone.
#[inline(always)]
unsafe fn update_open<S: Simd, T: Real, L: Stencil, const FORCED: bool>(
    simd: S,
    sweep: &Sweep<T>,
    cells: *mut T,
    ahead: *const T,
) -> Vector<T, S> {
    let mut f: Populations<T, S> = [Vector::<T, S>::splat(simd, T::default()); MOST_VELOCITIES];
    for_each_velocity!(L, |q| {
        // SAFETY: the caller's promise.
        f[q] = unsafe { T::load(simd, cells.offset(sweep.open_slots[q])) };
        prefetch(ahead.wrapping_offset(sweep.open_slots[q]));
    });
    let excess = collide::<S, T, L, FORCED>(simd, &sweep.rates, &mut f);
    for_each_velocity!(L, |q| {
        // SAFETY: the caller's promise.
        unsafe { T::store::<S>(f[opposite(q)], cells.offset(sweep.open_slots[q])) };
    });
    excess
}

/// Lanes without fluid collide the fluid at rest, and store nothing.
///
/// # Safety
/// The slots that `pattern` gives its fluid lanes are valid, and this thread's alone.
#[inline(always)]
unsafe fn update_masked<S: Simd, T: Real, L: Stencil, const FORCED: bool>(
    simd: S,
    sweep: &Sweep<T>,
    pattern: &Pattern,
    cells: *mut T,
    ahead: *const T,
) -> Vector<T, S> {
    let (open_slot, own_slot) = (
        |q: usize| cells.wrapping_offset(sweep.open_slots[q]),
        |q: usize| cells.wrapping_offset(sweep.own_slots[q]),
    );
    // The lanes that a population reaches from the other end of the row, and its slot there.
    let wrap = |q: usize| match L::VELOCITIES[q][0] {
        1 => (pattern.ends[0] & !pattern.bounced[q], open_slot(q).wrapping_add(sweep.row_len)),
        -1 => (pattern.ends[1] & !pattern.bounced[q], open_slot(q).wrapping_sub(sweep.row_len)),
        _ => (0, cells),
    };
    let mut f: Populations<T, S> = [Vector::<T, S>::splat(simd, T::default()); MOST_VELOCITIES];
    for_each_velocity!(L, |q| {
        let (bounced, (wrapped, far_slot)) = (pattern.bounced[q], wrap(q));
        prefetch(ahead.wrapping_offset(sweep.open_slots[q]));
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
    let excess = collide::<S, T, L, FORCED>(simd, &sweep.rates, &mut f);
    if let Some(start) = pattern.pushes {
        let lanes = Vector::<T, S>::LEN;
        let pushes = &sweep.schedule.pushes[start as usize..][..lanes * L::VELOCITIES.len()];
        for_each_velocity!(L, |q| {
            f[opposite(q)] += Vector::<T, S>::from_slice(simd, &pushes[q * lanes..][..lanes]);
        });
    }
    for_each_velocity!(L, |q| {
        let (bounced, (wrapped, far_slot)) = (pattern.bounced[q], wrap(q));
        // SAFETY: the caller's promise.
        unsafe {
            T::store_lanes(simd, f[opposite(q)], pattern.fluid ^ bounced ^ wrapped, open_slot(q));
            if wrapped != 0 {
                T::store_lanes(simd, f[opposite(q)], wrapped, far_slot);
            }
            if bounced != 0 {
                T::store_lanes(simd, f[opposite(q)], bounced, own_slot(q));
            }
        }
    });
    excess
}
