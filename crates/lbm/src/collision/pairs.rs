//! The pairs of opposite velocities, by which the collisions read and write a vector of cells.
//!
//! Every stencil has a pair along each axis, two in each plane, and in D3Q27 four to the corners.

use haloflux_core::simd::{Native, Real, Simd, SimdBase, fma, prefetch};

use crate::model::stencil::{MOST_VELOCITIES, VelocitySet};

/// The axes of each plane, and then the one across it.
pub(super) const PLANES: [[usize; 3]; 3] = [[0, 1, 2], [0, 2, 1], [1, 2, 0]];

/// The first velocities of the pairs (1, 1, 1), (1, 1, -1), (1, -1, 1) and (1, -1, -1).
pub(super) const CORNERS: [usize; 4] = [19, 21, 23, 25];

/// The first velocity of the pair along an axis.
#[inline(always)]
pub(super) const fn along(axis: usize) -> usize {
    1 + 2 * axis
}

/// The first velocities of a plane's pairs (1, 1) and (1, -1).
#[inline(always)]
pub(super) const fn diagonals<L: VelocitySet>(plane: usize) -> [usize; 2] {
    let first = along(L::DIMENSIONS) + 4 * plane;
    [first, first + 2]
}

pub(super) const fn has_corners<L: VelocitySet>() -> bool {
    L::VELOCITIES.len() == MOST_VELOCITIES
}

/// Repeats `$body` for each axis. Unrolled, every index is a constant and every value a register.
macro_rules! for_each_axis {
    ($stencil:ident, |$axis:ident| $body:block) => {{
        {
            let $axis: usize = 0;
            $body
        }
        {
            let $axis: usize = 1;
            $body
        }
        if const { $stencil::DIMENSIONS == 3 } {
            let $axis: usize = 2;
            $body
        }
    }};
}

/// Repeats `$body` for each plane, with its entry in [`PLANES`] and its [`diagonals`].
macro_rules! for_each_plane {
    ($stencil:ident, |$axes:pat_param, $pairs:pat_param| $body:block) => {{
        for_each_plane!(@one $stencil, 0, $axes, $pairs, $body);
        if const { $stencil::DIMENSIONS == 3 } {
            for_each_plane!(@one $stencil, 1, $axes, $pairs, $body);
            for_each_plane!(@one $stencil, 2, $axes, $pairs, $body);
        }
    }};
    (@one $stencil:ident, $plane:literal, $axes:pat_param, $pairs:pat_param, $body:block) => {{
        let $axes = const { $crate::collision::pairs::PLANES[$plane] };
        let $pairs = const { $crate::collision::pairs::diagonals::<$stencil>($plane) };
        $body
    }};
}

pub(super) use {for_each_axis, for_each_plane};

/// The slots of one vector of cells.
#[derive(Clone, Copy)]
pub(super) struct CellVector<'a, S, T> {
    pub simd: S,
    cells: *mut T,
    /// The cells whose slots are prefetched as these are written.
    later: *const T,
    slots: &'a [isize; MOST_VELOCITIES],
}

impl<'a, S: Simd, T: Real> CellVector<'a, S, T> {
    /// # Safety
    /// The slots of every lane are valid for the stencil in use, and this thread's alone.
    #[inline(always)]
    pub unsafe fn new(
        simd: S,
        cells: *mut T,
        slots: &'a [isize; MOST_VELOCITIES],
        ahead: usize,
    ) -> Self {
        Self { simd, cells, later: cells.wrapping_add(ahead), slots }
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(self, value: T) -> Native<T, S> {
        Native::<T, S>::splat(self.simd, value)
    }

    /// A constant in every lane.
    #[inline(always)]
    pub fn number(self, value: f64) -> Native<T, S> {
        self.splat(T::from_f64(value))
    }

    /// The first of `values`, one to a lane.
    #[inline(always)]
    pub fn lanes(self, values: &[T]) -> Native<T, S> {
        Native::<T, S>::from_slice(self.simd, &values[..Native::<T, S>::LEN])
    }

    #[inline(always)]
    pub fn get(self, q: usize) -> Native<T, S> {
        // SAFETY: the promise of `new`.
        unsafe { T::load(self.simd, self.cells.offset(self.slots[q])) }
    }

    #[inline(always)]
    pub fn set(self, q: usize, values: Native<T, S>) {
        prefetch(self.later.wrapping_offset(self.slots[q]));
        // SAFETY: the promise of `new`.
        unsafe { T::store::<S>(values, self.cells.offset(self.slots[q])) }
    }

    /// The sum and the difference of the incoming population `q` and its opposite.
    #[inline(always)]
    pub fn pair(self, q: usize) -> [Native<T, S>; 2] {
        butterfly(self.get(q), self.get(q + 1))
    }

    /// Sends out `even + odd` along `q` and `even - odd` against it, each by the other's slot.
    #[inline(always)]
    pub fn send(self, q: usize, even: Native<T, S>, odd: Native<T, S>) {
        self.set(q, even - odd);
        self.set(q + 1, even + odd);
    }

    /// Sends out a `share` of each, as [`send`](Self::send) would.
    #[inline(always)]
    pub fn send_share(self, q: usize, share: f64, even: Native<T, S>, odd: Native<T, S>) {
        let (share, even) = (self.number(share), even * self.number(share));
        self.set(q, fma(-odd, share, even));
        self.set(q + 1, fma(odd, share, even));
    }
}

/// The sum and the difference.
#[inline(always)]
pub(super) fn butterfly<S: Simd, V: SimdBase<S>>(one: V, other: V) -> [V; 2] {
    [one + other, one - other]
}

/// For each of the [`CORNERS`], `base` plus its y, its z and their product times the other terms.
#[inline(always)]
pub(super) fn at_corners<S: Simd, V: SimdBase<S>>(base: V, by_y: V, by_z: V, by_both: V) -> [V; 4] {
    let ([north, south], [north_up, south_up]) = (butterfly(base, by_y), butterfly(by_z, by_both));
    [north + north_up, north - north_up, south + south_up, south - south_up]
}
