//! What a collision with varying rates must provide.

use haloflux_core::simd::{Native, Real, Simd};

use super::stress::{Stress, VaryingConstants};
use crate::model::stencil::{MOST_VELOCITIES, VelocitySet};

/// A collision whose rates may differ from cell to cell.
pub(super) trait Relaxation {
    /// What it keeps of a vector of cells between reading and writing it.
    type Moments<S: Simd, T: Real>: Copy;

    /// `even` is the rate of shear.
    fn moments<S: Simd, T: Real, L: VelocitySet>(
        constants: &VaryingConstants<T>,
        stress: &Stress<S, T>,
        even: Native<T, S>,
    ) -> Self::Moments<S, T>;

    /// Puts the outgoing population opposite to q into the slot for q.
    ///
    /// # Safety
    /// The slots of every lane are valid, and this thread's alone.
    unsafe fn relax<S: Simd, T: Real, L: VelocitySet>(
        simd: S,
        constants: &VaryingConstants<T>,
        moments: &Self::Moments<S, T>,
        cells: *mut T,
        slots: &[isize; MOST_VELOCITIES],
    );
}
