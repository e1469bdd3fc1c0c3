//! The rate of shear where it differs from cell to cell.

use haloflux_core::simd::{Native, Real, Simd, SimdFloat, fma};

use super::lanes::Lanes;
use super::moments::Moments;
use super::pairs::CellVector;
use super::parameters::Constants;
use crate::model::stencil::VelocitySet;

/// One over tau, with the sponge's part and Smagorinsky's (Hou and others, 1996).
#[inline(always)]
pub(super) fn shear_rate<S: Simd, T: Real, L: VelocitySet>(
    cell: CellVector<S, T>,
    constants: &Constants<T>,
    Moments { normal, shear, .. }: &Moments<S, T>,
    local @ Lanes { added_tau, eddy, .. }: Lanes<T>,
) -> Native<T, S> {
    let mut tau = cell.splat(constants.tau);
    if let Some(added) = added_tau {
        tau += cell.lanes(added);
    }
    let eddy = match (eddy, constants.eddy) {
        (Some(own), _) => cell.lanes(own),
        (None, Some(all)) => cell.splat(all),
        (None, None) if added_tau.is_some() => return cell.number(1.0) / tau,
        (None, None) => return cell.splat(constants.rates[0]),
    };
    let mut normals = fma(normal[0], normal[0], normal[1] * normal[1]);
    let mut shears = shear[2] * shear[2];
    if const { L::DIMENSIONS == 3 } {
        normals = fma(normal[2], normal[2], normals);
        shears = fma(shear[0], shear[0], fma(shear[1], shear[1], shears));
    }
    let stress = fma(shears, cell.number(4.0), normals + normals).sqrt();
    let root = fma(stress, eddy, tau * tau).sqrt();
    local.tap_eddies::<S, L>((root - tau) * cell.number(1.0 / 6.0));
    cell.number(2.0) / (tau + root)
}
