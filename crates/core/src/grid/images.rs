//! Ghosts that need no message: the periodic images along an axis that is not cut, and the
//! reflections in the domain's sides.
//!
//! Each such ghost follows from one value. So whoever writes a box of values can write their images
//! at once, while they are in the cache, and a rank does the same for the ghosts that it receives.
//! Corners are images of images, along x, then y, then z, so no decomposition changes them.

use std::sync::Arc;

use super::Grid;
use crate::geometry::{BoxSide, Layout, Region};

/// How one layer of ghosts follows from one layer of values.
#[derive(Clone, Debug)]
pub(super) struct Image<T> {
    pub target: i64,
    pub source: i64,
    /// `None` for a periodic image, which is a copy.
    pub reflection: Option<Reflection<T>>,
}

/// The ghost is `factor` times its source, plus `weight` times the condition's value there.
#[derive(Clone, Debug)]
pub(super) struct Reflection<T> {
    pub side: BoxSide,
    pub factor: f64,
    pub weight: f64,
    /// One number, or one for each stored point of a layer.
    pub values: Arc<[f64]>,
    /// Sets a line that starts at this place in a layer. It holds the arithmetic, which a field of any
    /// type lacks.
    pub apply: unsafe fn(&Self, GhostRun<T>, usize),
}

/// The ghosts of a field that follow from the rank's own values.
#[derive(Clone, Debug)]
pub struct Images<T> {
    layout: Layout,
    /// The stored points that lie in the domain, or across a periodic side that is cut.
    real: Region,
    /// For each component and axis. Layers that are set in place come first.
    pub(super) layers: Vec<[Vec<Image<T>>; 3]>,
    /// For each component and side that has a condition, its shares of the value and of the slope.
    pub(super) conditions: Vec<[Option<[f64; 2]>; 6]>,
}

impl<T: Copy> Images<T> {
    /// With no condition on any side.
    pub(super) fn new(grid: &Grid, layout: Layout) -> Self {
        let (points, mut real) =
            (grid.domain().staggered(layout.shape().staggering), layout.stored());
        let periodic = [0, 1, 2].map(|axis| {
            let (period, stored) = (points.region().hi[axis], layout.stored().range(axis));
            let wraps_here = points.is_periodic(axis) && grid.decomposition().parts()[axis] == 1;
            if wraps_here || !points.is_periodic(axis) {
                real = real.with_range(axis, stored.start.max(0)..stored.end.min(period));
            }
            let ghosts = (stored.start..0).chain(period..stored.end).filter(|_| wraps_here);
            let image =
                |target: i64| Image { target, source: target.rem_euclid(period), reflection: None };
            Vec::from_iter(ghosts.map(image))
        });
        let components = layout.components();
        Self {
            layout,
            real,
            layers: vec![periodic; components],
            conditions: vec![[None; 6]; components],
        }
    }

    /// The stored points that are values of the field, and no images.
    pub fn real(&self) -> Region {
        self.real
    }

    /// Whether there is no image to write.
    pub fn is_empty(&self) -> bool {
        self.layers.iter().flatten().all(Vec::is_empty)
    }

    /// Whether any side has a boundary condition.
    pub fn has_conditions(&self) -> bool {
        self.conditions.iter().flatten().any(Option::is_some)
    }

    /// The shares of the value and of the outward slope in a component's condition on a side. Both are
    /// zero where the program sets the ghosts.
    pub fn condition(&self, component: usize, side: BoxSide) -> Option<[f64; 2]> {
        self.conditions[component][side as usize]
    }

    /// Whether every component has a condition on a side.
    pub fn covers(&self, side: BoxSide) -> bool {
        self.conditions.iter().all(|sides| sides[side as usize].is_some())
    }

    /// Whether the field has points on a side, and its conditions fix all values there.
    pub fn fixes(&self, side: BoxSide) -> bool {
        let is_dirichlet = |sides: &[Option<[f64; 2]>; 6]| {
            sides[side as usize].is_some_and(|[a, b]| a != 0.0 && b == 0.0)
        };
        self.layout.shape().staggering().is_shifted(side.axis().index())
            && self.conditions.iter().all(is_dirichlet)
    }

    /// Writes the images of the points in `region`. A point on a side that fixes its value is set too.
    ///
    /// # Safety
    /// `values` is the storage of a field with these images. Nothing else uses the images meanwhile,
    /// or writes the region, or reads a point of it that a side fixes.
    pub unsafe fn write(&self, values: *mut T, region: Region) {
        let region = region.intersect(&self.real);
        for (component, layers) in self.layers.iter().enumerate().filter(|_| !region.is_empty()) {
            let is_met = |axis: usize| {
                layers[axis].iter().any(|own| region.range(axis).contains(&own.source))
            };
            let (values, [_, along_y, along_z]) = (
                values.wrapping_add(component * self.layout.component_stride()),
                [0, 1, 2].map(is_met),
            );
            // SAFETY: the caller's promise.
            unsafe {
                let in_z = |region| self.write_along::<2>(values, &layers[2], region, None);
                let in_y = |region| {
                    self.write_along::<1>(values, &layers[1], region, along_z.then_some(&in_z))
                };
                self.write_along::<0>(
                    values,
                    &layers[0],
                    region,
                    (along_y || along_z).then_some(&in_y),
                );
            }
        }
    }

    /// Writes the images of `region` along one axis, and hands it and each of them to the `next`.
    ///
    /// # Safety
    /// As for [`write`](Self::write), where `values` starts at one component. `region` is stored.
    #[inline(always)]
    unsafe fn write_along<const AXIS: usize>(
        &self,
        values: *mut T,
        images: &[Image<T>],
        region: Region,
        next: Option<&dyn Fn(Region)>,
    ) {
        let images = images.iter().filter(|image| region.range(AXIS).contains(&image.source));
        let ([along, across], strides, shape) =
            (tangents(AXIS), self.layout.strides(), region.shape());
        for image in images.clone() {
            let mut first = region.lo;
            first[AXIS] = image.target;
            let start = values.wrapping_add(self.layout.wrapping_offset(0, first));
            let distance = (image.source - image.target) as isize * strides[AXIS] as isize;
            let stored = self.layout.stored();
            let place = |axis: usize| (first[axis] - stored.lo[axis]) as usize;
            for nth in 0..shape[across] {
                let first = start.wrapping_add(nth * strides[across]);
                let line = GhostRun {
                    first,
                    len: shape[along],
                    stride: if along == 0 { 1 } else { strides[along] },
                    distance,
                };
                // SAFETY: the caller's promise. Only stored layers have an image.
                unsafe {
                    match &image.reflection {
                        None => line.map(|_, source| source),
                        Some(own) => (own.apply)(
                            own,
                            line,
                            (place(across) + nth) * stored.shape()[along] + place(along),
                        ),
                    }
                }
            }
        }
        if let Some(next) = next {
            let ghosts = images.filter(|image| image.target != image.source);
            ghosts.for_each(|image| next(region.with_range(AXIS, image.target..image.target + 1)));
            next(region);
        }
    }
}

/// Some ghosts in a line, whose sources all lie at one distance.
#[derive(Clone, Copy)]
pub(super) struct GhostRun<T> {
    first: *mut T,
    len: usize,
    stride: usize,
    distance: isize,
}

impl<T: Copy> GhostRun<T> {
    /// Sets each ghost from its number and its source.
    ///
    /// # Safety
    /// The ghosts and their sources are valid, and nothing else uses the ghosts.
    #[inline(always)]
    pub unsafe fn map(self, ghost: impl Fn(usize, T) -> T) {
        // SAFETY: the caller's promise.
        let set =
            |nth, target: *mut T| unsafe { *target = ghost(nth, *target.offset(self.distance)) };
        match self.stride {
            1 => (0..self.len).for_each(|nth| set(nth, self.first.wrapping_add(nth))),
            stride => (0..self.len).for_each(|nth| set(nth, self.first.wrapping_add(nth * stride))),
        }
    }
}

/// The other two axes, the faster first.
const fn tangents(axis: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][axis]
}
