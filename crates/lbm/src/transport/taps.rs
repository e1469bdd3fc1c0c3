//! Passes the temperature to the collision and the flow back. Where the storage's rows lie as the field's do, the collision uses the
//! field itself. Otherwise they go through a thread's scratch.

use std::ops::Range;

use haloflux_core::grid::{Layout, Region};
use haloflux_core::simd::{Real, SimdLevel};

use super::arrays::Array;
use crate::collision::Taps;
use crate::flags::MediumRun;
use crate::model::ByRow;

/// Rows are taken in batches of about so many cells, whose scratch stays in the first cache.
const BATCH: usize = 512;
/// Room for a vector past the last cell.
const SLACK: usize = 16;
/// The warmth, the velocity and the eddy viscosity.
const LISTS: usize = 5;

/// Cells of the fluid that follow one another in the field and in the storage.
#[derive(Clone, Copy)]
struct TapRun {
    at: usize,
    place: usize,
    cells: usize,
}

pub(super) struct TapRuns {
    runs: ByRow<TapRun>,
    /// The storage's place of each row's first cell.
    starts: Vec<usize>,
    pub rows_per_batch: usize,
    pitch: usize,
    /// Whether the storage has every cell, in rows as far apart as the field's.
    is_alike: bool,
    simd: SimdLevel,
}

impl TapRuns {
    /// `places` are those that the storage gives a row: one for each cell, or one for each cell of the fluid.
    pub fn new(
        all: &ByRow<MediumRun>,
        layout: &Layout,
        places: &dyn Fn(Region) -> Range<usize>,
        simd: SimdLevel,
    ) -> Self {
        let (mut runs, mut rows) = (ByRow::new(layout.owned()), Vec::new());
        for row in layout.owned().rows() {
            let (own, mut packed) = (places(row), 0);
            for MediumRun { cells, .. } in
                all.of_row_of(row.lo).iter().filter(|run| run.medium == 0)
            {
                let before = if own.len() == row.len() {
                    (cells.lo[0] - row.lo[0]) as usize
                } else {
                    packed
                };
                runs.push(
                    row.lo,
                    TapRun {
                        at: layout.offset(0, cells.lo),
                        place: own.start + before,
                        cells: cells.len(),
                    },
                );
                packed += cells.len();
            }
            rows.push(own);
        }
        let (rows_per_batch, height) =
            (BATCH.div_ceil(layout.owned().shape()[0].max(1)), layout.owned().shape()[1].max(1));
        let batches =
            rows.chunks(height).flat_map(|layer| layer.windows(rows_per_batch.min(layer.len())));
        let longest = batches.map(|own| own[own.len() - 1].end - own[0].start).fold(0, usize::max);
        // Sparse rows follow one another, while the field's have ghosts between them.
        let is_next = |own: &[Range<usize>]| own[1].start - own[0].start == layout.strides()[1];
        let is_alike =
            height > 1 && rows.chunks(height).flat_map(|layer| layer.windows(2)).all(is_next);
        Self {
            is_alike,
            runs,
            starts: rows.iter().map(|own| own.start).collect(),
            rows_per_batch,
            pitch: longest.next_multiple_of(SLACK) + SLACK,
            simd,
        }
    }

    /// The values that a thread's scratch needs.
    pub fn scratch_len(&self) -> usize {
        LISTS * self.pitch
    }

    /// The taps of a batch of `rows` in one layer, in a thread's `scratch`.
    #[inline]
    pub fn in_scratch<T>(&self, scratch: *mut T, rows: &Range<usize>) -> Taps<T> {
        let warmth = scratch.wrapping_sub(self.starts[rows.start]);
        Taps { warmth, flow: warmth.wrapping_add(self.pitch), pitch: self.pitch }
    }

    /// The taps of some `rows` in one layer, in the field itself, if the storage allows that. `first` is the offset of their first cell.
    #[inline]
    pub fn in_field<T>(
        &self,
        [temperatures, flow]: [Array; 2],
        pitch: usize,
        (rows, first): (&Range<usize>, usize),
    ) -> Option<Taps<T>> {
        let by_place = |array: Array| {
            array.0.wrapping_add(first).wrapping_sub(self.starts[rows.start]).cast::<T>()
        };
        (self.is_alike && size_of::<T>() == size_of::<f64>()).then(|| Taps {
            warmth: by_place(temperatures),
            flow: by_place(flow),
            pitch,
        })
    }

    /// Gives the `taps` of some `rows` their `temperatures`.
    ///
    /// # Safety
    /// The taps are those of these rows, which are this thread's alone.
    #[inline]
    pub unsafe fn lend_warmth<T: Real>(
        &self,
        taps: Taps<T>,
        rows: Range<usize>,
        temperatures: Array,
    ) {
        self.simd.vectorise(
            #[inline(always)]
            || {
                for &TapRun { at, place, cells } in self.runs.of_rows(rows) {
                    // SAFETY: the caller's promise.
                    let (from, to) = unsafe {
                        (
                            std::slice::from_raw_parts(temperatures.0.add(at), cells),
                            std::slice::from_raw_parts_mut(
                                taps.warmth.wrapping_add(place).cast_mut(),
                                cells,
                            ),
                        )
                    };
                    to.iter_mut().zip(from).for_each(|(to, &from)| *to = T::from_f64(from));
                }
            },
        );
    }

    /// Copies what the collision has left in the `taps` of some `rows` to the arrays of the `flow`.
    ///
    /// # Safety
    /// As for [`lend_warmth`](Self::lend_warmth).
    #[inline]
    pub unsafe fn take_flow<T: Real>(&self, taps: Taps<T>, rows: Range<usize>, flow: &[Array]) {
        self.simd.vectorise(
            #[inline(always)]
            || {
                for (nth, array) in flow.iter().enumerate() {
                    for &TapRun { at, place, cells } in self.runs.of_rows(rows.clone()) {
                        // SAFETY: the caller's promise.
                        let (from, to) = unsafe {
                            (
                                std::slice::from_raw_parts(
                                    taps.flow.wrapping_add(nth * taps.pitch + place),
                                    cells,
                                ),
                                std::slice::from_raw_parts_mut(array.0.add(at), cells),
                            )
                        };
                        to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into());
                    }
                }
            },
        );
    }
}
