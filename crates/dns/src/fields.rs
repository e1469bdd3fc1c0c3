//! The fields that files and pictures show.

use haloflux_core::grid::Region;
use haloflux_io::FieldInfo;
use haloflux_io::FieldKind::{Scalar, Vector};

use crate::physics::{Conserved, Fluid};
use crate::problem::Problem;
use crate::statistics::Statistics;
use crate::store::{Places, Store};

const OBSERVED: [&str; 8] = [
    "velocity_x",
    "velocity_y",
    "velocity_z",
    "density",
    "pressure",
    "temperature",
    "progress",
    "mixture_fraction",
];

static GAS: [FieldInfo; 14] = [
    FieldInfo::new("velocity", "", Vector),
    FieldInfo::new("density", "", Scalar),
    FieldInfo::new("pressure", "", Scalar),
    FieldInfo::new("temperature", "", Scalar),
    FieldInfo::new("vorticity", "", Vector).on_request(),
    FieldInfo::new("mean_velocity", "", Vector),
    FieldInfo::new("mean_density", "", Scalar),
    FieldInfo::new("mean_pressure", "", Scalar),
    FieldInfo::new("mean_temperature", "", Scalar),
    FieldInfo::new("variance_velocity", "", Vector),
    FieldInfo::new("variance_density", "", Scalar),
    FieldInfo::new("variance_pressure", "", Scalar),
    FieldInfo::new("variance_temperature", "", Scalar),
    FieldInfo::new("covariance_velocity", "", Vector),
];

static MIXTURE: [FieldInfo; 21] = [
    FieldInfo::new("temperature", "K", Scalar),
    FieldInfo::new("velocity", "m/s", Vector),
    FieldInfo::new("density", "kg/m³", Scalar),
    FieldInfo::new("pressure", "Pa", Scalar),
    FieldInfo::new("progress", "", Scalar),
    FieldInfo::new("mixture_fraction", "", Scalar),
    FieldInfo::new("heat_release", "W/m³", Scalar),
    FieldInfo::new("vorticity", "1/s", Vector).on_request(),
    FieldInfo::new("mean_temperature", "K", Scalar),
    FieldInfo::new("mean_velocity", "m/s", Vector),
    FieldInfo::new("mean_density", "kg/m³", Scalar),
    FieldInfo::new("mean_pressure", "Pa", Scalar),
    FieldInfo::new("mean_progress", "", Scalar),
    FieldInfo::new("mean_mixture_fraction", "", Scalar),
    FieldInfo::new("variance_temperature", "K²", Scalar),
    FieldInfo::new("variance_velocity", "m²/s²", Vector),
    FieldInfo::new("variance_density", "kg²/m⁶", Scalar),
    FieldInfo::new("variance_pressure", "Pa²", Scalar),
    FieldInfo::new("variance_progress", "", Scalar),
    FieldInfo::new("variance_mixture_fraction", "", Scalar),
    FieldInfo::new("covariance_velocity", "m²/s²", Vector),
];

pub(crate) fn fields(problem: &Problem) -> &'static [FieldInfo] {
    let all: &[FieldInfo] = if problem.places().is_mixture { &MIXTURE } else { &GAS };
    let instant = all.iter().take_while(|field| !field.name.starts_with("mean_")).count();
    if problem.statistics.is_some() { all } else { &all[..instant] }
}

/// Of the quantities that [`observed`] gives.
pub(crate) fn observed_names(places: Places) -> &'static [&'static str] {
    &OBSERVED[..if places.is_mixture { 8 } else { 6 }]
}

#[inline(always)]
pub(crate) fn observed(fluid: &Fluid, conserved: &Conserved) -> [f64; 8] {
    let state = fluid.primitive(conserved);
    let progress = if let Fluid::Mixture(mixture) = fluid {
        mixture.table.spot(state.scalars).progress
    } else {
        0.0
    };
    let [u, v, w] = state.velocity;
    [u, v, w, state.density, state.pressure, fluid.temperature(&state), progress, state.scalars[1]]
}

/// All that the fields are worked out from.
pub(crate) struct Sources<'a> {
    pub problem: &'a Problem,
    pub store: &'a Store,
    /// Once they have a sample. Until then a mean is the present value, and a variance is zero.
    pub statistics: Option<&'a Statistics>,
}

impl Sources<'_> {
    pub fn read_row(&self, field: FieldInfo, row: Region, values: &mut [f64]) {
        let (components, fluid) = (field.kind.components(), &self.problem.fluid);
        let (kind, name) = field
            .name
            .split_once('_')
            .filter(|(kind, _)| ["mean", "variance", "covariance"].contains(kind))
            .unwrap_or(("", field.name));
        let first = OBSERVED.iter().position(|own| own.starts_with(name)).unwrap_or_default();
        let states = || row.indices().map(|point| self.store.state(point));
        for nth in 0..components {
            let mut fill = |found: &mut dyn Iterator<Item = f64>| {
                values
                    .iter_mut()
                    .skip(nth)
                    .step_by(components)
                    .zip(found)
                    .for_each(|(value, found)| *value = found)
            };
            match (kind, name, self.statistics, fluid) {
                (_, "vorticity", ..) => {
                    fill(&mut self.store.row(self.store.places.vorticity(nth), row).iter().copied())
                }
                (_, "heat_release", _, Fluid::Mixture(mixture)) => {
                    fill(&mut states().map(|state| {
                        mixture.table.thermal(fluid.primitive(&state).scalars).heat_release
                    }))
                }
                ("mean", _, Some(statistics), _) => {
                    fill(&mut statistics.row(first + nth, row).iter().copied())
                }
                ("variance", _, Some(statistics), _) => {
                    fill(&mut statistics.variances(first + nth, row))
                }
                ("covariance", _, Some(statistics), _) => fill(
                    &mut statistics.variances(observed_names(self.store.places).len() + nth, row),
                ),
                ("variance" | "covariance", ..) => fill(&mut std::iter::repeat(0.0)),
                _ => fill(&mut states().map(|state| observed(fluid, &state)[first + nth])),
            }
        }
    }
}
