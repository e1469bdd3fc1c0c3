//! The four unknowns of a voxel, in one vector.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use haloflux_numerics::krylov::NodeValue;
use wide::f32x4;

/// The lane of the pressure, after those of the velocity.
pub(crate) const PRESSURE: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct Quad(pub [f32; 4]);

impl Quad {
    pub const ZERO: Self = Self([0.0; 4]);

    /// With one value for all components of the velocity.
    #[inline(always)]
    pub const fn of(velocity: f32, pressure: f32) -> Self {
        Self([velocity, velocity, velocity, pressure])
    }

    /// With this `value` in one `lane`, and 0 in the others.
    #[inline(always)]
    pub const fn only(lane: usize, value: f32) -> Self {
        let mut lanes = [0.0; 4];
        lanes[lane] = value;
        Self(lanes)
    }

    /// The lesser of both in each lane.
    #[inline(always)]
    pub fn least(self, other: Self) -> Self {
        Self(f32x4::new(self.0).fast_min(f32x4::new(other.0)).to_array())
    }

    #[inline(always)]
    pub fn swapped(mut self, one: usize, other: usize) -> Self {
        self.0.swap(one, other);
        self
    }
}

// With plain arrays the compiler vectorises across the links instead, by gathers, and is four times slower.
macro_rules! by_lane {
    ($($name:ident $method:ident $sign:tt),*) => {$(
        impl $name for Quad {
            type Output = Self;

            #[inline(always)]
            fn $method(self, Self(other): Self) -> Self {
                Self((f32x4::new(self.0) $sign f32x4::new(other)).to_array())
            }
        }
    )*};
}
by_lane!(Add add +, Sub sub -, Mul mul *, Div div /);

impl Mul<f32> for Quad {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        self * Self([factor; 4])
    }
}

impl NodeValue for Quad {
    const IS_SINGLE: bool = true;

    #[inline(always)]
    fn multiple(self, factor: f64) -> Self {
        self * factor as f32
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn inner_product(one: &[Self], other: &[Self]) -> f64 {
        let paired = one.len() - one.len() % 2;
        <[f32; 8]>::inner_product(
            bytemuck::cast_slice(&one[..paired]),
            bytemuck::cast_slice(&other[..paired]),
        ) + <[f32; 4]>::inner_product(
            bytemuck::cast_slice(&one[paired..]),
            bytemuck::cast_slice(&other[paired..]),
        )
    }
}
