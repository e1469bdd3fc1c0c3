//! The phase in which the grid moves with the gas: a predictor for the pressure, and a corrector.

use haloflux_core::simd::{Simd, WidePack};

use super::{GasAndGrid, Neighbourhood, Quad};

/// The ideal gas.
#[inline(always)]
pub(crate) fn pressure<S: Simd>(
    gamma: f64,
    density: WidePack<S>,
    energy: WidePack<S>,
) -> WidePack<S> {
    (gamma - 1.0) * density * energy
}

/// The artificial viscosity over the density, q/ρ = 2ℓ²L². L is the strain rate along the pressure
/// gradient, and ℓ the cell's width in that direction. It acts only in compression.
#[inline(always)]
pub(crate) fn specific_viscosity<S: Simd>(
    constants: &GasAndGrid,
    cell: &Neighbourhood<S>,
) -> WidePack<S> {
    let GasAndGrid {
        gamma, per_width: [per_hx, per_hy], compression_weights, gradient_scale, ..
    } = *constants;
    let (Neighbourhood { u, v, densities, energies }, [du, dv]) = (*cell, cell.stretch());
    let is_compressed = (dv * -compression_weights[1]).exceeds(du * compression_weights[0]);
    if !is_compressed.any() {
        return du.filled(0.0);
    }
    let (half_x, half_y, per_scale) = (0.5 * per_hx, 0.5 * per_hy, (gamma - 1.0) / gradient_scale);
    let gx = (densities[1] * energies[1] - densities[0] * energies[0]) * (half_x * per_scale);
    let gy = (densities[3] * energies[3] - densities[2] * energies[2]) * (half_y * per_scale);
    let (gx2, gy2) = (gx.squared(), gy.squared());
    let shear = (u.north() - u.south()).scale_add(half_y, (v.east() - v.west()) * half_x);
    let strain = gx2.mul_add(du * half_x, gy2.mul_add(dv * half_y, shear * (gx * gy)))
        / (gx2 + gy2).at_least(1e-16);
    let (gx2, gy2) = (gx2.at_least(1e-32), gy2.at_least(1e-32));
    let squared_width = (gx2 + gy2) / (gx2 * (per_hx * per_hx)).max(gy2 * (per_hy * per_hy));
    is_compressed.choose(2.0 * squared_width * strain.at_most(0.0).squared(), du.filled(0.0))
}

/// What pushes the nodes: the viscosity, and the pressure after half a step at the old velocities.
#[inline(always)]
pub(crate) fn stress<S: Simd>(
    constants: &GasAndGrid,
    dt: f64,
    [density, pressure]: [WidePack<S>; 2],
    cell: &Neighbourhood<S>,
) -> WidePack<S> {
    let growth = cell.divergence(constants, 0.5 * dt);
    // The division does not wait for the viscosity.
    let per_volume = 1.0 / (1.0 + growth);
    let viscosity = density * specific_viscosity(constants, cell);
    let heated = (pressure + viscosity).mul_add(growth * (1.0 - constants.gamma), pressure);
    heated.mul_add(per_volume, viscosity)
}

/// How much the stress beyond an open side, across x or y, exceeds this cell's: ρc times the jump in
/// velocity across it. The side's nodes then obey Sommerfeld's condition, and sound does not return.
#[inline(always)]
pub(crate) fn impedance<S: Simd>(
    gamma: f64,
    [density, stress]: [WidePack<S>; 2],
    cell: &Neighbourhood<S>,
) -> [WidePack<S>; 2] {
    let (half_impedance, [du, dv]) =
        ((0.25 * gamma * density * stress.at_least(0.0)).sqrt(), cell.stretch());
    [half_impedance * du, half_impedance * dv]
}

/// A node's velocity after the whole step.
#[inline(always)]
pub(crate) fn accelerate<S: Simd>(
    constants: &GasAndGrid,
    dt: f64,
    [u, v]: [WidePack<S>; 2],
    stress: Quad<S>,
    density: Quad<S>,
) -> [WidePack<S>; 2] {
    let (Quad { sw, se, nw, ne }, [per_hx, per_hy]) = (stress, constants.per_width);
    let (per_mass, rising, falling) = (1.0 / density.sum(), ne - sw, se - nw);
    [
        ((rising + falling) * (-2.0 * dt * per_hx)).mul_add(per_mass, u),
        ((rising - falling) * (-2.0 * dt * per_hy)).mul_add(per_mass, v),
    ]
}

/// The volume that a face sweeps, from its two nodes' normal velocities before and after the step.
#[inline(always)]
pub(crate) fn volume_flux<S: Simd>(
    dt_per_width: f64,
    old: [WidePack<S>; 2],
    new: [WidePack<S>; 2],
) -> WidePack<S> {
    (0.25 * dt_per_width) * ((old[0] + old[1]) + (new[0] + new[1]))
}

/// The density and energy of a cell whose volume has grown by `growth` against `stress`, and the
/// reciprocals of its volume and mass.
#[inline(always)]
pub(crate) fn expand<S: Simd>(
    [density, energy]: [WidePack<S>; 2],
    stress: WidePack<S>,
    growth: WidePack<S>,
) -> [WidePack<S>; 4] {
    let (per_volume, per_mass) = (1.0 / (1.0 + growth), 1.0 / density);
    [density * per_volume, (-(stress * growth)).mul_add(per_mass, energy), per_volume, per_mass]
}
