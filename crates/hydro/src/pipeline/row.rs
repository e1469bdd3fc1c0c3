//! The vectorised loop along a row of scratch memory.

use std::array::from_fn;
use std::ops::Range;

use haloflux_core::simd::{Real, Simd, WidePack};

/// One instruction's operands, and the columns for which it runs.
pub(super) struct RowOperands<'a, S> {
    simd: S,
    scratch: &'a mut [f64],
    operands: &'a [u16],
    columns: Range<i64>,
}

/// The reads of one pack. A formula that branches loads them in each branch, which then loads only its own.
#[derive(Clone, Copy)]
pub(super) struct Reads<'a, S, const N: usize> {
    simd: S,
    rows: &'a [*mut f64; N],
    column: isize,
}

impl<S: Simd, const N: usize> Reads<'_, S, N> {
    #[inline(always)]
    pub fn load(self) -> [WidePack<S>; N] {
        let mut values = [WidePack::splat(self.simd, 0.0); N];
        for (value, row) in values.iter_mut().zip(self.rows) {
            // SAFETY: the promise made to `RowOperands::new`.
            value.0 = unsafe { f64::load(self.simd, row.offset(self.column)) };
        }
        values
    }
}

impl<'a, S: Simd> RowOperands<'a, S> {
    /// # Safety
    /// For every operand, `columns` lie in `scratch`, even when widened to whole vectors.
    #[inline(always)]
    pub unsafe fn new(
        simd: S,
        scratch: &'a mut [f64],
        operands: &'a [u16],
        columns: Range<i64>,
    ) -> Self {
        Self { simd, scratch, operands, columns }
    }

    /// This row's operands, for its columns that lie in `columns`.
    #[inline(always)]
    pub fn within(&mut self, columns: Range<i64>) -> RowOperands<'_, S> {
        let columns = columns.start.max(self.columns.start)..columns.end.min(self.columns.end);
        RowOperands { simd: self.simd, scratch: self.scratch, operands: self.operands, columns }
    }

    /// Calls `formula` with `state`, each pack's first column and its reads, and stores what it
    /// gives. Lanes outside the columns hold leftovers, and no result depends on them.
    // In a function of its own, a loop keeps its pointers and constants in registers.
    #[inline(never)]
    pub fn fold<T, const READS: usize, const WRITES: usize>(
        self,
        state: T,
        formula: impl Fn(&mut T, i64, Reads<S, READS>) -> [WidePack<S>; WRITES],
    ) -> T {
        assert_eq!(self.operands.len(), READS + WRITES);
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let (start, mut state) = (self.scratch.as_mut_ptr(), state);
                let place = |nth: usize| start.wrapping_add(self.operands[nth].into());
                let reads: [*mut f64; READS] = from_fn(place);
                let writes: [*mut f64; WRITES] = from_fn(|nth| place(READS + nth));
                let lanes = WidePack::<S>::LEN as isize;
                let mut column = self.columns.start as isize & -lanes;
                while column < self.columns.end as isize {
                    let reads = Reads { simd: self.simd, rows: &reads, column };
                    let results = formula(&mut state, column as i64, reads);
                    for nth in 0..WRITES {
                        // SAFETY: the promise made to `new`.
                        unsafe { f64::store::<S>(results[nth].0, writes[nth].offset(column)) };
                    }
                    column += lanes;
                }
                state
            },
        )
    }
}
