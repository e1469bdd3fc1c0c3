use crate::Result;
use crate::comm::{Comm, IntOp};
use crate::simd::SimdLevel;

/// Limbs of 32 bits, from 2^-1074 to well past the largest `f64`.
const LIMBS: usize = 68;
/// The words after the limbs count terms that are not finite.
const NANS: usize = LIMBS;
const POSITIVE_INFINITIES: usize = LIMBS + 1;
const NEGATIVE_INFINITIES: usize = LIMBS + 2;
const WORDS: usize = LIMBS + 3;
/// A term adds less than 2^52 to a limb, so this many fit in 63 bits.
const TERMS_BETWEEN_CARRIES: u32 = 2000;
const FRACTION_BITS: u32 = 52;
const LOW_32: i64 = 0xffff_ffff;
/// Terms are split in batches of this many, with room for their sum above the largest.
const BATCH: usize = 512;
const HEADROOM_BITS: u64 = BATCH.ilog2() as u64 + 2;

/// A sum of `f64` that is kept exactly, as one long integer, and rounded once.
///
/// ```
/// # use haloflux_core as haloflux;
/// use haloflux::reduce::ExactSum;
/// assert_eq!(ExactSum::from_iter([1e300, 1.0, -1e300]).value(), 1.0);
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "reproducible_sum", alias = "all_reduce")]
pub struct ExactSum {
    words: [i64; WORDS],
    terms_since_carry: u32,
}

impl Default for ExactSum {
    fn default() -> Self {
        Self { words: [0; WORDS], terms_since_carry: 0 }
    }
}

impl ExactSum {
    /// The words that each sum takes in a reduction.
    pub const WORDS: usize = WORDS;

    /// Adds one term.
    #[inline]
    pub fn add(&mut self, term: f64) {
        if !term.is_finite() {
            let infinity = if term > 0.0 { POSITIVE_INFINITIES } else { NEGATIVE_INFINITIES };
            self.words[if term.is_nan() { NANS } else { infinity }] += 1;
            return;
        }
        let bits = term.to_bits();
        let exponent = (bits >> FRACTION_BITS) as usize & 0x7ff;
        let mantissa = bits & ((1 << FRACTION_BITS) - 1) | u64::from(exponent > 0) << FRACTION_BITS;
        // The term is mantissa * 2^(position - 1074).
        let position = exponent.saturating_sub(1);
        let (limb, shift) = (position / 32, position % 32);
        let sign = if term.is_sign_negative() { -1 } else { 1 };
        self.words[limb] += sign * ((mantissa << shift) as i64 & LOW_32);
        self.words[limb + 1] += sign * (mantissa >> (32 - shift)) as i64;
        self.terms_since_carry += 1;
        if self.terms_since_carry == TERMS_BETWEEN_CARRIES {
            self.carry();
        }
    }

    /// Adds each of `terms`, several times as fast as one by one.
    pub fn add_all(&mut self, simd: SimdLevel, terms: &[f64]) {
        let (vectors, rest) = terms.as_chunks::<8>();
        rest.iter().for_each(|&term| self.add(term));
        for batch in vectors.chunks(BATCH / 8) {
            simd.vectorise(
                #[inline(always)]
                || self.add_batch(batch),
            );
        }
    }

    /// Adding and subtracting a large power of two rounds a term to a multiple of that power's last
    /// place, and such multiples add without error (Rump, Ogita and Oishi, 2008). Two rounds take
    /// the top 84 bits of a batch. Whatever is left is added term by term.
    #[inline(always)]
    fn add_batch(&mut self, batch: &[[f64; 8]]) {
        let terms = batch.as_flattened();
        let largest = terms.iter().fold(0, |largest, term| largest.max(term.abs().to_bits()));
        let exponent = (largest >> FRACTION_BITS) + HEADROOM_BITS;
        let step = u64::from(FRACTION_BITS) + 1 - HEADROOM_BITS;
        if !(step + 1..0x7fe).contains(&exponent) {
            return terms.iter().filter(|_| largest > 0).for_each(|&term| self.add(term));
        }
        let [coarse, fine] =
            [exponent, exponent - step].map(|exponent| f64::from_bits(exponent << FRACTION_BITS));
        let split = |term: f64| {
            let high = (term + coarse) - coarse;
            let low = ((term - high) + fine) - fine;
            [high, low, (term - high) - low]
        };
        let [mut highs, mut lows, mut leftovers] = [[0.0; 8]; 3];
        for vector in batch {
            for lane in 0..8 {
                let [high, low, leftover] = split(vector[lane]);
                highs[lane] += high;
                lows[lane] += low;
                leftovers[lane] += leftover.abs();
            }
        }
        self.add(highs.iter().sum());
        self.add(lows.iter().sum());
        if leftovers != [0.0; 8] {
            terms
                .iter()
                .map(|&term| split(term)[2])
                .filter(|&left| left != 0.0)
                .for_each(|left| self.add(left));
        }
    }

    /// Adds all the terms of `other`.
    pub fn merge(&mut self, mut other: Self) {
        other.carry();
        self.words.iter_mut().zip(other.words).for_each(|(word, added)| *word += added);
        self.carry();
    }

    /// The sum, rounded to the nearest `f64`, ties to even.
    pub fn value(&self) -> f64 {
        match [NANS, POSITIVE_INFINITIES, NEGATIVE_INFINITIES].map(|word| self.words[word] > 0) {
            [true, _, _] | [_, true, true] => return f64::NAN,
            [_, true, _] => return f64::INFINITY,
            [_, _, true] => return f64::NEG_INFINITY,
            _ => {}
        }
        let mut sum = self.clone();
        sum.carry();
        if sum.words[LIMBS - 1] >= 0 {
            return round(&sum.words[..LIMBS]);
        }
        sum.words[..LIMBS].iter_mut().for_each(|limb| *limb = -*limb);
        sum.carry();
        -round(&sum.words[..LIMBS])
    }

    /// Collective; blocks. The sum over all ranks. Every rank gets the same bits.
    pub fn total(self, comm: &dyn Comm) -> Result<f64> {
        Ok(Self::totals([self], comm)?[0])
    }

    /// Collective; blocks. Several totals in one reduction.
    pub fn totals<const N: usize>(sums: [Self; N], comm: &dyn Comm) -> Result<[f64; N]> {
        let mut words = sums.map(|mut sum| {
            sum.carry();
            sum.words
        });
        comm.all_reduce(words.as_flattened_mut(), IntOp::Sum)?;
        Ok(words.map(|words| Self { words, terms_since_carry: 0 }.value()))
    }

    /// Collective; blocks. Any number of totals, in one call of `add_up`, which is to sum each word
    /// over all ranks.
    pub fn totals_by(
        sums: impl IntoIterator<Item = Self>,
        add_up: impl FnOnce(&mut [i64]) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let mut words = Vec::from_iter(sums.into_iter().map(|mut sum| {
            sum.carry();
            sum.words
        }));
        add_up(words.as_flattened_mut())?;
        Ok(words.into_iter().map(|words| Self { words, terms_since_carry: 0 }.value()).collect())
    }

    /// Brings every limb but the last, which holds the sign, into 0..2^32.
    fn carry(&mut self) {
        for limb in 0..LIMBS - 1 {
            self.words[limb + 1] += self.words[limb] >> 32;
            self.words[limb] &= LOW_32;
        }
        self.terms_since_carry = 0;
    }
}

impl FromIterator<f64> for ExactSum {
    fn from_iter<I: IntoIterator<Item = f64>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum
    }
}

/// Rounds carried limbs that are not negative.
fn round(limbs: &[i64]) -> f64 {
    let top = limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0);
    let bottom = top.saturating_sub(2);
    let leading = limbs[bottom..=top].iter().rfold(0_u128, |high, &limb| high << 32 | limb as u128);
    // Three limbs hold over 64 bits, so the lowest can stand for everything below it.
    let leading = leading | u128::from(limbs[..bottom].iter().any(|&limb| limb != 0));
    let rounded = leading as f64;
    if rounded < (1_u64 << (FRACTION_BITS + 1)) as f64 {
        // A count of 2^-1074 this small is its own bit pattern, subnormal or not.
        return f64::from_bits(leading as u64);
    }
    let exponent = (rounded.to_bits() >> FRACTION_BITS) as i64 + 32 * bottom as i64 - 1074;
    if exponent >= 0x7ff {
        return f64::INFINITY;
    }
    f64::from_bits(
        (exponent as u64) << FRACTION_BITS | rounded.to_bits() & ((1 << FRACTION_BITS) - 1),
    )
}
