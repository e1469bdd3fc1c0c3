//! A step in sparse storage. A group of cells is expanded from its [`links`](super::links)
//! into a buffer, collides there, and is compressed back.

use std::marker::PhantomData;
use std::ops::Range;

use haloflux_core::simd::{Kernel, Native, Real, Simd, SimdBase};

use super::links::SparseLinks;
use super::shuffle::Shuffle;
use crate::collision::{Collider, StepPass, VectorRun, slots_every};
use crate::model::stencil::{MOST_VELOCITIES, VelocitySet};
use crate::storage::rank_setup::{GROUP, RankSetup, with_route};

/// Both kinds of step over one chunk.
pub(crate) struct PackedSweep<T> {
    collider: Collider<T>,
    update: unsafe fn(&Self, &SparseLinks, StepPass<T>, Range<usize>),
}

impl<T: Real> PackedSweep<T> {
    pub fn new(setup: RankSetup, collider: Collider<T>) -> Self {
        Self { collider, update: with_route!(setup, Self::dispatch) }
    }

    /// Updates some fluid cells, by their numbers.
    ///
    /// # Safety
    /// The populations have the layout of `links`, which are of this sweep's stencil, and nothing
    /// else uses these cells' slots meanwhile.
    pub unsafe fn run(&self, links: &SparseLinks, pass: StepPass<T>, cells: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { (self.update)(self, links, pass, cells) }
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn dispatch<L: VelocitySet, const FORCED: bool, const INLINED: bool>(
        &self,
        links: &SparseLinks,
        pass: StepPass<T>,
        cells: Range<usize>,
    ) {
        let (collider, stencil) = (&self.collider, PhantomData);
        let update =
            PackedUpdate::<T, L, FORCED, INLINED> { collider, links, pass, cells, stencil };
        collider.simd.run(update);
    }
}

/// Made only by [`PackedSweep::dispatch`], whose promises it relies on.
struct PackedUpdate<'a, T, L, const FORCED: bool, const INLINED: bool> {
    collider: &'a Collider<T>,
    links: &'a SparseLinks,
    pass: StepPass<'a, T>,
    cells: Range<usize>,
    stencil: PhantomData<L>,
}

/// What is in the slot for each velocity, of each cell of a group.
#[repr(align(64))]
struct GroupBuffer<T>([[T; GROUP]; MOST_VELOCITIES]);

impl<T: Real, L: VelocitySet, const FORCED: bool, const INLINED: bool> Kernel
    for PackedUpdate<'_, T, L, FORCED, INLINED>
{
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (Self { collider, links, pass, cells, .. }, lanes) = (self, Native::<T, S>::LEN);
        let mut cells = cells.clone();
        let GroupBuffer(buffer) = &mut GroupBuffer([[T::default(); GROUP]; MOST_VELOCITIES]);
        let shuffles = &mut [Shuffle::EMPTY; MOST_VELOCITIES][..L::VELOCITIES.len()];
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

            for (q, (shuffle, slots)) in shuffles.iter_mut().zip(&mut *buffer).enumerate() {
                let runs = links.runs(pass.parity, q, part.clone());
                // SAFETY: the runs hold one slot for each of their cells, which are this thread's.
                unsafe { shuffle.expand(simd, pass.populations, runs, vectors.clone(), slots) };
            }
            for link in own_listed {
                // SAFETY: it is the slot of one of these cells.
                buffer[link.q][link.cell - first] =
                    unsafe { *pass.populations.add(link.slots[pass.parity as usize]) };
            }
            let stretch = VectorRun {
                cells: buffer.as_flattened_mut()[vectors.start * lanes..].as_mut_ptr(),
                slots: const { &slots_every(GROUP) },
                vectors: vectors.len(),
                place: first + vectors.start * lanes,
            };
            // SAFETY: the slots lie in the buffer.
            unsafe {
                if INLINED {
                    stretch.collide_in_batches::<S, L, FORCED, false>(simd, &collider.rates, &pass);
                } else {
                    collider.collide(&stretch, &pass);
                }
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
            for (shuffle, slots) in shuffles.iter().zip(&*buffer) {
                // SAFETY: as above.
                unsafe { shuffle.compress(simd, pass.populations, vectors.clone(), slots) };
            }
            cells.start = part.end;
        }
    }
}
