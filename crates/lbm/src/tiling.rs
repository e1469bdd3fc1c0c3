//! Temporal blocking: which rows go through which step, in what order.
//!
//! A cell's step needs the step before it of the cells next to it, and nothing else. So the rank's
//! cells are split in two for a block of steps.
//!
//! - The **core** shrinks by one layer a step from every side that an exchange serves, and so needs
//!   no message. It is cut into tiles that each go through all the steps in the cache.
//! - The **wedge** is the rest. It follows step by step, with the ordinary exchanges.
//!
//! Along an axis, segments that shrink by one a step alternate with ones that grow into the gaps.
//! A tile is a product of segments, and its phase counts those that grow. It needs only tiles of
//! earlier phases, so those of one phase may run at the same time.

use std::ops::Range;

use haloflux_core::grid::{Grid, Region};
use haloflux_run::{RankSpec, TimeBlock};

/// Beyond this the memory traffic that is left no longer matters.
const DEEPEST: usize = 16;
/// Fewer steps at once save less than the wedge and the phases cost.
const SHALLOWEST: usize = 4;
/// Blocking pays once a thread's data is this many times its cache.
const LEAST_OVERFLOW: usize = 2;
/// In each phase, so that a thread that falls behind can be helped out.
const TILES_PER_THREAD: usize = 3;

/// How one rank's cells are taken through a block of steps.
#[derive(Clone, Debug)]
pub(crate) struct Tiling {
    pub cells: Region,
    /// For each axis, whether an exchange serves its low and its high side.
    is_open: [[bool; 2]; 3],
    /// The axis along which a tile is swept: the slowest.
    wave: usize,
    /// The steps in a block. With one there are no tiles.
    pub depth: usize,
    /// How many segments there are along each axis.
    segments: [usize; 3],
    /// The tiles of each phase, by their segments.
    phases: [Vec<[usize; 3]>; 3],
}

impl Tiling {
    /// The depth is the same on all ranks.
    pub fn new(grid: &Grid, rank: RankSpec, cell_bytes: usize) -> Self {
        let (cells, domain, parts) =
            (grid.chunk().cells, grid.domain(), grid.decomposition().parts());
        // Rows that are not cut wrap round in the kernel.
        let is_open = [0, 1, 2].map(|axis| {
            let wraps = domain.is_periodic(axis) && (axis > 0 || parts[0] > 1);
            [wraps || cells.lo[axis] > 0, wraps || cells.hi[axis] < domain.region().hi[axis]]
        });
        let (wave, [depth, rows]) =
            (domain.dimensions() - 1, sizes(grid, rank, cell_bytes * domain.shape()[0]));
        let (shape, wanted) =
            (cells.shape(), if rank.threads > 1 { 2 * TILES_PER_THREAD * rank.threads } else { 1 });
        let mut segments = [1; 3];
        if depth > 1 {
            if wave == 2 {
                let even = shape[1]
                    .div_ceil(rows.max(depth))
                    .next_multiple_of(if rank.threads > 1 { 2 * rank.threads } else { 1 });
                segments[1] =
                    if even <= shape[1] / depth { even } else { shape[1] / rows.max(depth) }.max(1);
            }
            let for_threads = wanted.div_ceil(segments[1]);
            let even = if for_threads > 1 { for_threads.next_multiple_of(2) } else { 1 };
            segments[wave] = even.min(shape[wave] / (2 * depth)).max(1);
        }
        let mut phases = [const { Vec::new() }; 3];
        for tile in
            Region::from_shape(segments).indices().map(|tile| tile.map(|segment| segment as usize))
        {
            phases[tile[1] % 2 + tile[2] % 2].push(tile);
        }
        Self { cells, is_open, wave, depth, segments, phases }
    }

    /// The rows that make this step of a block without any message. There are none if rows are cut,
    /// because sweeping their ends apart costs more than it gains.
    pub fn core(&self, step: usize) -> Region {
        if self.is_open[0].contains(&true) {
            return self.cells.with_range(1, self.cells.lo[1]..self.cells.lo[1]);
        }
        let (mut core, depth) = (self.cells, step as i64 + 1);
        for axis in 1..3 {
            let [low, high] = self.is_open[axis].map(|is_open| depth * i64::from(is_open));
            core.lo[axis] = (core.lo[axis] + low).min(core.hi[axis]);
            core.hi[axis] = (core.hi[axis] - high).max(core.lo[axis]);
        }
        core
    }

    /// The rows that an exchange reads or writes.
    pub fn rim(&self) -> impl Iterator<Item = Region> + use<> {
        self.cells.minus(&self.core(0))
    }

    /// The rest of the wedge at this step.
    pub fn behind_rim(&self, step: usize) -> impl Iterator<Item = Region> + use<> {
        self.core(0).minus(&self.core(step))
    }

    /// For each phase in turn, its tiles.
    pub fn phases(&self) -> impl Iterator<Item = &[[usize; 3]]> {
        self.phases.iter().map(Vec::as_slice).filter(|tiles| !tiles.is_empty())
    }

    /// Calls `visit` with a step and some rows of one layer, for all that a tile has in the first
    /// `steps`. Each step follows one layer behind the step before it.
    pub fn sweep(&self, tile: [usize; 3], steps: usize, mut visit: impl FnMut(usize, Region)) {
        let mut regions = [self.cells; TimeBlock::MOST_STEPS];
        for (step, region) in regions[..steps].iter_mut().enumerate() {
            let own =
                Region::from_ranges([0, 1, 2].map(|axis| self.segment(axis, tile[axis], step)));
            *region = own.intersect(&self.core(step));
        }
        let layers = self.segment(self.wave, tile[self.wave], 0);
        for front in layers.start..layers.end + 2 * steps as i64 {
            for (step, region) in regions[..steps].iter().enumerate() {
                let layer = front - step as i64;
                if region.range(self.wave).contains(&layer) && !region.is_empty() {
                    visit(step, region.with_range(self.wave, layer..layer + 1));
                }
            }
        }
    }

    /// The rows along y of an average tile, and the share of the rank's data that a block fetches
    /// from memory for its tiles: those that two tiles touch are fetched twice.
    pub fn rows_and_fetches(&self) -> (f64, f64) {
        let shape = self.cells.shape().map(|edge| edge.max(1) as f64);
        let fetches =
            |axis: usize| 1.0 + ((self.segments[axis] - 1) * self.depth) as f64 / shape[axis];
        (
            if self.wave == 2 { shape[1] / self.segments[1] as f64 } else { 1.0 },
            fetches(1) * fetches(2),
        )
    }

    /// Half way through a block, all segments are equally long.
    fn segment(&self, axis: usize, nth: usize, step: usize) -> Range<i64> {
        let (count, len, shift) =
            (self.segments[axis], self.cells.shape()[axis], step as i64 - self.depth as i64 / 2);
        let edge = |nth: usize| {
            let shift = if nth == 0 || nth == count {
                0
            } else if nth % 2 == 1 {
                -shift
            } else {
                shift
            };
            self.cells.lo[axis] + (nth * len / count) as i64 + shift
        };
        edge(nth)..edge(nth + 1)
    }
}

/// The steps in a block, and the rows of a tile.
fn sizes(grid: &Grid, rank: RankSpec, row_bytes: usize) -> [usize; 2] {
    let (domain, parts) = (grid.domain(), grid.decomposition().parts());
    let [_, ny, nz] = [0, 1, 2].map(|axis| domain.shape()[axis].div_ceil(parts[axis]));
    match rank.time_block {
        _ if parts[0] > 1 => [1, 1],
        TimeBlock::Tiles { steps, rows } => [steps.clamp(1, TimeBlock::MOST_STEPS), rows],
        TimeBlock::Auto
            if ny * nz * row_bytes > LEAST_OVERFLOW * rank.threads * rank.cache_bytes =>
        {
            // A tile has a layer of its rows in the cache for each step. In 2D a layer is one row.
            let cached_rows = rank.cache_bytes / row_bytes;
            let deepest = if domain.dimensions() == 3 {
                cached_rows.isqrt().max(cached_rows / ny)
            } else {
                cached_rows
            };
            // The wedge is swept from memory, so it must stay a small part of the block.
            let open_edges = [(1, ny), (2, nz)]
                .into_iter()
                .filter(|&(axis, _)| parts[axis] > 1 || domain.is_periodic(axis));
            let thinnest = open_edges.map(|(_, edge)| edge).min().unwrap_or(usize::MAX);
            let depth = deepest.min(DEEPEST).min((2.0 * thinnest as f64).sqrt() as usize) / 2 * 2;
            if depth >= SHALLOWEST { [depth, cached_rows / depth] } else { [1, 1] }
        }
        _ => [1, 1],
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use haloflux_core::grid::{Axis, Decomposition, Domain, Index, Split};

    use super::*;

    /// When a row makes a step: the phase, the tile within it, and the count within the tile.
    type Moment = [usize; 3];

    fn moments(tiling: &Tiling, steps: usize) -> HashMap<(usize, Index), Moment> {
        let mut moments = HashMap::new();
        let mut note = |step, rows: Region, moment| {
            rows.rows().for_each(|row| {
                assert_eq!(moments.insert((step, row.lo), moment), None, "made twice")
            });
        };
        for (phase, tiles) in tiling.phases().enumerate() {
            for (nth, &tile) in tiles.iter().enumerate() {
                let mut count = 0..;
                tiling.sweep(tile, steps, |step, rows| {
                    note(step, rows, [1 + phase, nth, count.next().unwrap()])
                });
            }
        }
        for step in 0..steps {
            let phase = if step == 0 { 0 } else { 3 + step };
            tiling
                .rim()
                .chain(tiling.behind_rim(step))
                .for_each(|rows| note(step, rows, [phase, 0, 0]));
        }
        moments
    }

    /// The kernel's threads rely on this for their soundness.
    #[test]
    fn every_row_makes_every_step_once_and_after_its_neighbours() {
        let shapes: [&[usize]; 5] = [&[3, 41, 37], &[3, 7, 50], &[3, 30, 2], &[3, 97], &[3, 1, 1]];
        for (shape, periodic) in shapes
            .into_iter()
            .flat_map(|shape| [&[][..], &[Axis::X, Axis::Y]].map(|axes| (shape, axes)))
        {
            let domain = Domain::bounded(shape).unwrap().with_periodic(periodic).unwrap();
            for (ranks, threads, depth, rows) in [
                (1, 1, 4, 4),
                (1, 2, 5, 1),
                (3, 7, 2, 3),
                (2, 3, 8, 9),
                (1, 16, 3, 3),
                (4, 1, 64, 1),
            ] {
                let grid = Grid::of_rank(
                    Decomposition::new(domain, ranks, Split([1, 0, 0])).unwrap(),
                    ranks / 2,
                );
                let mut rank = RankSpec::new(threads, 64);
                rank.time_block = TimeBlock::Tiles { steps: depth, rows };
                let tiling = Tiling::new(&grid, rank, 1);
                for steps in [depth, depth - 1] {
                    let moments = moments(&tiling, steps);
                    assert_eq!(moments.len(), steps * grid.chunk().cells.row_count());
                    for (&(step, row), now) in moments.iter().filter(|entry| entry.0.0 > 0) {
                        let neighbours = Region::single(row).grow([0, 1, 1]).indices();
                        for before in neighbours.filter_map(|row| moments.get(&(step - 1, row))) {
                            assert!(
                                before[0] < now[0] || before[..2] == now[..2] && before[2] < now[2],
                                "{tiling:?}"
                            );
                        }
                    }
                }
            }
        }
    }
}
