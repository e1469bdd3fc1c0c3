//! Fused multiply-add, with the same bits at every level.

use fearless_simd::{Simd, SimdFloat, SimdInto};

use super::real::vector_bytes;

/// `a * b + c`, rounded once.
///
/// AVX2, AVX-512 and NEON have an instruction for it. The baseline of x86-64 has none, and
/// computes the same bits in some dozens.
#[inline(always)]
pub fn fma<S: Simd, V: SimdFloat<S>>(a: V, b: impl SimdInto<V, S>, c: V) -> V {
    let b = b.simd_into(a.token());
    if const { cfg!(target_arch = "x86_64") && vector_bytes::<S>() == 16 } {
        emulated(a, b, c)
    } else {
        a.mul_add_precise(b, c)
    }
}

/// Inlined, the emulation would make each kernel many times as long to compile.
#[inline(never)]
fn emulated<S: Simd, V: SimdFloat<S>>(a: V, b: V, c: V) -> V {
    a.mul_add_precise(b, c)
}
