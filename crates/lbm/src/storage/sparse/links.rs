//! Where the slots of the fluid cells lie when solids have none, found with no list of neighbours.
//!
//! Fluid cells are numbered in row order. The link along which the population q comes to a cell is
//!
//! - **open** if it starts in a fluid cell of the chunk,
//! - **closed** if it starts in a solid or is cut,
//! - **listed** if it crosses a side of the chunk, to a ghost, round a periodic row or off a mirror.
//!
//! The array of q holds the slots of its open links, then of its closed ones, then of its listed
//! ones, each in the order of their cells. A shift keeps that order, so the n-th open link of q is
//! the n-th of its opposite, seen from the other end. Both kinds of step therefore read each part
//! of each array from start to end, and one bit for each link says which part a cell takes from.
//! For that, a listed link also has a spare slot among the closed ones.

use std::collections::HashMap;
use std::ops::Range;

use haloflux_core::exchange::Plan;
use haloflux_core::grid::{Domain, FieldShape, Grid, Index, Layout, Region};
use haloflux_core::{Error, Result};

use crate::flags::{beyond_moving_walls, push};
use crate::model::FLUID;
use crate::model::stencil::{MOST_VELOCITIES, opposite};
use crate::model::streaming::{Parity, RowEnds};
use crate::storage::halo::Links;
use crate::storage::rank_setup::{GROUP, RankSetup};

/// One velocity's open links in one group.
#[derive(Clone, Copy, Debug, Default)]
struct LinkMasks {
    cells: u64,
    /// The open links in earlier groups.
    before: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Listed {
    pub cell: usize,
    pub q: usize,
    /// The one that each [`Parity`] uses.
    pub slots: [usize; 2],
}

/// What a moving wall adds to the slot of a closed link.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Push {
    pub cell: usize,
    pub q: usize,
    pub amount: f64,
}

#[derive(Debug, Default)]
pub(crate) struct SparseLinks {
    pub velocities: usize,
    /// The number of each row's first fluid cell, and then that of all.
    pub row_starts: Vec<usize>,
    /// By group, and then by velocity.
    words: Vec<LinkMasks>,
    /// For each parity and velocity, where the slots of the open links start, and of the closed ones.
    starts: [[[usize; 2]; MOST_VELOCITIES]; 2],
    /// Both in the order of their cells and velocities.
    listed: Vec<Listed>,
    pushes: Vec<Push>,
    /// Where the listed links of each group start.
    listed_starts: Vec<usize>,
}

impl SparseLinks {
    /// Gives the grid whose field of one value for each velocity holds the slots, and the exchange
    /// that comes before a streaming step.
    pub fn new<T>(setup: RankSetup, fetched: Links) -> Result<(Self, Grid, Plan)> {
        let stencil = setup.problem.stencil;
        let velocities = stencil.velocities().len();
        let mut links = Self { velocities, row_starts: vec![0], ..Self::default() };
        let (counts, crossing) = links.classify(setup);
        let dense = setup.grid.layout::<T>(stencil.dense_shape())?;
        let fluid_cells = links.row_starts[links.row_starts.len() - 1];
        let fetch = setup.dense_fetch(dense, Links::All)?;

        // Each listed link's own slot, and each ghost's, by where dense storage would have it.
        let (mut places, mut ends) = (HashMap::new(), counts.map(|[open, closed]| open + closed));
        let own = crossing.iter().map(|&(cell, q)| dense.offset(q, cell));
        for offset in own.chain(offsets(&fetch)) {
            places.entry(offset).or_insert_with(|| {
                let q = dense.component_at(offset);
                ends[q] += 1;
                (q, ends[q] - 1)
            });
        }
        let arrays = Domain::bounded(&[ends.into_iter().fold(1, usize::max)])
            .map_err(|_| Error::Input(format!("one rank has {fluid_cells} fluid cells, and sparse storage holds 2^30: use more ranks")))?;
        let arrays = Grid::alone(arrays)?;
        let layout = arrays.layout::<T>(FieldShape::vector(velocities))?;
        let relocate = |offset: usize| {
            let &(q, place) =
                places.get(&offset).expect("every link that leaves the chunk is exchanged");
            layout.offset(q, [place as i64, 0, 0])
        };
        links.place(setup, [dense, layout], &counts, &crossing, relocate);
        let fetch =
            if fetched == Links::All { fetch } else { setup.dense_fetch(dense, fetched)? };
        Ok((links, arrays, fetch.relocated(layout, relocate)?))
    }

    /// Where the slots of the open and of the closed links of `q` start, from this cell on. It may
    /// be the one after the last.
    #[inline]
    pub fn starts_from(&self, parity: Parity, q: usize, cell: usize) -> [usize; 2] {
        let (word, [open, closed]) =
            (&self.words[cell / GROUP * self.velocities + q], self.starts[parity as usize][q]);
        let open_before =
            word.before + (word.cells & ((1 << (cell % GROUP)) - 1)).count_ones() as usize;
        [open + open_before, closed + cell - open_before]
    }

    /// For each velocity, the open links of some cells of one group. The first has the lowest bit.
    #[inline(always)]
    pub fn open_links(&self, cells: Range<usize>) -> impl Iterator<Item = u64> {
        let words = &self.words[cells.start / GROUP * self.velocities..][..self.velocities];
        let (skipped, wanted) = (cells.start % GROUP, u64::MAX >> (GROUP - cells.len()));
        words.iter().map(move |word| word.cells >> skipped & wanted)
    }

    /// The listed links of this cell and of all later ones.
    pub fn listed_from(&self, cell: usize) -> &[Listed] {
        let later = &self.listed
            [self.listed_starts.get(cell / GROUP).copied().unwrap_or(self.listed.len())..];
        &later[later.iter().take_while(|link| link.cell < cell).count()..]
    }

    pub fn pushes_from(&self, cell: usize) -> &[Push] {
        &self.pushes[self.pushes.partition_point(|push| push.cell < cell)..]
    }

    /// Calls `visit` with each of `cells`, counted from the first, and its slot for `q`. For a listed
    /// link it is called twice: with the spare slot, and later with the real one.
    #[inline(always)]
    pub fn for_each_slot(
        &self,
        parity: Parity,
        q: usize,
        cells: Range<usize>,
        mut visit: impl FnMut(usize, usize),
    ) {
        let mut next = cells.start;
        while next < cells.end {
            let end = cells.end.min((next + 1).next_multiple_of(GROUP));
            let open = self.open_links(next..end).nth(q).expect("the stencil has the velocity");
            let runs = [open, !open & u64::MAX >> (GROUP - (end - next))];
            for (start, mut left) in self.starts_from(parity, q, next).into_iter().zip(runs) {
                for slot in start..start + left.count_ones() as usize {
                    visit(next + left.trailing_zeros() as usize - cells.start, slot);
                    left &= left - 1;
                }
            }
            next = end;
        }
        let listed = self.listed_from(cells.start).iter().take_while(|link| link.cell < cells.end);
        for link in listed.filter(|link| link.q == q) {
            visit(link.cell - cells.start, link.slots[parity as usize]);
        }
    }

    /// Numbers the cells and sorts their links. Gives each velocity's open and closed ones, and the
    /// cell and velocity of each listed one.
    fn classify(
        &mut self,
        setup @ RankSetup { grid, problem, solid, .. }: RankSetup,
    ) -> ([[usize; 2]; MOST_VELOCITIES], Vec<(Index, usize)>) {
        let (chunk, inland) = (grid.chunk().cells, beyond_moving_walls(problem));
        let (velocities, flags) = (problem.stencil.velocities(), setup.cells());
        let (mut counts, mut crossing, mut cell) = ([[0; 2]; MOST_VELOCITIES], Vec::new(), 0);
        for row in chunk.rows() {
            let sources: Vec<Region> =
                (0..velocities.len()).map(|q| row.shift(velocities[opposite(q)])).collect();
            let solids: Vec<&[u8]> = sources.iter().map(|&source| solid.row(0, source)).collect();
            for (x, index) in row.indices().enumerate().filter(|&(x, _)| solids[0][x] == FLUID) {
                let touches_mirror = problem.mirrors.touch(index);
                let cut = setup.cuts.links_of(index);
                if cell % GROUP == 0 {
                    let word = |counts: &[usize; 2]| LinkMasks { cells: 0, before: counts[0] };
                    self.listed_starts.push(self.listed.len());
                    self.words.extend(counts[..velocities.len()].iter().map(word));
                }
                let words = &mut self.words[cell / GROUP * velocities.len()..];
                for (q, word) in words.iter_mut().enumerate() {
                    let is_mirrored =
                        || touches_mirror && problem.mirrors.other_end(flags, index, q).is_some();
                    let is_closed =
                        q == 0 || cut >> q & 1 == 1 || solids[q][x] != FLUID && !is_mirrored();
                    let [start, y, z] = sources[q].lo;
                    let is_open = !is_closed && chunk.contains([start + x as i64, y, z]);
                    word.cells |= u64::from(is_open) << (cell % GROUP);
                    counts[q][usize::from(!is_open)] += 1;
                    if !is_open && !is_closed {
                        self.listed.push(Listed { cell, q, slots: [0; 2] });
                        crossing.push((index, q));
                    }
                    if is_closed && !inland.contains(index) {
                        let amount = push(problem, flags, index, q);
                        self.pushes.extend(amount.map(|amount| Push { cell, q, amount }));
                    }
                }
                cell += 1;
            }
            self.row_starts.push(cell);
        }
        // So that the cell after the last has a group too.
        self.words.extend(
            counts[..velocities.len()].iter().map(|&[before, _]| LinkMasks { cells: 0, before }),
        );
        (counts, crossing)
    }

    /// Sets where the runs and the listed links lie in `layout`, given where the slots of `dense` went.
    fn place(
        &mut self,
        setup: RankSetup,
        layouts: [Layout; 2],
        counts: &[[usize; 2]],
        crossing: &[(Index, usize)],
        relocate: impl Fn(usize) -> usize,
    ) {
        let ([dense, layout], velocities) = (layouts, setup.problem.stencil.velocities());
        for parity in [Parity::Local, Parity::Streaming] {
            for q in 0..self.velocities {
                assert_eq!(counts[q][0], counts[opposite(q)][0], "an open link has two ends");
                let [open, closed] =
                    [parity.slot(velocities, q).0, q].map(|array| layout.offset(array, [0; 3]));
                self.starts[parity as usize][q] = [open, closed + counts[q][0]];
            }
        }
        for (link, &(cell, q)) in self.listed.iter_mut().zip(crossing) {
            let (component, offset) = Parity::Streaming.slot(velocities, q);
            let straight = (Region::single(cell).shift(offset).lo, component);
            let (source, component) =
                setup.problem.mirrors.other_end(setup.cells(), cell, q).unwrap_or(straight);
            let source = RowEnds::of(setup.grid).stored_at(&dense, source);
            link.slots = [dense.offset(q, cell), dense.offset(component, source)].map(&relocate);
        }
    }
}

/// The offsets of every element that `plan` sends or receives.
fn offsets(plan: &Plan) -> impl Iterator<Item = usize> {
    let routes = plan.stages().iter().flat_map(|stage| stage.routes());
    routes
        .flat_map(|(_, route)| route.send.iter().chain(&route.receive))
        .flat_map(|segment| segment.selection.offsets())
}
