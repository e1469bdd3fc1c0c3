//! The faces between volumes.

use haloflux_core::simd::{Four, Pack, Simd, SimdBase, Vec3};

/// A face in each lane. An idle lane's has no area and no direction.
#[derive(Clone, Copy)]
pub(crate) struct FacePack<S: Simd> {
    pub area: Pack<S>,
    /// It points out of the volume.
    pub unit: Vec3<S>,
    /// The speed at which it moves that way.
    pub sweep: Pack<S>,
}

/// The direction, and then the area. A normal alone would be smaller, but every flux would wait
/// for its root and its reciprocal.
pub(crate) type StoredFace = [Four; 4];

impl<S: Simd> FacePack<S> {
    #[inline(always)]
    pub fn load(simd: S, [unit @ .., area]: &StoredFace) -> Self {
        Self { area: area.load(simd), unit: Vec3::load(simd, unit), sweep: Pack::splat(simd, 0.0) }
    }

    /// The speed at which gas of this `velocity` crosses it.
    #[inline(always)]
    pub fn crossing(self, velocity: Vec3<S>) -> Pack<S> {
        velocity.dot(self.unit) - self.sweep
    }

    /// The work that its motion does in a unit of time, between gas at these `pressures`.
    #[inline(always)]
    pub fn work(self, pressures: [Pack<S>; 2]) -> Pack<S> {
        0.5 * (pressures[0] + pressures[1]) * self.sweep * self.area
    }

    #[inline(always)]
    pub fn normal(self) -> Vec3<S> {
        self.unit * self.area
    }
}
