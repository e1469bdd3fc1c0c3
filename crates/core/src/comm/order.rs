//! Numbers as integers of the same order, since ranks combine only integers.

/// An integer that sorts as `value` does under [`f64::total_cmp`].
#[inline]
pub fn ordered(value: f64) -> i64 {
    flip_negative(value.to_bits() as i64)
}

/// The number of which `word` is the [`ordered`] integer.
#[inline]
pub fn unordered(word: i64) -> f64 {
    f64::from_bits(flip_negative(word) as u64)
}

#[inline]
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
