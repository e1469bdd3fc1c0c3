//! The stabilised equations on linear elements, four elements at a time.
//!
//! With shape functions N, the mean velocity a and the subscale s, an element adds to corner i
//!
//! ```text
//! momentum:    ∫ N_i (∂u/∂t − f + a·∇u) + ν ∇N_i·∇u − p ∇N_i + (a·∇N_i) s
//! continuity:  ∫ N_i ∇·u + ∇N_i·s
//! where        ∂s/∂t + s/τ = the mean of ∂u/∂t − f + a·∇u + ∇p
//! ```
//!
//! The terms in s are SUPG and PSPG. Giving s its own time derivative (Codina, Principe, Guasch and
//! Badia, 2007) keeps short steps stable, and τ free of the time step.
//!
//! In a frame that turns at Ω, u is still the velocity in the room. The frame's own velocity is taken off a, and Ω × u joins a·∇u.

pub(crate) mod carrier;
mod cell;
pub(crate) mod matrix;
pub(crate) mod product;
pub(crate) mod residual;

use bytemuck::{Pod, Zeroable};
use haloflux_core::simd::{Four, LANES};
use haloflux_mesh::{Extrusion, Rotation};

/// The nodes at each corner of four elements, by their [`LocalNodes`].
pub(crate) type ElementBatch<const N: usize> = [[u16; LANES]; N];

/// All that a kernel reads and writes of one node.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LocalNode {
    pub point: Four,
    pub state: Four,
    /// For a product the vector, and otherwise ∂u/∂t − f.
    pub input: Four,
    pub output: Four,
}

/// The nodes that one part's elements touch. With an entry for every `u16`, no index is checked.
pub(crate) type LocalNodes = [LocalNode; 1 << 16];

/// The subscales of a batch at the last two steps, by component.
pub(crate) type History = [[Four; 3]; 2];

/// What the residual leaves of a batch for the matrix-free product.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Tangent {
    subscale: [Four; 3],
    tau: Four,
    sensitivity: Four,
}

/// The coefficients of the equations in one step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Physics {
    pub viscosity: f64,
    /// A time derivative is this times the new value, plus `lags` times the last two.
    pub inertia: f64,
    pub lags: [f64; 2],
    /// 1 for Newton's Jacobian, and 0 for Picard's, in which the convecting velocity is frozen.
    pub newton: f64,
    /// The mesh's extrusion. The thickness of cells along it has little say in τ.
    pub extrusion: Option<Extrusion>,
    /// Of the frame, if there is one.
    pub rotation: Option<Rotation>,
}

/// Some batches, of which the last may have idle lanes. Those repeat an element, with no volume.
#[derive(Clone, Copy)]
pub(crate) struct BatchRun<'a, const N: usize> {
    pub batches: &'a [ElementBatch<N>],
    pub idle_lanes: usize,
    /// For each batch, unless the flow is steady.
    pub history: &'a [History],
    /// For each batch, 1 where an element is in the rotating frame. Empty if there is none.
    pub turning: &'a [Four],
}

impl<const N: usize> BatchRun<'_, N> {
    /// The volumes of a batch over the determinants of their edges.
    #[inline(always)]
    fn shares(&self, nth: usize) -> Four {
        let share = if N == 4 { 1.0 / 6.0 } else { 0.5 };
        let live = LANES - if nth + 1 == self.batches.len() { self.idle_lanes } else { 0 };
        if live == LANES {
            Four([share; 4])
        } else {
            Four([0, 1, 2, 3].map(|lane| if lane < live { share } else { 0.0 }))
        }
    }
}
