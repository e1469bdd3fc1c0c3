//! A step in sparse storage. A group of cells is expanded from its [`links`](super::links)
//! into a buffer, collides there, and is compressed back.

use std::ops::Range;

use haloflux_core::simd::{Kernel, Native, Real, Simd, SimdBase};

use super::links::SparseLinks;
use super::shuffle::Shuffle;
use crate::collision::{Collider, StepPass, VectorRun, slots_every};
use crate::model::stencil::MOST_VELOCITIES;
use crate::storage::rank_setup::GROUP;

/// Updates some fluid cells, by their numbers.
///
/// # Safety
/// The populations have the layout of `links`, which are of the collider's stencil, and nothing
/// else uses these cells' slots meanwhile.
pub(super) unsafe fn update<T: Real>(
    collider: &Collider<T>,
    links: &SparseLinks,
    pass: &StepPass<T>,
    cells: Range<usize>,
) {
    if !cells.is_empty() {
        collider.simd.run(PackedUpdate { collider, links, pass, cells });
    }
}

/// Made only by [`update`], whose promises it relies on.
struct PackedUpdate<'a, T> {
    collider: &'a Collider<T>,
    links: &'a SparseLinks,
    pass: &'a StepPass<'a, T>,
    cells: Range<usize>,
}

/// What is in the slot for each velocity, of each cell of a group.
#[repr(align(64))]
struct GroupBuffer<T>([[T; GROUP]; MOST_VELOCITIES]);

impl<T: Real> Kernel for PackedUpdate<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { collider, links, pass, cells: Range { start: mut first, end } } = self;
        let GroupBuffer(buffer) = &mut GroupBuffer([[T::default(); GROUP]; MOST_VELOCITIES]);
        let copies = &mut [[T::default(); 2 * GROUP]; 2];
        let slots_from = |q, cell| {
            links.starts_from(pass.parity, q, cell).map(|slot| pass.populations.wrapping_add(slot))
        };
        let mut shuffles =
            [Shuffle::new([pass.populations; 2], [pass.populations; 2]); MOST_VELOCITIES];
        let shuffles = &mut shuffles[..links.velocities];
        for (q, shuffle) in shuffles.iter_mut().enumerate() {
            *shuffle = Shuffle::new(slots_from(q, first), slots_from(q, end));
        }
        let (mut listed, mut pushes) = (links.listed_from(first), links.pushes_from(first));
        while first < end {
            let part = first..end.min((first + 1).next_multiple_of(GROUP));
            let own_listed = listed
                .split_off(..listed.iter().take_while(|link| link.cell < part.end).count())
                .unwrap_or_default();
            let own_pushes = pushes
                .split_off(..pushes.iter().take_while(|push| push.cell < part.end).count())
                .unwrap_or_default();

            for ((shuffle, slots), open) in
                shuffles.iter_mut().zip(&mut *buffer).zip(links.open_links(part.clone()))
            {
                // SAFETY: the runs hold one slot for each of this thread's cells.
                unsafe { shuffle.expand(simd, (open, part.len()), copies, slots) };
            }
            for link in own_listed {
                // SAFETY: it is the slot of one of these cells.
                buffer[link.q][link.cell - first] =
                    unsafe { *pass.populations.add(link.slots[pass.parity as usize]) };
            }
            let run = VectorRun {
                cells: buffer.as_flattened_mut().as_mut_ptr(),
                slots: const { &slots_every(GROUP) },
                vectors: part.len().div_ceil(Native::<T, S>::LEN),
                place: first,
                ahead: 0,
            };
            // SAFETY: the slots lie in the buffer.
            unsafe { collider.collide(&run, pass) };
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
                unsafe { shuffle.compress(simd, copies, slots) };
            }
            first = part.end;
        }
    }
}
