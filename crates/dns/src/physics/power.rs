//! Powers of whole vectors. `libm` has none, and would take longer than all the derivatives.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use haloflux_core::simd::{Native, Simd, SimdBase, SimdFloat};

const FRACTION_BITS: u32 = 52;
/// A whole number that is added to this stands in the last bits of the sum.
const SHIFTER: f64 = (1_u64 << FRACTION_BITS) as f64;
const BIAS: f64 = 1023.0;

/// `base`^`exponent` to a few roundings, for a positive base and an exponent from 0 to 1.
#[inline(always)]
pub(crate) fn power<S: Simd>(simd: S, base: Native<f64, S>, exponent: f64) -> Native<f64, S> {
    let (splat, from_bits) = (Native::<f64, S>::splat, Native::<f64, S>::from_bits);
    // base = 2^twos × fraction, with the fraction between 1/√2 and √2.
    let moved = base.to_bits() + (1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let twos = from_bits((moved >> FRACTION_BITS) | SHIFTER.to_bits()) - (SHIFTER + BIAS);
    let fraction = from_bits((moved & ((1 << FRACTION_BITS) - 1)) + FRAC_1_SQRT_2.to_bits());
    // The logarithm is twice the inverse hyperbolic tangent of this ratio, which is below 0.172.
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let (square, mut series) = (ratio * ratio, splat(simd, 0.0));
    for odd in [19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * square + 2.0 * LOG2_E / odd;
    }
    let logarithm = (twos + ratio * series) * exponent;
    let whole = logarithm + (SHIFTER + BIAS);
    let (rest, mut series) = ((logarithm - (whole - (SHIFTER + BIAS))) * LN_2, splat(simd, 0.0));
    for factorial in
        [479_001_600, 39_916_800, 3_628_800, 362_880, 40_320, 5040, 720, 120, 24, 6, 2, 1, 1]
    {
        series = series * rest + 1.0 / f64::from(factorial);
    }
    series * from_bits(whole.to_bits() << FRACTION_BITS)
}

#[cfg(test)]
mod tests {
    use haloflux_core::simd::{Kernel, SimdLevel};

    use super::*;

    struct Power(f64, f64);

    impl Kernel for Power {
        type Output = f64;

        fn run<S: Simd>(self, simd: S) -> f64 {
            power(simd, Native::<f64, S>::splat(simd, self.0), self.1)[0]
        }
    }

    #[test]
    fn powers_are_those_of_the_standard_library_at_every_level() {
        for (nth, exponent) in (-400..400).zip([0.0, 0.5, 0.7, 0.76, 1.0].into_iter().cycle()) {
            let base = 1.037_f64.powi(nth);
            let ours =
                SimdLevel::available().into_iter().map(|simd| simd.run(Power(base, exponent)));
            let ours = Vec::from_iter(ours);
            assert!(ours.iter().all(|&each| each == ours[0]));
            assert!((ours[0] / base.powf(exponent) - 1.0).abs() < 4e-15, "{base}^{exponent}");
        }
    }
}
