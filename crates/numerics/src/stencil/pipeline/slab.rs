//! What a formula sees: one slab of a stage, and the vectorised loop over it.

use std::ops::Range;

use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::{Real, Simd, SimdBase, WideMask, WidePack, opaque, prefetch};

use super::program::{MOST_READS, MOST_WRITES, SlabLayout};

/// The formulas of a pipeline's stages.
pub trait Formulas: Sync {
    /// The names of the stages.
    type Stage: Copy + Sync;
    /// What a pass notes as it goes by, such as a greatest value and its place. Each tile starts from the default.
    type Findings: Default + Send;

    /// Computes one slab of a stage, as a rule by [`Slab::map`]. Mark it, its closures and all that
    /// they call `#[inline(always)]`: only inlined code is compiled with the instructions of `S`.
    fn compute<S: Simd>(
        &self,
        stage: Self::Stage,
        slab: &mut Slab<S>,
        findings: &mut Self::Findings,
    );

    /// Adds the findings of one tile to those of others. Tiles come in any order.
    fn merge(_all: &mut Self::Findings, _more: Self::Findings) {}
}

/// The array of what `value` gives for each index in turn, for one to eight entries. A formula uses it in
/// place of loops over its packs. The compiler unrolls those too late to keep the packs in registers.
#[inline(always)]
pub fn unrolled<T: Copy, const N: usize>(mut value: impl FnMut(usize) -> T) -> [T; N] {
    const { assert!(N >= 1 && N <= 8, "it has one to eight entries") };
    let first = value(0);
    macro_rules! entries {
        ($($nth:literal)*) => { [first, $(if const { $nth < N } { value($nth) } else { first }),*] };
    }
    *entries!(1 2 3 4 5 6 7).first_chunk().expect("it has at most eight")
}

/// Memory that is loaded soon: for each component, the tile's first point in its next slab, and the
/// values from one row to the next. Loops take turns to ask for one component.
#[derive(Default)]
pub(super) struct Upcoming {
    pub components: [(usize, usize); MOST_WRITES],
    pub count: usize,
    pub turn: usize,
}

/// One stage's operands in one row of a 2D tile, or in one plane of a 3D tile.
pub struct Slab<'a, S> {
    pub(super) simd: S,
    /// The thread's slabs. The `columns` of the `rows` of any operand lie in it, even when widened to whole vectors.
    pub(super) scratch: &'a mut [f64],
    /// The operands of this stage and of all that follow, which are at least [`MOST_READS`] more.
    pub(super) operands: &'a [u32],
    /// This stage's reads and writes.
    pub(super) counts: &'a [usize; 2],
    /// The columns and the rows, counted from `origin`, which is the tile's first point in this slab.
    pub(super) columns: Range<i64>,
    pub(super) rows: Range<i64>,
    pub(super) origin: Index,
    pub(super) layout: &'a SlabLayout,
    pub(super) tile: &'a Region,
    pub(super) upcoming: &'a mut Upcoming,
}

/// A pack of neighbouring points along x. A formula takes its reads from it, and puts its writes in it.
pub struct Points<'a, S: Simd> {
    simd: S,
    /// The scratch memory, moved on by the distance of the first point from the tile's.
    here: *const f64,
    reads: &'a [u32; MOST_READS],
    taken: usize,
    /// Kept apart, since an array that is indexed by `count` would keep that in memory too.
    results: &'a mut [WidePack<S>; MOST_WRITES],
    count: usize,
    first: Index,
}

impl<S: Simd> Points<'_, S> {
    /// The stage's next reads. A value that is not used is not loaded.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self) -> [WidePack<S>; N] {
        unrolled(
            #[inline(always)]
            |_| {
                let (mut value, place) = (self.splat(0.0), self.reads[self.taken] as usize);
                // SAFETY: the invariant of `Slab::scratch`.
                value.0 = unsafe { f64::load(self.simd, self.here.wrapping_add(place)) };
                self.taken += 1;
                value
            },
        )
    }

    /// Passes over so many reads, which are there for [`Slab::read`].
    #[inline(always)]
    pub fn skip(&mut self, reads: usize) {
        self.taken = self.taken.wrapping_add(reads);
    }

    /// The stage's next read, which stays the next.
    #[inline(always)]
    pub fn peek(&mut self) -> WidePack<S> {
        let [value] = self.take();
        self.taken -= 1;
        value
    }

    /// Gives the stage's next writes.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, values: [WidePack<S>; N]) {
        unrolled::<_, N>(
            #[inline(always)]
            |nth| self.results[self.count + nth] = values[nth],
        );
        self.count += N;
    }

    /// One value at every point.
    #[inline(always)]
    pub fn splat(&self, value: f64) -> WidePack<S> {
        WidePack::splat(self.simd, value)
    }

    /// The global index of the first point.
    #[inline(always)]
    pub fn first(&self) -> Index {
        self.first
    }

    /// Each point's global index along x.
    #[inline(always)]
    pub fn columns(&self) -> WidePack<S> {
        let mut lanes = self.splat(0.0);
        lanes.0 = SimdBase::from_fn(self.simd, |lane| lane as f64);
        lanes + self.first[0] as f64
    }

    /// Which of the points lie in `region`.
    #[inline(always)]
    pub fn are_within(&self, Region { lo, hi }: &Region) -> WideMask<S> {
        let [x, y, z] = self.first;
        let before = |edge: i64| (1_u64 << (edge - x).clamp(0, WidePack::<S>::LEN as i64)) - 1;
        let has_row = (lo[1]..hi[1]).contains(&y) & (lo[2]..hi[2]).contains(&z);
        WideMask::from_bits(self.simd, if has_row { before(hi[0]) & !before(lo[0]) } else { 0 })
    }
}

impl<S: Simd> Slab<'_, S> {
    /// The proof of the instruction set, for making packs.
    #[inline(always)]
    pub fn simd(&self) -> S {
        self.simd
    }

    /// The points that are computed, in global indices. They may reach beyond the tile and the domain.
    #[inline(always)]
    pub fn region(&self) -> Region {
        let ([x, y, z], rows) = (self.origin, &self.rows);
        let [ys, zs] = if self.layout.row_axis == 1 { [rows, &(0..1)] } else { [&(0..1), rows] };
        Region {
            lo: [x + self.columns.start, y + ys.start, z + zs.start],
            hi: [x + self.columns.end, y + ys.end, z + zs.end],
        }
    }

    /// The cells of the whole tile. No other tile has them, and packs start at their first column.
    #[inline(always)]
    pub fn tile(&self) -> &Region {
        self.tile
    }

    /// The part of this slab that lies in `region`. Its loops still work on whole packs.
    #[inline(always)]
    pub fn within(&mut self, region: &Region) -> Slab<'_, S> {
        let ([x, y, z], Region { lo, hi }) = (self.origin, self.region().intersect(region));
        let (ys, zs) = (lo[1] - y..hi[1] - y, lo[2] - z..hi[2] - z);
        let (rows, slabs) = if self.layout.row_axis == 1 { (ys, zs) } else { (zs, ys) };
        let columns = if slabs.is_empty() { 0..0 } else { lo[0] - x..hi[0] - x };
        Slab { columns, rows, scratch: self.scratch, upcoming: self.upcoming, ..*self }
    }

    /// Calls `formula` on every pack, in global order. Lanes outside the [`region`](Self::region) hold
    /// leftovers, so no result or finding may depend on them.
    ///
    /// # Panics
    /// If it does not take and put as many values as the stage has reads and writes.
    #[inline(always)]
    pub fn map(&mut self, formula: impl Fn(&mut Points<S>)) {
        self.run::<false, _>(
            (),
            #[inline(always)]
            move |(), points| formula(points),
        );
    }

    /// A [`map`](Self::map) that also asks for one component of the next slab of the fields. It is for
    /// the longest loops, of which there should be as many as components.
    #[inline(always)]
    pub fn map_fetching(&mut self, formula: impl Fn(&mut Points<S>)) {
        let Upcoming { count, turn, .. } = self.upcoming;
        *turn = if *turn + 1 < *count { *turn + 1 } else { 0 };
        self.run::<true, _>(
            (),
            #[inline(always)]
            move |(), points| formula(points),
        );
    }

    /// A [`map`](Self::map) that carries a `state` from pack to pack, and gives it back.
    #[inline(always)]
    pub fn fold<T>(&mut self, state: T, formula: impl Fn(&mut T, &mut Points<S>)) -> T {
        self.run::<false, _>(state, formula)
    }

    /// The stage's read with this number, for one point of the region. A loop may overwrite it.
    pub fn read(&self, nth: usize, point: Index) -> f64 {
        self.scratch[self.place(self.operands[..self.counts[0]][nth], point)]
    }

    /// The stage's write with this number, at one point of the region.
    pub fn written(&mut self, nth: usize, point: Index) -> &mut f64 {
        let [reads, writes] = *self.counts;
        &mut self.scratch[self.place(self.operands[reads..reads + writes][nth], point)]
    }

    fn place(&self, operand: u32, point: Index) -> usize {
        assert!(self.region().contains(point), "{point:?} is not in the slab");
        let offset = std::array::from_fn(|axis| point[axis] - self.origin[axis]);
        (operand as usize).wrapping_add_signed(self.layout.distance(offset))
    }

    // In a function of its own, a loop keeps its pointers and constants in registers.
    #[inline(never)]
    fn run<const FETCHES: bool, T>(
        &mut self,
        state: T,
        formula: impl Fn(&mut T, &mut Points<S>),
    ) -> T {
        if self.rows.is_empty() || self.columns.is_empty() {
            return state;
        }
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let Self {
                    simd,
                    counts: &counts,
                    origin,
                    layout: &SlabLayout { row_axis, stride, .. },
                    ..
                } = *self;
                let (start, mut state) = (self.scratch.as_mut_ptr(), state);
                // Copies cannot be changed by a store, so the compiler reads each just once.
                let reads: [u32; MOST_READS] =
                    *self.operands.first_chunk().expect("spare ones follow");
                let writes: [u32; MOST_WRITES] =
                    *self.operands[counts[0]..].first_chunk().expect("spare ones follow");
                let (lanes, Range { start: mut row, end: last_row }) =
                    (WidePack::<S>::LEN, self.rows.clone());
                let (column, width) = (self.columns.start & -(lanes as i64), self.columns.end);
                let (upcoming, upcoming_stride) = self.upcoming.components[self.upcoming.turn];
                // Both loops test at their ends, so the counts that leave them are constants.
                let used = loop {
                    let [y, z] = [
                        origin[1] + row * i64::from(row_axis == 1),
                        origin[2] + row * i64::from(row_axis == 2),
                    ];
                    let first_column = start.wrapping_offset(row as isize * stride as isize);
                    let to_upcoming = upcoming
                        .wrapping_add_signed(
                            row as isize * (upcoming_stride * size_of::<f64>()) as isize,
                        )
                        .wrapping_sub(first_column.addr());
                    let (mut here, end) = (
                        first_column.wrapping_offset(column as isize),
                        first_column.wrapping_offset(width as isize),
                    );
                    let used = loop {
                        here = opaque(here);
                        if FETCHES {
                            prefetch(here.wrapping_byte_add(to_upcoming));
                        }
                        let x =
                            origin[0] + (here.addr().wrapping_sub(first_column.addr()) as i64 >> 3);
                        let results = &mut unrolled(
                            #[inline(always)]
                            |_| WidePack::splat(simd, 0.0),
                        );
                        let mut points = Points {
                            simd,
                            here,
                            reads: &reads,
                            taken: 0,
                            results,
                            count: 0,
                            first: [x, y, z],
                        };
                        formula(&mut state, &mut points);
                        unrolled::<_, MOST_WRITES>(
                            #[inline(always)]
                            |nth| {
                                if nth < points.count {
                                    let place = here.wrapping_add(writes[nth] as usize);
                                    // SAFETY: the invariant of `scratch`.
                                    unsafe { f64::store::<S>(points.results[nth].0, place) };
                                }
                            },
                        );
                        here = here.wrapping_add(lanes);
                        if here >= end {
                            break (points.taken, points.count);
                        }
                    };
                    row += 1;
                    if row == last_row {
                        break used;
                    }
                };
                if used != (counts[0], counts[1]) {
                    mismatch(used.0, used.1, counts[0], counts[1]);
                }
                state
            },
        )
    }
}

#[cold]
fn mismatch(taken: usize, put: usize, reads: usize, writes: usize) -> ! {
    panic!(
        "a formula takes {taken} values and puts {put}, but its stage has {reads} reads and {writes} writes"
    )
}
