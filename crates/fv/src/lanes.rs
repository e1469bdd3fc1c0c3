//! Four nodes at a time: how their values are stored, and how they reach a vector's lanes.
//!
//! The width is four on every processor, because it fixes the order of the implicit smoother's
//! sweeps. No operation is fused, so every instruction set gives the same bits.

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, SimdBase, SimdFloat};
use haloflux_core::simd::by_node;
pub(crate) use haloflux_core::simd::{Four, LANES, Pack, transposed};

/// Added to what may be zero in an idle lane before it divides. Its square is still normal.
pub(crate) const TINY: f64 = 1e-120;

/// Eight values of one node: a cache line.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [Four; 2]);

/// One half of each of four rows, as four packs.
#[inline(always)]
pub(crate) fn halves<S: Simd>(simd: S, rows: [&Row; LANES], half: usize) -> [Pack<S>; 4] {
    transposed(simd, [&rows[0].0[half], &rows[1].0[half], &rows[2].0[half], &rows[3].0[half]])
}

/// Writes four packs into one half of the first of every `stride` rows.
#[inline(always)]
pub(crate) fn store_halves<S: Simd>(
    packs: [Pack<S>; 4],
    rows: &mut [Row],
    stride: usize,
    half: usize,
) {
    let [a, b, c, d] = by_node(packs);
    rows[0].0[half] = Four::of(a);
    rows[stride].0[half] = Four::of(b);
    rows[2 * stride].0[half] = Four::of(c);
    rows[3 * stride].0[half] = Four::of(d);
}

/// The places of four nodes in a level's arrays.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slots(pub [u32; LANES]);

impl Slots {
    /// The slots of a batch.
    #[inline(always)]
    pub fn from(first: usize) -> Self {
        let first = first as u32;
        Self([first, first + 1, first + 2, first + 3])
    }

    #[inline(always)]
    pub fn pick<T>(self, all: &[T]) -> [&T; LANES] {
        self.pick_nth(all, 1, 0)
    }

    /// Where each node has `stride` items.
    #[inline(always)]
    pub fn pick_nth<T>(self, all: &[T], stride: usize, nth: usize) -> [&T; LANES] {
        let [a, b, c, d] = self.0;
        [
            &all[a as usize * stride + nth],
            &all[b as usize * stride + nth],
            &all[c as usize * stride + nth],
            &all[d as usize * stride + nth],
        ]
    }
}

/// Sums, differences and multiples, field by field.
macro_rules! linear {
    ($name:ident { $($field:ident),* }) => {
        impl<S: Simd> Add for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field),* }
            }
        }

        impl<S: Simd> Sub for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field - other.$field),* }
            }
        }

        linear!($name { $($field),* } times Pack<S>);
        linear!($name { $($field),* } times f64);
    };
    ($name:ident { $($field:ident),* } times $factor:ty) => {
        impl<S: Simd> Mul<$factor> for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn mul(self, factor: $factor) -> Self {
                Self { $($field: self.$field * factor),* }
            }
        }
    };
}
pub(crate) use linear;

/// A vector in space at each node. In 2D, `z` is zero.
#[derive(Clone, Copy)]
pub(crate) struct Vector<S: Simd> {
    pub x: Pack<S>,
    pub y: Pack<S>,
    pub z: Pack<S>,
}

linear!(Vector { x, y, z });

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = Pack::splat(simd, 0.0);
        Self { x: zero, y: zero, z: zero }
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[Four; 3]) -> Self {
        Self { x: x.load(simd), y: y.load(simd), z: z.load(simd) }
    }

    #[inline(always)]
    pub fn stored(self) -> [Four; 3] {
        [Four::of(self.x), Four::of(self.y), Four::of(self.z)]
    }

    /// The first three of the nodes' four values.
    #[inline(always)]
    pub fn gather(simd: S, nodes: [&Four; LANES]) -> Self {
        let [x, y, z, _] = transposed(simd, nodes);
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Pack<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn length(self) -> Pack<S> {
        self.dot(self).sqrt()
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }
}

/// A 3 × 3 matrix at each node, by rows.
#[derive(Clone, Copy)]
pub(crate) struct Tensor<S: Simd> {
    pub x: Vector<S>,
    pub y: Vector<S>,
    pub z: Vector<S>,
}

linear!(Tensor { x, y, z });

impl<S: Simd> Tensor<S> {
    #[inline(always)]
    pub fn diagonal(value: Pack<S>) -> Self {
        let zero = Vector::zero(value.simd);
        Self {
            x: Vector { x: value, ..zero },
            y: Vector { y: value, ..zero },
            z: Vector { z: value, ..zero },
        }
    }

    /// `column` times `row`.
    #[inline(always)]
    pub fn outer(column: Vector<S>, row: Vector<S>) -> Self {
        Self { x: row * column.x, y: row * column.y, z: row * column.z }
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[[Four; 3]; 3]) -> Self {
        Self { x: Vector::load(simd, x), y: Vector::load(simd, y), z: Vector::load(simd, z) }
    }

    #[inline(always)]
    pub fn stored(self) -> [[Four; 3]; 3] {
        [self.x.stored(), self.y.stored(), self.z.stored()]
    }

    #[inline(always)]
    pub fn times(self, vector: Vector<S>) -> Vector<S> {
        Vector { x: self.x.dot(vector), y: self.y.dot(vector), z: self.z.dot(vector) }
    }

    #[inline(always)]
    pub fn transpose_times(self, vector: Vector<S>) -> Vector<S> {
        self.x * vector.x + self.y * vector.y + self.z * vector.z
    }

    #[inline(always)]
    pub fn trace(self) -> Pack<S> {
        self.x.x + self.y.y + self.z.z
    }

    #[inline(always)]
    pub fn inverse(self) -> Self {
        let (a, b, c) = (self.y.cross(self.z), self.z.cross(self.x), self.x.cross(self.y));
        let adjugate = Self {
            x: Vector { x: a.x, y: b.x, z: c.x },
            y: Vector { x: a.y, y: b.y, z: c.y },
            z: Vector { x: a.z, y: b.z, z: c.z },
        };
        adjugate * (1.0 / self.x.dot(a))
    }
}
