//! The widest vector of `f64`, in a form that formulas can treat as a number.

use std::ops::{Add, BitAnd, Div, Mul, Neg, Sub};

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdMask};

use super::fused::fma;
use super::real::Native;

/// The values of as many points as the level's widest register holds.
#[derive(Clone, Copy)]
pub struct WidePack<S: Simd>(pub Native<f64, S>, S);

/// A yes or no for each point of a [`WidePack`].
#[derive(Clone, Copy)]
pub struct WideMask<S: Simd>(<Native<f64, S> as SimdBase<S>>::Mask);

/// The points in the widest [`WidePack`].
pub const MOST_LANES: usize = 8;

impl<S: Simd> WidePack<S> {
    /// The points in it.
    pub const LEN: usize = Native::<f64, S>::LEN;

    /// `value` at every point.
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(Native::<f64, S>::splat(simd, value), simd)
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

    /// `self * factor + term`, rounded once. See [`fma`].
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(fma(self.0, factor.0, term.0), self.1)
    }

    /// `self * factor + term` for one factor at all points, rounded once.
    #[inline(always)]
    pub fn scale_add(self, factor: f64, term: Self) -> Self {
        self.mul_add(self.filled(factor), term)
    }

    /// The last value of the pack `before` it, and then all of its own but the last.
    #[inline(always)]
    pub fn after(self, before: Self) -> Self {
        let moved = match Self::LEN {
            8 => before.0.slide::<7>(self.0),
            4 => before.0.slide::<3>(self.0),
            _ => before.0.slide::<1>(self.0),
        };
        Self(moved, self.1)
    }

    /// The square of each value.
    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    /// The square root of each value.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt(), self.1)
    }

    /// The magnitude of each value.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0.abs(), self.1)
    }

    /// The lesser of each pair.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1)
    }

    /// The greater of each pair.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1)
    }

    /// Each value, or `floor` if that is greater.
    #[inline(always)]
    pub fn at_least(self, floor: f64) -> Self {
        self.max(self.filled(floor))
    }

    /// Each value, or `ceiling` if that is less.
    #[inline(always)]
    pub fn at_most(self, ceiling: f64) -> Self {
        self.min(self.filled(ceiling))
    }

    /// Each value, negated where `other`'s sign is negative.
    #[inline(always)]
    pub fn times_sign_of(self, other: Self) -> Self {
        let sign = other.0.to_bits() & self.filled(-0.0).0.to_bits();
        Self(Native::<f64, S>::from_bits(self.0.to_bits() ^ sign), self.1)
    }

    /// Where its value is greater than `other`'s.
    #[inline(always)]
    pub fn exceeds(self, other: Self) -> WideMask<S> {
        WideMask(self.0.simd_gt(other.0))
    }

    /// Where its value is greater than `bound`.
    #[inline(always)]
    pub fn is_above(self, bound: f64) -> WideMask<S> {
        self.exceeds(self.filled(bound))
    }

    /// Where its value is `bound` or more.
    #[inline(always)]
    pub fn is_at_least(self, bound: f64) -> WideMask<S> {
        WideMask(self.0.simd_ge(self.filled(bound).0))
    }

    /// Where its value is `bound` or less.
    #[inline(always)]
    pub fn is_at_most(self, bound: f64) -> WideMask<S> {
        WideMask(self.0.simd_le(self.filled(bound).0))
    }

    /// Where its value is less than `bound`.
    #[inline(always)]
    pub fn is_below(self, bound: f64) -> WideMask<S> {
        WideMask(self.0.simd_lt(self.filled(bound).0))
    }
}

impl<S: Simd> WideMask<S> {
    /// The reverse of [`bits`](Self::bits).
    #[inline(always)]
    pub fn from_bits(simd: S, bits: u64) -> Self {
        Self(SimdMask::from_bitmask(simd, bits))
    }

    /// Whether any point has a yes.
    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.any_true()
    }

    /// One bit per point, the first lowest.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0.to_bitmask()
    }

    /// `yes` where it has a yes, and `no` elsewhere.
    #[inline(always)]
    pub fn choose(self, yes: WidePack<S>, no: WidePack<S>) -> WidePack<S> {
        WidePack(self.0.select(yes.0, no.0), yes.1)
    }
}

impl<S: Simd> BitAnd for WideMask<S> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<S: Simd> Neg for WidePack<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0, self.1)
    }
}

macro_rules! implement_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for WidePack<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1)
            }
        }

        impl<S: Simd> $operator<f64> for WidePack<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.filled(other))
            }
        }

        impl<S: Simd> $operator<WidePack<S>> for f64 {
            type Output = WidePack<S>;

            #[inline(always)]
            fn $method(self, other: WidePack<S>) -> WidePack<S> {
                other.filled(self).$method(other)
            }
        }
    )*};
}

implement_operators!(Add add, Sub sub, Mul mul, Div div);
