//! Floating-point types, and the raw vector loads and stores that in-place kernels need.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::hint::{assert_unchecked, select_unpredictable};

use bytemuck::Pod;
use fearless_simd::{Simd, SimdBase, SimdFloatElement};

#[cfg(target_arch = "x86_64")]
use fearless_simd::{SimdMask, mask32x8, mask64x4};

/// The widest vector of `T` that the level `S` has.
pub type Native<T, S> = <T as SimdFloatElement>::Native<S>;

/// The bytes in the widest vector of the level `S`. With 64, the level is AVX-512.
pub const fn vector_bytes<S: Simd>() -> usize {
    size_of::<Native<f64, S>>()
}

/// One bit per lane, the first lane lowest.
pub type LaneMask = u16;

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + Pod + Send + Sync + Into<f64> {
    /// The nearest value.
    fn from_f64(value: f64) -> Self;

    /// Loads a vector from `at`, which need not be aligned.
    ///
    /// # Safety
    /// Every lane is valid to read.
    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, at: *const Self) -> Native<Self, S> {
        // SAFETY: the caller's promise. Without the hint, every load tests the pointer.
        let lanes = unsafe {
            assert_unchecked(!at.is_null());
            std::slice::from_raw_parts(at, Native::<Self, S>::LEN)
        };
        Native::<Self, S>::from_slice(simd, lanes)
    }

    /// Stores a vector at `at`, which need not be aligned.
    ///
    /// # Safety
    /// Every lane is valid to write.
    #[inline(always)]
    unsafe fn store<S: Simd>(values: Native<Self, S>, at: *mut Self) {
        // SAFETY: the caller's promise. Without the hint, every store tests the pointer.
        values.store_slice(unsafe {
            assert_unchecked(!at.is_null());
            std::slice::from_raw_parts_mut(at, Native::<Self, S>::LEN)
        });
    }

    /// `others`, with the lanes of `mask` loaded from `at`. No other memory is touched.
    ///
    /// # Safety
    /// The lanes of `mask` are valid to read.
    unsafe fn load_lanes<S: Simd>(
        simd: S,
        others: Native<Self, S>,
        mask: LaneMask,
        at: *const Self,
    ) -> Native<Self, S>;

    /// Stores the lanes of `mask`. No other memory is touched, so other threads may use it.
    ///
    /// # Safety
    /// The lanes of `mask` are valid to write.
    unsafe fn store_lanes<S: Simd>(simd: S, values: Native<Self, S>, mask: LaneMask, at: *mut Self);
}

macro_rules! implement_real {
    ($real:ty, $load_512:ident, $store_512:ident, $mask_256:ident, $load_256:ident,
     $blend_256:ident, $cast_256:ident) => {
        impl Real for $real {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
            unsafe fn load_lanes<S: Simd>(
                simd: S,
                mut others: Native<Self, S>,
                mask: LaneMask,
                at: *const Self,
            ) -> Native<Self, S> {
                // SAFETY: the token proves the instructions, each branch reads only the lanes of
                // the mask, and a native vector has the size of its level's register.
                unsafe {
                    #[cfg(target_arch = "x86_64")]
                    if simd.level().as_avx512().is_some() {
                        let loaded = $load_512(to_register(others), mask as _, at);
                        return from_register::<S, Self, _>(simd, loaded);
                    } else if let Some(avx2) = simd.level().as_avx2() {
                        let mask: __m256i = $mask_256::from_bitmask(avx2, mask.into()).into();
                        let loaded =
                            $blend_256(to_register(others), $load_256(at, mask), $cast_256(mask));
                        return from_register::<S, Self, _>(simd, loaded);
                    }
                    for lane in 0..Native::<Self, S>::LEN {
                        if mask >> lane & 1 == 1 {
                            others[lane] = at.wrapping_add(lane).read();
                        }
                    }
                }
                others
            }

            #[inline(always)]
            #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
            unsafe fn store_lanes<S: Simd>(
                simd: S,
                values: Native<Self, S>,
                mask: LaneMask,
                at: *mut Self,
            ) {
                // SAFETY: as in `load_lanes`.
                unsafe {
                    #[cfg(target_arch = "x86_64")]
                    if simd.level().as_avx512().is_some() {
                        return $store_512(at, mask as _, to_register(values));
                    }
                    if mask.count_ones() as usize == Native::<Self, S>::LEN {
                        return Self::store::<S>(values, at);
                    }
                    // AVX2's masked store takes some twenty cycles on AMD.
                    let mut spare = Self::default();
                    for lane in 0..Native::<Self, S>::LEN {
                        let is_stored = mask >> lane & 1 == 1;
                        select_unpredictable(is_stored, at.wrapping_add(lane), &raw mut spare)
                            .write(values[lane]);
                    }
                }
            }
        }
    };
}

implement_real!(
    f64,
    _mm512_mask_loadu_pd,
    _mm512_mask_storeu_pd,
    mask64x4,
    _mm256_maskload_pd,
    _mm256_blendv_pd,
    _mm256_castsi256_pd
);
implement_real!(
    f32,
    _mm512_mask_loadu_ps,
    _mm512_mask_storeu_ps,
    mask32x8,
    _mm256_maskload_ps,
    _mm256_blendv_ps,
    _mm256_castsi256_ps
);

/// # Safety
/// `R` is a register type of the vector's size.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) unsafe fn to_register<S: Simd, V: SimdBase<S>, R>(vector: V) -> R {
    // SAFETY: the sizes match, and any bits are a valid register.
    unsafe { vector.as_slice().as_ptr().cast::<R>().read_unaligned() }
}

/// # Safety
/// `R` is a register type of the vector's size.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) unsafe fn from_register<S: Simd, T: Real, R>(simd: S, register: R) -> Native<T, S> {
    // SAFETY: the sizes match, and any bits are valid lanes.
    unsafe { T::load(simd, (&raw const register).cast()) }
}
