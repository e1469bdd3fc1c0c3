//! Sums and a hash over the whole gas. Their bits do not depend on ranks or threads.

use haloflux_core::Result;
use haloflux_core::grid::{Region, Staggering};
use haloflux_core::reduce::{ExactSum, StateHash};
use haloflux_run::{Context, Diagnostics};

use crate::problem::Problem;
use crate::state::{DENSITY, ENERGY, HydroState};

/// Sums over all cells. They are per unit depth in 2D, and per unit area in 1D.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// Of the domain.
    pub volume: f64,
    /// The sum of ρV.
    pub mass: f64,
    /// The mean of the pressure over the volume.
    pub pressure: f64,
    /// The sum of ρVe.
    pub internal_energy: f64,
    /// The sum of ρV/2 times the mean of the squared speeds of the cell's nodes.
    pub kinetic_energy: f64,
}

impl Totals {
    /// Collective.
    pub(crate) fn of(context: &Context, problem: &Problem, state: &HydroState) -> Result<Self> {
        let (cells, simd) = (state.cells.layout().owned(), context.tuning.simd);
        let start = || (<[ExactSum; 3]>::default(), vec![0.0; cells.shape()[0]]);
        let add_row = |(sums, terms): &mut ([ExactSum; 3], Vec<f64>), number| {
            let [mass, internal, kinetic] = sums;
            let row = cells.row(number);
            let density = state.cells.row(DENSITY, row);
            mass.add_all(simd, density);
            simd.vectorise(
                #[inline(always)]
                || multiply(density, state.cells.row(ENERGY, row), terms),
            );
            internal.add_all(simd, terms);
            simd.vectorise(
                #[inline(always)]
                || kinetic_energy(state, row, terms),
            );
            kinetic.add_all(simd, terms);
        };
        let mut sums = <[ExactSum; 3]>::default();
        for (part, _) in context.team.fold(cells.row_count(), start, add_row) {
            sums.iter_mut().zip(part).for_each(|(sum, part)| sum.merge(part));
        }
        let cell = problem.mesh.cell_volume();
        let [mass, internal_energy, kinetic_energy] =
            ExactSum::totals(sums, context.comm)?.map(|sum| sum * cell);
        let volume = cell * problem.domain.region().len() as f64;
        let pressure = (problem.gamma - 1.0) * internal_energy / volume;
        Ok(Self { volume, mass, pressure, internal_energy, kinetic_energy })
    }

    /// With the mean density and the total energy, in the order of CloverLeaf's columns.
    pub(crate) fn diagnostics(&self) -> Diagnostics {
        Diagnostics::from_iter([
            ("volume", self.volume),
            ("mass", self.mass),
            ("density", self.mass / self.volume),
            ("pressure", self.pressure),
            ("internal_energy", self.internal_energy),
            ("kinetic_energy", self.kinetic_energy),
            ("total_energy", self.internal_energy + self.kinetic_energy),
        ])
    }
}

#[inline(always)]
fn multiply(left: &[f64], right: &[f64], products: &mut [f64]) {
    for ((product, left), right) in products.iter_mut().zip(left).zip(right) {
        *product = left * right;
    }
}

/// Per volume.
#[inline(always)]
fn kinetic_energy(state: &HydroState, row: Region, terms: &mut [f64]) {
    let cells = terms.len();
    let nodes = |axis, dy| {
        &state.nodes.row(axis, row.shift([0, dy, 0]).with_range(0, row.lo[0]..row.hi[0] + 1))
            [..cells + 1]
    };
    let (density, [u0, u1, v0, v1]) = (
        &state.cells.row(DENSITY, row)[..cells],
        [nodes(0, 0), nodes(0, 1), nodes(1, 0), nodes(1, 1)],
    );
    for x in 0..cells {
        let side = |x: usize| (u0[x] * u0[x] + v0[x] * v0[x]) + (u1[x] * u1[x] + v1[x] * v1[x]);
        terms[x] = 0.125 * density[x] * (side(x) + side(x + 1));
    }
}

/// Collective.
pub(crate) fn state_hash(
    context: &Context,
    problem: &Problem,
    state: &HydroState,
) -> Result<StateHash> {
    let mut hash = StateHash::default();
    let domains = [problem.domain, problem.domain.staggered(Staggering::Node)];
    for (part, (field, domain)) in state.parts().into_iter().zip(domains).enumerate() {
        let owned = field.layout().owned();
        let parts = context.team.fold(owned.row_count(), StateHash::default, |hash, number| {
            let row = owned.row(number);
            for component in 0..2 {
                let values = (domain.id(row.lo)..).zip(field.row(component, row));
                values.for_each(|(id, &value)| {
                    hash.add(4 * id + (2 * part + component) as u64, value)
                });
            }
        });
        parts.for_each(|part| hash.merge(part));
    }
    hash.global(context.comm)
}
