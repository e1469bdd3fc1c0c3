//! Powers of whole vectors. `libm` has none, and would take longer than all the derivatives.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use haloflux_core::simd::{Native, Simd, SimdFloat};

const FRACTION_BITS: u32 = 52;
/// A whole number that is added to this stands in the last bits of the sum.
const SHIFTER: f64 = (1_u64 << FRACTION_BITS) as f64;
const BIAS: f64 = 1023.0;

/// `base`^`exponent` to twelve digits, for a positive base and an exponent from 0 to 1.
#[inline(always)]
pub(crate) fn power<S: Simd>(base: Native<f64, S>, exponent: f64) -> Native<f64, S> {
    // base = 2^twos × fraction, with the fraction between 1/√2 and √2.
    let moved = base.to_bits() + (1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let twos = Native::<f64, S>::from_bits((moved >> FRACTION_BITS) | SHIFTER.to_bits())
        - (SHIFTER + BIAS);
    let fraction =
        Native::<f64, S>::from_bits((moved & ((1 << FRACTION_BITS) - 1)) + FRAC_1_SQRT_2.to_bits());
    // The logarithm is twice the inverse hyperbolic tangent of this ratio, which is below 0.172.
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let odds = [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0];
    let logarithm = (twos + ratio * series::<S>(ratio * ratio, 2.0 * LOG2_E, odds)) * exponent;
    let whole = logarithm + (SHIFTER + BIAS);
    // The exponential of a quarter of the rest needs few terms, and is then squared twice.
    let quarter = (logarithm - (whole - (SHIFTER + BIAS))) * (0.25 * LN_2);
    let root = series::<S>(quarter, 1.0, [1.0, 1.0, 2.0, 6.0, 24.0, 120.0, 720.0, 5040.0]);
    (root * root) * (root * root) * Native::<f64, S>::from_bits(whole.to_bits() << FRACTION_BITS)
}

/// The sum of `scale` xⁿ over each divisor in turn. Estrin's scheme keeps the chain of operations short.
#[inline(always)]
fn series<S: Simd>(
    x: Native<f64, S>,
    scale: f64,
    [a, b, c, d, e, f, g, h]: [f64; 8],
) -> Native<f64, S> {
    let square = x * x;
    let low = (x * (scale / b) + scale / a) + (x * (scale / d) + scale / c) * square;
    let high = (x * (scale / f) + scale / e) + (x * (scale / h) + scale / g) * square;
    low + high * (square * square)
}

#[cfg(test)]
mod tests {
    use haloflux_core::simd::{Kernel, SimdBase, SimdLevel};

    use super::*;

    struct Power(f64, f64);

    impl Kernel for Power {
        type Output = f64;

        fn run<S: Simd>(self, simd: S) -> f64 {
            power::<S>(Native::<f64, S>::splat(simd, self.0), self.1)[0]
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
            assert!((ours[0] / base.powf(exponent) - 1.0).abs() < 1e-12, "{base}^{exponent}");
        }
    }
}
