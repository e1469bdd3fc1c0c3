//! Sorts a chunk's cells into runs of vectors that are all treated alike, so that the kernel looks
//! at no geometry: open fluid runs at full speed, and solid vectors cost nothing.

use std::collections::HashMap;

use haloflux_core::grid::{Field, Index, Layout, Region};
use haloflux_core::simd::{LaneMask, Real};

use crate::geometry::FLUID;
use crate::model::Problem;
use crate::stencil::{MOST_VELOCITIES, dot, opposite};
use crate::streaming::Parity;

/// Populations in a task: enough to hide handing it out, and few enough to share out evenly.
pub(crate) const POPULATIONS_PER_TASK: usize = 40_000;

/// The pattern of a full vector of fluid with every link open.
pub(super) const OPEN: u32 = 0;

/// Consecutive vectors in a row, with one pattern.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    /// The offset of the first cell in the first component.
    pub start: usize,
    pub vectors: u32,
    pub pattern: u32,
}

/// How the lanes of a vector meet solids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    /// The lanes that are updated.
    pub fluid: LaneMask,
    /// For each velocity, the fluid lanes that use their own slot, because it comes from a solid.
    pub bounced: [LaneMask; MOST_VELOCITIES],
    /// Where this vector's table in [`Schedule::pushes`] starts, if a moving wall touches it.
    pub pushes: Option<u32>,
}

/// Spans, grouped into tasks of about equal work.
#[derive(Debug, Default)]
pub(super) struct Tasks {
    spans: Vec<Span>,
    /// Where each task's spans start.
    starts: Vec<usize>,
    vectors_in_last: usize,
}

impl Tasks {
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn spans(&self, task: usize) -> &[Span] {
        &self.spans
            [self.starts[task]..self.starts.get(task + 1).copied().unwrap_or(self.spans.len())]
    }

    fn add(&mut self, start: usize, pattern: u32, lanes: usize, vectors_per_task: usize) {
        if self.starts.is_empty() || self.vectors_in_last == vectors_per_task {
            self.starts.push(self.spans.len());
            self.vectors_in_last = 0;
        }
        match self.spans.last_mut().filter(|_| self.vectors_in_last > 0) {
            Some(last)
                if last.pattern == pattern
                    && last.start + last.vectors as usize * lanes == start =>
            {
                last.vectors += 1
            }
            _ => self.spans.push(Span { start, vectors: 1, pattern }),
        }
        self.vectors_in_last += 1;
    }
}

/// Every fluid cell of a chunk, once, for steps of one parity.
#[derive(Debug)]
pub(super) struct Schedule<T> {
    pub rim: Tasks,
    pub core: Tasks,
    pub patterns: Vec<Pattern>,
    /// Tables of what moving walls add to bounced populations, by velocity and then by lane.
    pub pushes: Vec<T>,
}

/// What a schedule is made from.
pub(super) struct Planner<'a> {
    pub problem: &'a Problem,
    pub solid: &'a Field<u8>,
    pub layout: &'a Layout,
    pub parity: Parity,
    pub lanes: usize,
}

/// Each distinct pattern and table of pushes, with its number or start.
#[derive(Default)]
struct Catalogue {
    patterns: HashMap<Pattern, u32>,
    pushes: HashMap<Vec<u64>, u32>,
}

impl Planner<'_> {
    /// The cells of `core` go into the core's tasks, and the other owned cells into the rim's.
    pub fn plan<T: Real>(&self, core: Region) -> Schedule<T> {
        let owned = self.layout.owned();
        let mut catalogue = Catalogue::default();
        catalogue.patterns.insert(self.open_pattern(), OPEN);
        let rim = self.tasks(owned.minus(&core), &mut catalogue);
        let core = self.tasks(std::iter::once(owned.intersect(&core)), &mut catalogue);
        let pushes =
            in_order(catalogue.pushes).flatten().map(|bits| T::from_f64(f64::from_bits(bits)));
        Schedule {
            rim,
            core,
            patterns: in_order(catalogue.patterns).collect(),
            pushes: pushes.collect(),
        }
    }

    fn open_pattern(&self) -> Pattern {
        Pattern {
            fluid: LaneMask::MAX >> (LaneMask::BITS as usize - self.lanes),
            ..Pattern::default()
        }
    }

    fn tasks(&self, regions: impl Iterator<Item = Region>, catalogue: &mut Catalogue) -> Tasks {
        let velocities = self.problem.stencil.velocities();
        let vectors_per_task = POPULATIONS_PER_TASK / (velocities.len() * self.lanes);
        let (mut tasks, open, has_moving_walls) =
            (Tasks::default(), self.open_pattern(), self.problem.wall_speed() > 0.0);
        let inland = self
            .problem
            .domain
            .region()
            .grow([0, 1, 2].map(|a| -i64::from(self.problem.walls[a] != [[0.0; 3]; 2])));
        for row in regions.flat_map(|region| region.rows()) {
            // For each velocity, the solids in the row that it comes from.
            let sources: Vec<&[u8]> = (0..velocities.len())
                .map(|q| self.solid.row(0, row.shift(velocities[opposite(q)])))
                .collect();
            let row_start = self.layout.offset(0, row.lo);
            for first in (0..row.len()).step_by(self.lanes) {
                let cells = first..row.len().min(first + self.lanes);
                let mut pattern = Pattern {
                    fluid: lanes_where(&sources[0][cells.clone()], |cell| cell == FLUID),
                    ..open
                };
                if pattern.fluid == 0 {
                    continue;
                }
                if self.parity == Parity::Streaming {
                    for (bounced, source) in pattern.bounced.iter_mut().zip(&sources) {
                        *bounced = pattern.fluid
                            & lanes_where(&source[cells.clone()], |cell| cell != FLUID);
                    }
                }
                let vector =
                    row.with_range(0, row.lo[0] + cells.start as i64..row.lo[0] + cells.end as i64);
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
                tasks.add(row_start + first, number, self.lanes, vectors_per_task);
            }
        }
        tasks
    }

    /// The bits of what moving walls add to a vector of cells, unless it is nothing: 6 w c.u for a
    /// wall of velocity u (Ladd, 1994).
    fn pushes(&self, cells: Region) -> Option<Vec<u64>> {
        // Adding -0 changes no bit of a lane that no wall touches, not even the sign of a zero.
        const NOTHING: u64 = (-0.0_f64).to_bits();
        let stencil = self.problem.stencil;
        let mut table = vec![NOTHING; stencil.velocities().len() * self.lanes];
        for (q, lanes) in table.chunks_mut(self.lanes).enumerate() {
            let velocity = stencil.velocities()[q];
            for (bits, cell) in lanes.iter_mut().zip(cells.indices()) {
                let push =
                    6.0 * stencil.weights()[q] * dot(velocity, self.wall_velocity(cell, velocity));
                *bits = if push == 0.0 { NOTHING } else { push.to_bits() };
            }
        }
        table.iter().any(|&bits| bits != NOTHING).then_some(table)
    }

    /// The velocity of the wall, if any, from which a population comes to `cell`.
    ///
    /// A slanted link meets the wall between this cell and the next. If that one is not fluid, the
    /// spot is a corner and rests. Pushes then come in pairs that cancel, so mass is conserved.
    fn wall_velocity(&self, cell: Index, velocity: Index) -> [f64; 3] {
        let mut source = [0, 1, 2].map(|axis| cell[axis] - velocity[axis]);
        let Some((normal, wall)) = self.problem.moving_wall_at(source) else { return [0.0; 3] };
        source[normal] = cell[normal];
        if self.solid[source] == FLUID { wall } else { [0.0; 3] }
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
