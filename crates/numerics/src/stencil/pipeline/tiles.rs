//! A rank's cells, cut into tiles whose slabs fit the cache.

use std::array::from_fn;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use haloflux_core::grid::{Domain, Layout, Region, Staggering};

use super::frame::TileFrame;
use super::program::{Program, SlabLayout};
use super::reach::{StageRange, TileSpan, include, reaches};
use super::stages::{Role, Stage};

/// Values in a cache line. Tiles start on one.
const LINE: usize = 8;
/// Tiles for each thread, so that one that falls behind is helped out, and the fewest slabs that a
/// tile may have for that. Threads wait about half a tile's time at the end of a pass.
const FOR_THREADS: [(usize, usize); 2] = [(4, 32), (12, 256)];

// A tile's size in cells.
/// In 2D its live rows then take a quarter of a megabyte. Narrower tiles measured slower.
const WIDEST: usize = 512;
const TALLEST: usize = 1024;
/// In 3D the live planes take several megabytes, and overflow the second cache. Smaller tiles compute
/// more cells twice, and measured slower.
const WIDEST_IN_3D: usize = 256;
const CELLS_IN_SLAB: usize = 6144;

/// The stages of each pass, and what follows from them.
#[derive(Clone, Debug)]
pub(super) struct Plans {
    pub domain: Domain,
    pub passes: Vec<Vec<Stage>>,
    /// The staggering of each field, and its components. One that no pass uses has none.
    pub fields: Vec<Staggering>,
    pub components: Vec<usize>,
    /// How far beyond a tile its fields are loaded, and how far anything is read or written.
    pub depth: usize,
    pub margin: usize,
}

/// What each stage of each pass does along one axis.
type Ranges = Arc<Vec<Vec<StageRange>>>;

/// A box of cells that one thread takes through a whole pass.
pub(super) struct Tile {
    pub cells: Region,
    /// The stages' ranges along x, and across the rows of a slab.
    pub columns: Ranges,
    pub rows: Ranges,
    /// The program of each pass, and the frame of each field.
    pub programs: Arc<Vec<Program>>,
    pub frames: Vec<TileFrame>,
}

/// All of a rank's tiles. No two own the same point.
pub(super) struct TileSet {
    /// The tiles that an exchange reads from come first.
    pub tiles: Vec<Mutex<Tile>>,
    /// How many of those there are.
    pub on_rim: usize,
    pub layout: SlabLayout,
    pub scratch_len: usize,
}

/// Where a block of cells is cut along each axis.
pub(super) struct TileCuts<'a> {
    plans: &'a Plans,
    block: Region,
    ranges: [Vec<Range<i64>>; 3],
    layout: SlabLayout,
}

impl<'a> TileCuts<'a> {
    pub fn new(plans: &'a Plans, block: Region, threads: usize) -> Self {
        let (shape, is_3d) = (block.shape(), plans.domain.dimensions() == 3);
        let (axis, row_axis) = if is_3d { (2, 1) } else { (1, 2) };
        let mut ranges = [const { Vec::new() }; 3];
        let widest = if is_3d { WIDEST_IN_3D } else { WIDEST };
        ranges[0] = cut(block.range(0), shape[0].div_ceil(widest), LINE);
        let width = longest(&ranges[0]);
        let most_rows = (CELLS_IN_SLAB / width.max(LINE)).max(1);
        ranges[row_axis] = cut(block.range(row_axis), shape[row_axis].div_ceil(most_rows), 1);
        let across = (ranges[0].len() * ranges[row_axis].len()).max(1);
        let for_threads = |(tiles, slabs): (usize, usize)| {
            (tiles * threads).div_ceil(across).min(shape[axis] / slabs)
        };
        let for_threads = if threads > 1 { FOR_THREADS.map(for_threads) } else { [1; 2] };
        let bands = for_threads[0].max(for_threads[1]).max(shape[axis].div_ceil(TALLEST));
        ranges[axis] = cut(block.range(axis), bands, 1);

        // Odd numbers of lines spread the rows and the slabs over the cache's sets.
        let odd_lines = |values: usize| (values.div_ceil(LINE) | 1) * LINE;
        let (before, above) =
            (plans.margin.next_multiple_of(LINE), if is_3d { plans.margin } else { 0 });
        let stride = odd_lines(before + width + plans.margin);
        let len = odd_lines(stride * (longest(&ranges[row_axis]) + 2 * above));
        let layout = SlabLayout { axis, row_axis, stride, len, first: above * stride + before };
        Self { plans, block, ranges, layout }
    }

    pub fn tiles(&self) -> impl Iterator<Item = Region> {
        let places = Region::from_shape(self.ranges.each_ref().map(Vec::len)).indices();
        places.map(|place| {
            Region::from_ranges(from_fn(|axis| self.ranges[axis][place[axis] as usize].clone()))
        })
    }

    /// Whether a tile reads what an exchange writes, or writes what it reads.
    pub fn is_on_rim(&self, tile: &Region) -> bool {
        let (domain, depth) = (&self.plans.domain, self.plans.depth as i64);
        (0..domain.dimensions()).any(|axis| {
            let (block, whole) = (self.block.range(axis), domain.region().range(axis));
            let is_open = |own: i64, side: i64| domain.is_periodic(axis) || own != side;
            is_open(block.start, whole.start) && tile.lo[axis] < block.start + depth
                || is_open(block.end, whole.end) && tile.hi[axis] > block.end - depth
        })
    }

    /// On average a stage reaches half the depth beyond each side of a tile, and along x whole vectors.
    pub fn computed_cells(&self) -> f64 {
        let along = |axis: usize| {
            let overhead = if axis == 0 { 2 * LINE } else { self.plans.depth };
            (self.block.shape()[axis] + self.ranges[axis].len() * overhead) as f64
        };
        (0..self.plans.domain.dimensions()).map(along).product()
    }

    /// The memory of the frames, the programs and the threads' slabs.
    pub fn bytes(&self, threads: usize) -> usize {
        let Self { plans, block, layout, .. } = *self;
        let framed =
            |tile: Region| tile.grow([plans.depth as i64; 3]).intersect(&block).len() - tile.len();
        let frames =
            self.tiles().map(framed).sum::<usize>() * plans.components.iter().sum::<usize>();
        let mut spans = HashMap::new();
        for range in &self.ranges[layout.axis] {
            spans.insert(TileSpan::new(&plans.domain, layout.axis, range.clone()), ());
        }
        let slabs = spans.keys().map(|span| span.cells as usize + plans.depth).sum::<usize>();
        let operands =
            plans.passes.iter().flatten().map(|stage| stage.reads.len() + stage.writes.len() + 2);
        // A short tile has as many slabs alive as a long one.
        let short =
            TileSpan { axis: layout.axis, cells: 2 * plans.margin as i64 + 1, ends: [None; 2] };
        let slots = self.programs(short, &self.ranges_of(short)).iter().map(|own| own.slots).max();
        let values = frames + threads * layout.scratch_len(slots.unwrap_or(0));
        values * size_of::<f64>() + slabs * operands.sum::<usize>() * size_of::<u32>()
    }

    fn ranges_of(&self, span: TileSpan) -> Ranges {
        Arc::new(
            self.plans
                .passes
                .iter()
                .map(|stages| reaches(stages, &self.plans.fields, span))
                .collect(),
        )
    }

    fn programs(&self, span: TileSpan, ranges: &Ranges) -> Vec<Program> {
        let passes = self.plans.passes.iter().zip(ranges.iter());
        passes.map(|(stages, ranges)| Program::new(stages, ranges, span, self.layout)).collect()
    }

    /// The tiles of fields with these `layouts`.
    pub fn build(&self, layouts: &[Layout]) -> TileSet {
        let (plans, layout) = (self.plans, self.layout);
        let (mut known, mut programs) = (HashMap::new(), HashMap::new());
        let (mut rim, mut inner) = (Vec::new(), Vec::new());
        for cells in self.tiles() {
            let spans: [_; 3] =
                from_fn(|axis| TileSpan::new(&plans.domain, axis, cells.range(axis)));
            let ranges = spans
                .map(|span| Arc::clone(known.entry(span).or_insert_with(|| self.ranges_of(span))));
            let own_programs = programs.entry(spans[layout.axis]).or_insert_with(|| {
                Arc::new(self.programs(spans[layout.axis], &ranges[layout.axis]))
            });
            let frame = |(field, stored): (usize, &Layout)| {
                let owned = spans.map(|span| span.owned(stored.shape().staggering()));
                let mut visible = owned.clone();
                for (axis, visible) in visible.iter_mut().enumerate() {
                    let stages = plans.passes.iter().flatten().zip(ranges[axis].iter().flatten());
                    let loads = stages.filter(|(stage, _)| stage.role == Role::Load { field });
                    loads.for_each(|(_, range)| include(visible, range.computed.clone()));
                }
                let [owned, visible] =
                    [owned, visible].map(|own| Region::from_ranges(own).shift(cells.lo));
                TileFrame::new(stored, &layout, owned, visible)
            };
            // The loops over a slab check no bounds, and rely on this.
            for axis in [0, layout.row_axis] {
                let margin = if axis < plans.domain.dimensions() { plans.margin as i64 } else { 0 };
                let mut touched = ranges[axis]
                    .iter()
                    .flatten()
                    .map(|range| &range.touched)
                    .filter(|own| !own.is_empty());
                assert!(
                    touched
                        .all(|own| own.start >= -margin && own.end <= spans[axis].cells + margin)
                );
            }
            let tile = Tile {
                cells,
                frames: layouts.iter().enumerate().map(frame).collect(),
                columns: ranges[0].clone(),
                rows: ranges[layout.row_axis].clone(),
                programs: own_programs.clone(),
            };
            if self.is_on_rim(&cells) { rim.push(tile) } else { inner.push(tile) }
        }
        let on_rim = rim.len();
        let slots = programs.values().flat_map(|all| all.iter()).map(|program| program.slots).max();
        let tiles = rim.into_iter().chain(inner).map(Mutex::new).collect();
        TileSet { tiles, on_rim, layout, scratch_len: layout.scratch_len(slots.unwrap_or(0)) }
    }
}

fn longest(ranges: &[Range<i64>]) -> usize {
    ranges.iter().map(|range| range.clone().count()).max().unwrap_or(0)
}

/// Nearly equal parts, each but the last a multiple of `unit`.
fn cut(range: Range<i64>, parts: usize, unit: usize) -> Vec<Range<i64>> {
    let units = range.clone().count().div_ceil(unit);
    let edge = |part: usize| (range.start + (part * units / parts * unit) as i64).min(range.end);
    (0..parts).map(|part| edge(part)..edge(part + 1)).filter(|part| !part.is_empty()).collect()
}
