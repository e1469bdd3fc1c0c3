use std::fmt;

use crate::Result;
use crate::comm::{Comm, IntOp};

/// A hash of values with their global positions. Terms are added, so their order does not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StateHash(u64);

impl StateHash {
    /// Takes in the bits of `value`, at a `position` that no other value has.
    #[inline]
    pub fn add(&mut self, position: u64, value: f64) {
        self.add_bits(position, value.to_bits());
    }

    /// As [`add`](Self::add), for any word. Checkpoints hold the result, so it must never change.
    #[inline]
    pub fn add_bits(&mut self, position: u64, bits: u64) {
        self.merge(Self(mix(mix(position) ^ bits)));
    }

    /// Its bits.
    pub fn value(self) -> u64 {
        self.0
    }

    /// Takes in all the values of `other`.
    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.0 = self.0.wrapping_add(other.0);
    }

    /// Collective; blocks. The hash of all ranks' values.
    pub fn global(self, comm: &dyn Comm) -> Result<Self> {
        // In halves, because a reduction must not overflow.
        let mut halves = [self.0 >> 32, self.0 & 0xffff_ffff].map(|half| half as i64);
        comm.all_reduce(&mut halves, IntOp::Sum)?;
        Ok(Self(((halves[0] as u64) << 32).wrapping_add(halves[1] as u64)))
    }
}

/// Writes 16 hexadecimal digits.
impl fmt::Display for StateHash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline]
fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}
