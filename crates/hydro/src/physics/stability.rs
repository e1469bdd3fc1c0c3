//! How long a step each cell allows.

use haloflux_core::simd::{Simd, WidePack};

use super::lagrange::specific_viscosity;
use super::{GasAndGrid, Neighbourhood};
use crate::Control;

/// The share of a cell that sound may cross in a step, and by which a cell may shrink.
pub(crate) const USUAL_CFL: f64 = 0.7;

/// The squared rate of a cell whose only fault is a negative energy.
pub(crate) const DEFICIT: f64 = f64::MAX;

/// What each of the [`LimitRates`] stands for.
pub(crate) const LIMITS: [Control; 4] =
    [Control::Sound, Control::VelocityX, Control::VelocityY, Control::Compression];

/// How fast a cell comes to each of the [`LIMITS`]. A face may move half a cell.
pub(crate) struct LimitRates<S: Simd> {
    /// Squared, so that it needs no root.
    squared_sound: WidePack<S>,
    velocity: [WidePack<S>; 2],
    compression: WidePack<S>,
    density: WidePack<S>,
    energy: WidePack<S>,
}

impl<S: Simd> LimitRates<S> {
    #[inline(always)]
    pub fn new(
        constants: &GasAndGrid,
        [density, energy]: [WidePack<S>; 2],
        cell: &Neighbourhood<S>,
    ) -> Self {
        let (GasAndGrid { gamma, per_width: [per_hx, per_hy], .. }, Neighbourhood { u, v, .. }) =
            (*constants, *cell);
        let velocity = [
            u.west().abs().max(u.east().abs()) * per_hx,
            v.south().abs().max(v.north().abs()) * per_hy,
        ];
        let per_reach = per_hx.max(per_hy) / USUAL_CFL;
        let squared_per_reach = per_reach * per_reach;
        let viscous = specific_viscosity(constants, cell) * (2.0 * squared_per_reach);
        let squared_sound = energy.scale_add(gamma * (gamma - 1.0) * squared_per_reach, viscous);
        let compression = cell.divergence(constants, -1.0 / USUAL_CFL);
        Self { squared_sound, velocity, compression, density, energy }
    }

    /// 1/τ² for each limit τ on the time step. The first is [`DEFICIT`] or infinite where the gas is unsound.
    #[inline(always)]
    pub fn squares(&self) -> [WidePack<S>; 4] {
        let Self { squared_sound, velocity: [u, v], compression, density, energy } = *self;
        let is_sound = density.is_above(0.0) & self.soundness()[1].is_below(f64::INFINITY);
        let sound = energy.is_at_least(0.0).choose(squared_sound, energy.filled(DEFICIT));
        [
            is_sound.choose(sound, energy.filled(f64::INFINITY)),
            u.squared(),
            v.squared(),
            compression.at_least(0.0).squared(),
        ]
    }

    /// The greatest of the [`squares`](Self::squares), where the gas is sound.
    #[inline(always)]
    pub fn greatest_square_if_sound(&self) -> WidePack<S> {
        let [u, v] = self.velocity;
        u.max(v).max(self.compression).squared().max(self.squared_sound)
    }

    /// Where the gas is unsound, the first is negative or the second is not finite.
    #[inline(always)]
    pub fn soundness(&self) -> [WidePack<S>; 2] {
        let Self { density, energy, compression, .. } = *self;
        [(density - f64::MIN_POSITIVE).min(energy), density + energy + compression.abs()]
    }
}
