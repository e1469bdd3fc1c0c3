//! The vectorised update: one pass that streams, bounces back and collides.

mod collider;
mod collision;
mod cumulant;
mod equilibrium;
mod packed;
mod pass;
mod schedule;
mod shuffle;
mod stress;
mod stretch;
mod sweep;
mod varying;

use haloflux_core::simd::{Real, Simd, SimdBase, Vector};

pub(crate) use collider::Collider;
pub(crate) use packed::PackedSweep;
pub(crate) use pass::{Pass, Watch};
pub(crate) use sweep::Sweep;

/// Repeats `$body` for each velocity `$q` of a stencil. LLVM does not unroll such a loop itself,
/// and unrolled, every table look-up becomes a constant and every population a register.
macro_rules! for_each_velocity {
    ($stencil:ident, |$q:ident| $body:block) => {
        for_each_velocity!(@each $stencil, $q, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26)
    };
    (@each $stencil:ident, $q:ident, $body:block, $($number:literal)*) => {{
        const { assert!([$($number),*].len() == $crate::stencil::MOST_VELOCITIES) };
        $(if const { $number < $stencil::VELOCITIES.len() } {
            let $q: usize = $number;
            $body
        })*
    }};
}
pub(crate) use for_each_velocity;

/// Whether the level has 32 registers, cheap masks, and instructions that expand and compress.
#[inline(always)]
fn has_avx512<S: Simd, T: Real>() -> bool {
    Vector::<T, S>::LEN * size_of::<T>() == 64
}
