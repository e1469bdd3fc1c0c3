//! The values round a point: a cell's nodes, or a node's cells.

use haloflux_core::simd::{Simd, WidePack};

/// Four values in 2D, and eight in 3D. Bit n of a value's place is set if it lies high along axis n.
#[derive(Clone, Copy)]
pub(crate) struct Corners<S: Simd, const D: usize>([WidePack<S>; 8]);

impl<S: Simd, const D: usize> Corners<S, D> {
    /// One over the count of all values, and over that of a face's.
    pub const SHARE: f64 = 1.0 / (1 << D) as f64;
    pub const FACE_SHARE: f64 = 2.0 * Self::SHARE;

    /// `value` is called with each place in turn.
    #[inline(always)]
    pub fn new(mut value: impl FnMut(usize) -> WidePack<S>) -> Self {
        let [a, b, c, d] = [value(0), value(1), value(2), value(3)];
        Self(if D == 2 {
            [a, b, c, d, a, b, c, d]
        } else {
            [a, b, c, d, value(4), value(5), value(6), value(7)]
        })
    }

    /// The sum of one face's values, of which there are two in 2D.
    #[inline(always)]
    pub fn face_sum(mut value: impl FnMut(usize) -> WidePack<S>) -> WidePack<S> {
        let first = value(0) + value(1);
        if D == 2 { first } else { first + (value(2) + value(3)) }
    }

    /// The sums over the low and the high face across an axis.
    #[inline(always)]
    pub fn faces(&self, axis: usize) -> [WidePack<S>; 2] {
        let low = [[0, 2, 4, 6], [0, 1, 4, 5], [0, 1, 2, 3]][axis];
        [
            Self::face_sum(
                #[inline(always)]
                |nth| self.0[low[nth]],
            ),
            Self::face_sum(
                #[inline(always)]
                |nth| self.0[low[nth] + (1 << axis)],
            ),
        ]
    }

    /// The sum over the high face across an axis, less that over the low.
    #[inline(always)]
    pub fn rise(&self, axis: usize) -> WidePack<S> {
        let [low, high] = self.faces(axis);
        high - low
    }

    /// The [`rise`](Self::rise) along each axis, in fewer operations: from the differences along the diagonals.
    #[inline(always)]
    pub fn rises(&self) -> [WidePack<S>; 3] {
        let at = self.0;
        if D == 2 {
            let (rising, falling) = (at[3] - at[0], at[1] - at[2]);
            return [rising + falling, rising - falling, rising];
        }
        let (up, down) = ([at[7] - at[0], at[5] - at[2]], [at[3] - at[4], at[1] - at[6]]);
        let (rising, falling) = (up[0] + down[0], up[1] + down[1]);
        [rising + falling, rising - falling, (up[0] - down[0]) + (up[1] - down[1])]
    }

    #[inline(always)]
    pub fn sum(&self) -> WidePack<S> {
        let [low, high] = self.faces(D - 1);
        low + high
    }

    #[inline(always)]
    pub fn mean(&self) -> WidePack<S> {
        Self::SHARE * self.sum()
    }

    /// The product with `other`, place by place.
    #[inline(always)]
    pub fn times(&self, other: &Self) -> Self {
        Self::new(
            #[inline(always)]
            |place| self.0[place] * other.0[place],
        )
    }

    /// Each value less one `other`.
    #[inline(always)]
    pub fn less(&self, other: WidePack<S>) -> Self {
        Self::new(
            #[inline(always)]
            |place| self.0[place] - other,
        )
    }
}
