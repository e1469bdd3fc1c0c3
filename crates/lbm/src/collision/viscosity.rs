//! The rate of shear where it differs from cell to cell.

use std::ops::Range;

use haloflux_core::simd::{Native, Real, Simd, SimdFloat, fma};

use super::moments::Moments;
use super::pairs::CellVector;
use super::parameters::Constants;
use crate::model::stencil::VelocitySet;

/// What differs from cell to cell, by a cell's place. A list is empty, or reaches a whole vector past the last cell.
#[derive(Default)]
pub(crate) struct LocalRates<T> {
    /// What the sponge adds to tau.
    pub added_tau: Vec<T>,
    /// The [`eddy_factor`](super::eddy_factor) of the wall model's mixing length, in place of Smagorinsky's.
    pub eddy: Vec<T>,
}

/// The relaxation rates of one vector of cells.
#[derive(Clone, Copy)]
pub(super) struct LaneRates<'a, T> {
    added_tau: Option<&'a [T]>,
    eddy: Option<&'a [T]>,
}

impl<'a, T> LaneRates<'a, T> {
    /// `lists` are those of [`LocalRates`].
    #[inline(always)]
    pub fn of([added_tau, eddy]: [&'a [T]; 2], places: Range<usize>) -> Self {
        Self { added_tau: added_tau.get(places.clone()), eddy: eddy.get(places) }
    }
}

/// One over tau, with the sponge's part and Smagorinsky's (Hou and others, 1996).
#[inline(always)]
pub(super) fn shear_rate<S: Simd, T: Real, L: VelocitySet>(
    cell: CellVector<S, T>,
    constants: &Constants<T>,
    Moments { normal, shear, .. }: &Moments<S, T>,
    LaneRates { added_tau, eddy }: LaneRates<T>,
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
    cell.number(2.0) / (tau + fma(stress, eddy, tau * tau).sqrt())
}
