//! Shares the bundles of a box among a rank's threads.

use std::ops::Range;

use haloflux_core::grid::{Domain, Index, Region};
use haloflux_core::simd::{Eight, SimdLevel};
use haloflux_core::team::{PerThread, Shares, Team};
use haloflux_core::transpose::Rows;
use haloflux_core::{Pages, Result};
use haloflux_run::Context;

use super::bundle::{Bundle, ColumnBundle, RowBundle, SharedLines};
use super::job::{LineJob, Lines, SlotMap};
use crate::scratch::{Ahead, GHOSTS, Point, SLOTS, WIDTH, scratch_len};

/// The rows of each block of a box, by their numbers.
pub(crate) fn blocks(rows: &Rows) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
    let count = rows.region().row_count();
    (0..count.div_ceil(WIDTH)).map(move |block| WIDTH * block..count.min(WIDTH * (block + 1)))
}

/// Up to eight rows that follow one another, with all their fields.
pub(crate) struct RowBlock<'a> {
    pub number: usize,
    pub layout: &'a Rows,
    pub values: &'a mut [f64],
    /// Where each row starts among the values.
    starts: [usize; WIDTH],
    rows: usize,
}

impl RowBlock<'_> {
    /// Where each of its rows starts among its values.
    #[inline(always)]
    pub fn starts(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        self.starts.into_iter().take(self.rows)
    }

    pub fn rows(&self) -> impl Iterator<Item = Region> + use<> {
        let (region, first) = (self.layout.region(), WIDTH * self.number);
        (first..first + self.rows).map(move |row| region.row(row))
    }

    /// The place among the values of the block with these `rows` of a point in one of them.
    pub fn offset(layout: &Rows, rows: &Range<usize>, point: Index) -> usize {
        layout.offset(0, point) - layout.offset(0, layout.region().row(rows.start).lo)
    }
}

struct LineScratch {
    line: Pages<Eight>,
    ahead: Ahead,
}

pub(super) struct Sweeper {
    team: Team,
    simd: SimdLevel,
    scratches: PerThread<LineScratch>,
}

impl Sweeper {
    pub fn new(context: &Context, domain: Domain) -> Result<Self> {
        let longest = domain.shape().into_iter().fold(0, usize::max);
        let scratch = || {
            let line = Pages::zeroed(SLOTS * scratch_len(longest))?;
            Ok(LineScratch { line, ahead: Ahead::default() })
        };
        let scratches = PerThread::try_new(&context.team, scratch)?;
        Ok(Self { team: context.team.clone(), simd: context.tuning.simd, scratches })
    }

    /// The box has whole lines along `axis`. Each bundle asks for the memory of the next.
    pub fn along(
        &self,
        axis: usize,
        (layout, values): (&Rows, &mut [f64]),
        route: &SlotMap,
        job: &dyn LineJob,
    ) {
        if axis == 0 {
            return self.along_rows((layout, values), route, job, &|_| {});
        }
        let shared = SharedLines::new(layout, values, axis);
        let work = |thread: usize, task: usize| {
            // SAFETY: the team hands out each task once.
            let mut columns: ColumnBundle = unsafe { shared.bundle(task) };
            let next = (task + 1 < shared.bundles()).then(|| shared.address(task + 1));
            let fields = route.reads.iter().chain(route.writes.iter().map(|write| &write.0));
            let starts = next.into_iter().flat_map(|next| {
                fields.clone().map(move |field| next + field * layout.pitch() * size_of::<f64>())
            });
            let stride = layout.strides()[axis] * size_of::<f64>();
            let lines = Lines { layout, axis, number: task };
            self.run(thread, (&mut columns, lines), route, job, |ahead| {
                ahead.refill(starts, stride)
            });
        };
        self.team.for_each_with_thread(shared.bundles(), work, || {});
    }

    pub fn along_rows(
        &self,
        (layout, values): (&Rows, &mut [f64]),
        route: &SlotMap,
        job: &dyn LineJob,
        then: &(dyn Fn(RowBlock) + Sync),
    ) {
        self.each_block((layout, values), &|thread, block| {
            // The next block follows this one, with as many cache lines as its rows have values.
            let (next, len) = (block.values.as_ptr_range().end.addr(), layout.region().shape()[0]);
            let streams = layout.strides()[1].div_ceil(len);
            let starts = (0..streams).map(|nth| next + nth * len * size_of::<Eight>());
            let mut bundle = RowBundle::new(layout, block.values, &block.starts[..block.rows]);
            let lines = Lines { layout, axis: 0, number: block.number };
            self.run(thread, (&mut bundle, lines), route, job, |ahead| {
                ahead.refill(starts, size_of::<Eight>())
            });
            then(block);
        });
    }

    /// `work` is also told its thread.
    pub fn each_block(
        &self,
        (layout, values): (&Rows, &mut [f64]),
        work: &(dyn Fn(usize, RowBlock) + Sync),
    ) {
        let region = layout.region();
        let start = |row: usize| layout.offset(0, region.row(row).lo);
        let stretch = |rows: Range<usize>| {
            start(rows.start)..start(rows.end - 1) + layout.fields() * layout.pitch()
        };
        let shares = Shares::new(values, blocks(layout).map(stretch));
        let task = |thread: usize, number: usize| {
            let (first, rows) = (WIDTH * number, WIDTH.min(region.row_count() - WIDTH * number));
            let starts = std::array::from_fn(|nth| start(first + nth.min(rows - 1)) - start(first));
            work(thread, RowBlock { number, layout, values: shares.take(number), starts, rows });
        };
        self.team.for_each_with_thread(blocks(layout).len(), task, || {});
    }

    /// Points are read and written a few at a time, so that the job finds them in the nearest cache.
    fn run(
        &self,
        thread: usize,
        (bundle, lines): (&mut impl Bundle, Lines),
        route: &SlotMap,
        job: &dyn LineJob,
        plan_ahead: impl FnOnce(&mut Ahead),
    ) {
        let mut scratch = self.scratches.of(thread);
        let LineScratch { line, ahead } = &mut *scratch;
        let (line, len): (&mut [Point], _) = (line.as_chunks_mut().0, bundle.len());
        plan_ahead(ahead);
        for (first, points) in (0..len).step_by(WIDTH).zip(line[GHOSTS..].as_chunks_mut().0) {
            bundle.read(self.simd, route, first, points);
            job.prepare(&mut points[..WIDTH.min(len - first)]);
        }
        job.solve(line, lines, ahead);
        for (first, points) in (0..len).step_by(WIDTH).zip(line[GHOSTS..].as_chunks_mut().0) {
            job.combine(first, &mut points[..WIDTH.min(len - first)]);
            bundle.write(self.simd, route, first, points);
        }
    }
}
