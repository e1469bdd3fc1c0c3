//! A vector of `f64` that formulas can treat as a number.

use std::ops::{Add, BitAnd, Div, Mul, Sub};

use haloflux_core::simd::{Select, Simd, SimdBase, SimdFloat, SimdMask, Vector};

/// The values of neighbouring points along x.
#[derive(Clone, Copy)]
pub(crate) struct Pack<S: Simd>(pub Vector<f64, S>, S);

/// A yes or no for each point of a [`Pack`].
#[derive(Clone, Copy)]
pub(crate) struct Mask<S: Simd>(<Vector<f64, S> as SimdBase<S>>::Mask);

/// The points in the widest [`Pack`].
pub(crate) const MOST_LANES: usize = 8;

impl<S: Simd> Pack<S> {
    pub const LEN: usize = Vector::<f64, S>::LEN;

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(Vector::<f64, S>::splat(simd, value), simd)
    }

    /// `value` at as many points.
    #[inline(always)]
    pub fn filled(self, value: f64) -> Self {
        Self::splat(self.1, value)
    }

    /// The values, padded with zeros.
    #[inline(always)]
    pub fn lanes(self) -> [f64; MOST_LANES] {
        let mut lanes = [0.0; MOST_LANES];
        self.0.store_slice(&mut lanes[..Self::LEN]);
        lanes
    }

    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt(), self.1)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0.abs(), self.1)
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1)
    }

    #[inline(always)]
    pub fn at_least(self, floor: f64) -> Self {
        self.max(self.filled(floor))
    }

    #[inline(always)]
    pub fn at_most(self, ceiling: f64) -> Self {
        self.min(self.filled(ceiling))
    }

    #[inline(always)]
    pub fn times_sign_of(self, other: Self) -> Self {
        let sign = other.0.to_bits() & self.filled(-0.0).0.to_bits();
        Self(Vector::<f64, S>::from_bits(self.0.to_bits() ^ sign), self.1)
    }

    #[inline(always)]
    pub fn exceeds(self, other: Self) -> Mask<S> {
        Mask(self.0.simd_gt(other.0))
    }

    #[inline(always)]
    pub fn is_above(self, bound: f64) -> Mask<S> {
        self.exceeds(self.filled(bound))
    }

    #[inline(always)]
    pub fn is_at_least(self, bound: f64) -> Mask<S> {
        Mask(self.0.simd_ge(self.filled(bound).0))
    }

    #[inline(always)]
    pub fn is_at_most(self, bound: f64) -> Mask<S> {
        Mask(self.0.simd_le(self.filled(bound).0))
    }

    #[inline(always)]
    pub fn is_below(self, bound: f64) -> Mask<S> {
        Mask(self.0.simd_lt(self.filled(bound).0))
    }
}

impl<S: Simd> Mask<S> {
    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.any_true()
    }

    /// One bit per point, the first lowest.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0.to_bitmask()
    }

    #[inline(always)]
    pub fn choose(self, yes: Pack<S>, no: Pack<S>) -> Pack<S> {
        Pack(self.0.select(yes.0, no.0), yes.1)
    }
}

impl<S: Simd> BitAnd for Mask<S> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

macro_rules! implement_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Pack<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1)
            }
        }

        impl<S: Simd> $operator<f64> for Pack<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.filled(other))
            }
        }

        impl<S: Simd> $operator<Pack<S>> for f64 {
            type Output = Pack<S>;

            #[inline(always)]
            fn $method(self, other: Pack<S>) -> Pack<S> {
                other.filled(self).$method(other)
            }
        }
    )*};
}

implement_operators!(Add add, Sub sub, Mul mul, Div div);
