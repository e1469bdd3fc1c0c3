//! How long a step each cell allows.

use haloflux_core::simd::Simd;

use super::lagrange::specific_viscosity;
use super::{Constants, Mask, Neighbourhood, Pack};
use crate::Control;

/// The share of a cell that sound may cross in a step, and by which a cell may shrink.
pub(crate) const COURANT: f64 = 0.7;

/// What each of the [`squared_rates`] stands for.
pub(crate) const LIMITS: [Control; 4] =
    [Control::Sound, Control::VelocityX, Control::VelocityY, Control::Compression];

/// 1/τ² for each limit τ on the time step, which needs no root. A face may move half a cell.
#[inline(always)]
pub(crate) fn squared_rates<S: Simd>(
    constants: &Constants,
    energy: Pack<S>,
    cell: &Neighbourhood<S>,
) -> [Pack<S>; 4] {
    let (Constants { gamma, per_width: [per_hx, per_hy], .. }, Neighbourhood { u, v, .. }) =
        (*constants, *cell);
    let squared_signal = gamma * (gamma - 1.0) * energy + 2.0 * specific_viscosity(constants, cell);
    let per_reach = per_hx.max(per_hy) / COURANT;
    [
        squared_signal * (per_reach * per_reach),
        (u.west().abs().max(u.east().abs()) * per_hx).squared(),
        (v.south().abs().max(v.north().abs()) * per_hy).squared(),
        (cell.divergence(constants).at_most(0.0) * (1.0 / COURANT)).squared(),
    ]
}

/// Whether the density is positive, the energy not negative, and everything finite.
#[inline(always)]
pub(crate) fn is_sound<S: Simd>(
    constants: &Constants,
    [density, energy]: [Pack<S>; 2],
    cell: &Neighbourhood<S>,
) -> Mask<S> {
    let is_finite = (density + energy + cell.divergence(constants).abs()).is_below(f64::INFINITY);
    density.is_above(0.0) & energy.is_at_least(0.0) & is_finite
}
