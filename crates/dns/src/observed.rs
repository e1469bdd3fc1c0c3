//! The quantities at a point that are shown and averaged.

use crate::physics::{Conserved, FieldNumbers, FluidModel};

const NAMES: [&str; 8] = [
    "velocity_x",
    "velocity_y",
    "velocity_z",
    "density",
    "pressure",
    "temperature",
    "progress",
    "mixture_fraction",
];

/// Of the quantities that [`observed`] gives.
pub(crate) fn observed_names(places: FieldNumbers) -> &'static [&'static str] {
    &NAMES[..if places.is_mixture { 8 } else { 6 }]
}

#[inline(always)]
pub(crate) fn observed(fluid: &FluidModel, conserved: &Conserved) -> [f64; 8] {
    let state = fluid.primitive(conserved);
    let progress = if let FluidModel::Mixture(mixture) = fluid {
        mixture.table.spot(state.scalars).progress
    } else {
        0.0
    };
    let [u, v, w] = state.velocity;
    [u, v, w, state.density, state.pressure, fluid.temperature(&state), progress, state.scalars[1]]
}
