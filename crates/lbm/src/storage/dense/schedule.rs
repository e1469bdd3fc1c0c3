//! Sorts a chunk's cells into runs of vectors that are all treated alike, so that the kernel looks
//! at no geometry: open fluid runs at full speed, and solid vectors cost nothing.

use std::collections::HashMap;
use std::ops::Range;

use haloflux_core::grid::{Layout, Region};
use haloflux_core::simd::{LaneMask, Real};

use crate::flags::{CellFlags, beyond_moving_walls, push};
use crate::model::FLUID;
use crate::model::stencil::{MOST_VELOCITIES, opposite};
use crate::model::streaming::{Parity, RowEnds};
use crate::setup::Problem;

/// The pattern of a full vector of fluid with every link open.
pub(super) const OPEN: u32 = 0;

/// Consecutive vectors in a row, with one pattern.
#[derive(Clone, Copy, Debug)]
pub(super) struct VectorSpan {
    /// The offset of the first cell in the first component.
    pub start: usize,
    pub vectors: u32,
    pub pattern: u32,
}

/// How the lanes of a vector meet solids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct LanePattern {
    /// The lanes that are updated.
    pub fluid: LaneMask,
    /// For each velocity, the fluid lanes that use their own slot, because the link is closed.
    pub bounced: [LaneMask; MOST_VELOCITIES],
    /// Whether one of those links is cut. Its open slot is then in use at its other end.
    pub has_cuts: bool,
    /// The lane of a row's first cell, and that of its last, if the row wraps round in the kernel.
    pub ends: [LaneMask; 2],
    /// Where this vector's table in [`VectorSchedule::pushes`] starts, if a moving wall touches it.
    pub pushes: Option<u32>,
}

/// Every fluid cell of a chunk, once, for steps of one parity.
#[derive(Debug)]
pub(super) struct VectorSchedule<T> {
    spans: Vec<VectorSpan>,
    /// Where each row's spans start, and then their end.
    row_starts: Vec<usize>,
    pub patterns: Vec<LanePattern>,
    /// Tables of what moving walls add to bounced populations, by velocity and then by lane.
    pub pushes: Vec<T>,
}

impl<T> VectorSchedule<T> {
    /// The spans of some rows, numbered as in the chunk.
    pub fn spans(&self, rows: Range<usize>) -> &[VectorSpan] {
        &self.spans[self.row_starts[rows.start]..self.row_starts[rows.end]]
    }
}

/// What a schedule is made from.
pub(super) struct ScheduleBuilder<'a> {
    pub problem: &'a Problem,
    pub cells: CellFlags<'a>,
    pub layout: &'a Layout,
    pub parity: Parity,
    pub lanes: usize,
    pub ends: RowEnds,
}

/// Each distinct pattern and table of pushes, with its number or start.
#[derive(Default)]
struct Catalogue {
    patterns: HashMap<LanePattern, u32>,
    pushes: HashMap<Vec<u64>, u32>,
}

impl ScheduleBuilder<'_> {
    pub fn plan<T: Real>(&self) -> VectorSchedule<T> {
        let mut catalogue = Catalogue::default();
        catalogue.patterns.insert(self.open_pattern(), OPEN);
        let (spans, row_starts) = self.spans(&mut catalogue);
        let pushes =
            in_order(catalogue.pushes).flatten().map(|bits| T::from_f64(f64::from_bits(bits)));
        let patterns = in_order(catalogue.patterns).collect();
        VectorSchedule { spans, row_starts, patterns, pushes: pushes.collect() }
    }

    fn open_pattern(&self) -> LanePattern {
        let fluid = LaneMask::MAX >> (LaneMask::BITS as usize - self.lanes);
        LanePattern { fluid, ..LanePattern::default() }
    }

    fn spans(&self, catalogue: &mut Catalogue) -> (Vec<VectorSpan>, Vec<usize>) {
        let velocities = self.problem.stencil.velocities();
        let (mut spans, mut row_starts) = (Vec::<VectorSpan>::new(), vec![0]);
        let (open, has_moving_walls) = (self.open_pattern(), self.problem.wall_speed() > 0.0);
        let inland = beyond_moving_walls(self.problem);
        for row in self.layout.owned().rows() {
            // For each velocity, the solids in the row that it comes from.
            let sources: Vec<&[u8]> = (0..velocities.len())
                .map(|q| self.cells.solid.row(0, row.shift(velocities[opposite(q)])))
                .collect();
            let row_start = self.layout.offset(0, row.lo);
            for first in (0..row.len()).step_by(self.lanes) {
                let cells = first..row.len().min(first + self.lanes);
                let fluid = lanes_where(&sources[0][cells.clone()], |cell| cell == FLUID);
                if fluid == 0 {
                    continue;
                }
                let mut pattern = LanePattern { fluid, ..open };
                let vector =
                    row.with_range(0, row.lo[0] + cells.start as i64..row.lo[0] + cells.end as i64);
                if self.parity == Parity::Streaming {
                    for (bounced, source) in pattern.bounced.iter_mut().zip(&sources) {
                        *bounced =
                            fluid & lanes_where(&source[cells.clone()], |cell| cell != FLUID);
                    }
                    self.close_cut_links(vector, &mut pattern);
                    self.open_mirrored_links(vector, &mut pattern);
                    if self.ends == RowEnds::Wrapping {
                        let last = LaneMask::from(cells.end == row.len()) << (cells.len() - 1);
                        pattern.ends = [LaneMask::from(first == 0) & fluid, last & fluid];
                    }
                }
                if has_moving_walls && !inland.covers(&vector) {
                    pattern.pushes = self.pushes(vector).map(|table| {
                        let start = (catalogue.pushes.len() * table.len()) as u32;
                        *catalogue.pushes.entry(table).or_insert(start)
                    });
                }
                let next = catalogue.patterns.len() as u32;
                let number = if pattern == open {
                    OPEN
                } else {
                    *catalogue.patterns.entry(pattern).or_insert(next)
                };
                let start = row_start + first;
                let end = |span: &VectorSpan| span.start + span.vectors as usize * self.lanes;
                match spans.last_mut().filter(|_| first > 0) {
                    Some(last) if last.pattern == number && end(last) == start => last.vectors += 1,
                    _ => spans.push(VectorSpan { start, vectors: 1, pattern: number }),
                }
            }
            row_starts.push(spans.len());
        }
        (spans, row_starts)
    }

    fn close_cut_links(&self, cells: Region, pattern: &mut LanePattern) {
        for &(x, links) in self.cells.cuts.in_row(cells) {
            pattern.has_cuts = true;
            for (q, bounced) in pattern.bounced.iter_mut().enumerate() {
                *bounced |= LaneMask::from(links >> q & 1 == 1) << (x - cells.lo[0]);
            }
        }
    }

    /// The storage lends the links off a mirror their open slots.
    fn open_mirrored_links(&self, cells: Region, pattern: &mut LanePattern) {
        for (cell, q, _) in self.problem.mirrors.links(self.cells, cells) {
            pattern.bounced[q] &= !(1 << (cell[0] - cells.lo[0]));
        }
    }

    /// The bits of what moving walls add to a vector of cells, unless it is nothing.
    fn pushes(&self, cells: Region) -> Option<Vec<u64>> {
        // Adding -0 changes no bit of a lane that no wall touches, not even the sign of a zero.
        const NOTHING: u64 = (-0.0_f64).to_bits();
        let stencil = self.problem.stencil;
        let mut table = vec![NOTHING; stencil.velocities().len() * self.lanes];
        for (q, lanes) in table.chunks_mut(self.lanes).enumerate() {
            for (bits, cell) in lanes.iter_mut().zip(cells.indices()) {
                *bits = push(self.problem, self.cells, cell, q).map_or(NOTHING, f64::to_bits);
            }
        }
        table.iter().any(|&bits| bits != NOTHING).then_some(table)
    }
}

fn lanes_where(cells: &[u8], is_chosen: impl Fn(u8) -> bool) -> LaneMask {
    cells.iter().rfold(0, |mask, &cell| mask << 1 | LaneMask::from(is_chosen(cell)))
}

fn in_order<K>(numbered: HashMap<K, u32>) -> impl Iterator<Item = K> {
    let mut entries: Vec<_> = numbered.into_iter().collect();
    entries.sort_unstable_by_key(|entry| entry.1);
    entries.into_iter().map(|entry| entry.0)
}
