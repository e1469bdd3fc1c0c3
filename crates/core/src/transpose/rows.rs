//! Several fields in one array, and copies between two such arrays.

use std::ops::{Add, Range};

use bytemuck::Pod;

use crate::geometry::{Index, Region};
use crate::simd::{SimdLevel, prefetch_for_later as prefetch};
use crate::team::{Shares, Team};

/// Rows start at multiples of this many values: a cache line of `f64`.
const LINE: usize = 8;
/// The values at the start of a row that are asked for in advance.
const FORESEEN: usize = 256;
/// Sharing a smaller copy among threads costs more than it saves.
const LEAST_VALUES_PER_TASK: usize = 4096;

/// A plain value that can be added.
pub trait Summand: Pod + Add<Output = Self> + Send + Sync {}

impl<T: Pod + Add<Output = T> + Send + Sync> Summand for T {}

/// How a value joins the one in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "InsertMode")]
pub enum Arrival {
    /// It takes its place.
    Replace,
    /// It is added to it.
    Add,
}

/// Where several fields on a box lie in one array: each row along x holds one field after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    region: Region,
    fields: usize,
    /// From one field of a row to the next.
    pitch: usize,
    strides: [usize; 3],
}

impl Rows {
    /// Each field of a row is padded to a multiple of eight values. Rows and planes are an odd
    /// number of such lines apart, so that a walk along y or z meets every set of a cache.
    pub fn new(region: Region, fields: usize) -> Self {
        let ([nx, ny, _], odd) = (region.shape(), |len: usize| len | LINE);
        let pitch = nx.next_multiple_of(LINE);
        let row = odd(fields * pitch);
        Self { region, fields, pitch, strides: [1, row, odd(row * ny)] }
    }

    /// With no padding, as in a message.
    pub(super) fn packed(region: Region, fields: usize) -> Self {
        let [nx, ny, _] = region.shape();
        Self { region, fields, pitch: nx, strides: [1, fields * nx, fields * nx * ny] }
    }

    /// The box.
    #[inline]
    pub fn region(&self) -> Region {
        self.region
    }

    /// The number of fields.
    #[inline]
    pub fn fields(&self) -> usize {
        self.fields
    }

    /// The step from one field of a point to the next.
    #[inline]
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// The step along x, y and z.
    #[inline]
    pub fn strides(&self) -> [usize; 3] {
        self.strides
    }

    /// The length of the array.
    pub fn storage_len(&self) -> usize {
        if self.region.is_empty() { 0 } else { self.strides[2] * self.region.shape()[2] }
    }

    /// The place of a field's value at a point of the box.
    #[inline]
    pub fn offset(&self, field: usize, index: Index) -> usize {
        let along =
            |axis: usize| (index[axis] - self.region.lo[axis]) as usize * self.strides[axis];
        field * self.pitch + along(0) + along(1) + along(2)
    }

    /// The stretch of the array that holds these rows of `part`, which are counted in memory order.
    #[inline]
    pub fn stretch(&self, part: Region, rows: Range<usize>) -> Range<usize> {
        let start = |row: usize| self.offset(0, part.row(row).lo);
        start(rows.start)..start(rows.end - 1) + (self.fields - 1) * self.pitch + part.shape()[0]
    }
}

/// One field's way from one array to another.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub from: usize,
    pub to: usize,
    pub arrival: Arrival,
}

/// What copies are made with.
#[derive(Clone)]
pub(super) struct Copier {
    pub team: Team,
    pub simd: SimdLevel,
}

impl Copier {
    /// Copies `part`, which has points, and which both layouts cover.
    pub fn copy<T: Summand>(
        &self,
        part: Region,
        moves: impl ExactSizeIterator<Item = Move> + Clone + Sync,
        (from, source): (&Rows, &[T]),
        (to, target): (&Rows, &mut [T]),
    ) {
        let (rows, width) = (part.row_count(), part.shape()[0]);
        let copy_rows = |rows: Range<usize>, start: usize, target: &mut [T]| {
            self.simd.vectorise(
                #[inline(always)]
                || {
                    let starts = |row: usize| {
                        let first = part.row(row).lo;
                        [from.offset(0, first), to.offset(0, first) - start]
                    };
                    let mut next = starts(rows.start);
                    for row in rows.clone() {
                        let [read, written] = next;
                        next = starts((row + 1).min(rows.end - 1));
                        for field in moves.clone() {
                            let within = [field.from * from.pitch, field.to * to.pitch];
                            // Rows are too short, and too far apart, for the processor to foresee.
                            for line in (0..width.min(FORESEEN)).step_by(LINE) {
                                prefetch(source.as_ptr().wrapping_add(next[0] + within[0] + line));
                                prefetch(target.as_ptr().wrapping_add(next[1] + within[1] + line));
                            }
                            let source = &source[read + within[0]..][..width];
                            deliver(
                                source,
                                field.arrival,
                                &mut target[written + within[1]..][..width],
                            );
                        }
                    }
                },
            )
        };
        let tasks = (moves.len() * part.len() / LEAST_VALUES_PER_TASK).min(self.team.threads());
        let tasks = tasks.min(rows);
        if tasks < 2 {
            return copy_rows(0..rows, 0, target);
        }
        let share = |task: usize| task * rows / tasks..(task + 1) * rows / tasks;
        let stretch = |task: usize| to.stretch(part, share(task));
        let shares = Shares::new(target, (0..tasks).map(stretch));
        let work = |task| copy_rows(share(task), stretch(task).start, shares.take(task));
        self.team.for_each(tasks, work, || {});
    }
}

#[inline(always)]
fn deliver<T: Summand>(source: &[T], arrival: Arrival, target: &mut [T]) {
    match arrival {
        Arrival::Replace => target.copy_from_slice(source),
        Arrival::Add => target.iter_mut().zip(source).for_each(|(sum, &new)| *sum = *sum + new),
    }
}
