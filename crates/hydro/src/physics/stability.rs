//! How long a step each cell allows.

use haloflux_core::simd::{Simd, WidePack};

use super::lagrange::specific_viscosity;
use super::{Corners, GasAndGrid, Neighbourhood, each_of, greatest};
use crate::Control;

/// The share of a cell that sound may cross in a step, and by which a cell may shrink.
pub(crate) const USUAL_CFL: f64 = 0.7;

/// The squared rate of a cell whose only fault is a negative energy.
pub(crate) const DEFICIT: f64 = f64::MAX;

/// What each of the [`LimitRates`] stands for.
pub(crate) const LIMITS: [Control; 5] = [
    Control::Sound,
    Control::VelocityX,
    Control::VelocityY,
    Control::VelocityZ,
    Control::Compression,
];

/// How fast a cell comes to each of the [`LIMITS`]. A face may move half a cell.
pub(crate) struct LimitRates<S: Simd, const D: usize> {
    /// Squared, so that it needs no root.
    squared_sound: WidePack<S>,
    velocity: [WidePack<S>; D],
    compression: WidePack<S>,
    density: WidePack<S>,
    energy: WidePack<S>,
}

impl<S: Simd, const D: usize> LimitRates<S, D> {
    #[inline(always)]
    pub fn new(
        constants: &GasAndGrid,
        [density, energy]: [WidePack<S>; 2],
        cell: &Neighbourhood<S, D>,
    ) -> Self {
        let GasAndGrid { gamma, per_width, sound_share, volume_share, .. } = *constants;
        let velocity = each_of!(|axis| {
            let [low, high] = cell.flows(axis);
            low.abs().max(high.abs()) * (2.0 * Corners::<S, D>::FACE_SHARE * per_width[axis])
        });
        let per_reach = per_width[0].max(per_width[1]).max(per_width[D - 1]) / sound_share;
        let squared_per_reach = per_reach * per_reach;
        let viscous = specific_viscosity(constants, cell) * (2.0 * squared_per_reach);
        let squared_sound = energy.scale_add(gamma * (gamma - 1.0) * squared_per_reach, viscous);
        let mut compression = cell.divergence(constants, -1.0 / volume_share);
        if D == 3 && constants.limits_growth {
            compression = compression.abs();
        }
        Self { squared_sound, velocity, compression, density, energy }
    }

    /// 1/τ² for each limit τ on the time step. The first is [`DEFICIT`] or infinite where the gas is unsound.
    #[inline(always)]
    pub fn squares(&self) -> [WidePack<S>; 5] {
        let Self { squared_sound, velocity, compression, density, energy } = *self;
        let is_sound = density.is_above(0.0) & self.soundness()[1].is_below(f64::INFINITY);
        let sound = energy.is_at_least(0.0).choose(squared_sound, energy.filled(DEFICIT));
        [
            is_sound.choose(sound, energy.filled(f64::INFINITY)),
            velocity[0].squared(),
            velocity[1].squared(),
            if D == 3 { velocity[D - 1].squared() } else { energy.filled(0.0) },
            compression.at_least(0.0).squared(),
        ]
    }

    /// The greatest of the [`squares`](Self::squares), where the gas is sound.
    #[inline(always)]
    pub fn greatest_square_if_sound(&self) -> WidePack<S> {
        greatest(self.velocity).max(self.compression).squared().max(self.squared_sound)
    }

    /// Where the gas is unsound, the first is negative or the second is not finite.
    #[inline(always)]
    pub fn soundness(&self) -> [WidePack<S>; 2] {
        let Self { density, energy, compression, .. } = *self;
        [(density - f64::MIN_POSITIVE).min(energy), density + energy + compression.abs()]
    }
}
