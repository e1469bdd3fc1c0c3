//! The phase in which the grid moves with the gas: a predictor for the pressure, and a corrector.

use haloflux_core::simd::{Simd, WidePack};

use super::{Corners, GasAndGrid, Neighbourhood, each_of, for_each, greatest, sum};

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
pub(crate) fn specific_viscosity<S: Simd, const D: usize>(
    constants: &GasAndGrid,
    cell: &Neighbourhood<S, D>,
) -> WidePack<S> {
    let GasAndGrid { gamma, per_width, compression_weights: weights, gradient_scale, .. } =
        *constants;
    let Neighbourhood { velocity, densities, energies, .. } = cell;
    let mut inflow = cell.outflow(1) * -weights[1];
    if D == 3 {
        inflow = inflow - cell.outflow(D - 1) * weights[2];
    }
    let (is_compressed, zero) = (inflow.exceeds(cell.outflow(0) * weights[0]), inflow.filled(0.0));
    if !is_compressed.any() {
        return zero;
    }
    let per_scale = (gamma - 1.0) / gradient_scale;
    let gradient: [_; D] = each_of!(|axis| {
        let (densities, energies) = (densities[axis], energies[axis]);
        (densities[1] * energies[1] - densities[0] * energies[0])
            * (0.5 * per_width[axis] * per_scale)
    });
    let squares: [_; D] = each_of!(|axis| gradient[axis].squared());
    let per_rise: [_; 3] = each_of!(|axis| Corners::<S, D>::FACE_SHARE * per_width[axis]);
    let shears: [_; 3] = each_of!(|nth| {
        let [one, other] = if D == 2 { [0, 1] } else { [[0, 1], [0, 2], [1, 2]][nth] };
        let across = velocity[other].rise(one) * per_rise[one];
        velocity[one].rise(other).scale_add(per_rise[other], across)
            * (gradient[one] * gradient[other])
    });
    let mut strain = if D == 2 { shears[0] } else { sum(shears) };
    for_each!(D, |nth| {
        let axis = D - 1 - nth;
        strain = squares[axis].mul_add(velocity[axis].rise(axis) * per_rise[axis], strain);
    });
    let strain = strain / sum(squares).at_least(1e-16);
    let squares: [_; D] = each_of!(|axis| squares[axis].at_least(1e-32));
    let steepest =
        greatest::<S, D>(each_of!(|axis| squares[axis] * (per_width[axis] * per_width[axis])));
    is_compressed.choose(2.0 * (sum(squares) / steepest) * strain.at_most(0.0).squared(), zero)
}

/// What pushes the nodes: the viscosity, and the pressure after half a step at the old velocities.
#[inline(always)]
pub(crate) fn stress<S: Simd, const D: usize>(
    constants: &GasAndGrid,
    dt: f64,
    [density, energy]: [WidePack<S>; 2],
    cell: &Neighbourhood<S, D>,
) -> WidePack<S> {
    let (pressure, growth) =
        (pressure(constants.gamma, density, energy), cell.divergence(constants, 0.5 * dt));
    // The division does not wait for the viscosity.
    let per_volume = 1.0 / (1.0 + growth);
    let viscosity = density * specific_viscosity(constants, cell);
    let heated = (pressure + viscosity).mul_add(growth * (1.0 - constants.gamma), pressure);
    heated.mul_add(per_volume, viscosity)
}

/// How much the stress beyond an open side, across each axis, exceeds this cell's: ρc times the jump in
/// velocity across it. The side's nodes then obey Sommerfeld's condition, and sound does not return.
#[inline(always)]
pub(crate) fn impedance<S: Simd, const D: usize>(
    gamma: f64,
    [density, stress]: [WidePack<S>; 2],
    cell: &Neighbourhood<S, D>,
) -> [WidePack<S>; D] {
    let share = Corners::<S, D>::FACE_SHARE;
    let per_rise = (share * share * gamma * density * stress.at_least(0.0)).sqrt();
    each_of!(|axis| per_rise * cell.velocity[axis].rise(axis))
}

/// A node's velocity after the whole step. Where x is a radius, `curvature` has the area across it at
/// the node, and the volumes of the node's cells.
#[inline(always)]
pub(crate) fn accelerate<S: Simd, const D: usize>(
    constants: &GasAndGrid,
    dt: f64,
    velocity: [WidePack<S>; D],
    [stress, mass]: [Corners<S, D>; 2],
    curvature: Option<(WidePack<S>, Corners<S, D>)>,
) -> [WidePack<S>; D] {
    let (per_mass, mut rises) = (1.0 / mass.sum(), stress.rises());
    if let Some((area, volumes)) = curvature {
        (rises[0], rises[1]) = (rises[0] * area, stress.times(&volumes).rise(1));
    }
    each_of!(|axis| (rises[axis] * (-2.0 * dt * constants.per_width[axis]))
        .mul_add(per_mass, velocity[axis]))
}

/// The volume that a face sweeps, from the sums of its nodes' normal velocities before and after the step.
#[inline(always)]
pub(crate) fn volume_flux<S: Simd, const D: usize>(
    dt_per_width: f64,
    [old, new]: [WidePack<S>; 2],
) -> WidePack<S> {
    (Corners::<S, D>::SHARE * dt_per_width) * (old + new)
}

/// The density and energy of a cell whose `volume` has grown by `growth` against `stress`, and the
/// reciprocals of its new volume and its mass.
#[inline(always)]
pub(crate) fn expand<S: Simd>(
    [mass, energy]: [WidePack<S>; 2],
    stress: WidePack<S>,
    [volume, growth]: [WidePack<S>; 2],
) -> [WidePack<S>; 4] {
    let (per_volume, per_mass) = (1.0 / (volume + growth), 1.0 / mass);
    [mass * per_volume, (-(stress * growth)).mul_add(per_mass, energy), per_volume, per_mass]
}
