//! Vectors and matrices in space, four at a time.

use std::ops::{Index, IndexMut};

use fearless_simd::{Simd, SimdBase, SimdFloat};

use super::four::{Four, LANES, Pack, transposed};

/// Gives a struct of [`Pack`]s its sums, differences and multiples, field by field.
#[macro_export]
macro_rules! impl_linear {
    ($name:ident { $($field:ident),* }) => {
        impl<S: $crate::simd::Simd> ::std::ops::Add for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field),* }
            }
        }

        impl<S: $crate::simd::Simd> ::std::ops::Sub for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field - other.$field),* }
            }
        }

        $crate::impl_linear!($name { $($field),* } times $crate::simd::Pack<S>);
        $crate::impl_linear!($name { $($field),* } times f64);
    };
    ($name:ident { $($field:ident),* } times $factor:ty) => {
        impl<S: $crate::simd::Simd> ::std::ops::Mul<$factor> for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn mul(self, factor: $factor) -> Self {
                Self { $($field: self.$field * factor),* }
            }
        }
    };
}

/// A vector in space in each lane.
#[derive(Clone, Copy)]
pub struct Vec3<S: Simd> {
    /// Its component along x.
    pub x: Pack<S>,
    /// Its component along y.
    pub y: Pack<S>,
    /// Its component along z.
    pub z: Pack<S>,
}

impl_linear!(Vec3 { x, y, z });

impl<S: Simd> Vec3<S> {
    /// The vector of these components.
    #[inline(always)]
    pub fn new([x, y, z]: [Pack<S>; 3]) -> Self {
        Self { x, y, z }
    }

    /// Its components along x, y and z.
    #[inline(always)]
    pub fn components(self) -> [Pack<S>; 3] {
        [self.x, self.y, self.z]
    }

    /// The zero vector.
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = Pack::splat(simd, 0.0);
        Self { x: zero, y: zero, z: zero }
    }

    /// The vector whose components lie in memory.
    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[Four; 3]) -> Self {
        Self { x: x.load(simd), y: y.load(simd), z: z.load(simd) }
    }

    /// Its components, for memory.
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

    /// The scalar product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> Pack<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    /// The scalar product along the first 2 or 3 axes. In 2D nothing reads z, so it is never computed.
    #[inline(always)]
    pub fn dot_in(self, other: Self, dimensions: usize) -> Pack<S> {
        if dimensions == 3 { self.dot(other) } else { self.x * other.x + self.y * other.y }
    }

    /// Its length.
    #[inline(always)]
    pub fn length(self) -> Pack<S> {
        self.dot(self).sqrt()
    }

    /// The vector product.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }
}

impl<S: Simd> Index<usize> for Vec3<S> {
    type Output = Pack<S>;

    #[inline(always)]
    fn index(&self, axis: usize) -> &Pack<S> {
        match axis {
            0 => &self.x,
            1 => &self.y,
            _ => &self.z,
        }
    }
}

impl<S: Simd> IndexMut<usize> for Vec3<S> {
    #[inline(always)]
    fn index_mut(&mut self, axis: usize) -> &mut Pack<S> {
        match axis {
            0 => &mut self.x,
            1 => &mut self.y,
            _ => &mut self.z,
        }
    }
}

/// A 3 × 3 matrix in each lane, by rows.
#[derive(Clone, Copy)]
pub struct Mat3<S: Simd> {
    /// Its first row.
    pub x: Vec3<S>,
    /// Its second row.
    pub y: Vec3<S>,
    /// Its third row.
    pub z: Vec3<S>,
}

impl_linear!(Mat3 { x, y, z });

impl<S: Simd> Mat3<S> {
    /// `value` times the identity.
    #[inline(always)]
    pub fn diagonal(value: Pack<S>) -> Self {
        let zero = Vec3::zero(value.simd);
        Self {
            x: Vec3 { x: value, ..zero },
            y: Vec3 { y: value, ..zero },
            z: Vec3 { z: value, ..zero },
        }
    }

    /// `column` times `row`.
    #[inline(always)]
    pub fn outer(column: Vec3<S>, row: Vec3<S>) -> Self {
        Self { x: row * column.x, y: row * column.y, z: row * column.z }
    }

    /// The matrix whose rows lie in memory.
    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[[Four; 3]; 3]) -> Self {
        Self { x: Vec3::load(simd, x), y: Vec3::load(simd, y), z: Vec3::load(simd, z) }
    }

    /// Its rows, for memory.
    #[inline(always)]
    pub fn stored(self) -> [[Four; 3]; 3] {
        [self.x.stored(), self.y.stored(), self.z.stored()]
    }

    /// Its product with a vector.
    #[inline(always)]
    pub fn times(self, vector: Vec3<S>) -> Vec3<S> {
        Vec3 { x: self.x.dot(vector), y: self.y.dot(vector), z: self.z.dot(vector) }
    }

    /// Its transpose's product with a vector.
    #[inline(always)]
    pub fn transpose_times(self, vector: Vec3<S>) -> Vec3<S> {
        self.x * vector.x + self.y * vector.y + self.z * vector.z
    }

    /// The sum of its diagonal.
    #[inline(always)]
    pub fn trace(self) -> Pack<S> {
        self.x.x + self.y.y + self.z.z
    }

    /// Its inverse, by the adjugate.
    #[inline(always)]
    pub fn inverse(self) -> Self {
        let (a, b, c) = (self.y.cross(self.z), self.z.cross(self.x), self.x.cross(self.y));
        let adjugate = Self {
            x: Vec3 { x: a.x, y: b.x, z: c.x },
            y: Vec3 { x: a.y, y: b.y, z: c.y },
            z: Vec3 { x: a.z, y: b.z, z: c.z },
        };
        adjugate * (1.0 / self.x.dot(a))
    }
}
