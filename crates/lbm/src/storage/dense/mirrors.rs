//! Links off a [mirror](crate::setup::mirrors) in dense storage. The kernel takes them for open. Their open
//! slots lie in ghosts that nothing else uses, and are lent the populations for the step.

use std::ops::Range;
use std::ptr::copy_nonoverlapping;

use haloflux_core::grid::{Layout, Region};

use crate::model::ByRow;
use crate::model::streaming::{Parity, RowEnds};
use crate::storage::rank_setup::RankSetup;

/// The links of one velocity, for some cells that follow one another.
#[derive(Clone, Copy, Debug)]
pub(super) struct MirrorLink {
    q: usize,
    first_x: i64,
    len: usize,
    real: usize,
    open: usize,
}

pub(super) struct MirrorLinks(ByRow<MirrorLink>);

impl MirrorLinks {
    pub fn new(setup @ RankSetup { problem, grid, .. }: RankSetup, layout: &Layout) -> Self {
        let mut links = ByRow::<MirrorLink>::new(layout.owned());
        let offset =
            |component, cell| layout.offset(component, RowEnds::of(grid).stored_at(layout, cell));
        for row in layout.owned().rows() {
            let earlier = links.entries.len();
            for (cell, q, (source, component)) in problem.mirrors.links(setup.cells(), row) {
                let (open, shift) = Parity::Streaming.slot(problem.stencil.velocities(), q);
                let real = offset(component, source);
                let open = offset(open, Region::single(cell).shift(shift).lo);
                let next = |link: &MirrorLink| (link.q, link.real + link.len, link.open + link.len);
                match links.entries[earlier..].last_mut() {
                    Some(last) if next(last) == (q, real, open) => last.len += 1,
                    _ => links.push(cell, MirrorLink { q, first_x: cell[0], len: 1, real, open }),
                }
            }
        }
        Self(links)
    }

    pub fn of_rows(&self, rows: Range<usize>) -> &[MirrorLink] {
        self.0.of_rows(rows)
    }

    /// Each cell of a row whose link for `q` is one, counted from the first, and its real slot.
    pub fn slots(&self, q: usize, row: Region) -> impl Iterator<Item = (usize, usize)> {
        let own = self.0.of_row_of(row.lo).iter().filter(move |link| link.q == q);
        own.flat_map(move |&MirrorLink { first_x, len, real, .. }| {
            let cells = first_x.max(row.lo[0])..(first_x + len as i64).min(row.hi[0]);
            cells.map(move |x| ((x - row.lo[0]) as usize, real + (x - first_x) as usize))
        })
    }
}

impl MirrorLink {
    /// # Safety
    /// The populations have the layout that it was made for, and its slots are this thread's alone.
    #[inline]
    pub unsafe fn lend<T>(&self, populations: *mut T) {
        // SAFETY: the caller's promise. The two runs lie in different layers.
        unsafe {
            copy_nonoverlapping(populations.add(self.real), populations.add(self.open), self.len)
        }
    }

    /// # Safety
    /// As for [`lend`](Self::lend).
    #[inline]
    pub unsafe fn take_back<T>(&self, populations: *mut T) {
        // SAFETY: as there.
        unsafe {
            copy_nonoverlapping(populations.add(self.open), populations.add(self.real), self.len)
        }
    }
}
