//! Moves values between the lanes of a vector and two packed lists.
//!
//! AVX-512 has instructions for that. AVX2 permutes 32-bit words by a table of all masks.

use fearless_simd::{Simd, SimdBase, SimdMask};

use super::real::{LaneMask, Native, Real};

type Mask<T, S> = <Native<T, S> as SimdBase<S>>::Mask;

/// The lanes of `mask` take the lowest values of `chosen` in turn, and the rest those of `others`.
#[inline(always)]
pub fn merge_lanes<S: Simd, T: Real>(
    simd: S,
    mask: LaneMask,
    chosen: Native<T, S>,
    others: Native<T, S>,
) -> Native<T, S> {
    #[cfg(target_arch = "x86_64")]
    if const { super::vector_bytes::<S>() == 32 } {
        return avx2::merge::<S, T>(simd, mask, chosen, others);
    }
    let mask = Mask::<T, S>::from_bitmask(simd, mask.into());
    chosen.expand_merge(mask, others.expand(!mask))
}

/// The lanes of `mask`, moved in their order to the lowest ones. The other lanes hold anything.
#[inline(always)]
pub fn pack_lanes<S: Simd, T: Real>(simd: S, mask: LaneMask, values: Native<T, S>) -> Native<T, S> {
    #[cfg(target_arch = "x86_64")]
    if const { super::vector_bytes::<S>() == 32 } {
        return avx2::pack::<S, T>(simd, mask, values);
    }
    values.compress(Mask::<T, S>::from_bitmask(simd, mask.into()))
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        __m256i, _mm256_blendv_ps, _mm256_castsi256_ps, _mm256_permutevar8x32_ps,
    };

    use super::{LaneMask, Native, Real, Simd};
    use crate::simd::real::{from_register, to_register};

    /// For each mask of one width, the word that each word of the result comes from.
    #[repr(align(32))]
    struct Permutations<const MASKS: usize> {
        /// The sign bit marks the lanes of the mask.
        merging: [[i32; 8]; MASKS],
        packing: [[i32; 8]; MASKS],
    }

    static OF_F64: Permutations<16> = Permutations::new();
    static OF_F32: Permutations<256> = Permutations::new();

    impl<const MASKS: usize> Permutations<MASKS> {
        const fn new() -> Self {
            let mut tables = Self { merging: [[0; 8]; MASKS], packing: [[0; 8]; MASKS] };
            let (words_per_lane, mut mask) = (8 / MASKS.ilog2() as usize, 0);
            while mask < MASKS {
                let (mut chosen, mut word) = (0, 0);
                while word < 8 {
                    if mask >> (word / words_per_lane) & 1 == 1 {
                        tables.merging[mask][word] = chosen as i32 | i32::MIN;
                        tables.packing[mask][chosen] = word as i32;
                        chosen += 1;
                    } else {
                        tables.merging[mask][word] = (word - chosen) as i32;
                    }
                    word += 1;
                }
                mask += 1;
            }
            tables
        }

        #[inline(always)]
        fn of(&self, mask: LaneMask) -> [__m256i; 2] {
            let mask = usize::from(mask) % MASKS;
            [bytemuck::cast(self.merging[mask]), bytemuck::cast(self.packing[mask])]
        }
    }

    #[inline(always)]
    fn permutations<T>(mask: LaneMask) -> [__m256i; 2] {
        if size_of::<T>() == 8 { OF_F64.of(mask) } else { OF_F32.of(mask) }
    }

    #[inline(always)]
    pub fn merge<S: Simd, T: Real>(
        simd: S,
        mask: LaneMask,
        chosen: Native<T, S>,
        others: Native<T, S>,
    ) -> Native<T, S> {
        let [words, _] = permutations::<T>(mask);
        // SAFETY: the only level with vectors of 32 bytes is AVX2.
        unsafe {
            let chosen = _mm256_permutevar8x32_ps(to_register(chosen), words);
            let others = _mm256_permutevar8x32_ps(to_register(others), words);
            from_register::<S, T, _>(
                simd,
                _mm256_blendv_ps(others, chosen, _mm256_castsi256_ps(words)),
            )
        }
    }

    #[inline(always)]
    pub fn pack<S: Simd, T: Real>(simd: S, mask: LaneMask, values: Native<T, S>) -> Native<T, S> {
        let [_, words] = permutations::<T>(mask);
        // SAFETY: as in `merge`.
        unsafe {
            from_register::<S, T, _>(simd, _mm256_permutevar8x32_ps(to_register(values), words))
        }
    }
}
