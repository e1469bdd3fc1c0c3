//! Temporal blocking: which cells go through which step, in what order.
//!
//! A cell's step needs the step before it of the cells within its reach, and nothing else. So the
//! rank's cells are split in two for a block of steps.
//!
//! - The **core** shrinks by the reach in each step from every side that an exchange serves, and so
//!   needs no message. It is cut into tiles that each go through all the steps in the cache.
//! - The **wedge** is the rest. It follows step by step, with the ordinary exchanges.
//!
//! Along an axis, segments that shrink in each step alternate with ones that grow into the gaps.
//! A tile is a product of segments, and its phase counts those that grow. It needs only tiles of
//! earlier phases, so those of one phase may run at the same time. Along an axis that the kernel
//! wraps round itself, the segments form a ring.
//!
//! If the rows themselves are cut, the core is swept in [`Lockstep`] instead.

mod lockstep;

pub use lockstep::Lockstep;

use std::array::from_fn;
use std::ops::Range;

use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::{Grid, Region};
use haloflux_core::tuning::{RankSpec, TimeBlock};

/// Beyond this the memory traffic that is left no longer matters.
const DEEPEST: usize = 16;
/// Fewer steps at once save less than the wedge and the phases cost.
const SHALLOWEST: usize = 4;
/// Blocking pays once a thread's data is this many times its cache.
const LEAST_OVERFLOW: usize = 2;
/// In each phase, so that a thread that falls behind can be helped out.
const TILES_PER_THREAD: usize = 3;
/// In 1D and 2D a tile is swept in slices of at least this many bytes, to hide the cost of a visit.
const LEAST_SLICE: usize = 16_384;

/// What a tiling must know of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The points that the rank updates.
    pub cells: Region,
    /// What a step reads and writes of each cell.
    pub cell_bytes: usize,
    /// How far a step reads along any axis.
    pub reach: usize,
    /// The axes along which the kernel itself wraps round, if they are periodic and not cut.
    pub wraps: [bool; 3],
    /// Whether it can exchange the ends of some rows alone. If not, rows that are cut are not blocked.
    pub exchanges_row_ends: bool,
}

/// How one rank's cells are taken through a block of steps.
#[derive(Clone, Debug)]
pub struct Tiling {
    cells: Region,
    reach: i64,
    /// For each axis, whether an exchange serves its low and its high side.
    is_open: [[bool; 2]; 3],
    is_ring: [bool; 3],
    /// The axis along which a tile is swept: the slowest.
    wave: usize,
    /// The layers across it that are visited at once.
    slice: i64,
    depth: usize,
    /// How many segments there are along each axis.
    segments: [usize; 3],
    /// The tiles of each phase, by their segments.
    phases: [Vec<[usize; 3]>; 3],
    lockstep: Option<Lockstep>,
}

impl Tiling {
    /// The tiling of the rank of `grid`. Ranks with the same `rank` get the same depth.
    pub fn new(grid: &Grid, rank: RankSpec, kernel: Footprint) -> Self {
        let (domain, parts, cells) = (grid.domain(), grid.decomposition().parts(), kernel.cells);
        let (wave, reach) = (domain.dimensions() - 1, kernel.reach.max(1));
        let is_ring =
            from_fn(|axis| kernel.wraps[axis] && domain.is_periodic(axis) && parts[axis] == 1);
        let window = grid.decomposition().window();
        let mut is_open = from_fn(|axis| {
            let wraps = domain.is_periodic(axis) && !is_ring[axis];
            [wraps || cells.lo[axis] > window.lo[axis], wraps || cells.hi[axis] < window.hi[axis]]
        });
        let [mut depth, rows] = sizes(grid, rank, kernel, is_ring);
        if is_ring[wave] {
            depth = depth.min(domain.shape()[wave] / (2 * reach)).max(1);
        }
        let (shape, skew, mut segments) = (cells.shape(), depth * reach, [1; 3]);
        let lockstep = (depth > 1 && wave > 0 && parts[0] > 1).then(|| {
            let edge = |axis: usize| {
                grid.decomposition().chunks().map(move |chunk| chunk.cells.shape()[axis])
            };
            let edges = [1, 2].map(|axis| edge(axis).fold(1, usize::max));
            let shape = match (wave, rows.max(1)) {
                (1, rows) => [rows, 1],
                (_, rows) if rows >= edges[0] => {
                    [edges[0] + skew, rows.saturating_mul(rows) / edges[0]]
                }
                (_, rows) => [rows; 2],
            };
            Lockstep { shape, edges, skew: [reach, if wave == 2 { reach } else { 0 }] }
        });
        if lockstep.is_some() {
            is_open[0] = [false; 2];
        } else if depth > 1 {
            let is_shared = rank.threads > 1;
            let for_ring =
                |axis: usize, count: usize| if is_ring[axis] { count / 2 * 2 } else { count };
            if wave == 2 {
                let multiple =
                    if is_shared { 2 * rank.threads } else { 1 + usize::from(is_ring[1]) };
                let even = shape[1].div_ceil(rows.max(skew)).next_multiple_of(multiple);
                let count = match shape[1] / skew {
                    most if even <= most => even,
                    most if is_shared => most / 2 * 2,
                    _ => shape[1] / rows.max(skew),
                };
                segments[1] = for_ring(1, count).max(1);
            }
            let wanted = if is_shared { 2 * TILES_PER_THREAD * rank.threads } else { 1 };
            let for_threads = wanted.div_ceil(segments[1]);
            let even = if for_threads > 1 { for_threads.next_multiple_of(2) } else { 1 };
            let count = for_ring(wave, even.min(shape[wave] / (2 * skew)));
            segments[wave] = count.max(1 + usize::from(is_ring[wave]));
        }
        let mut phases = [const { Vec::new() }; 3];
        for tile in Region::from_shape(segments).indices().filter(|_| lockstep.is_none()) {
            let tile = tile.map(|segment| segment as usize);
            phases[tile.iter().map(|segment| segment % 2).sum::<usize>()].push(tile);
        }
        let slice = match wave {
            2 => 1,
            _ => LEAST_SLICE / (kernel.cell_bytes * shape[..wave].iter().product::<usize>()).max(1),
        };
        let (reach, slice) = (reach as i64, slice.max(1) as i64);
        Self { cells, reach, is_open, is_ring, wave, slice, depth, segments, phases, lockstep }
    }

    /// The points that the rank updates.
    pub fn cells(&self) -> Region {
        self.cells
    }

    /// The steps in a block. With one there are no tiles.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The cells that make this step of a block without any message. There are none if the rows of a
    /// plane or a volume are cut, unless in [`lockstep`](Self::lockstep), which has its own messages.
    pub fn core(&self, step: usize) -> Region {
        if self.wave > 0 && self.is_open[0].contains(&true) {
            return self.cells.with_range(1, self.cells.lo[1]..self.cells.lo[1]);
        }
        let (mut core, depth) = (self.cells, self.reach * (step as i64 + 1));
        for axis in 0..3 {
            let [low, high] = self.is_open[axis].map(|is_open| depth * i64::from(is_open));
            core.lo[axis] = (core.lo[axis] + low).min(core.hi[axis]);
            core.hi[axis] = (core.hi[axis] - high).max(core.lo[axis]);
        }
        core
    }

    /// The cells that an exchange reads, or that read what it brings.
    pub fn rim(&self) -> impl Iterator<Item = Region> + use<> {
        self.cells.minus(&self.core(0))
    }

    /// The rest of the wedge at this step.
    pub fn behind_rim(&self, step: usize) -> impl Iterator<Item = Region> + use<> {
        self.core(0).minus(&self.core(step))
    }

    /// How the core is swept if the rows are cut. Its [`boxes`](Self::boxes) then take the place of the phases.
    pub fn lockstep(&self) -> Option<Lockstep> {
        self.lockstep
    }

    /// In lockstep, each step and its rows in turn. All ranks get as many, of which some are empty.
    pub fn boxes(&self, steps: usize) -> impl Iterator<Item = (usize, Region)> {
        let visits = self.lockstep.into_iter().flat_map(move |own| own.visits(self.cells, steps));
        visits.map(|(step, rows)| (step, rows.intersect(&self.core(step))))
    }

    /// For each phase in turn, its tiles.
    pub fn phases(&self) -> impl Iterator<Item = &[[usize; 3]]> {
        self.phases.iter().map(Vec::as_slice).filter(|tiles| !tiles.is_empty())
    }

    /// Calls `visit` with a step and some cells, for all that a tile has in the first `steps`. In 3D
    /// they are whole rows of one layer. Each step follows the step before it by the reach.
    pub fn sweep(&self, tile: [usize; 3], steps: usize, mut visit: impl FnMut(usize, Region)) {
        assert!(steps <= self.depth, "the tiles would overlap");
        let mut regions = [self.cells; TimeBlock::MOST_STEPS];
        for (step, region) in regions[..steps].iter_mut().enumerate() {
            let core = self.core(step);
            *region =
                Region::from_ranges(from_fn(|axis| match self.segment(axis, tile[axis], step) {
                    own if self.is_ring[axis] && !core.is_empty() => own,
                    own => own.start.max(core.lo[axis])..own.end.min(core.hi[axis]),
                }));
        }
        let layers = self.segment(self.wave, tile[self.wave], 0);
        let fronts = layers.start..layers.end + 2 * self.reach * steps as i64;
        for front in fronts.step_by(self.slice as usize) {
            for (step, region) in regions[..steps].iter().enumerate() {
                let first = front - self.reach * step as i64;
                let cells =
                    region.intersect(&region.with_range(self.wave, first..first + self.slice));
                if self.cells.covers(&cells) {
                    Some(cells)
                        .filter(|cells| !cells.is_empty())
                        .into_iter()
                        .for_each(|cells| visit(step, cells));
                } else {
                    self.wrapped(cells).for_each(|cells| visit(step, cells));
                }
            }
        }
    }

    /// The parts of a box that reaches round the rings, each moved among the rank's cells.
    fn wrapped(&self, cells: Region) -> impl Iterator<Item = Region> {
        let turns = |axis: usize| {
            let (own, all) = (cells.range(axis), self.cells.range(axis));
            -i64::from(own.end > all.end)..1 + i64::from(own.start < all.start)
        };
        let moved = move |turns: [i64; 3]| {
            let shift = from_fn(|axis| turns[axis] * self.cells.shape()[axis] as i64);
            Some(cells.shift(shift).intersect(&self.cells)).filter(|part| !part.is_empty())
        };
        Region::from_ranges(from_fn(turns)).indices().filter_map(moved)
    }

    /// The rows along y of an average tile, and the share of the rank's data that a block fetches
    /// from memory for its tiles: those that two tiles touch are fetched twice. A box counts as a tile of its volume.
    pub fn rows_and_fetches(&self) -> (f64, f64) {
        let (shape, skew) =
            (self.cells.shape().map(|edge| edge.max(1) as f64), self.depth * self.reach as usize);
        let [along_y, along_z] =
            self.lockstep.map_or([self.segments[1], self.segments[2]], |own| own.counts(1));
        let fetches =
            |axis: usize| 1.0 + (([along_y, along_z][axis - 1] - 1) * skew) as f64 / shape[axis];
        if let Some(lockstep) = self.lockstep {
            return (lockstep.rows() as f64 / self.depth as f64, fetches(1) + fetches(2) - 1.0);
        }
        (
            if self.wave == 2 { shape[1] / self.segments[1] as f64 } else { 1.0 },
            fetches(1) * fetches(2),
        )
    }

    /// Half way through a block, all segments are equally long.
    fn segment(&self, axis: usize, nth: usize, step: usize) -> Range<i64> {
        let (count, len) = (self.segments[axis], self.cells.shape()[axis]);
        let shift = self.reach * (step as i64 - self.depth as i64 / 2);
        let edge = |nth: usize| {
            let is_fixed = (nth == 0 || nth == count) && !(self.is_ring[axis] && count > 1);
            let shift = if is_fixed { 0 } else { [shift, -shift][nth % 2] };
            self.cells.lo[axis] + (nth * len / count) as i64 + shift
        };
        edge(nth)..edge(nth + 1)
    }
}

/// The steps in a block, and the rows of a tile, or along each side of a box.
fn sizes(grid: &Grid, rank: RankSpec, kernel: Footprint, is_ring: [bool; 3]) -> [usize; 2] {
    let (domain, parts, reach) = (grid.domain(), grid.decomposition().parts(), kernel.reach.max(1));
    let (edges, axes) = (
        [0, 1, 2].map(|axis| grid.decomposition().window().shape()[axis].div_ceil(parts[axis])),
        domain.dimensions(),
    );
    let bytes = edges.iter().product::<usize>() * kernel.cell_bytes;
    let is_cut = parts[0] > 1 && axes > 1;
    // Lockstep has messages of its own, which `put-direct` cannot carry.
    let can_lockstep = || {
        let has_empty_ranks =
            grid.decomposition().chunks().any(|chunk| chunk.cells.range(0).is_empty());
        let can_send = kernel.exchanges_row_ends && rank.exchanger != ExchangerKind::PutDirect;
        can_send && !has_empty_ranks && !is_ring.contains(&true)
    };
    match rank.time_block {
        _ if is_cut && !can_lockstep() => [1, 1],
        TimeBlock::Tiles { steps, rows } => [steps.clamp(1, TimeBlock::MOST_STEPS), rows],
        TimeBlock::Auto if bytes > LEAST_OVERFLOW * rank.threads * rank.cache_bytes => {
            // A tile has a layer of its rows in the cache for each cell of its skew. In 2D a layer
            // is one row, and in 1D one cell.
            let row_bytes = kernel.cell_bytes * if axes > 1 { edges[0] } else { 1 };
            // All threads share one box.
            let cached_rows = rank.cache_bytes * if is_cut { rank.threads } else { 1 } / row_bytes;
            let side = if axes == 3 { cached_rows.isqrt() } else { cached_rows };
            let widest = if axes == 3 { side.max(cached_rows / edges[1]) } else { side };
            // The wedge is swept from memory, so it must stay a small part of the block.
            let is_open =
                |&axis: &usize| parts[axis] > 1 || domain.is_periodic(axis) && !is_ring[axis];
            let thinnest = (usize::from(is_cut)..axes)
                .filter(is_open)
                .map(|axis| edges[axis])
                .min()
                .unwrap_or(usize::MAX);
            let paying = (2.0 * (thinnest / reach) as f64).sqrt() as usize;
            // Deep tiles are wide, and every phase must have one for each thread.
            let feeds_threads = |&depth: &usize| {
                let pairs = |edge: usize| edge / (2 * depth * reach);
                let tiles =
                    pairs(edges[axes - 1] / 2) * if axes == 3 { pairs(edges[1]) } else { 1 };
                is_cut || rank.threads == 1 || tiles >= rank.threads
            };
            let deepest = (widest / reach).min(DEEPEST).min(paying) / 2 * 2;
            match (SHALLOWEST..=deepest).rev().step_by(2).find(feeds_threads) {
                Some(depth) => [depth, if is_cut { side } else { cached_rows / (depth * reach) }],
                None => [1, 1],
            }
        }
        _ => [1, 1],
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use haloflux_core::grid::{Axis, Decomposition, Domain, Index, Split};

    use super::*;

    /// When a cell makes a step: the phase, the tile within it, and the count within the tile.
    type Moment = [usize; 3];

    fn moments(tiling: &Tiling, steps: usize) -> HashMap<(usize, Index), Moment> {
        let mut moments = HashMap::new();
        let mut note = |step, cells: Region, moment| {
            for cell in cells.indices() {
                assert_eq!(moments.insert((step, cell), moment), None, "made twice");
            }
        };
        for (nth, (step, cells)) in tiling.boxes(steps).enumerate() {
            note(step, cells, [1, 0, nth]);
        }
        for (phase, tiles) in tiling.phases().enumerate() {
            for (nth, &tile) in tiles.iter().enumerate() {
                let mut count = 0..;
                tiling.sweep(tile, steps, |step, cells| {
                    note(step, cells, [1 + phase, nth, count.next().unwrap()])
                });
            }
        }
        for step in 0..steps {
            let wedge = tiling.rim().chain(tiling.behind_rim(step));
            wedge.for_each(|cells| note(step, cells, [4 + step, 0, 0]));
        }
        moments
    }

    fn check(grid: &Grid, tiling: &Tiling, steps: usize) {
        let moments = moments(tiling, steps);
        assert_eq!(moments.len(), steps * grid.chunk().cells.len());
        assert!(moments.keys().all(|key| grid.chunk().cells.contains(key.1)));
        let reach = from_fn(|axis| tiling.reach * i64::from(grid.domain().shape()[axis] > 1));
        for (&(step, cell), now) in moments.iter().filter(|entry| entry.0.0 > 0) {
            let near = Region::single(cell)
                .grow(reach)
                .indices()
                .filter_map(|near| grid.domain().wrap(near));
            for before in near.filter_map(|near| moments.get(&(step - 1, near))) {
                assert!(
                    before[0] < now[0] || before[..2] == now[..2] && before[2] < now[2],
                    "{tiling:?}"
                );
            }
        }
    }

    /// The threads of every kernel rely on this for their soundness.
    #[test]
    fn every_cell_makes_every_step_once_and_after_its_neighbours() {
        let shapes: [&[usize]; 8] = [
            &[8, 23, 11],
            &[8, 40],
            &[1, 41, 37],
            &[1, 7, 50],
            &[1, 30, 2],
            &[1, 97],
            &[1, 1, 1],
            &[150],
        ];
        let ranks =
            [(1, 1, 4, 4), (1, 2, 5, 1), (3, 7, 2, 3), (2, 3, 8, 9), (1, 16, 3, 3), (4, 1, 64, 1)];
        for (shape, (ranks, threads, depth, rows)) in
            shapes.into_iter().flat_map(|shape| ranks.map(|own| (shape, own)))
        {
            for (periodic, wraps, reach) in
                [(0, false, 1), (2, false, 1), (3, true, 1), (3, true, 2), (0, true, 3)]
            {
                let domain = Domain::bounded(shape).unwrap();
                let domain = domain.with_periodic(&Axis::ALL[..periodic.min(shape.len())]).unwrap();
                let across_rows =
                    if shape[0] == 8 { 2 - ranks % 2 } else { usize::from(shape.len() > 1) };
                let split = Split([across_rows, 0, 0]);
                let grid =
                    Grid::of_rank(Decomposition::new(domain, ranks, split).unwrap(), ranks / 2);
                let mut rank = RankSpec::new(threads, 64);
                rank.time_block = TimeBlock::Tiles { steps: depth, rows };
                let wraps = [shape.len() > 1 || wraps, wraps, wraps];
                let kernel = Footprint {
                    cells: grid.chunk().cells,
                    cell_bytes: LEAST_SLICE / 3,
                    reach,
                    wraps,
                    exchanges_row_ends: true,
                };
                let tiling = Tiling::new(&grid, rank, kernel);
                [tiling.depth, tiling.depth - 1]
                    .into_iter()
                    .for_each(|steps| check(&grid, &tiling, steps));
            }
        }
    }

    #[test]
    fn every_phase_has_a_tile_for_each_thread() {
        let cubes = [40, 62, 96, 192, 400].map(|edge| vec![edge; 3]);
        let mut blocked = 0;
        for shape in cubes.into_iter().chain([vec![4000, 100], vec![2000; 2], vec![600, 40, 90]]) {
            for threads in [2, 3, 8, 64] {
                let grid = Grid::alone(Domain::bounded(&shape).unwrap()).unwrap();
                let mut rank = RankSpec::new(threads, 64);
                rank.cache_bytes = 1 << 22;
                let (cells, wraps) = (grid.chunk().cells, [false; 3]);
                let kernel =
                    Footprint { cells, cell_bytes: 152, reach: 1, wraps, exchanges_row_ends: true };
                let tiling = Tiling::new(&grid, rank, kernel);
                if tiling.depth > 1 {
                    let fewest = tiling.phases().map(<[_]>::len).min().unwrap();
                    assert!(fewest >= threads, "{shape:?} on {threads} threads has {fewest}");
                    blocked += 1;
                }
            }
        }
        assert!(blocked >= 16, "only {blocked} cases are blocked");
    }
}
