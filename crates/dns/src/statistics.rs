//! Running means and variances at every point, by West's (1979) weighted updates.

use haloflux_core::Result;
use haloflux_core::grid::{Index, Region};
use haloflux_core::team::Team;
use haloflux_core::transpose::Rows;
use haloflux_numerics::averages::Accumulators;

use crate::observed::{observed, observed_names};
use crate::physics::FieldNumbers;
use crate::problem::Problem;
use crate::store::FieldStore;

/// The pairs of velocities whose covariances are kept.
pub(crate) const PAIRS: [(&str, [usize; 2]); 3] = [("xy", [0, 1]), ("xz", [0, 2]), ("yz", [1, 2])];

/// Its fields are the mean of each observed quantity, then the weighted sums of their squared
/// departures, and then those of the pairs' products.
pub(crate) struct Statistics {
    pub sums: Accumulators,
    quantities: usize,
    /// The sum of the samples' weights, which are the lengths of their steps.
    pub weight: f64,
}

impl Statistics {
    pub fn layout(places: FieldNumbers, owned: Region) -> Rows {
        Rows::new(owned, 2 * observed_names(places).len() + PAIRS.len())
    }

    pub fn new(places: FieldNumbers, owned: Region) -> Result<Self> {
        Ok(Self {
            sums: Accumulators::new(Self::layout(places, owned))?,
            quantities: observed_names(places).len(),
            weight: 0.0,
        })
    }

    /// Of its fields in a checkpoint.
    pub fn names(places: FieldNumbers) -> impl Iterator<Item = String> {
        let each = move |kind: &'static str| {
            observed_names(places).iter().map(move |name| format!("{kind}_{name}"))
        };
        each("mean").chain(each("squares")).chain(PAIRS.map(|(pair, _)| format!("products_{pair}")))
    }

    pub fn sample(&mut self, problem: &Problem, store: &FieldStore, team: &Team, weight: f64) {
        if self.weight == 0.0 {
            self.sums.clear();
        }
        self.weight += weight;
        let (count, share, pitch) = (self.quantities, weight / self.weight, self.sums.pitch());
        let sample_row = |(): &mut (), row: Region, values: &mut [f64]| {
            for (x, point) in row.indices().enumerate() {
                let mut departures = observed(&problem.fluid, &store.state(point));
                let spread = weight * (1.0 - share);
                for (nth, departure) in departures.iter_mut().enumerate().take(count) {
                    *departure -= values[nth * pitch + x];
                    values[nth * pitch + x] += share * *departure;
                    values[(count + nth) * pitch + x] += spread * *departure * *departure;
                }
                for (nth, (_, [one, other])) in PAIRS.into_iter().enumerate() {
                    values[(2 * count + nth) * pitch + x] +=
                        spread * departures[one] * departures[other];
                }
            }
        };
        self.sums.sample(team, sample_row);
    }

    /// The mean of each observed quantity at a point. Those that the fluid lacks are zero.
    pub fn means(&self, point: Index) -> [f64; 8] {
        std::array::from_fn(|nth| if nth < self.quantities { self.value(nth, point) } else { 0.0 })
    }

    /// The variance of one observed quantity at a point, or the covariance of one of the [`PAIRS`].
    pub fn covariance(&self, quantities: [usize; 2], point: Index) -> f64 {
        let pair = PAIRS.iter().position(|pair| pair.1 == quantities);
        let field = pair.map_or(self.quantities + quantities[0], |pair| 2 * self.quantities + pair);
        self.value(field, point) / self.weight
    }

    fn value(&self, field: usize, point: Index) -> f64 {
        self.sums.row(field, Region::from_shape([1; 3]).shift(point))[0]
    }

    /// The variance of a quantity along a row. Those beyond the last are the pairs' covariances.
    pub fn variances(&self, quantity: usize, row: Region) -> impl Iterator<Item = f64> {
        self.sums.row(self.quantities + quantity, row).iter().map(|sum| sum / self.weight)
    }
}
