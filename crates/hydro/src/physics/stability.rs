//! How long a step each cell allows.

use haloflux_core::simd::{Simd, WideMask, WidePack};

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
    /// Squared, so that it needs no root. It is [`DEFICIT`] or infinite where the gas is unsound.
    squared_sound: WidePack<S>,
    velocity: [WidePack<S>; 2],
    compression: WidePack<S>,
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
        let squared_signal =
            gamma * (gamma - 1.0) * energy + 2.0 * specific_viscosity(constants, cell);
        let per_reach = per_hx.max(per_hy) / USUAL_CFL;
        let squared_sound = (energy.is_at_least(0.0))
            .choose(squared_signal * (per_reach * per_reach), energy.filled(DEFICIT));
        Self {
            squared_sound: is_sound(constants, [density, energy], cell)
                .choose(squared_sound, energy.filled(f64::INFINITY)),
            velocity,
            compression: cell.divergence(constants) * (-1.0 / USUAL_CFL),
        }
    }

    /// 1/τ² for each limit τ on the time step.
    #[inline(always)]
    pub fn squares(&self) -> [WidePack<S>; 4] {
        let [u, v] = self.velocity;
        [self.squared_sound, u.squared(), v.squared(), self.compression.at_least(0.0).squared()]
    }

    /// The greatest of the [`squares`](Self::squares).
    #[inline(always)]
    pub fn greatest_square(&self) -> WidePack<S> {
        let [u, v] = self.velocity;
        // Of a NaN and a number, x86 gives the second: an infinite rate must come last.
        u.max(v).max(self.compression).squared().max(self.squared_sound)
    }
}

/// Whether the density is positive, and everything finite.
#[inline(always)]
fn is_sound<S: Simd>(
    constants: &GasAndGrid,
    [density, energy]: [WidePack<S>; 2],
    cell: &Neighbourhood<S>,
) -> WideMask<S> {
    let is_finite = (density + energy + cell.divergence(constants).abs()).is_below(f64::INFINITY);
    density.is_above(0.0) & is_finite
}
