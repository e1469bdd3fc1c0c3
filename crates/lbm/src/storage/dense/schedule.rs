//! Sorts a chunk's cells into spans of vectors that are all treated alike, so that the sweep looks
//! at no geometry: open fluid runs at full speed, and solid vectors cost nothing.

use std::collections::HashMap;
use std::hash::Hash;

use haloflux_core::grid::{Index, Layout, Region};
use haloflux_core::simd::{LaneMask, Real};

use super::pattern::{LanePattern, Loan, SlotTable};
use crate::flags::{CellFlags, beyond_moving_walls, push};
use crate::model::FLUID;
use crate::model::stencil::{MOST_VELOCITIES, opposite, upstream};
use crate::model::streaming::{Parity, RowEnds};
use crate::setup::Problem;

/// With more bounced links than this, AVX-512 stages a vector sooner than it lends them.
const MOST_LOANS_WITH_MASKS: u32 = 24;

/// Consecutive vectors in a row, with one pattern.
#[derive(Clone, Copy, Debug)]
pub(super) struct VectorSpan {
    /// The offset of the first cell in the first component.
    pub start: usize,
    pub vectors: u32,
    pub pattern: u32,
}

/// Every fluid cell of a chunk, once, for steps of one parity.
#[derive(Debug)]
pub(super) struct VectorSchedule<T> {
    pub spans: Vec<VectorSpan>,
    /// Where each row's spans start, and then their end.
    pub row_starts: Vec<usize>,
    pub patterns: Vec<LanePattern>,
    pub tables: Vec<SlotTable>,
    /// The offsets from a cell to the real slot of a loan.
    pub homes: Vec<isize>,
    /// Tables of what moving walls add to bounced populations, by velocity and then by lane.
    pub pushes: Vec<T>,
    pub own_slots: SlotTable,
}

/// What a schedule is made from.
pub(super) struct ScheduleBuilder<'a> {
    pub problem: &'a Problem,
    pub cells: CellFlags<'a>,
    pub layout: &'a Layout,
    pub parity: Parity,
    pub lanes: usize,
    pub has_cheap_masks: bool,
    pub ends: RowEnds,
}

/// Distinct values, numbered as they come.
struct Catalogue<K>(HashMap<K, u32>, Vec<K>);

impl<K: Clone + Eq + Hash> Catalogue<K> {
    fn new() -> Self {
        Self(HashMap::new(), Vec::new())
    }

    fn number(&mut self, value: &K) -> u32 {
        self.0.get(value).copied().unwrap_or_else(|| {
            self.0.insert(value.clone(), self.1.len() as u32);
            self.1.push(value.clone());
            self.1.len() as u32 - 1
        })
    }
}

/// The number of an offset among the few that there are.
fn home_number(homes: &mut Vec<isize>, offset: isize) -> u16 {
    let number = homes.iter().position(|&home| home == offset).unwrap_or(homes.len());
    homes.extend((number == homes.len()).then_some(offset));
    number as u16
}

impl ScheduleBuilder<'_> {
    pub fn plan<T: Real>(&self) -> VectorSchedule<T> {
        let VectorSchedule { spans, row_starts, patterns, tables, homes, pushes, own_slots } =
            self.plan_in_f64();
        let pushes = pushes.into_iter().map(T::from_f64).collect();
        VectorSchedule { spans, row_starts, patterns, tables, homes, pushes, own_slots }
    }

    fn plan_in_f64(&self) -> VectorSchedule<f64> {
        let velocities = self.problem.stencil.velocities();
        let (mut spans, mut row_starts) = (Vec::<VectorSpan>::new(), vec![0]);
        let (mut patterns, mut tables, mut pushes) =
            (Catalogue::new(), Catalogue::new(), Catalogue::new());
        let (own_slots, mut homes) =
            (self.table(|q| self.distance([0; 3], ([0; 3], q))), Vec::new());
        let own_homes = own_slots.map(|offset| home_number(&mut homes, offset));
        let (has_moving_walls, inland) =
            (self.problem.wall_speed() > 0.0, beyond_moving_walls(self.problem));
        let most_loans = if self.has_cheap_masks { MOST_LOANS_WITH_MASKS } else { u32::MAX };
        let mut last = (LanePattern::default(), 0);
        for row in self.layout.owned().rows() {
            // For each velocity, the solids in the row that it comes from.
            let sources: Vec<&[u8]> = (0..velocities.len())
                .map(|q| self.cells.solid.row(0, row.shift(velocities[opposite(q)])))
                .collect();
            let slots = match self.parity {
                Parity::Local => own_slots,
                Parity::Streaming => {
                    self.table(|q| self.usual_slot(row, q, [sources[0], sources[q]]))
                }
            };
            let (row_start, table) = (self.layout.offset(0, row.lo), tables.number(&slots));
            for first in (0..row.len()).step_by(self.lanes) {
                let cells = first..row.len().min(first + self.lanes);
                let fluid = lanes_where(&sources[0][cells.clone()], |cell| cell == FLUID);
                if fluid == 0 {
                    continue;
                }
                let mut pattern = LanePattern { fluid, table, ..LanePattern::default() };
                let vector =
                    row.with_range(0, row.lo[0] + cells.start as i64..row.lo[0] + cells.end as i64);
                if self.parity == Parity::Streaming {
                    for q in (1..velocities.len()).filter(|&q| slots[q] != own_slots[q]) {
                        pattern.bounced[q] =
                            fluid & lanes_where(&sources[q][cells.clone()], |cell| cell != FLUID);
                    }
                    self.close_cut_links(vector, &mut pattern);
                    self.lend_far_slots(vector, &slots, &mut pattern, &mut homes);
                }
                if has_moving_walls && !inland.covers(&vector) {
                    pattern.pushes =
                        self.pushes(vector).map(|own| pushes.number(&own) * own.len() as u32);
                }
                if pattern != last.0 {
                    last.0 = pattern.clone();
                    pattern.lend_or_stage(self.lanes, most_loans, &own_homes);
                    last.1 = patterns.number(&pattern);
                }
                let (start, pattern) = (row_start + first, last.1);
                let end = |span: &VectorSpan| span.start + span.vectors as usize * self.lanes;
                match spans.last_mut().filter(|_| first > 0) {
                    Some(last) if last.pattern == pattern && end(last) == start => {
                        last.vectors += 1
                    }
                    _ => spans.push(VectorSpan { start, vectors: 1, pattern }),
                }
            }
            row_starts.push(spans.len());
        }
        let pushes = pushes.1.into_iter().flatten().map(f64::from_bits).collect();
        VectorSchedule {
            spans,
            row_starts,
            patterns: patterns.1,
            tables: tables.1,
            homes,
            pushes,
            own_slots,
        }
    }

    fn table(&self, slot: impl Fn(usize) -> isize) -> SlotTable {
        let mut table = [0; MOST_VELOCITIES];
        (1..self.layout.components()).for_each(|q| table[q] = slot(q));
        table
    }

    /// From a cell's offset to a component at another cell.
    fn distance(&self, cell: Index, (other, component): (Index, usize)) -> isize {
        let offset = |component, cell| self.layout.wrapping_offset(component, cell);
        offset(component, other).wrapping_sub(offset(0, cell)) as isize
    }

    /// The slot for `q` that a streaming step uses along a row, given the solids there and upstream.
    fn usual_slot(&self, row: Region, q: usize, [cells, sources]: [&[u8]; 2]) -> isize {
        let (mirrors, cell) = (&self.problem.mirrors, row.lo);
        let [_, y, z] = mirrors.reflected_axes(cell, q);
        let end = mirrors.reflected_end(cell, q, [false, y, z]);
        // A mirror at an end of the row may open a link that starts beyond it.
        let is_closed = |x: usize| {
            sources[x] != FLUID
                && !mirrors.reflected_axes([cell[0] + x as i64, cell[1], cell[2]], q)[0]
        };
        let is_walled = !y && !z && (0..cells.len()).all(|x| cells[x] != FLUID || is_closed(x));
        self.distance(cell, if is_walled { (cell, q) } else { end })
    }

    fn close_cut_links(&self, cells: Region, pattern: &mut LanePattern) {
        for &(x, links) in self.cells.cuts.in_row(cells) {
            pattern.is_staged = true;
            for (q, bounced) in pattern.bounced.iter_mut().enumerate() {
                *bounced |= LaneMask::from(links >> q & 1 == 1) << (x - cells.lo[0]);
            }
        }
    }

    /// Opens the links that come off a mirror or round the row, with a loan where they need one.
    fn lend_far_slots(
        &self,
        cells: Region,
        slots: &SlotTable,
        pattern: &mut LanePattern,
        homes: &mut Vec<isize>,
    ) {
        let LanePattern { bounced, loans, fluid, .. } = pattern;
        let mut lend = |cell: Index, q: usize, (source, component): (Index, usize)| {
            let home = self.distance(cell, (self.ends.stored_at(self.layout, source), component));
            let lane = (cell[0] - cells.lo[0]) as u8;
            loans.extend((home != slots[q]).then(|| Loan {
                home: home_number(homes, home),
                q: q as u8,
                lane,
            }));
        };
        let (row, [start, y, z]) = (self.layout.owned().range(0), cells.lo);
        for (x, inwards) in [(row.start, 1), (row.end - 1, -1)] {
            let is_wrapped = self.ends == RowEnds::Wrapping && cells.range(0).contains(&x);
            let velocities = if is_wrapped { self.problem.stencil.velocities() } else { &[] };
            for (q, &velocity) in velocities.iter().enumerate().filter(|own| own.1[0] == inwards) {
                let source = upstream([x, y, z], velocity);
                if (*fluid & !bounced[q]) >> (x - start) & 1 == 1
                    && self.cells.solid[source] == FLUID
                {
                    lend([x, y, z], q, (source, opposite(q)));
                }
            }
        }
        for (cell, q, end) in self.problem.mirrors.links(self.cells, cells) {
            bounced[q] &= !(1 << (cell[0] - start));
            lend(cell, q, end);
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
