//! How tiles share a field. Each updates its own points in place, and reads its neighbours' from
//! a copy that was taken before any of them began.

use std::marker::PhantomData;
use std::ops::Range;

use haloflux_core::grid::{Layout, Region};
use haloflux_core::simd::prefetch;

use super::program::SlabLayout;

/// How far ahead the side of a 2D frame is fetched. The hardware does not follow it from page to page.
const SLABS_AHEAD: usize = 8;

/// The storage of a field, lent to many tiles at once.
#[derive(Clone, Copy)]
pub(super) struct SharedField<'a>(*mut [f64], PhantomData<&'a mut [f64]>);

// SAFETY: only a frame uses the pointer. It writes only the points that its tile owns, and while any
// tile writes, it reads only those and the ghosts.
unsafe impl Sync for SharedField<'_> {}

impl<'a> SharedField<'a> {
    pub fn new(values: &'a mut [f64]) -> Self {
        Self(std::ptr::from_mut(values), PhantomData)
    }

    #[inline(always)]
    fn row(self, start: usize, len: usize) -> *mut [f64] {
        assert!(start <= self.0.len() && len <= self.0.len() - start);
        std::ptr::slice_from_raw_parts_mut(self.0.cast::<f64>().wrapping_add(start), len)
    }
}

/// A tile's place in one field, and a copy of the points that it reads of other tiles.
pub(super) struct TileFrame {
    components: usize,
    /// In the field, the values from one row of a slab to the next, from one slab, and from one component.
    strides: [usize; 3],
    /// The tile's own points come first.
    patches: Vec<Patch>,
}

/// A box of the points that a tile reads.
struct Patch {
    /// Its slabs, counted from the tile's first.
    slabs: Range<i64>,
    rows: usize,
    width: usize,
    /// Where its first point lies in the field, and in a slab against the tile's first.
    offset: usize,
    corner: isize,
    /// Slab by slab, with all components of a slab together. It is empty unless other tiles write the points.
    saved: Vec<f64>,
}

impl TileFrame {
    /// The tile writes the `owned` points, and reads the `visible` ones.
    pub fn new(layout: &Layout, slabs: &SlabLayout, owned: Region, visible: Region) -> Self {
        assert!(layout.owned().covers(&owned) && layout.stored().covers(&visible));
        let patch = |region: Region, copies: usize| {
            let own = region.shift(owned.lo.map(|first| -first));
            Patch {
                slabs: own.range(slabs.axis),
                rows: own.shape()[slabs.row_axis],
                width: own.shape()[0],
                offset: layout.offset(0, region.lo),
                corner: slabs.distance(own.lo),
                saved: vec![0.0; copies * region.len()],
            }
        };
        let direct =
            [owned].into_iter().chain(visible.minus(&layout.owned())).map(|own| patch(own, 0));
        let shared = visible
            .intersect(&layout.owned())
            .minus(&owned)
            .map(|own| patch(own, layout.components()));
        let strides = [
            layout.strides()[slabs.row_axis],
            layout.strides()[slabs.axis],
            layout.component_stride(),
        ];
        Self { components: layout.components(), strides, patches: direct.chain(shared).collect() }
    }

    #[inline(always)]
    pub fn components(&self) -> usize {
        self.components
    }

    /// Copies what the tile reads of others. All tiles do so before any runs.
    #[inline(always)]
    pub fn save(&mut self, values: &[f64]) {
        let (components, [per_row, per_slab, per_component]) = (self.components, self.strides);
        let shared = self.patches.iter_mut().filter(|patch| !patch.saved.is_empty());
        for Patch { slabs, rows, width, offset, saved, .. } in shared {
            let ahead = if *rows == 1 { SLABS_AHEAD * per_slab } else { per_slab };
            let mut lines = saved.chunks_exact_mut(*width);
            for slab in 0..slabs.clone().count() {
                for component in 0..components {
                    for (row, saved) in (0..*rows).zip(&mut lines) {
                        let start =
                            *offset + slab * per_slab + component * per_component + row * per_row;
                        prefetch(values.as_ptr().wrapping_add(start + ahead));
                        copy(&values[start..start + *width], saved);
                    }
                }
            }
        }
    }

    /// Writes one of the tile's slabs, as it was before the pass, to the `places` of its components.
    /// Unless the frame `was_saved`, all comes straight from the field.
    ///
    /// # Safety
    /// No other thread uses the points that the tile owns or writes the ghosts. Unless the frame
    /// `was_saved`, none writes the field at all.
    #[inline(always)]
    pub unsafe fn load(
        &self,
        (field, was_saved): (SharedField, bool),
        (layout, slab): (&SlabLayout, i64),
        scratch: &mut [f64],
        places: &[u32],
    ) {
        for patch in self.patches.iter().filter(|patch| patch.slabs.contains(&slab)) {
            let Patch { rows, width, corner, ref saved, .. } = *patch;
            for (component, &place) in places.iter().enumerate() {
                let (first, before) =
                    (self.offset(patch, component, slab), (slab - patch.slabs.start) as usize);
                for row in 0..rows {
                    let values = if was_saved && !saved.is_empty() {
                        let start = ((before * places.len() + component) * rows + row) * width;
                        prefetch(saved.as_ptr().wrapping_add(start + places.len() * rows * width));
                        &saved[start..start + width]
                    } else {
                        // SAFETY: the caller's promise.
                        unsafe { &*field.row(first + row * self.strides[0], width) }
                    };
                    let start = (place as usize + row * layout.stride).wrapping_add_signed(corner);
                    copy(values, &mut scratch[start..start + width]);
                }
            }
        }
    }

    /// # Safety
    /// No other thread uses the points that the tile owns.
    #[inline(always)]
    pub unsafe fn store(
        &self,
        field: SharedField,
        (layout, slab): (&SlabLayout, i64),
        scratch: &[f64],
        places: &[u32],
    ) {
        let owned = &self.patches[0];
        assert!(owned.slabs.contains(&slab) && places.len() <= self.components);
        for (component, &place) in places.iter().enumerate() {
            let first = self.offset(owned, component, slab);
            for row in 0..owned.rows {
                // SAFETY: the caller's promise.
                let to = unsafe { &mut *field.row(first + row * self.strides[0], owned.width) };
                copy(&scratch[place as usize + row * layout.stride..][..owned.width], to);
            }
        }
    }

    /// Where the tile starts in a slab of the field, or would, and the values from one row to the next.
    #[inline(always)]
    pub fn address(&self, field: SharedField, component: usize, slab: i64) -> (usize, usize) {
        let offset = self.offset(&self.patches[0], component, slab);
        (field.0.cast::<f64>().wrapping_add(offset).addr(), self.strides[0])
    }

    /// The place in the field of the first point that a patch has in a slab.
    #[inline(always)]
    fn offset(&self, patch: &Patch, component: usize, slab: i64) -> usize {
        let slabs = (slab - patch.slabs.start) as isize * self.strides[1] as isize;
        (patch.offset + component * self.strides[2]).wrapping_add_signed(slabs)
    }
}

#[inline(always)]
fn copy(from: &[f64], to: &mut [f64]) {
    match from.len() {
        // The sides of a frame are too short to be worth a loop.
        len @ 4..=8 => {
            to[..4].copy_from_slice(&from[..4]);
            to[len - 4..len].copy_from_slice(&from[len - 4..]);
        }
        // A step takes 4% longer with glibc's copy on a Zen 3. Adding a negative zero changes no
        // number, and keeps the compiler from calling that.
        _ => {
            let zero = std::hint::black_box(-0.0);
            to.iter_mut().zip(from).for_each(|(to, from)| *to = from + zero);
        }
    }
}
