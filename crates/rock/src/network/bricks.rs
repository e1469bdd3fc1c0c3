//! The pore voxels in bricks, which follow Morton's curve and are shared evenly among the ranks.

use std::ops::Range;
use std::sync::Arc;

use haloflux_core::Result;
use haloflux_core::comm::{ByRank, IntOp, Rank, sparse_all_to_all};
use haloflux_core::grid::{Index, Region};
use haloflux_core::team::{PerThread, Shares};
use haloflux_core::tuning::Executor;
use haloflux_numerics::parts::{Loops, stretches};

use super::links::closed_links;
use super::quad::Quad;
use super::tile::{self, Shape, Tile, Voxel};
use crate::pores::Mask;

/// The voxels that a solve spans, and the axis that it is driven along.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub window: Region,
    pub axis: usize,
    /// Otherwise it is mirrored along that axis, and has walls beside it.
    pub is_periodic: bool,
}

/// A voxel of another brick, or an image of one, in a brick's tile.
#[derive(Clone, Copy)]
pub(super) struct Guest {
    /// Its place among this rank's voxels, or after those among the ones that ranks exchange.
    pub source: u32,
    pub place: u16,
    /// -1 beyond the low end of the driven axis, and 1 beyond the high end.
    pub end: i8,
}

/// Which bricks have pores, and which ranks have them. Every rank knows it.
pub(super) struct Atlas {
    pub span: Span,
    pub shape: Shape,
    /// All bricks, with or without pores.
    all: Region,
    /// The number of each along the curve.
    numbers: Vec<u32>,
    /// The first brick of each rank.
    firsts: Vec<usize>,
}

impl Atlas {
    fn brick_of(&self, cell: Index) -> (usize, Index) {
        let index = [0, 1, 2].map(|axis| cell[axis] - self.span.window.lo[axis]);
        let brick = [0, 1, 2].map(|axis| index[axis] / self.shape.edges[axis]);
        (
            self.all.row_number(brick) * self.all.shape()[0] + brick[0] as usize,
            [0, 1, 2].map(|axis| index[axis] - brick[axis] * self.shape.edges[axis]),
        )
    }

    /// The number of a pore's brick, and its place in that tile.
    pub fn locate(&self, cell: Index) -> (usize, usize) {
        let (brick, index) = self.brick_of(cell);
        (self.numbers[brick] as usize, self.shape.place_of(index))
    }

    pub fn owner(&self, brick: usize) -> Rank {
        self.firsts.partition_point(|&first| first <= brick) - 1
    }

    /// The pieces of a `row` that lie in one brick each.
    fn pieces(&self, row: Region) -> impl Iterator<Item = Region> + use<> {
        let (start, edge) = (self.span.window.lo[0], self.shape.edges[0]);
        let firsts = (row.lo[0] - (row.lo[0] - start) % edge..row.hi[0]).step_by(edge as usize);
        firsts.map(move |first| row.with_range(0, first..first + edge).intersect(&row))
    }
}

pub(super) struct Bricks {
    pub shape: Shape,
    pub span: Span,
    /// A part is a brick.
    pub loops: Arc<Loops>,
    pub voxels: Vec<Voxel>,
    /// The low corner of each, and the number of the first.
    pub corners: Vec<Index>,
    pub first: usize,
    pub guests: Vec<Guest>,
    pub guests_of: Vec<Range<usize>>,
    tiles: PerThread<[Box<Tile>; 2]>,
}

/// One brick, with a thread's tiles.
pub(super) struct Brick<'b> {
    pub nth: usize,
    pub shape: Shape,
    pub voxels: &'b [Voxel],
    guests: &'b [Guest],
    /// Its places in the arrays of all voxels, and of all guests.
    pub own: Range<usize>,
    pub visiting: Range<usize>,
}

fn morton(brick: Index) -> u64 {
    (0..63).map(|bit| (brick[bit % 3] as u64 >> (bit / 3) & 1) << bit).sum()
}

impl Bricks {
    /// Collective. The bricks of the voxels of a `mask`, which lie in the `span`. They have no guests yet.
    pub fn new(on: &Executor, mask: &Mask, span: Span) -> Result<(Self, Atlas)> {
        let (comm, shape) = (on.comm, Shape::new(mask.grid().domain().dimensions()));
        let all = Region::from_shape(span.window.shape()).coarsened(shape.edges);
        let mut atlas = Atlas { span, shape, all, numbers: vec![0; all.len()], firsts: Vec::new() };
        let (rows, mut counts) =
            (span.window.intersect(&mask.grid().chunk().cells), vec![0; all.len()]);
        for piece in rows.rows().flat_map(|row| atlas.pieces(row)) {
            counts[atlas.brick_of(piece.lo).0] +=
                mask.row(piece).iter().map(|&own| i64::from(own)).sum::<i64>();
        }
        comm.all_reduce(&mut counts, IntOp::Sum)?;
        let mut filled = Vec::from_iter(
            all.indices()
                .zip(0..)
                .filter(|own| counts[own.1] > 0)
                .map(|(brick, nth)| (morton(brick), nth, brick)),
        );
        filled.sort_unstable();
        (0..).zip(&filled).for_each(|(number, own)| atlas.numbers[own.1] = number);
        let spans = stretches(filled.iter().map(|own| counts[own.1] as usize));
        let total = spans.last().map_or(0, |own| own.end);
        let first_of = |rank: usize| {
            spans.partition_point(|own| (own.start + own.end) * comm.size() < 2 * total * rank)
        };
        atlas.firsts = (0..comm.size()).map(first_of).collect();
        let own = first_of(comm.rank())..first_of(comm.rank() + 1);

        let (mut leaving, mut around, mut closed) =
            (ByRank::<Vec<u64>>::default(), Default::default(), Vec::new());
        let sides = (span.window, [0, 1, 2].map(|axis| axis == span.axis && !span.is_periodic));
        for row in rows.rows().filter(|&row| mask.row(row).contains(&1)) {
            mask.rows_around(row, sides, &mut around);
            closed_links(&around, &mut closed);
            for piece in atlas.pieces(row).filter(|&piece| mask.row(piece).contains(&1)) {
                let ((brick, first), closed) =
                    (atlas.locate(piece.lo), &closed[(piece.lo[0] - row.lo[0]) as usize..]);
                let pores = (first..).zip(closed).zip(mask.row(piece)).filter(|own| *own.1 == 1);
                let key = |((place, &closed), _)| {
                    (brick as u64) << Voxel::BITS
                        | u64::from(Voxel::new(place, closed).to_sortable())
                };
                leaving.entry(atlas.owner(brick)).extend(pores.map(key));
            }
        }
        let mut keys = Vec::from_iter(sparse_all_to_all(comm, leaving)?.into_values().flatten());
        keys.sort_unstable();
        let corner = |own: &(_, _, Index)| {
            [0, 1, 2].map(|axis| span.window.lo[axis] + own.2[axis] * shape.edges[axis])
        };
        let bricks = Self {
            loops: Arc::new(Loops::new(on, stretches(spans[own.clone()].iter().map(Range::len)))),
            voxels: keys.iter().map(|&key| Voxel::of_sortable(key as u32)).collect(),
            corners: filled[own.clone()].iter().map(corner).collect(),
            first: own.start,
            guests: Vec::new(),
            guests_of: Vec::new(),
            tiles: PerThread::new(&on.team, || [tile::blank(), tile::blank()]),
            shape,
            span,
        };
        Ok((bricks, atlas))
    }

    /// Where a voxel of the `nth` brick lies in the sample.
    #[inline]
    pub fn cell_at(&self, nth: usize, place: usize) -> Index {
        let index = self.shape.index_at(place);
        [0, 1, 2].map(|axis| self.corners[nth][axis] + index[axis])
    }

    /// Calls `work` with each brick, two tiles, and its part of `values`, whose parts have these `spans`.
    pub fn write_spans<T: Send>(
        &self,
        values: &mut [T],
        spans: &[Range<usize>],
        work: impl Fn(Brick, [&mut Tile; 2], &mut [T]) + Sync,
    ) {
        let values = Shares::new(values, spans.iter().cloned());
        self.loops.each(
            #[inline(always)]
            |thread, nth| {
                let (own, visiting) = (self.loops.parts[nth].clone(), self.guests_of[nth].clone());
                let brick = Brick {
                    nth,
                    shape: self.shape,
                    voxels: &self.voxels[own.clone()],
                    guests: &self.guests[visiting.clone()],
                    own,
                    visiting,
                };
                let [one, other] = &mut *self.tiles.of(thread);
                work(brick, [one, other], values.take(nth));
            },
        );
    }

    /// As [`write_spans`](Self::write_spans), for a value at each voxel.
    pub fn write<T: Send>(
        &self,
        values: &mut [T],
        work: impl Fn(Brick, [&mut Tile; 2], &mut [T]) + Sync,
    ) {
        self.write_spans(values, &self.loops.parts, work);
    }
}

impl Brick<'_> {
    /// Lays the values of its voxels and of its guests out in a `tile`.
    #[inline(always)]
    pub fn lay_out(
        &self,
        tile: &mut Tile,
        own: impl Iterator<Item = Quad>,
        guests: impl Iterator<Item = Quad>,
    ) {
        self.voxels.iter().zip(own).for_each(|(voxel, value)| tile[voxel.place()] = value);
        self.guests
            .iter()
            .zip(guests)
            .for_each(|(guest, value)| tile[usize::from(guest.place) % tile.len()] = value);
    }

    /// As [`lay_out`](Self::lay_out), from its own `values` and from the `halo` of all bricks.
    #[inline(always)]
    pub fn load(&self, tile: &mut Tile, values: &[Quad], halo: &[Quad]) {
        self.lay_out(tile, values.iter().copied(), halo[self.visiting.clone()].iter().copied());
    }
}
