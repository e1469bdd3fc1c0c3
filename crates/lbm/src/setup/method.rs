//! Chooses the collision, the stencil and their parameters, where a config leaves them open.

use haloflux_core::{Error, Result};
use haloflux_input::values::positive;

use super::drive::Drive;
use super::time_step::require_tau;
use super::wall_layers::WallLayers;
use crate::config::{Collision, LbmConfig};
use crate::model::{DEFAULT_MAGIC, StencilKind, Units};

/// Twice the greatest that is in use.
const MOST_SMAGORINSKY: f64 = 0.5;

/// The most speed over viscosity at which TRT is sure to last, in a cavity or round a body.
pub(crate) const MOST_CELL_REYNOLDS: f64 = 20.0;

/// The most peak speed over viscosity at which TRT keeps a flow between two pressures smooth. At 45 a
/// channel settled on wiggles, with a sixth less flow.
const MOST_CELL_REYNOLDS_BETWEEN_PRESSURES: f64 = 20.0;

/// In a duct that an inlet feeds, TRT lasts longer, and has half the error of the cumulant collision.
const MOST_CELL_REYNOLDS_IN_A_DUCT: f64 = 30.0;

/// Viscous diffusion across a pore settles in a time k / (porosity nu), and pressure along the
/// sample in one of order L^2 porosity nu / k. This balances the two, with k from Kozeny and Carman.
pub(super) fn fastest_darcy_tau(hydraulic_radius: f64, length: usize) -> f64 {
    // Fitted on Berea sandstone, which settles soonest near tau 0.56.
    const BALANCE: f64 = 11.0;
    let viscosity = BALANCE * hydraulic_radius * hydraulic_radius / (5.0 * length as f64);
    (100.0 * (0.5 + 3.0 * viscosity).clamp(0.53, 3.0)).round() / 100.0
}

/// `cell_reynolds` is the greatest mean speed over the viscosity on level 0, if it is known. The finest level is the `top` one.
pub(super) fn collision(
    config: &LbmConfig,
    drive: &Drive,
    cell_reynolds: Option<f64>,
    units: &Units,
    top: usize,
) -> Collision {
    // The core of a channel is 1.5 times as fast as its mean, and that of a pipe twice.
    let peak = [1.5, 2.0][units.dimensions - 2];
    let limit = match drive.is_by_pressures {
        true => MOST_CELL_REYNOLDS_BETWEEN_PRESSURES / peak,
        false if config.has_duct() && !drive.ports.is_empty() => {
            MOST_CELL_REYNOLDS_IN_A_DUCT / peak
        }
        false if units.is_si || top > 0 => MOST_CELL_REYNOLDS,
        false => f64::MAX,
    };
    let is_rough = cell_reynolds.is_some_and(|own| own > limit);
    let is_free = config.magic.is_none() && config.smagorinsky.is_none();
    match config.collision {
        Collision::Auto if is_rough && is_free => Collision::Cumulant,
        Collision::Auto => Collision::Trt,
        chosen => chosen,
    }
}

pub(super) fn stencil(
    config: &LbmConfig,
    collision: Collision,
    (drive, walls): (&Drive, &WallLayers),
    dimensions: usize,
) -> Result<StencilKind> {
    let default = match (dimensions, collision) {
        (2, _) => StencilKind::D2Q9,
        // On D3Q19 a slanted pipe with modelled walls gets secondary currents, and up to 20% too little friction.
        _ if walls.are_modelled() => StencilKind::D3Q27,
        // The corners' links rub on a duct's wall: a pipe 12 cells wide had 12% too much friction at Re 100.
        (_, Collision::Cumulant) if !config.has_duct() && !drive.is_by_pressures => {
            StencilKind::D3Q27
        }
        _ => StencilKind::D3Q19,
    };
    let stencil = config.stencil.unwrap_or(default);
    if stencil.dimensions() != dimensions {
        let problem = format!("{stencil:?} does not fit a {dimensions}D grid: use {default:?}");
        return Err(Error::setting("stencil", problem));
    }
    Ok(stencil)
}

pub(crate) fn tau(config: &LbmConfig, units: &Units) -> Result<Option<f64>> {
    let (key, tau) = match (config.tau, config.viscosity) {
        (Some(_), Some(_)) if !units.is_si => {
            let problem = "give `tau` or `viscosity`, not both; `--set KEY=` removes a key";
            return Err(Error::setting("tau", problem));
        }
        (Some(tau), _) => ("tau", tau),
        (None, Some(viscosity)) => {
            ("viscosity", 0.5 + 3.0 * positive("viscosity", viscosity)? / units.viscosity())
        }
        (None, None) if config.darcy_flow.is_some() => return Ok(None),
        (None, None) => return Err(Error::setting("tau", "give `tau` or `viscosity`")),
    };
    require_tau(key, tau).map(Some)
}

/// `open_tau` is the tau of a flow with an inlet, an outlet or a body that crosses cells. By default its odd part relaxes at a
/// rate of at least 1. A slower one blows up at the inlet, once speed over viscosity is about 15, and shakes the force on the body.
pub(crate) fn magic(
    config: &LbmConfig,
    collision: Collision,
    open_tau: Option<f64>,
) -> Result<Option<f64>> {
    let default = open_tau.map_or(DEFAULT_MAGIC, |tau| DEFAULT_MAGIC.min(0.5 * (tau - 0.5)));
    match (collision, config.magic) {
        (Collision::Trt, magic) => positive("magic", magic.unwrap_or(default)).map(Some),
        (_, None) => Ok(None),
        (_, Some(_)) => Err(Error::setting("magic", "only the `trt` collision has it")),
    }
}

pub(super) fn smagorinsky(config: &LbmConfig) -> Result<Option<f64>> {
    match config.smagorinsky {
        None | Some(0.0) => Ok(None),
        Some(constant @ 0.0..=MOST_SMAGORINSKY) => Ok(Some(constant)),
        Some(_) => Err(Error::setting(
            "smagorinsky",
            format!("must be from 0 to {MOST_SMAGORINSKY}, and is usually 0.1 to 0.17"),
        )),
    }
}
