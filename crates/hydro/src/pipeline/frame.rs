//! How tiles share the state. Each updates its own points in place, and reads its neighbours' from
//! a copy that was taken before any of them began.

use std::marker::PhantomData;
use std::ops::Range;

use haloflux_core::grid::{Field, Layout, Region};
use haloflux_core::simd::prefetch;

use super::reach::TileSpan;
use crate::problem::Remap;
use crate::state::StateField;

/// How far ahead the side of a frame is fetched. The hardware does not follow it from page to page.
const ROWS_AHEAD: usize = 8;

/// The storage of both parts of the state, lent to many tiles at once.
#[derive(Clone, Copy)]
pub(crate) struct SharedState<'a>([*mut [f64]; 2], PhantomData<&'a mut [f64]>);

// SAFETY: only a frame uses the pointers, and only for the points that its tile owns.
unsafe impl Sync for SharedState<'_> {}

impl<'a> SharedState<'a> {
    pub fn new(parts: [&'a mut [f64]; 2]) -> Self {
        Self(parts.map(std::ptr::from_mut), PhantomData)
    }
}

/// A tile's place in one part of the state, and a copy of the points round it.
pub(super) struct TileFrame {
    part: StateField,
    /// The tile's first point.
    origin: [i64; 2],
    /// Where that lies in the storage, and the strides of rows and components.
    offset: usize,
    strides: [usize; 2],
    owned: [usize; 2],
    patches: Vec<FrameRectangle>,
}

/// A rectangle of the frame, counted from the tile's first point.
struct FrameRectangle {
    first_column: i64,
    width: usize,
    rows: Range<i64>,
    /// Row by row, with both components of a row together.
    values: Vec<f64>,
}

impl TileFrame {
    pub fn new(part: StateField, layout: &Layout, origin: [i64; 2], [x, y]: [TileSpan; 2]) -> Self {
        let owned = Region::from_ranges([x.owned(part), y.owned(part), 0..1]);
        let visible = Region::from_ranges([x.visible(part), y.visible(part), 0..1]);
        let corner = [origin[0], origin[1], 0];
        assert!(layout.owned().covers(&owned.shift(corner)), "the tile lies in this rank's part");
        let patch = |region: Region| FrameRectangle {
            first_column: region.lo[0],
            width: region.shape()[0],
            rows: region.range(1),
            values: vec![0.0; 2 * region.len()],
        };
        Self {
            part,
            origin,
            offset: layout.offset(0, corner),
            strides: [layout.strides()[1], layout.component_stride()],
            owned: [owned.shape()[0], owned.shape()[1]],
            patches: visible.minus(&owned).map(patch).collect(),
        }
    }

    pub fn save(&mut self, field: &Field<f64>) {
        let ([x, y], [row_stride, component_stride]) = (self.origin, self.strides);
        for FrameRectangle { first_column, width, rows, values } in &mut self.patches {
            let first = field.layout().offset(0, [x + *first_column, y + rows.start, 0]);
            for (nth, saved) in values.chunks_exact_mut(*width).enumerate() {
                let start = first + nth / 2 * row_stride + nth % 2 * component_stride;
                prefetch(field.values().as_ptr().wrapping_add(start + ROWS_AHEAD * row_stride));
                copy(&field.values()[start..start + *width], saved);
            }
        }
    }

    /// Writes one component of a row as it was before the pass, with the tile's first column at
    /// `scratch[first]`.
    ///
    /// # Safety
    /// No other thread uses the points that the tile owns.
    #[inline(always)]
    pub unsafe fn load(
        &self,
        state: SharedState,
        component: usize,
        row: i64,
        scratch: &mut [f64],
        first: usize,
    ) {
        for patch in self.patches.iter().filter(|patch| patch.rows.contains(&row)) {
            let saved = (2 * (row - patch.rows.start) as usize + component) * patch.width;
            prefetch(patch.values.as_ptr().wrapping_add(saved + 2 * patch.width));
            let start = first.wrapping_add_signed(patch.first_column as isize);
            copy(
                &patch.values[saved..saved + patch.width],
                &mut scratch[start..start + patch.width],
            );
        }
        if (0..self.owned[1] as i64).contains(&row) {
            // SAFETY: the caller's promise.
            let owned = unsafe { &*self.owned_row(state, component, row) };
            copy(owned, &mut scratch[first..first + owned.len()]);
        }
    }

    /// # Safety
    /// No other thread uses the points that the tile owns.
    #[inline(always)]
    pub unsafe fn store(&self, state: SharedState, component: usize, row: i64, values: &[f64]) {
        // SAFETY: the caller's promise.
        let owned = unsafe { &mut *self.owned_row(state, component, row) };
        copy(&values[..owned.len()], owned);
    }

    /// Where a row starts, or would. It is only fit to be prefetched.
    #[inline(always)]
    pub fn address(&self, state: SharedState, component: usize, row: i64) -> *const f64 {
        let start = state.0[self.part as usize]
            .cast::<f64>()
            .wrapping_add(self.offset + component * self.strides[1]);
        start.wrapping_offset(row as isize * self.strides[0] as isize)
    }

    #[inline(always)]
    fn owned_row(&self, state: SharedState, component: usize, row: i64) -> *mut [f64] {
        let (storage, [width, height]) = (state.0[self.part as usize], self.owned);
        let start = self.offset + row as usize * self.strides[0] + component * self.strides[1];
        assert!((row as usize) < height && component < 2 && start + width <= storage.len());
        std::ptr::slice_from_raw_parts_mut(storage.cast::<f64>().wrapping_add(start), width)
    }
}

/// The sides of a frame are too short to be worth a call.
#[inline(always)]
fn copy(from: &[f64], to: &mut [f64]) {
    const PLAIN: usize = Remap::Plain.halo_depth();
    const CONSERVING: usize = Remap::Conserving.halo_depth();
    match from.len() {
        PLAIN => to[..PLAIN].copy_from_slice(&from[..PLAIN]),
        CONSERVING => to[..CONSERVING].copy_from_slice(&from[..CONSERVING]),
        // A step takes 4% longer with glibc's copy on a Zen 3. Adding a negative zero changes no
        // number, and keeps the compiler from calling that.
        _ => {
            let zero = std::hint::black_box(-0.0);
            to.iter_mut().zip(from).for_each(|(to, from)| *to = from + zero);
        }
    }
}
