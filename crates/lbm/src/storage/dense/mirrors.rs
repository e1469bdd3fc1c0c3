//! The slots of the links off a [mirror](crate::setup::mirrors) in dense storage, for those who read them.

use haloflux_core::grid::{Layout, Region};

use crate::model::ByRow;
use crate::model::streaming::RowEnds;
use crate::storage::rank_setup::RankSetup;

/// The links of one velocity, for some cells that follow one another.
#[derive(Clone, Copy, Debug)]
struct MirrorLink {
    q: usize,
    first_x: i64,
    len: usize,
    real: usize,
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
                let real = offset(component, source);
                match links.entries[earlier..].last_mut() {
                    Some(last) if (last.q, last.real + last.len) == (q, real) => last.len += 1,
                    _ => links.push(cell, MirrorLink { q, first_x: cell[0], len: 1, real }),
                }
            }
        }
        Self(links)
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
