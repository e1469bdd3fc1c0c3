//! The faces between volumes.

use haloflux_core::simd::{Four, Pack, Simd, Vec3};

/// A face in each lane. An idle lane's has no area and no direction.
#[derive(Clone, Copy)]
pub(crate) struct FacePack<S: Simd> {
    pub area: Pack<S>,
    /// It points out of the volume.
    pub unit: Vec3<S>,
}

/// The direction, and then the area. A normal alone would be smaller, but every flux would wait
/// for its root and its reciprocal.
pub(crate) type StoredFace = [Four; 4];

impl<S: Simd> FacePack<S> {
    #[inline(always)]
    pub fn load(simd: S, [unit @ .., area]: &StoredFace) -> Self {
        Self { area: area.load(simd), unit: Vec3::load(simd, unit) }
    }

    #[inline(always)]
    pub fn normal(self) -> Vec3<S> {
        self.unit * self.area
    }
}
