//! The hot loop of sparse storage. A group of cells is expanded from its [`links`](crate::storage)
//! into a buffer, collides there, and is compressed back.

use std::marker::PhantomData;
use std::ops::Range;

use haloflux_core::simd::{
    Kernel, LaneMask, Real, Simd, SimdBase, SimdLevel, SimdMask, Vector, prefetch,
};

use super::collision::{Populations, Rates, collide};
use super::{Pass, for_each_velocity};
use crate::model::{Fluid, Problem};
use crate::stencil::{MOST_VELOCITIES, Stencil, opposite, with_stencil};
use crate::storage::{GROUP, Links, Run};

type Mask<T, S> = <Vector<T, S> as SimdBase<S>>::Mask;

/// Both kinds of step over one chunk.
pub(crate) struct PackedSweep<T> {
    rates: Rates<T>,
    simd: SimdLevel,
    update: unsafe fn(&Self, &Links, Pass<T>, Range<usize>),
}

impl<T: Real> PackedSweep<T> {
    pub fn new(problem: &Problem, fluid: &Fluid, simd: SimdLevel) -> Self {
        let update = with_stencil!(problem.stencil, L => match fluid.is_forced() {
            true => Self::dispatch::<L, true>,
            false => Self::dispatch::<L, false>,
        });
        Self { rates: Rates::new(problem.stencil, fluid), simd, update }
    }

    /// Updates some fluid cells, by their numbers.
    ///
    /// # Safety
    /// The populations have the layout of `links`, which are of this sweep's stencil, and nothing
    /// else uses these cells' slots meanwhile.
    pub unsafe fn run(&self, links: &Links, pass: Pass<T>, cells: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { (self.update)(self, links, pass, cells) }
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn dispatch<L: Stencil, const FORCED: bool>(
        &self,
        links: &Links,
        pass: Pass<T>,
        cells: Range<usize>,
    ) {
        self.simd.run(Update::<T, L, FORCED> {
            rates: &self.rates,
            links,
            pass,
            cells,
            stencil: PhantomData,
        });
    }
}

/// Made only by [`PackedSweep::dispatch`], whose promises it relies on.
struct Update<'a, T, L, const FORCED: bool> {
    rates: &'a Rates<T>,
    links: &'a Links,
    pass: Pass<'a, T>,
    cells: Range<usize>,
    stencil: PhantomData<L>,
}

/// What is in the slot for each velocity, of each cell of a group.
#[repr(align(64))]
struct Buffer<T>([[T; GROUP]; MOST_VELOCITIES]);

impl<T: Real, L: Stencil, const FORCED: bool> Kernel for Update<'_, T, L, FORCED> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (Self { rates, links, pass, cells, .. }, lanes) = (self, Vector::<T, S>::LEN);
        let mut cells = cells.clone();
        let Buffer(buffer) = &mut Buffer([[T::default(); GROUP]; MOST_VELOCITIES]);
        let (mut listed, mut pushes) =
            (links.listed_from(cells.start), links.pushes_from(cells.start));
        while !cells.is_empty() {
            let first = cells.start / GROUP * GROUP;
            let part = cells.start..cells.end.min(first + GROUP);
            let vectors = (part.start - first) / lanes..(part.end - first).div_ceil(lanes);
            let own_listed = listed
                .split_off(..listed.iter().take_while(|link| link.cell < part.end).count())
                .unwrap_or_default();
            let own_pushes = pushes
                .split_off(..pushes.iter().take_while(|push| push.cell < part.end).count())
                .unwrap_or_default();

            for (q, slots) in buffer[..L::VELOCITIES.len()].iter_mut().enumerate() {
                // SAFETY: the runs hold one slot for each of their cells, which are this thread's.
                unsafe {
                    expand(
                        simd,
                        pass.populations,
                        &mut links.runs(pass.parity, q, part.clone()),
                        vectors.clone(),
                        slots,
                    )
                };
            }
            for link in own_listed {
                // SAFETY: it is the slot of one of these cells.
                buffer[link.q][link.cell - first] =
                    unsafe { *pass.populations.add(link.slots[pass.parity as usize]) };
            }
            for start in vectors.clone().map(|vector| vector * lanes) {
                let mut f: Populations<T, S> =
                    [Vector::<T, S>::splat(simd, T::default()); MOST_VELOCITIES];
                for_each_velocity!(L, |q| {
                    f[q] = Vector::<T, S>::from_slice(simd, &buffer[q][start..start + lanes]);
                });
                pass.watch::<S>(first + start, collide::<S, T, L, FORCED>(simd, rates, &mut f));
                for_each_velocity!(L, |q| {
                    f[opposite(q)].store_slice(&mut buffer[q][start..start + lanes]);
                });
            }
            for push in own_pushes {
                buffer[push.q][push.cell - first] += T::from_f64(push.amount);
            }
            for link in own_listed {
                // SAFETY: as above.
                unsafe {
                    *pass.populations.add(link.slots[pass.parity as usize]) =
                        buffer[link.q][link.cell - first]
                };
            }
            for (q, slots) in buffer[..L::VELOCITIES.len()].iter().enumerate() {
                // SAFETY: as above.
                unsafe {
                    compress(
                        simd,
                        pass.populations,
                        &mut links.runs(pass.parity, q, part.clone()),
                        vectors.clone(),
                        slots,
                    )
                };
            }
            cells.start = part.end;
        }
    }
}

/// The cells of a run in one vector, and as many of the lowest lanes.
#[inline(always)]
fn lanes_of<S: Simd, T: Real>(simd: S, run: &Run, vector: usize) -> (Mask<T, S>, LaneMask, usize) {
    let lanes = Vector::<T, S>::LEN;
    let bits = run.cells >> (vector * lanes) & ((1 << lanes) - 1);
    let count = bits.count_ones() as usize;
    (Mask::<T, S>::from_bitmask(simd, bits), ((1_u32 << count) - 1) as LaneMask, count)
}

/// Lanes of neither run get zero, and so collide the fluid at rest.
///
/// # Safety
/// The slots of the runs are valid to read.
#[inline(always)]
unsafe fn expand<S: Simd, T: Real>(
    simd: S,
    populations: *const T,
    runs: &mut [Run; 2],
    vectors: Range<usize>,
    slots: &mut [T; GROUP],
) {
    let (lanes, zeros) = (Vector::<T, S>::LEN, Vector::<T, S>::splat(simd, T::default()));
    for vector in vectors {
        let mut values = zeros;
        for run in &mut *runs {
            let ((mask, lowest, count), at) =
                (lanes_of::<S, T>(simd, run, vector), populations.wrapping_add(run.start));
            // The hardware cannot follow 37 streams.
            prefetch(at.wrapping_add(GROUP));
            // SAFETY: the caller's promise.
            values = unsafe { T::load_lanes(simd, zeros, lowest, at) }.expand_merge(mask, values);
            run.start += count;
        }
        values.store_slice(&mut slots[vector * lanes..][..lanes]);
    }
}

/// # Safety
/// The slots of the runs are valid to write.
#[inline(always)]
unsafe fn compress<S: Simd, T: Real>(
    simd: S,
    populations: *mut T,
    runs: &mut [Run; 2],
    vectors: Range<usize>,
    slots: &[T; GROUP],
) {
    let lanes = Vector::<T, S>::LEN;
    for vector in vectors {
        let values = Vector::<T, S>::from_slice(simd, &slots[vector * lanes..][..lanes]);
        for run in &mut *runs {
            let (mask, lowest, count) = lanes_of::<S, T>(simd, run, vector);
            // SAFETY: the caller's promise.
            unsafe {
                T::store_lanes(
                    simd,
                    values.compress(mask),
                    lowest,
                    populations.wrapping_add(run.start),
                )
            };
            run.start += count;
        }
    }
}
