//! A rank's cells, cut into tiles whose rows fit the cache.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use haloflux_core::grid::Region;

use super::frame::TileFrame;
use super::program::{MARGIN, Program};
use super::reach::{StageRange, TileSpan, reaches};
use super::stages::{PassKind, Pipeline, StageKind};
use crate::problem::Problem;
use crate::sides::Ends;
use crate::state::{HydroState, StateField};

/// Values in a cache line. Tiles start on one.
const LINE: usize = 8;
/// Tiles for each thread, so that one that falls behind is helped out, and the fewest rows that a
/// tile may have for that. Threads wait about half a tile's time at the end of a pass.
const FOR_THREADS: [(usize, usize); 2] = [(4, 32), (12, 256)];

/// What a tile costs beyond its own cells, in columns and in rows.
pub(crate) const TILE_OVERHEAD: [usize; 2] = [16, 7];

// A tile's size in cells.
/// Its live rows then take a quarter of a megabyte. Narrower tiles measured slower.
const WIDEST: usize = 512;
const TALLEST: usize = 1024;

/// A stage, for one column of tiles.
pub(super) struct RowLoop {
    pub operation: StageKind,
    pub reads: usize,
    pub writes: usize,
    pub reach: StageRange,
}

/// A rectangle of cells that one thread takes through a whole step.
pub(crate) struct Tile {
    pub(super) origin: [i64; 2],
    pub(super) cells: [i64; 2],
    /// For each [`PassKind`], what happens along x and along y.
    pub(super) loops: Arc<[Vec<RowLoop>; PassKind::ALL.len()]>,
    pub(super) programs: Arc<[Program; PassKind::ALL.len()]>,
    /// For each [`StateField`].
    pub(super) frames: [TileFrame; 2],
    /// Values from one row of scratch memory to the next.
    pub(super) stride: usize,
}

impl Tile {
    /// Copies what the tile reads of others. All tiles do so before any runs.
    pub fn save_frame(&mut self, state: &HydroState) {
        self.frames.iter_mut().zip(state.parts()).for_each(|(frame, field)| frame.save(field));
    }

    /// The values of scratch memory that it needs.
    pub fn scratch_len(&self) -> usize {
        self.programs.iter().map(|program| program.slots).max().unwrap_or(0) * self.stride
    }
}

/// All of a rank's tiles. No two own the same point.
pub(crate) struct TileSet {
    /// The tiles that an exchange reads from come first.
    pub tiles: Vec<Mutex<Tile>>,
    /// How many of those there are.
    pub on_rim: usize,
    pub scratch_len: usize,
}

impl TileSet {
    pub fn new(state: &HydroState, problem: &Problem, threads: usize) -> Self {
        let block = state.cells.layout().owned();
        let (ends, depth) = (problem.ends, problem.remap.halo_depth() as i64);
        if block.is_empty() {
            return Self { tiles: Vec::new(), on_rim: 0, scratch_len: 0 };
        }
        let [columns, bands] = cuts(block, threads);

        let widest =
            columns.iter().map(|column| (column.end - column.start) as usize).max().unwrap_or(0);
        // An odd number of lines spreads the rows over the cache's sets.
        let stride = ((widest + 2 * MARGIN).div_ceil(LINE) | 1) * LINE;
        let stages = PassKind::ALL.map(|pass| Pipeline::of(pass, problem));
        let (mut loops, mut programs) = (HashMap::new(), HashMap::new());
        let (mut rim, mut inner) = (Vec::new(), Vec::new());
        for ranges in bands.iter().flat_map(|band| columns.iter().map(move |column| [column, band]))
        {
            let spans @ [x, y] = [0, 1].map(|axis| TileSpan::new(ranges[axis], ends[axis], depth));
            let origin = ranges.map(|range| range.start);
            let frame =
                |part| TileFrame::new(part, state.parts()[part as usize].layout(), origin, spans);
            let loops = loops
                .entry(x)
                .or_insert_with(|| Arc::new(stages.each_ref().map(|stages| row_loops(stages, x))));
            let programs = programs.entry(y).or_insert_with(|| {
                Arc::new(stages.each_ref().map(|stages| Program::new(stages, y, stride)))
            });
            let tile = Tile {
                origin,
                cells: [x.cells, y.cells],
                loops: loops.clone(),
                programs: programs.clone(),
                frames: [StateField::Cells, StateField::Nodes].map(frame),
                stride,
            };
            let is_on_rim = (0..2)
                .any(|axis| is_read_by_others(ranges[axis], block.range(axis), ends[axis], depth));
            if is_on_rim { rim.push(tile) } else { inner.push(tile) }
        }
        let on_rim = rim.len();
        rim.append(&mut inner);
        let scratch_len = rim.iter().map(Tile::scratch_len).max().unwrap_or(0);
        Self { tiles: rim.into_iter().map(Mutex::new).collect(), on_rim, scratch_len }
    }
}

/// The columns and the bands of the tiles of a `block` that is not empty.
pub(crate) fn cuts(block: Region, threads: usize) -> [Vec<Range<i64>>; 2] {
    let [width, height, _] = block.shape();
    let columns = cut(block.range(0), width.div_ceil(WIDEST), LINE);
    let for_threads = |(tiles, rows): (usize, usize)| {
        (tiles * threads).div_ceil(columns.len()).min(height / rows)
    };
    let for_threads = if threads > 1 { FOR_THREADS.map(for_threads) } else { [1; 2] };
    let bands = for_threads[0].max(for_threads[1]).max(height.div_ceil(TALLEST));
    [columns, cut(block.range(1), bands, 1)]
}

/// Nearly equal parts, each but the last a multiple of `unit`.
fn cut(range: Range<i64>, parts: usize, unit: usize) -> Vec<Range<i64>> {
    let units = ((range.end - range.start) as usize).div_ceil(unit);
    let edge = |part: usize| (range.start + (part * units / parts * unit) as i64).min(range.end);
    (0..parts).map(|part| edge(part)..edge(part + 1)).collect()
}

/// Whether `tile` lies within a halo's depth of a side of `block` beyond which there is more gas.
pub(crate) fn is_read_by_others(
    tile: &Range<i64>,
    block: Range<i64>,
    ends: Ends,
    depth: i64,
) -> bool {
    let is_open = |end: Option<(i64, _)>, side: i64| end.is_none_or(|(node, _)| node != side);
    is_open(ends.low, block.start) && tile.start < block.start + depth
        || is_open(ends.high, block.end) && tile.end > block.end - depth
}

fn row_loops(stages: &Pipeline, span: TileSpan) -> Vec<RowLoop> {
    let stages = stages.0.iter().zip(reaches(stages, span, 0));
    stages
        .map(|(stage, reach)| RowLoop {
            operation: stage.operation,
            reads: stage.reads.len(),
            writes: stage.writes.len(),
            reach,
        })
        .collect()
}
