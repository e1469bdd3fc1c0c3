//! Moves eight lines between an array of rows and a thread's scratch.
//!
//! The scratch crowds the array's prefetched lines out of a second cache of 512 KiB. So each move also
//! prefetches the next one's, which arrive while the formulas run.

use std::array::from_fn;
use std::marker::PhantomData;

use haloflux_core::simd::{Eight, Four, Kernel, Simd, SimdLevel, prefetch, transposed};
use haloflux_core::transpose::{Arrival, Rows};

use super::job::SlotMap;
use crate::scratch::{Point, WIDTH};

pub(super) trait Bundle {
    /// The points of a line.
    fn len(&self) -> usize;

    /// Fills the route's slots of the `points` from `first` on. Those beyond the line may get anything.
    fn read(&self, simd: SimdLevel, route: &SlotMap, first: usize, points: &mut [Point; WIDTH]);

    fn write(&mut self, simd: SimdLevel, route: &SlotMap, first: usize, points: &[Point; WIDTH]);
}

/// An array whose lines along y or z are handed to threads. They interleave, so no slice can be cut.
pub(super) struct SharedLines<'a> {
    values: *mut Eight,
    layout: &'a Rows,
    axis: usize,
    borrow: PhantomData<&'a mut [f64]>,
}

// SAFETY: it touches the array only through bundles, which do not overlap.
unsafe impl Sync for SharedLines<'_> {}

impl<'a> SharedLines<'a> {
    pub fn new(layout: &'a Rows, values: &'a mut [f64], axis: usize) -> Self {
        assert!(values.len() == layout.storage_len() && (1..3).contains(&axis));
        let steps = [layout.pitch(), layout.strides()[1], layout.strides()[2]];
        assert!(steps.iter().all(|step| step % WIDTH == 0));
        let values: &mut [Eight] =
            if values.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(values) };
        Self { values: values.as_mut_ptr(), layout, axis, borrow: PhantomData }
    }

    pub fn bundles(&self) -> usize {
        let (region, across) = (self.layout.region(), self.layout.pitch() / WIDTH);
        if region.is_empty() { 0 } else { across * region.shape()[3 - self.axis] }
    }

    /// Of a bundle's first values.
    pub fn address(&self, bundle: usize) -> usize {
        self.first(bundle).addr()
    }

    /// # Safety
    /// No other bundle with this number is in use.
    pub unsafe fn bundle(&self, number: usize) -> ColumnBundle<'_> {
        assert!(number < self.bundles());
        ColumnBundle {
            first: self.first(number),
            fields: self.layout.fields(),
            pitch: self.layout.pitch() / WIDTH,
            stride: self.layout.strides()[self.axis] / WIDTH,
            len: self.layout.region().shape()[self.axis],
            borrow: PhantomData,
        }
    }

    fn first(&self, bundle: usize) -> *mut Eight {
        let (across, stride) = (self.layout.pitch() / WIDTH, self.layout.strides()[3 - self.axis]);
        self.values.wrapping_add(bundle % across + bundle / across * stride / WIDTH)
    }
}

/// Eight lines along y or z that lie side by side. The last ones of a row may be its padding.
pub(super) struct ColumnBundle<'a> {
    first: *mut Eight,
    fields: usize,
    pitch: usize,
    stride: usize,
    len: usize,
    borrow: PhantomData<&'a mut [f64]>,
}

impl ColumnBundle<'_> {
    /// The addresses of a field's values from the point `first` on. They are this bundle's own. Each
    /// asks for the one that the next call will need.
    #[inline(always)]
    fn places(&self, field: usize, first: usize) -> impl Iterator<Item = *mut Eight> + use<> {
        assert!(field < self.fields);
        let (start, stride) = (self.first.wrapping_add(field * self.pitch), self.stride);
        (first..self.len).map(move |point| {
            prefetch(start.wrapping_add((point + WIDTH) * stride));
            start.wrapping_add(point * stride)
        })
    }
}

impl Bundle for ColumnBundle<'_> {
    fn len(&self) -> usize {
        self.len
    }

    fn read(&self, simd: SimdLevel, route: &SlotMap, first: usize, points: &mut [Point; WIDTH]) {
        simd.vectorise(
            #[inline(always)]
            || {
                for (&field, &slot) in route.reads.iter().zip(&route.read_slots) {
                    for (point, place) in points.iter_mut().zip(self.places(field, first)) {
                        // SAFETY: the place lies in the array, and belongs to this bundle alone.
                        point[slot] = unsafe { *place };
                    }
                }
            },
        );
    }

    fn write(&mut self, simd: SimdLevel, route: &SlotMap, first: usize, points: &[Point; WIDTH]) {
        simd.vectorise(
            #[inline(always)]
            || {
                for (&(field, arrival), &slot) in route.writes.iter().zip(&route.write_slots) {
                    for (point, place) in points.iter().zip(self.places(field, first)) {
                        // SAFETY: as in `read`.
                        let (place, new) = (unsafe { &mut *place }, point[slot]);
                        *place = match arrival {
                            Arrival::Replace => new,
                            Arrival::Add => Eight(from_fn(|lane| place.0[lane] + new.0[lane])),
                        };
                    }
                }
            },
        );
    }
}

/// Up to eight rows along x, which are turned in registers. Spare lanes repeat the last row.
pub(super) struct RowBundle<'a> {
    values: &'a mut [[Four; 2]],
    starts: [usize; WIDTH],
    rows: usize,
    pitch: usize,
    len: usize,
}

impl<'a> RowBundle<'a> {
    pub fn new(layout: &Rows, values: &'a mut [f64], starts: &[usize]) -> Self {
        Self {
            values: bytemuck::cast_slice_mut(values),
            starts: from_fn(|lane| starts[lane.min(starts.len() - 1)] / WIDTH),
            rows: starts.len(),
            pitch: layout.pitch() / WIDTH,
            len: layout.region().shape()[0],
        }
    }

    /// Asks for a field's values at the points that follow the eight from `first` on.
    #[inline(always)]
    fn fetch_next(&self, field: usize, first: usize) {
        let next = self.values.as_ptr().wrapping_add(field * self.pitch + first / WIDTH + 1);
        self.starts.iter().for_each(|&start| prefetch(next.wrapping_add(start)));
    }
}

impl Bundle for RowBundle<'_> {
    fn len(&self) -> usize {
        self.len
    }

    fn read(&self, simd: SimdLevel, route: &SlotMap, first: usize, points: &mut [Point; WIDTH]) {
        simd.run(ReadRows(self, route, first, points));
    }

    fn write(&mut self, simd: SimdLevel, route: &SlotMap, first: usize, points: &[Point; WIDTH]) {
        simd.run(WriteRows(self, route, first, points));
    }
}

struct ReadRows<'a>(&'a RowBundle<'a>, &'a SlotMap, usize, &'a mut [Point; WIDTH]);

impl Kernel for ReadRows<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(bundle, route, first, points) = self;
        for (&field, &slot) in route.reads.iter().zip(&route.read_slots) {
            bundle.fetch_next(field, first);
            let values = &bundle.values[field * bundle.pitch + first / WIDTH..];
            for (lanes, starts) in bundle.starts.as_chunks::<4>().0.iter().enumerate() {
                let [a, b, c, d] = [
                    &values[starts[0]],
                    &values[starts[1]],
                    &values[starts[2]],
                    &values[starts[3]],
                ];
                for (half, points) in points.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                    let turned = transposed(simd, [&a[half], &b[half], &c[half], &d[half]]);
                    for (point, pack) in points.iter_mut().zip(turned) {
                        bytemuck::cast_mut::<Eight, [Four; 2]>(&mut point[slot])[lanes] =
                            Four::of(pack);
                    }
                }
            }
        }
    }
}

struct WriteRows<'a, 'b>(&'a mut RowBundle<'b>, &'a SlotMap, usize, &'a [Point; WIDTH]);

impl Kernel for WriteRows<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(bundle, route, first, points) = self;
        for (&(field, arrival), &slot) in route.writes.iter().zip(&route.write_slots) {
            bundle.fetch_next(field, first);
            let values = &mut bundle.values[field * bundle.pitch + first / WIDTH..];
            for (lanes, starts) in bundle.starts.as_chunks::<4>().0.iter().enumerate() {
                for (half, [a, b, c, d]) in points.as_chunks::<4>().0.iter().enumerate() {
                    let four = |point| &bytemuck::cast_ref::<Eight, [Four; 2]>(point)[lanes];
                    let turned = transposed(
                        simd,
                        [four(&a[slot]), four(&b[slot]), four(&c[slot]), four(&d[slot])],
                    );
                    for nth in (0..4).filter(|nth| 4 * lanes + nth < bundle.rows) {
                        let place = &mut values[starts[nth]][half];
                        *place = Four::of(match arrival {
                            Arrival::Replace => turned[nth],
                            Arrival::Add => place.load(simd) + turned[nth],
                        });
                    }
                }
            }
        }
    }
}
