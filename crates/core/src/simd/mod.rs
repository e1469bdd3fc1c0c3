//! Vectors: the run-time choice of an instruction set, and packs of values that formulas treat as numbers.
//!
//! Every level gives the same bits, as long as a kernel fuses a multiplication with an addition
//! only by [`fma`].

mod four;
mod fused;
mod real;
mod shuffle;
mod vec3;
mod wide;

pub use crate::impl_linear;
pub use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdMask, f32x4, f64x8};
pub use four::{Eight, Four, LANES, Pack, by_node, transposed};
pub use fused::fma;
pub use real::{LaneMask, Native, Real, vector_bytes};
pub use shuffle::{merge_lanes, split_lanes};
pub use vec3::{Mat3, Vec3};
pub use wide::{MOST_LANES, WideMask, WidePack};

use std::fmt;
use std::str::FromStr;

use fearless_simd::Level;

use crate::{Error, Result};

/// Asks for the cache line at any address, valid or not. It does nothing but on x86-64.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for every cache line of some values.
#[inline(always)]
pub fn prefetch_all<T>(values: &[T]) {
    let lines = (0..size_of_val(values)).step_by(64);
    lines.for_each(|byte| prefetch(values.as_ptr().wrapping_byte_add(byte)));
}

/// Asks for a line that is needed later, which is to wait in the second cache.
#[inline(always)]
pub fn prefetch_for_later<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as above.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// A copy of a pointer, whose origin the compiler cannot see. A loop that reads many neighbours of it then
/// keeps one pointer, and not one on the stack for each neighbour.
#[inline(always)]
pub fn opaque<T>(pointer: *mut T) -> *mut T {
    let mut address = pointer.expose_provenance();
    // SAFETY: it has no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags))
    };
    std::ptr::with_exposed_provenance_mut(address)
}

/// Work that is compiled once for each instruction set.
pub trait Kernel {
    /// What it returns.
    type Output;

    /// Does the work. Mark it and all that it calls `#[inline(always)]`: only inlined code is
    /// compiled with the instructions of `S`.
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(Token);

/// Each token proves that its instructions are present.
#[derive(Clone, Copy, Debug)]
enum Token {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
}

impl SimdLevel {
    /// The levels that this processor has, widest first.
    pub fn available() -> Vec<Self> {
        let mut tokens = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            tokens.extend(Level::new().as_avx512().map(Token::Avx512));
            tokens.extend(Level::new().as_avx2().map(Token::Avx2));
        }
        tokens.push(Token::Baseline);
        tokens.into_iter().map(Self).collect()
    }

    /// `avx512`, `avx2` or `baseline`, which is SSE2 on x86-64 and NEON on AArch64.
    pub fn name(self) -> &'static str {
        match self.0 {
            Token::Baseline => "baseline",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
        }
    }

    /// The width of one vector.
    pub fn vector_bytes(self) -> usize {
        self.lanes::<f64>() * size_of::<f64>()
    }

    /// The values of `T` in one vector.
    pub fn lanes<T: Real>(self) -> usize {
        struct Lanes<T>(std::marker::PhantomData<T>);
        impl<T: Real> Kernel for Lanes<T> {
            type Output = usize;
            fn run<S: Simd>(self, _: S) -> usize {
                Native::<T, S>::LEN
            }
        }
        self.run(Lanes::<T>(std::marker::PhantomData))
    }

    /// Runs plain loops with this level's instructions, for the compiler to vectorise. Mark the
    /// closure `#[inline(always)]`.
    pub fn vectorise<R>(self, loops: impl FnOnce() -> R) -> R {
        struct Loops<F>(F);
        impl<R, F: FnOnce() -> R> Kernel for Loops<F> {
            type Output = R;
            #[inline(always)]
            fn run<S: Simd>(self, _: S) -> R {
                self.0()
            }
        }
        self.run(Loops(loops))
    }

    /// Runs `kernel` with this level's instructions.
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(simd) => run_with(simd, kernel),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(simd) => run_with(simd, kernel),
            #[cfg(target_arch = "x86_64")]
            Token::Baseline => {
                run_with(Level::baseline().as_sse2().expect("x86-64 has SSE2"), kernel)
            }
            #[cfg(not(target_arch = "x86_64"))]
            Token::Baseline => {
                fearless_simd::dispatch!(Level::baseline(), simd => kernel.run(simd))
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn run_with<S: Simd, K: Kernel>(simd: S, kernel: K) -> K::Output {
    simd.vectorize(
        #[inline(always)]
        || kernel.run(simd),
    )
}

/// The widest level.
impl Default for SimdLevel {
    fn default() -> Self {
        Self::available()[0]
    }
}

/// Reads a level's name, or `auto` for the widest.
impl FromStr for SimdLevel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let levels = Self::available();
        let is_named =
            |level: &&Self| ["auto", level.name()].iter().any(|n| n.eq_ignore_ascii_case(name));
        levels.iter().find(is_named).copied().ok_or_else(|| {
            let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
            Error::Input(format!("this processor offers auto, {}", names.join(", ")))
        })
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
