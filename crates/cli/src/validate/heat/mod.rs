//! Heat and tracers: the references that both solvers are held to.

pub(super) mod fem;
pub(super) mod lbm;

use haloflux_core::Result;
use toml::toml;

use super::table::entry;
use super::{Check, FinishedCase};

const NUSSELT: &str = include_str!("../reference/nusselt.csv");
/// Air's Prandtl number.
const PRANDTL: f64 = 0.71;
/// The Rayleigh number at which a layer between rigid plates overturns (Chandrasekhar, 1961).
const ONSET: f64 = 1707.76;
/// The Nusselt number of developed laminar flow in a pipe, for each condition on its wall.
const DEVELOPED: [(&str, f64); 2] = [("temperature", 3.65679), ("heat_flux", 48.0 / 11.0)];
/// The cells across a pipe in lbm, and along its radius in fem.
const PIPE_CELLS: [u32; 3] = [8, 16, 32];

fn published(case: &str, rayleigh: u32) -> f64 {
    entry(NUSSELT, &format!("{case},{rayleigh}"), "nu")
}

/// The `heat` table of natural convection between a warm wall and a cold one that are 1 apart. The viscosity must be [`PRANDTL`].
fn warm_and_cold([warm, cold]: [&str; 2], rayleigh: u32) -> toml::Table {
    let lift = f64::from(rayleigh) * PRANDTL;
    let walls = toml::Table::from_iter(
        [(warm, 1), (cold, 0)]
            .map(|(name, value)| (name.into(), toml! { temperature = value }.into())),
    );
    toml! {
        diffusivity = 1
        buoyancy = { expansion = lift, gravity = [0, -1] }
        boundaries = walls
    }
}

/// The Rayleigh number at the onset of rolls. Just above it, (Nu − 1) Ra is linear in Ra (Schlüter, Lortz and Busse, 1965).
fn onset(nusselt: impl Fn(u32) -> Result<f64>) -> Result<f64> {
    let [near, far] = [(nusselt(1750)? - 1.0) * 1750.0, (nusselt(1800)? - 1.0) * 1800.0];
    Ok(1750.0 - 50.0 * near / (far - near))
}

/// The checks of a pipe under each condition. `run` gives the Nusselt number and the balance on so many cells. The `tolerances` are
/// those of the two finest grids, and `converges` judges all three numbers against the exact one.
fn developed_pipe(
    tolerances: [f64; 2],
    run: impl Fn(u32, &str) -> Result<(f64, Check)>,
    converges: impl Fn([f64; 3], f64) -> Vec<Check>,
) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for (condition, exact) in DEVELOPED {
        let [coarse, medium, fine] = PIPE_CELLS.map(|cells| run(cells, condition));
        let (coarse, medium, (fine, balance)) = (coarse?.0, medium?.0, fine?);
        checks.extend([
            Check::relative(format!("Nu with a given {condition}"), fine, exact, tolerances[0]),
            Check::relative("the same on half the cells", medium, exact, tolerances[1]),
        ]);
        checks.extend(converges([coarse, medium, fine], exact));
        checks.push(balance);
    }
    Ok(checks)
}

/// A cylinder's Nusselt number in air (Lange, Durst and Breuer, 1998).
fn lange(reynolds: f64) -> f64 {
    0.082 * reynolds.sqrt() + 0.734 * reynolds.powf(0.05 + 0.226 * reynolds.powf(0.085))
}

/// The dispersion over the diffusivity in a plane channel (Taylor, 1953, and Aris, 1956).
fn taylor_aris(peclet: f64) -> f64 {
    1.0 + peclet * peclet / 210.0
}

/// Half the rate at which the variance of a cloud of `dye` grows in a channel of unit height. `until` runs it to a time.
fn spreading<'a>(until: impl Fn(u32) -> Result<FinishedCase<'a>>) -> Result<f64> {
    // A Gaussian cloud's peak is its amount over √(2π) σ.
    let variance = |trial: FinishedCase| {
        (trial.result("dye_amount") / trial.result("dye_max")).powi(2) / std::f64::consts::TAU
    };
    Ok((variance(until(3)?) - variance(until(1)?)) / 4.0)
}
