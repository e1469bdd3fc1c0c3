//! The fields that files and pictures show.

use haloflux_core::grid::Region;
use haloflux_io::FieldInfo;
use haloflux_io::FieldKind::{Scalar, Vector};

use crate::observed::{observed, observed_names};
use crate::physics::FluidModel;
use crate::problem::Problem;
use crate::statistics::{PAIRS, Statistics};
use crate::store::FieldStore;

/// Each quantity that is averaged, with its unit in a mixture; then the same for its mean and its variance.
macro_rules! quantity {
    ($name:literal, $kind:expr, $unit:literal, $squared:literal) => {
        [
            FieldInfo::new($name, $unit, $kind),
            FieldInfo::new(concat!($name, "_mean"), $unit, $kind),
            FieldInfo::new(concat!($name, "_variance"), $squared, $kind),
        ]
    };
}

const QUANTITIES: [[FieldInfo; 3]; 6] = [
    quantity!("velocity", Vector, "m/s", "m²/s²"),
    quantity!("density", Scalar, "kg/m³", "kg²/m⁶"),
    quantity!("pressure", Scalar, "Pa", "Pa²"),
    quantity!("temperature", Scalar, "K", "K²"),
    quantity!("progress", Scalar, "", ""),
    quantity!("mixture_fraction", Scalar, "", ""),
];
/// In the order of [`PAIRS`].
const COVARIANCES: [&str; 3] =
    ["velocity_covariance_xy", "velocity_covariance_xz", "velocity_covariance_yz"];

pub(crate) fn fields(problem: &Problem) -> Vec<FieldInfo> {
    let (is_mixture, dimensions) = (problem.places().is_mixture, problem.dimensions());
    // The first is the one that is drawn by default.
    let order: &[usize] = if is_mixture { &[3, 0, 1, 2, 4, 5] } else { &[0, 1, 2, 3] };
    let each = |form: usize| order.iter().map(move |&nth| QUANTITIES[nth][form]);
    let mut all = Vec::from_iter(each(0));
    all.extend(is_mixture.then_some(FieldInfo::new("heat_release", "W/m³", Scalar)));
    let curl = if dimensions == 3 { Vector } else { Scalar };
    all.push(FieldInfo::new("vorticity", "1/s", curl).on_request());
    if problem.averages.is_some() {
        let pairs =
            COVARIANCES.into_iter().zip(PAIRS).filter(|(_, (_, pair))| pair[1] < dimensions);
        let covariances = pairs.map(|(name, _)| FieldInfo::new(name, "m²/s²", Scalar));
        all.extend(each(1).chain(each(2)).chain(covariances));
    }
    // A gas is in any units.
    all.iter_mut().filter(|_| !is_mixture).for_each(|field| field.unit = "");
    all
}

/// `statistics` are given once they have a sample. Until then a mean is the present value, and a
/// variance is zero.
pub(crate) fn read_row(
    fluid: &FluidModel,
    store: &FieldStore,
    statistics: Option<&Statistics>,
    field: FieldInfo,
    row: Region,
    values: &mut [f64],
) {
    let (components, names) = (field.kind.components(), observed_names(store.places));
    let (name, form) = match field.name.rsplit_once('_') {
        Some((name, form @ ("mean" | "variance"))) => (name, form),
        _ => (field.name, ""),
    };
    let (first, form) = match COVARIANCES.iter().position(|&own| own == name) {
        Some(pair) => (names.len() + pair, "variance"),
        None => (names.iter().position(|own| own.starts_with(name)).unwrap_or_default(), form),
    };
    let states = || row.indices().map(|point| store.state(point));
    for nth in 0..components {
        let mut fill = |found: &mut dyn Iterator<Item = f64>| {
            let component = values.iter_mut().skip(nth).step_by(components);
            component.zip(found).for_each(|(value, found)| *value = found)
        };
        match (form, name, statistics, fluid) {
            // A scalar is the part along z.
            (_, "vorticity", ..) => {
                let axis = 3 - components + nth;
                fill(&mut store.row(store.places.vorticity(axis), row).iter().copied())
            }
            (_, "heat_release", _, FluidModel::Mixture(mixture)) => {
                let scalars = states().map(|state| fluid.primitive(&state).scalars);
                fill(&mut scalars.map(|scalars| mixture.table.thermal(scalars).heat_release))
            }
            ("mean", _, Some(statistics), _) => {
                fill(&mut statistics.sums.row(first + nth, row).iter().copied())
            }
            ("variance", _, Some(statistics), _) => {
                fill(&mut statistics.variances(first + nth, row))
            }
            ("variance", ..) => fill(&mut std::iter::repeat(0.0)),
            _ => fill(&mut states().map(|state| observed(fluid, &state)[first + nth])),
        }
    }
}
