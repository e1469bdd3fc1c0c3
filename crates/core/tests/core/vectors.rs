//! What each level of vector instructions does in a way of its own.

use std::marker::PhantomData;

use haloflux_core::simd::{
    Kernel, LaneMask, Native, Real, Simd, SimdBase, SimdLevel, fma, merge_lanes, split_lanes,
};
use proptest::prelude::*;

use crate::seeded;

struct Fused<T>([T; 3]);

impl<T: Real> Kernel for Fused<T> {
    type Output = T;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> T {
        let [a, b, c] = self.0.map(|value| Native::<T, S>::splat(simd, value));
        fma(a, b, c).as_slice()[1]
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    /// With `cancels`, the result is the product's own rounding error, which two roundings would lose.
    #[test]
    fn a_fused_multiply_add_rounds_once(a: f64, b in -3.0..3.0_f64, c: f64, cancels: bool) {
        let long = [a, b, if cancels && (a * b).is_finite() { -(a * b) } else { c }];
        let [a, b, c] = [(a % 1e30) as f32, b as f32, (c % 1e30) as f32];
        let short = [a, b, if cancels { -(a * b) } else { c }];
        for level in SimdLevel::available() {
            prop_assert_eq!(level.run(Fused(long)).to_bits(), long[0].mul_add(long[1], long[2]).to_bits());
            prop_assert_eq!(level.run(Fused(short)).to_bits(), a.mul_add(b, short[2]).to_bits());
        }
    }
}

struct EveryMask<T>(PhantomData<T>);

impl<T: Real> Kernel for EveryMask<T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let lanes = Native::<T, S>::LEN;
        let numbers = Vec::from_iter((0..2 * lanes).map(|nth| T::from_f64(nth as f64)));
        let [chosen, others] =
            [0, lanes].map(|first| Native::<T, S>::from_slice(simd, &numbers[first..][..lanes]));
        let whole = |values: Native<T, S>| {
            Vec::from_iter(values.as_slice().iter().map(|&value| value.into() as usize))
        };
        for mask in 0..=LaneMask::MAX >> (16 - lanes) {
            let (mut next, count) = ([lanes.., 0..], mask.count_ones() as usize);
            let expected = Vec::from_iter(
                (0..lanes).filter_map(|lane| next[usize::from(mask >> lane & 1)].next()),
            );
            let merged = merge_lanes::<S, T>(simd, mask, chosen, others);
            assert_eq!(whole(merged), expected);
            let [first, second] = split_lanes::<S, T>(simd, mask, merged).map(whole);
            assert_eq!(
                [&first[..count], &second[..lanes - count]],
                [&whole(chosen)[..count], &whole(others)[..lanes - count]]
            );
        }
    }
}

#[test]
fn lanes_are_merged_and_split_in_their_order() {
    for level in SimdLevel::available() {
        level.run(EveryMask::<f64>(PhantomData));
        level.run(EveryMask::<f32>(PhantomData));
    }
}
