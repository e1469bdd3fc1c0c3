//! Loops that do nothing but move memory, or nothing but arithmetic.

use std::hint::black_box;

use haloflux_core::grid::{Domain, Field, FieldShape, Grid};
use haloflux_core::simd::{Kernel, Native, Real, Simd, SimdBase, SimdFloat, SimdLevel, prefetch};
use haloflux_core::{Error, Result};

/// The streams of D3Q19.
const STREAMS: usize = 19;
/// Values in the widest vector.
const MOST_LANES: usize = 8;
/// As far ahead as the lattice Boltzmann kernel fetches, in values.
const LOOKAHEAD: usize = 48;
/// How far ahead a stream that is only read is fetched, in values.
const READING_LOOKAHEAD: usize = 512;
/// Independent chains: enough to fill the pipelines, and few enough for 16 registers.
const CHAINS: usize = 12;

/// A way to go through arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// One array into another.
    Copy,
    /// 19 arrays into 19 others, a vector of each in turn.
    CopyStreams,
    /// 19 arrays in place, with prefetching.
    Update,
    /// One array is summed, with prefetching.
    Read,
    /// Four arrays are summed at once.
    ReadStreams,
}

/// One core's arrays.
pub struct CoreArrays {
    access: Access,
    field: Field<f64>,
    len: usize,
    passes: u64,
    /// Of all that was only read.
    sum: f64,
    simd: SimdLevel,
}

impl CoreArrays {
    /// Of this size in all. They are touched in the first pass, by the thread that makes it.
    pub fn new(access: Access, bytes: usize, simd: SimdLevel) -> Result<Self> {
        let arrays = match access {
            Access::Copy => 2,
            Access::CopyStreams => 2 * STREAMS,
            Access::Update => STREAMS,
            Access::Read => 1,
            Access::ReadStreams => 4,
        };
        let len = (bytes / arrays / size_of::<f64>()).next_multiple_of(MOST_LANES).max(MOST_LANES);
        let alone = Grid::alone(Domain::bounded(&[len])?)?;
        let field = alone.field("streams", FieldShape::vector(arrays))?;
        Ok(Self { access, field, len, passes: 0, sum: 0.0, simd })
    }

    /// Goes through them once, and gives the bytes that this moves. A store to another array first
    /// fetches its cache line, so a copy moves three for each that it copies.
    pub fn pass(&mut self) -> f64 {
        if self.passes == 0 {
            self.field.values_mut().fill(1.0);
        }
        self.passes += 1;
        let (simd, bytes) =
            (self.simd, (self.field.layout().components() * self.len * size_of::<f64>()) as f64);
        match self.access {
            Access::Copy => simd.run(CopyPass::<1, false>(self)),
            Access::CopyStreams => simd.run(CopyPass::<STREAMS, false>(self)),
            Access::Update => simd.run(CopyPass::<STREAMS, true>(self)),
            Access::Read => self.sum += simd.run(ReadLoop::<1>(self)),
            Access::ReadStreams => self.sum += simd.run(ReadLoop::<4>(self)),
        }
        match self.access {
            Access::Copy | Access::CopyStreams => 1.5 * bytes,
            Access::Update => 2.0 * bytes,
            Access::Read | Access::ReadStreams => bytes,
        }
    }

    /// Fails unless every pass has reached every value.
    pub fn verify(&self) -> Result<()> {
        let (layout, is_in_place) = (self.field.layout(), self.access == Access::Update);
        let expected = if is_in_place { 1.0 + self.passes as f64 } else { 2.0 };
        let mut written =
            if is_in_place { 0 } else { layout.components() / 2 }..layout.components();
        let is_right = match self.access {
            Access::Read | Access::ReadStreams => {
                self.sum == (layout.components() * self.len) as f64 * self.passes as f64
            }
            _ => written.all(|array| {
                self.field.row(array, layout.owned()).iter().all(|&value| value == expected)
            }),
        };
        match is_right {
            true => Ok(()),
            false => Err(Error::System("a memory benchmark left a wrong value".into())),
        }
    }
}

/// Adds 1 on the way, or the compiler would call `memcpy`, whose stores bypass the cache.
struct CopyPass<'a, const N: usize, const IN_PLACE: bool>(&'a mut CoreArrays);

impl<const N: usize, const IN_PLACE: bool> Kernel for CopyPass<'_, N, IN_PLACE> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (CoreArrays { field, len, .. }, shift) = (self.0, if IN_PLACE { 0 } else { N });
        let stride = field.layout().component_stride();
        let values = field.values_mut()[..(N + shift - 1) * stride + *len].as_mut_ptr();
        for first in (0..*len).step_by(Native::<f64, S>::LEN) {
            for array in 0..N {
                let from = values.wrapping_add(array * stride + first);
                if IN_PLACE {
                    prefetch(from.wrapping_add(LOOKAHEAD));
                }
                // SAFETY: `len` is a whole number of vectors, and the slice held every array.
                unsafe { f64::store::<S>(f64::load(simd, from) + 1.0, from.add(shift * stride)) };
            }
        }
    }
}

struct ReadLoop<'a, const N: usize>(&'a CoreArrays);

impl<const N: usize> Kernel for ReadLoop<'_, N> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> f64 {
        let CoreArrays { field, len, .. } = self.0;
        let (values, stride) = (field.values(), field.layout().component_stride());
        let mut sums = [[0.0; MOST_LANES]; N];
        for first in (0..*len).step_by(MOST_LANES) {
            for (array, sums) in sums.iter_mut().enumerate() {
                let line = &values[array * stride + first..][..MOST_LANES];
                prefetch(line.as_ptr().wrapping_add(READING_LOOKAHEAD / N));
                sums.iter_mut().zip(line).for_each(|(sum, value)| *sum += value);
            }
        }
        sums.as_flattened().iter().sum()
    }
}

/// Multiplies and adds in registers for this many rounds. Gives the operations, and fails if the
/// result is wrong.
pub fn arithmetic(simd: SimdLevel, is_fused: bool, rounds: usize) -> Result<f64> {
    struct Chains<const FUSED: bool>(usize);
    impl<const FUSED: bool> Kernel for Chains<FUSED> {
        type Output = bool;

        #[inline(always)]
        fn run<S: Simd>(self, simd: S) -> bool {
            let one = Native::<f64, S>::splat(simd, black_box(1.0));
            let mut chains = black_box([one; CHAINS]);
            for _ in 0..self.0 {
                for chain in &mut chains {
                    *chain = if FUSED { chain.mul_add(one, one) } else { *chain * one + one };
                }
            }
            black_box(chains).iter().all(|chain| chain[0] == 1.0 + self.0 as f64)
        }
    }
    match if is_fused {
        simd.run(Chains::<true>(rounds))
    } else {
        simd.run(Chains::<false>(rounds))
    } {
        true => Ok((2 * CHAINS * simd.lanes::<f64>() * rounds) as f64),
        false => Err(Error::System("an arithmetic benchmark gave a wrong value".into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_count_their_bytes_and_a_missed_value_is_noticed() {
        let values = 2 * STREAMS * 64;
        for simd in SimdLevel::available() {
            for (access, bytes_per_value) in
                [(Access::Copy, 12), (Access::CopyStreams, 12), (Access::Update, 16)]
            {
                let mut arrays = CoreArrays::new(access, 8 * values, simd).unwrap();
                assert_eq!([arrays.pass(), arrays.pass()], [(values * bytes_per_value) as f64; 2]);
                arrays.verify().unwrap();
                let last = arrays.field.layout().components() - 1;
                arrays.field[(last, [63, 0, 0])] = 1.0;
                assert!(arrays.verify().is_err());
            }
        }
    }
}
