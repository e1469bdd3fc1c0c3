//! What a collision must provide.

use haloflux_core::simd::{Native, Real, Simd};

use super::lanes::Lanes;
use super::moments::Moments;
use super::pairs::CellVector;
use super::parameters::Constants;
use crate::model::stencil::VelocitySet;

/// A collision, in the half that follows from a vector's moments and the half that writes it.
pub(super) trait Relaxation {
    /// What it keeps of a vector of cells between the two.
    type Kept<S: Simd, T: Real>: Copy;

    /// Whether a processor with AVX-512 looks ahead over all of it.
    const IS_SHORT: bool = false;

    /// The density less 1.
    fn excess<S: Simd, T: Real>(kept: &Self::Kept<S, T>) -> Native<T, S>;

    fn prepare<S: Simd, T: Real, L: VelocitySet>(
        cell: CellVector<S, T>,
        constants: &Constants<T>,
        moments: &Moments<S, T>,
        local: Lanes<T>,
    ) -> Self::Kept<S, T>;

    /// Puts the outgoing population opposite to q into the slot for q.
    fn relax<S: Simd, T: Real, L: VelocitySet>(
        cell: CellVector<S, T>,
        constants: &Constants<T>,
        kept: &Self::Kept<S, T>,
    );
}

/// Three values of each cell of a vector: one for each axis, or for the plane across it.
pub(super) type Triple<S, T> = [Native<T, S>; 3];
