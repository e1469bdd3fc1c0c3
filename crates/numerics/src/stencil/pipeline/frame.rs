//! How tiles share a field. Each updates its own points in place, and reads its neighbours' from
//! a copy that was taken before any of them began.

use std::marker::PhantomData;

use haloflux_core::grid::{Layout, Region};
use haloflux_core::simd::prefetch;

use super::program::SlabLayout;

/// How far ahead the side of a frame is fetched. The hardware does not follow it from page to page.
const ROWS_AHEAD: usize = 8;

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
    layout: Layout,
    /// The tile's own points come first.
    patches: Vec<Patch>,
}

/// A box of the points that a tile reads.
struct Patch {
    region: Region,
    /// Slab by slab, with all components of a slab together. It is empty unless other tiles write the points.
    saved: Vec<f64>,
}

impl TileFrame {
    /// The tile writes the `owned` points, and reads the `visible` ones.
    pub fn new(layout: &Layout, owned: Region, visible: Region) -> Self {
        assert!(layout.owned().covers(&owned) && layout.stored().covers(&visible));
        let direct = [owned].into_iter().chain(visible.minus(&layout.owned()));
        let saved =
            |region: Region| Patch { region, saved: vec![0.0; layout.components() * region.len()] };
        let shared = visible.intersect(&layout.owned()).minus(&owned).map(saved);
        let patches =
            direct.map(|region| Patch { region, saved: Vec::new() }).chain(shared).collect();
        Self { layout: *layout, patches }
    }

    /// Copies what the tile reads of others. All tiles do so before any runs.
    pub fn save(&mut self, values: &[f64], slabs: &SlabLayout) {
        let Self { layout, patches } = self;
        let strides = layout.strides();
        for Patch { region, saved } in patches.iter_mut().filter(|patch| !patch.saved.is_empty()) {
            let (shape, first) = (region.shape(), layout.offset(0, region.lo));
            let ahead = ROWS_AHEAD * strides[1];
            let mut rows = saved.chunks_exact_mut(shape[0]);
            for slab in 0..shape[slabs.axis] {
                for component in 0..layout.components() {
                    let first =
                        first + slab * strides[slabs.axis] + component * layout.component_stride();
                    for (row, saved) in (0..shape[slabs.row_axis]).zip(&mut rows) {
                        let start = first + row * strides[slabs.row_axis];
                        prefetch(values.as_ptr().wrapping_add(start + ahead));
                        copy(&values[start..start + shape[0]], saved);
                    }
                }
            }
        }
    }

    /// Writes the slab at this global index, as it was before the pass, to the `places` of its components.
    /// Unless it `was_saved`, all comes straight from the field.
    ///
    /// # Safety
    /// No other thread uses the points that the tile owns or writes the ghosts. Unless the frame
    /// `was_saved`, none writes the field at all.
    #[inline(always)]
    pub unsafe fn load(
        &self,
        (field, was_saved): (SharedField, bool),
        (slabs, slab): (&SlabLayout, i64),
        scratch: &mut [f64],
        places: &[u32],
    ) {
        let origin = self.patches[0].region.lo;
        for Patch { region, saved } in &self.patches {
            if !region.range(slabs.axis).contains(&slab) {
                continue;
            }
            let (width, rows) = (region.range(0).count(), region.range(slabs.row_axis).count());
            let corner = slabs.distance(std::array::from_fn(|axis| region.lo[axis] - origin[axis]));
            for (component, &place) in places.iter().enumerate() {
                let (first, before) = (
                    self.offset(component, region, (slabs, slab)),
                    (slab - region.lo[slabs.axis]) as usize,
                );
                for row in 0..rows {
                    let values = if was_saved && !saved.is_empty() {
                        let start = ((before * places.len() + component) * rows + row) * width;
                        prefetch(saved.as_ptr().wrapping_add(start + places.len() * width));
                        &saved[start..start + width]
                    } else {
                        // SAFETY: the caller's promise.
                        unsafe {
                            &*field.row(first + row * self.layout.strides()[slabs.row_axis], width)
                        }
                    };
                    let start = (place as usize + row * slabs.stride).wrapping_add_signed(corner);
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
        (slabs, slab): (&SlabLayout, i64),
        scratch: &[f64],
        places: &[u32],
    ) {
        let owned = &self.patches[0].region;
        assert!(
            owned.range(slabs.axis).contains(&slab) && places.len() <= self.layout.components()
        );
        let width = owned.range(0).count();
        for (component, &place) in places.iter().enumerate() {
            let first = self.offset(component, owned, (slabs, slab));
            for row in 0..owned.range(slabs.row_axis).count() {
                let start = first + row * self.layout.strides()[slabs.row_axis];
                // SAFETY: the caller's promise.
                copy(&scratch[place as usize + row * slabs.stride..][..width], unsafe {
                    &mut *field.row(start, width)
                });
            }
        }
    }

    /// Where the tile starts in a slab of the field, or would, and the values from one row to the next.
    #[inline(always)]
    pub fn address(
        &self,
        field: SharedField,
        component: usize,
        at: (&SlabLayout, i64),
    ) -> (usize, usize) {
        let offset = self.offset(component, &self.patches[0].region, at);
        (field.0.cast::<f64>().wrapping_add(offset).addr(), self.layout.strides()[at.0.row_axis])
    }

    /// The place in the field of the first point that `region` has in a slab.
    #[inline(always)]
    fn offset(
        &self,
        component: usize,
        region: &Region,
        (slabs, slab): (&SlabLayout, i64),
    ) -> usize {
        let [x, y, z] = region.lo;
        self.layout
            .wrapping_offset(component, if slabs.axis == 1 { [x, slab, z] } else { [x, y, slab] })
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
