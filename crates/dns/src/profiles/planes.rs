//! Means over the planes that are parallel to a wall.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{Index, Region};
use haloflux_core::reduce::ExactSum;

use crate::observed::observed;
use crate::physics::FluidModel;
use crate::problem::Problem;
use crate::statistics::Statistics;
use crate::store::FieldStore;

/// The observed quantities whose departures are multiplied: three velocities, and the temperature.
const PRODUCTS: [[usize; 2]; 7] = [[0, 0], [1, 1], [2, 2], [0, 1], [0, 2], [1, 2], [5, 5]];

/// Reynolds' means, which are not weighted by the density.
#[derive(Clone, Copy, Debug)]
pub(super) struct PlaneMean {
    pub velocity: [f64; 3],
    pub density: f64,
    pub pressure: f64,
    pub temperature: f64,
    /// The viscosity of the mean state.
    pub viscosity: f64,
    pub covariance: [[f64; 3]; 3],
    pub temperature_variance: f64,
}

/// Collective. One for each point of `axis`. With `statistics` they are means over time too.
pub(super) fn plane_means(
    problem: &Problem,
    axis: usize,
    (store, statistics): (&FieldStore, Option<&Statistics>),
    comm: &dyn Comm,
) -> Result<Vec<PlaneMean>> {
    let at = |point: Index| match statistics {
        Some(statistics) => statistics.means(point),
        None => observed(&problem.fluid, &store.state(point)),
    };
    let planes = Planes { problem, axis, owned: store.rows.region(), comm };
    let means = planes.average(at)?;
    // The spread in time at each point, and that of the points' means within their plane.
    let products = planes.average(|point| {
        let (own, mean) = (at(point), means[point[axis] as usize]);
        PRODUCTS.map(|[one, other]| {
            let in_time = statistics.map_or(0.0, |all| all.covariance([one, other], point));
            in_time + (own[one] - mean[one]) * (own[other] - mean[other])
        })
    })?;
    let plane = |(mean, products): ([f64; 8], [f64; 7])| {
        let [u, v, w, density, pressure, temperature, progress, fuel] = mean;
        let [uu, vv, ww, uv, uw, vw, temperature_variance] = products;
        let viscosity = match &problem.fluid {
            FluidModel::Gas(gas) => gas.viscosity.at(gas.specific_heat * temperature),
            FluidModel::Mixture(mixture) => {
                mixture.table.flow(mixture.table.scalars(progress, fuel)).viscosity
            }
        };
        let covariance = [[uu, uv, uw], [uv, vv, vw], [uw, vw, ww]];
        PlaneMean {
            velocity: [u, v, w],
            density,
            pressure,
            temperature,
            viscosity,
            covariance,
            temperature_variance,
        }
    };
    Ok(means.into_iter().zip(products).map(plane).collect())
}

struct Planes<'a> {
    problem: &'a Problem,
    axis: usize,
    owned: Region,
    comm: &'a dyn Comm,
}

impl Planes<'_> {
    /// Collective. Periodic axes are uniform, so all points of a plane weigh the same.
    fn average<const N: usize>(&self, values: impl Fn(Index) -> [f64; N]) -> Result<Vec<[f64; N]>> {
        let count = self.problem.axes[self.axis].len();
        let mut sums = vec![ExactSum::default(); N * count];
        for point in self.owned.indices() {
            let own = &mut sums[N * point[self.axis] as usize..];
            own.iter_mut().zip(values(point)).for_each(|(sum, value)| sum.add(value));
        }
        let totals = ExactSum::totals_by(sums, |words| self.comm.all_reduce(words, IntOp::Sum))?;
        let points = (self.problem.domain.region().len() / count) as f64;
        Ok(totals.chunks(N).map(|own| from_fn(|nth| own[nth] / points)).collect())
    }
}
