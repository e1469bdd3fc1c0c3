//! The longest stable step, whose search also finds any state that is no longer sound.

use haloflux_core::grid::Region;
use haloflux_core::reduce::Peak;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::Team;

use crate::compact::{FIRST_WAVENUMBER, SECOND_WAVENUMBER};
use crate::physics::{FluidModel, ViscosityLaw};
use crate::problem::Problem;
use crate::runge_kutta::squared_reach;
use crate::store::FieldStore;

pub(crate) struct Stability {
    /// Along each axis, one over the spacing at each point. It is zero along an axis that is missing.
    inverses: [Vec<f64>; 3],
    /// The fastest rate of the sponges and the chemistry.
    damping: f64,
}

impl Stability {
    pub fn new(problem: &Problem) -> Self {
        let inverses = [0, 1, 2].map(|axis| {
            let numerator = if axis < problem.dimensions() { 1.0 } else { 0.0 };
            Vec::from_iter(problem.axes[axis].widths.iter().map(|width| numerator / width))
        });
        let sponges = problem.sponges.iter().map(|sponge| sponge.strength).fold(0.0, f64::max);
        let chemistry = match &problem.fluid {
            FluidModel::Gas(_) => 0.0,
            FluidModel::Mixture(mixture) => mixture.table.stiffest_rate(),
        };
        Self { inverses, damping: sponges + chemistry }
    }

    /// Of this rank's points, the greatest square of one over the longest stable step, and its
    /// point. It is NaN where the state is not sound.
    pub fn strictest(
        &self,
        problem: &Problem,
        store: &FieldStore,
        (team, simd): (&Team, SimdLevel),
    ) -> Peak {
        let owned = store.rows.region();
        let start = || (vec![0.0; owned.shape()[0]], 0, Peak::default());
        let search_row = |(rates, highest, peak): &mut (Vec<f64>, u64, Peak), row| {
            let row = owned.row(row);
            let most = simd.vectorise(
                #[inline(always)]
                || {
                    self.squared_rates(problem, store, row, rates);
                    // Numbers that are not negative have the order of their bits, with NaN last.
                    rates.iter().fold(0, |most, rate| most.max(rate.abs().to_bits()))
                },
            );
            if most >= *highest {
                let x = rates.iter().position(|rate| rate.abs().to_bits() == most).unwrap_or(0);
                peak.offer(rates[x], problem.domain.id(row.lo) + x as u64);
                *highest = most.min(f64::INFINITY.to_bits());
            }
        };
        let mut strictest = Peak::default();
        for (.., peak) in team.fold(owned.row_count(), start, search_row) {
            strictest.merge(peak);
        }
        strictest
    }

    #[inline(always)]
    fn squared_rates(&self, problem: &Problem, store: &FieldStore, row: Region, rates: &mut [f64]) {
        let (places, len) = (store.places, rates.len());
        let field = |field: usize| &store.row(field, row)[..len];
        // A momentum that is missing is read as the density, and has no weight.
        let has = |axis: usize| f64::from(u8::from(axis < places.dimensions));
        let [along, across, up] =
            [0, 1, 2].map(|axis| field(if axis < places.dimensions { 1 + axis } else { 0 }));
        let (density, first, weights) = (field(0), field(places.scalar(0)), [has(1), has(2)]);
        let inverses = &self.inverses[0][row.lo[0] as usize..][..len];
        let [per_y, per_z] = [1, 2].map(|axis| self.inverses[axis][row.lo[axis] as usize]);
        // From ρ c², and the greatest coefficient of diffusion times the density.
        let rate = inlined(
            #[inline(always)]
            |x: usize, volume: f64, stiffness: f64, diffusivity: f64| {
                let squares = inverses[x] * inverses[x] + (per_y * per_y + per_z * per_z);
                let carried =
                    (along[x].abs() * inverses[x] + across[x].abs() * per_y + up[x].abs() * per_z)
                        * volume;
                let waves = FIRST_WAVENUMBER * (carried + (stiffness * volume * squares).sqrt());
                let decay = SECOND_WAVENUMBER * diffusivity * volume * squares + self.damping;
                // The root of the density is NaN where that is negative.
                squared_reach(waves, decay) + 0.0 * density[x].sqrt()
            },
        );
        match &problem.fluid {
            FluidModel::Gas(gas) => {
                let most = (gas.gamma / gas.prandtl).max(4.0 / 3.0);
                // All laws in one formula, so that the loop has no choice to make. A power lies below its tangent.
                let (constant, slope, scale, energy) = match gas.viscosity {
                    ViscosityLaw::Constant(constant) => (constant, 0.0, 0.0, 0.0),
                    ViscosityLaw::Sutherland { scale, energy } => (0.0, 0.0, scale, energy),
                    ViscosityLaw::Power { viscosity, energy, exponent } => {
                        (viscosity * (1.0 - exponent), viscosity * exponent / energy, 0.0, 0.0)
                    }
                };
                let varying = ViscosityLaw::Sutherland { scale, energy };
                for x in 0..len {
                    let volume = 1.0 / density[x];
                    let squares = along[x] * along[x]
                        + weights[0] * across[x] * across[x]
                        + weights[1] * up[x] * up[x];
                    let internal = first[x] - 0.5 * squares * volume;
                    rates[x] = rate(
                        x,
                        volume,
                        gas.gamma * (gas.gamma - 1.0) * internal,
                        most * (constant
                            + slope * (internal * volume)
                            + varying.at(internal * volume)),
                    );
                }
            }
            FluidModel::Mixture(mixture) => {
                let [pressure, viscosity, diffusivity] =
                    [0, 1, 2].map(|nth| field(places.properties().start + nth));
                let second = field(places.scalar(1));
                for x in 0..len {
                    // The table hides a scalar that is not finite, and this shows it.
                    let poison = 0.0 * (first[x] + second[x]);
                    let most = diffusivity[x].max(4.0 / 3.0 * viscosity[x]);
                    rates[x] =
                        rate(x, 1.0 / density[x], mixture.stiffness + pressure[x], most) + poison;
                }
            }
        }
    }
}

/// Only a closure that is an argument may have an attribute.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}
