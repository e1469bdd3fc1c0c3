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

/// The reverse of [`merge_lanes`]. Past the values that each result gets, its lanes hold anything.
#[inline(always)]
pub fn split_lanes<S: Simd, T: Real>(
    simd: S,
    mask: LaneMask,
    values: Native<T, S>,
) -> [Native<T, S>; 2] {
    #[cfg(target_arch = "x86_64")]
    if const { super::vector_bytes::<S>() == 32 } {
        return avx2::split::<S, T>(simd, mask, values);
    }
    let mask = Mask::<T, S>::from_bitmask(simd, mask.into());
    [values.compress(mask), values.compress(!mask)]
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
        /// For the lanes of the mask, and for the others.
        splitting: [[[i32; 8]; MASKS]; 2],
    }

    impl<const MASKS: usize> Permutations<MASKS> {
        const fn new() -> Self {
            let mut tables = Self { merging: [[0; 8]; MASKS], splitting: [[[0; 8]; MASKS]; 2] };
            let (words_per_lane, mut mask) = (8 / MASKS.ilog2() as usize, 0);
            while mask < MASKS {
                let (mut chosen, mut word) = (0, 0);
                while word < 8 {
                    if mask >> (word / words_per_lane) & 1 == 1 {
                        tables.merging[mask][word] = chosen as i32 | i32::MIN;
                        tables.splitting[0][mask][chosen] = word as i32;
                        chosen += 1;
                    } else {
                        tables.merging[mask][word] = (word - chosen) as i32;
                        tables.splitting[1][mask][word - chosen] = word as i32;
                    }
                    word += 1;
                }
                mask += 1;
            }
            tables
        }

        #[inline(always)]
        fn of(&self, mask: LaneMask) -> [__m256i; 3] {
            let mask = usize::from(mask) % MASKS;
            bytemuck::cast([self.merging[mask], self.splitting[0][mask], self.splitting[1][mask]])
        }
    }

    #[inline(always)]
    fn permutations<T>(mask: LaneMask) -> [__m256i; 3] {
        match size_of::<T>() {
            8 => const { &Permutations::<16>::new() }.of(mask),
            _ => const { &Permutations::<256>::new() }.of(mask),
        }
    }

    #[inline(always)]
    pub fn merge<S: Simd, T: Real>(
        simd: S,
        mask: LaneMask,
        chosen: Native<T, S>,
        others: Native<T, S>,
    ) -> Native<T, S> {
        let [words, ..] = permutations::<T>(mask);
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
    pub fn split<S: Simd, T: Real>(
        simd: S,
        mask: LaneMask,
        values: Native<T, S>,
    ) -> [Native<T, S>; 2] {
        let [_, chosen, others] = permutations::<T>(mask);
        // SAFETY: as in `merge`.
        unsafe {
            [
                from_register::<S, T, _>(
                    simd,
                    _mm256_permutevar8x32_ps(to_register(values), chosen),
                ),
                from_register::<S, T, _>(
                    simd,
                    _mm256_permutevar8x32_ps(to_register(values), others),
                ),
            ]
        }
    }
}
