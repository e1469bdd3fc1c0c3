//! What the columns of a whole flame in SI units must have in common.

use super::sample::FlamePoint;

/// From a rich flame of hydrogen to a lean one of a heavy fuel, with room to spare.
const PRANDTL_NUMBERS: std::ops::Range<f64> = 0.15..2.0;

/// A whole flame makes as much of the progress variable as its `mass_flux` carries away.
pub(super) fn require_whole(
    rows: &[FlamePoint],
    grid: &[f64],
    mass_flux: f64,
) -> Result<(), String> {
    let (first, last) = (rows[0], rows[rows.len() - 1]);
    let peak = rows.iter().map(|row| row.flow.source).fold(0.0, f64::max);
    if first.flow.source.abs() > 1e-4 * peak || last.flow.source.abs() > 1e-3 * peak {
        return Err("it does not run from fresh to burnt gas: rows are missing, or its domain was too short".into());
    }
    let made = integral(rows, grid, |row| row.flow.source);
    match made / (mass_flux * (last.progress - first.progress)) {
        0.8..1.25 => Ok(()),
        ratio => Err(format!(
            "its rates make {ratio:.3} times the products that its flow carries. It must be a free flame in SI units, with `wdot_` in kg/(m³ s), not in kmol, and enough digits in `grid`"
        )),
    }
}

/// The gas law, the Prandtl number and the balance of heat each give away a column in other units.
pub(super) fn require_si_units(
    rows: &[FlamePoint],
    grid: &[f64],
    weights: &[f64],
    mass_flux: f64,
) -> Result<(), String> {
    let pressure =
        |row: usize| rows[row].thermal.temperature / (rows[row].flow.volume * weights[row]);
    let rise = pressure(rows.len() - 1) / pressure(0);
    if !(0.9..1.1).contains(&rise) {
        return Err(format!(
            "by the gas law its pressure changes {rise:.2}-fold: is `T` in kelvin?"
        ));
    }
    let prandtl = rows[0].flow.viscosity / rows[0].flow.diffusivity;
    if !PRANDTL_NUMBERS.contains(&prandtl) {
        return Err(format!(
            "its fresh gas has a Prandtl number of {prandtl:.2e}: are `viscosity`, `cp_mass` and `thermal_conductivity` in Pa s, J/(kg K) and W/(m K)?"
        ));
    }
    let temperatures = Vec::from_iter(rows.iter().map(|row| row.thermal.temperature));
    let carried = mass_flux * integral(rows, &temperatures, |row| row.heat_capacity);
    match integral(rows, grid, |row| row.thermal.heat_release) / carried {
        0.5..2.0 => Ok(()),
        ratio => Err(format!(
            "it releases {ratio:.2e} times the heat that its flow carries: is `heat_release_rate` in W/m³, and positive where it burns?"
        )),
    }
}

/// By the trapezoidal rule, whichever way `along` runs.
fn integral(rows: &[FlamePoint], along: &[f64], value: fn(&FlamePoint) -> f64) -> f64 {
    let slice = |(rows, ends): (&[FlamePoint], &[f64])| {
        0.5 * (value(&rows[0]) + value(&rows[1])) * (ends[1] - ends[0]).abs()
    };
    rows.windows(2).zip(along.windows(2)).map(slice).sum()
}
