//! Four values at a time, for loops over the nodes or cells of a mesh.
//!
//! The width is four on every processor, so that it may fix the order of a sum or a sweep.

use std::ops::Add;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, SimdBase, SimdCombine, SimdSplit, f64x2, f64x4, f64x8};

/// The nodes or cells of a batch.
pub const LANES: usize = 4;

/// One value of each member of a batch.
pub type Pack<S> = f64x4<S>;

/// A pack in memory, or four values of one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Four(pub [f64; LANES]);

impl Four {
    /// Its values, in a register.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Pack<S> {
        Pack::load_array_ref(simd, &self.0)
    }

    /// A register's values.
    #[inline(always)]
    pub fn of<S: Simd>(pack: Pack<S>) -> Self {
        Self(pack.to_array())
    }
}

/// Eight values in memory: one cache line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Eight(pub [f64; 8]);

impl Eight {
    /// Its values, in one or more registers.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    /// The values of such registers.
    #[inline(always)]
    pub fn of<S: Simd>(values: f64x8<S>) -> Self {
        Self(values.to_array())
    }
}

impl Add for Four {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane] + other.0[lane]))
    }
}

/// Four values of each of four nodes, as four packs.
#[inline(always)]
pub fn transposed<S: Simd>(simd: S, nodes: [&Four; LANES]) -> [Pack<S>; 4] {
    let ([first, second], [third, fourth]) = (pair(simd, nodes, 0), pair(simd, nodes, 2));
    [first, second, third, fourth]
}

/// Loading halves saves the shuffles that cross them.
#[inline(always)]
fn pair<S: Simd>(simd: S, [a, b, c, d]: [&Four; LANES], from: usize) -> [Pack<S>; 2] {
    let a = f64x2::from_slice(simd, &a.0[from..from + 2]);
    let b = f64x2::from_slice(simd, &b.0[from..from + 2]);
    let c = f64x2::from_slice(simd, &c.0[from..from + 2]);
    let d = f64x2::from_slice(simd, &d.0[from..from + 2]);
    [a.zip_low(b).combine(c.zip_low(d)), a.zip_high(b).combine(c.zip_high(d))]
}

/// The way back: four packs, as the four values of each node.
#[inline(always)]
pub fn by_node<S: Simd>(packs: [Pack<S>; 4]) -> [Pack<S>; LANES] {
    let [(a, e), (b, f)] = [packs[0].split(), packs[1].split()];
    let [(c, g), (d, h)] = [packs[2].split(), packs[3].split()];
    [
        a.zip_low(b).combine(c.zip_low(d)),
        a.zip_high(b).combine(c.zip_high(d)),
        e.zip_low(f).combine(g.zip_low(h)),
        e.zip_high(f).combine(g.zip_high(h)),
    ]
}
