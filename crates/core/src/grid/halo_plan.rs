//! Turns a halo into a plan. Boxes and chunks are both products of ranges, so each axis is solved
//! alone, and every product of three pieces is one segment of a message.

use std::array::from_fn;
use std::ops::Range;

use crate::comm::Rank;
use crate::exchange::{Plan, Segment, Stage};
use crate::geometry::{Chunk, Decomposition, Diagonals, Halo, Index, Layout, Region};
use crate::selection::Selection;
use crate::sorting::sort_by;
use crate::{Error, Result};

/// What an axis does in one stage.
#[derive(Clone, Copy, PartialEq)]
enum AxisUse {
    /// An earlier stage filled its ghosts, which now travel on.
    Filled,
    /// This stage fills its ghosts.
    Active,
    /// A later stage will.
    Pending,
}

/// A range along one axis that one part reads and one part owns.
struct SharedRange {
    reader: usize,
    owner: usize,
    /// In the reader's indices, which run past a periodic side.
    range: Range<i64>,
    /// The reader's index less the owner's: a whole number of periods.
    shift: i64,
}

/// `view` turns the split of a field's points into the one that the plan is for.
pub(super) fn build(
    (cells, view): (&Decomposition, fn(Decomposition) -> Decomposition),
    chunk: &Chunk,
    halo: &dyn Halo,
    diagonals: Diagonals,
    layouts: &[Layout],
) -> Result<Plan> {
    let schedule =
        schedule(cells.parts(), if cells.is_jagged() { Diagonals::Direct } else { diagonals });
    let mut stages = vec![Stage::default(); schedule.len()];
    for (slot, layout) in layouts.iter().enumerate() {
        let points = view(cells.staggered(layout.shape().staggering));
        if points.chunk(chunk.rank).cells != layout.owned() {
            return Err(Error::Misuse(format!("field {slot} belongs to another grid")));
        }
        for component in 0..layout.components() {
            for reach in halo.reach(component) {
                let reach =
                    (layout.dimensions()..3).fold(reach, |r, axis| r.with_range(axis, 0..1));
                let depth = layout.shape().ghosts;
                if !Region::single([0; 3]).grow([depth as i64; 3]).covers(&reach) {
                    return Err(Error::Misuse(format!(
                        "the halo reaches past the {depth} ghost layers of field {slot}"
                    )));
                }
                let reading = ReadBox { points: &points, halo, layout, slot, component, reach };
                if points.is_jagged() {
                    reading.add_by_boxes(&mut stages[0], chunk.rank);
                    continue;
                }
                for (stage, roles) in stages.iter_mut().zip(&schedule) {
                    reading.add_to(stage, chunk.place, *roles);
                }
            }
        }
    }
    Plan::new(stages, layouts.iter().copied())
}

/// The role of each axis in each stage. An axis that is not cut needs no relay: it wraps round
/// within the last stage.
fn schedule(parts: [usize; 3], diagonals: Diagonals) -> Vec<[AxisUse; 3]> {
    let cut: Vec<usize> = (0..3).filter(|&axis| parts[axis] > 1).collect();
    let last = if diagonals == Diagonals::Relay { cut.len().saturating_sub(1) } else { 0 };
    let stage_of = |axis| cut.iter().position(|&a| a == axis).map_or(last, |nth| nth.min(last));
    let role = |stage: usize, axis| match stage_of(axis).cmp(&stage) {
        std::cmp::Ordering::Less => AxisUse::Filled,
        std::cmp::Ordering::Equal => AxisUse::Active,
        std::cmp::Ordering::Greater => AxisUse::Pending,
    };
    (0..=last).map(|stage| [0, 1, 2].map(|axis| role(stage, axis))).collect()
}

/// One box of offsets at which one component of one field is read.
struct ReadBox<'a> {
    points: &'a Decomposition,
    halo: &'a dyn Halo,
    layout: &'a Layout,
    slot: usize,
    component: usize,
    reach: Region,
}

impl ReadBox<'_> {
    /// Reader and owner list the pieces between them in the same order, so segments match.
    fn add_to(&self, stage: &mut Stage, place: [usize; 3], roles: [AxisUse; 3]) {
        let incoming = [0, 1, 2].map(|axis| self.pieces(axis, roles[axis], place[axis]));
        for pieces in products(&incoming) {
            let region = Region::from_ranges(pieces.map(|piece| piece.range.clone()));
            if let Some(segment) = self.segment(region) {
                stage.add_receive(self.points.rank_at(pieces.map(|piece| piece.owner)), segment);
            }
        }
        let outgoing = [0, 1, 2].map(|axis| {
            self.readers(axis, place[axis])
                .into_iter()
                .flat_map(|reader| self.pieces(axis, roles[axis], reader))
                .filter(|piece| piece.owner == place[axis])
                .collect()
        });
        for pieces in products(&outgoing) {
            let region = Region::from_ranges(pieces.map(|piece| piece.range.clone()));
            if let Some(segment) = self.segment(region.shift(pieces.map(|piece| -piece.shift))) {
                stage.add_send(self.points.rank_at(pieces.map(|piece| piece.reader)), segment);
            }
        }
    }

    /// Chunks that are no products of ranges are intersected one by one, for each periodic image in turn.
    fn add_by_boxes(&self, stage: &mut Stage, rank: Rank) {
        let (own, domain, Region { lo, hi }) =
            (self.points.chunk(rank).cells, self.points.domain(), self.reach);
        let within = |cells: Region, [below, above]: [Index; 2]| Region {
            lo: from_fn(|axis| cells.lo[axis] + below[axis]),
            hi: from_fn(|axis| cells.hi[axis] + above[axis]),
        };
        let (last, period) = (hi.map(|end| end - 1), domain.region().hi);
        let periods = |axis: usize| {
            let depth = lo[axis].abs().max(last[axis].abs());
            i64::from(domain.is_periodic(axis)) * (depth + period[axis] - 1) / period[axis]
        };
        let images = Region::single([0; 3]).grow(from_fn(periods)).indices();
        for image in images.filter(|_| !own.is_empty() && !self.reach.is_empty()) {
            let shift: Index = from_fn(|axis| image[axis] * period[axis]);
            let back = shift.map(|along| -along);
            let is_other = |chunk: &Chunk| chunk.rank != rank || shift != [0; 3];
            let wanted = within(own, [lo, last]).shift(back);
            for owner in self.points.chunks_in(wanted).filter(is_other) {
                let segment = self.segment(wanted.intersect(&owner.cells).shift(shift));
                segment.into_iter().for_each(|segment| stage.add_receive(owner.rank, segment));
            }
            let readers = within(own.shift(shift), [last, lo].map(|end| end.map(|along| -along)));
            for reader in self.points.chunks_in(readers).filter(is_other) {
                let segment =
                    self.segment(within(reader.cells, [lo, last]).shift(back).intersect(&own));
                segment.into_iter().for_each(|segment| stage.add_send(reader.rank, segment));
            }
        }
    }

    /// The parts along `axis` that lie within reach of the part `owner`, itself included, in order.
    fn readers(&self, axis: usize, owner: usize) -> Vec<usize> {
        let (own, period) =
            (self.points.range(axis, owner), self.points.domain().shape()[axis] as i64);
        let depth = self.reach.lo[axis].abs().max(self.reach.hi[axis].abs());
        let near = (own.start - depth..own.start).chain(own.end..own.end + depth);
        let mut readers: Vec<_> = near
            .map(|position| position.rem_euclid(period))
            .filter(|position| self.points.window().range(axis).contains(position))
            .map(|position| self.points.part_at(axis, position))
            .chain([owner])
            .collect();
        sort_by(&mut readers, Ord::cmp);
        readers.dedup();
        readers
    }

    /// What the part `reader` must hold along `axis` after the stage, and where it comes from.
    fn pieces(&self, axis: usize, role: AxisUse, reader: usize) -> Vec<SharedRange> {
        let own = self.points.range(axis, reader);
        if own.is_empty() || self.reach.is_empty() {
            return Vec::new();
        }
        let (domain, window) = (self.points.domain(), self.points.window().range(axis));
        let period = domain.shape()[axis] as i64;
        let read_by = |range: Range<i64>| {
            range.start + self.reach.lo[axis]..range.end + self.reach.hi[axis] - 1
        };
        // Past a bounded side there is nothing to fetch, and nobody to pass values on to.
        let (wanted, limit) = match role {
            AxisUse::Pending => (own, read_by(window)),
            AxisUse::Filled | AxisUse::Active => (read_by(own), window),
        };
        let mut rest = match domain.is_periodic(axis) {
            true => wanted,
            false => wanted.start.max(limit.start)..wanted.end.min(limit.end),
        };
        let mut pieces = Vec::new();
        while !rest.is_empty() {
            let (mut owner, mut shift, mut end) = (reader, 0, rest.end);
            if role == AxisUse::Active {
                shift = rest.start.div_euclid(period) * period;
                owner = self.points.part_at(axis, rest.start - shift);
                end = end.min(self.points.range(axis, owner).end + shift);
            }
            pieces.push(SharedRange { reader, owner, range: rest.start..end, shift });
            rest.start = end;
        }
        pieces
    }

    /// The values in `region` that the halo carries, if there are any.
    fn segment(&self, region: Region) -> Option<Segment> {
        let carried = |index: &_| self.halo.carries(self.component, *index);
        let offset = |index| self.layout.offset(self.component, index);
        let selection = if self.halo.carries_all(self.component, region) {
            let (shape, strides) = (region.shape(), self.layout.strides());
            Selection::Strided { start: offset(region.lo), shape, strides }
        } else {
            Selection::Indexed {
                starts: region.indices().filter(carried).map(offset).collect(),
                width: 1,
            }
        };
        (!selection.is_empty()).then_some(Segment { slot: self.slot, selection })
    }
}

/// Every choice of one piece per axis, but for the one that the reader already holds.
fn products([xs, ys, zs]: &[Vec<SharedRange>; 3]) -> impl Iterator<Item = [&SharedRange; 3]> {
    zs.iter()
        .flat_map(move |z| ys.iter().flat_map(move |y| xs.iter().map(move |x| [x, y, z])))
        .filter(|pieces| pieces.iter().any(|piece| piece.owner != piece.reader || piece.shift != 0))
}
