//! Sums and a hash over the whole gas. Their bits do not depend on ranks or threads.

use haloflux_core::Result;
use haloflux_core::grid::{Region, Staggering};
use haloflux_core::reduce::{ExactSum, StateHash};
use haloflux_core::space::dot;
use haloflux_run::{Context, Diagnostics};

use crate::problem::Problem;
use crate::state::{DENSITY, ENERGY, HydroState};

/// Sums over all cells. They are per unit of length along any straight axis that the problem lacks.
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
    /// With gravity g, the sum of −ρV g·x.
    pub potential_energy: Option<f64>,
}

impl Totals {
    /// Collective.
    pub(crate) fn of(context: &Context, problem: &Problem, state: &HydroState) -> Result<Self> {
        let (cells, simd, mesh) =
            (state.cells.layout().owned(), context.tuning.simd, &problem.mesh);
        let (width, has_gravity) = (cells.shape()[0], problem.gravity != [0.0; 3]);
        let volumes = Vec::from_iter(cells.range(0).map(|column| mesh.relative_volume(column)));
        let start = || (<[ExactSum; 4]>::default(), [(); 3].map(|()| vec![0.0; width + 1]));
        let add_row = |(sums, [masses, squares, terms]): &mut ([ExactSum; 4], [Vec<f64>; 3]),
                       number| {
            let ([mass, internal, kinetic, potential], row) = (sums, cells.row(number));
            let (masses, terms) = (&mut masses[..width], &mut terms[..width]);
            simd.vectorise(
                #[inline(always)]
                || {
                    multiply(state.cells.row(DENSITY, row), &volumes, masses);
                    multiply(masses, state.cells.row(ENERGY, row), terms);
                },
            );
            mass.add_all(simd, masses);
            internal.add_all(simd, terms);
            simd.vectorise(
                #[inline(always)]
                || kinetic_energy(state, row, masses, squares, terms),
            );
            kinetic.add_all(simd, terms);
            for (cell, mass) in row.indices().zip(masses).take(if has_gravity { width } else { 0 })
            {
                potential.add(-*mass * dot(problem.gravity, mesh.position(cell)));
            }
        };
        let mut sums = <[ExactSum; 4]>::default();
        for (part, _) in context.team.fold(cells.row_count(), start, add_row) {
            sums.iter_mut().zip(part).for_each(|(sum, part)| sum.merge(part));
        }
        let (unit, whole) = (mesh.unit_volume(), problem.domain.region());
        let [mass, internal_energy, kinetic_energy, potential_energy] =
            ExactSum::totals(sums, context.comm)?.map(|sum| sum * unit);
        let volume =
            unit * (mesh.relative_volume_of_row(whole.shape()[0]) * whole.row_count() as f64);
        let pressure = (problem.gamma - 1.0) * internal_energy / volume;
        let potential_energy = has_gravity.then_some(potential_energy);
        Ok(Self { volume, mass, pressure, internal_energy, kinetic_energy, potential_energy })
    }

    /// With the mean density and the total energy, in the order of CloverLeaf's columns.
    pub(crate) fn diagnostics(&self) -> Diagnostics {
        let total = self.internal_energy + self.kinetic_energy;
        let mut all = Diagnostics::from_iter([
            ("volume", self.volume),
            ("mass", self.mass),
            ("density", self.mass / self.volume),
            ("pressure", self.pressure),
            ("internal_energy", self.internal_energy),
            ("kinetic_energy", self.kinetic_energy),
        ]);
        all.extend(self.potential_energy.map(|own| ("potential_energy", own)));
        all.extend([("total_energy", self.potential_energy.map_or(total, |own| total + own))]);
        all
    }
}

#[inline(always)]
fn multiply(left: &[f64], right: &[f64], products: &mut [f64]) {
    for ((product, left), right) in products.iter_mut().zip(left).zip(right) {
        *product = left * right;
    }
}

/// Puts each cell's kinetic energy into `terms`. `squares` has room for a row of nodes.
#[inline(always)]
fn kinetic_energy(
    state: &HydroState,
    row: Region,
    masses: &[f64],
    squares: &mut [f64],
    terms: &mut [f64],
) {
    let (axes, mut nodes) = (state.nodes.layout().components(), row);
    (0..axes).for_each(|axis| nodes.hi[axis] += 1);
    squares.fill(0.0);
    for line in nodes.rows() {
        for axis in 0..axes {
            for (sum, speed) in squares.iter_mut().zip(state.nodes.row(axis, line)) {
                *sum += speed * speed;
            }
        }
    }
    let share = 0.5 / f64::from(1 << axes);
    for (((term, mass), low), high) in
        terms.iter_mut().zip(masses).zip(&*squares).zip(&squares[1..])
    {
        *term = share * mass * (low + high);
    }
}

/// Collective.
pub(crate) fn state_hash(
    context: &Context,
    problem: &Problem,
    state: &HydroState,
) -> Result<StateHash> {
    let mut hash = StateHash::default();
    let count = 2 + problem.mesh.axes() as u64;
    let domains = [problem.domain, problem.domain.staggered(Staggering::Node)];
    for (part, (field, domain)) in state.parts().into_iter().zip(domains).enumerate() {
        let owned = field.layout().owned();
        let parts = context.team.fold(owned.row_count(), StateHash::default, |hash, number| {
            let row = owned.row(number);
            for component in 0..field.layout().components() {
                let values = (domain.id(row.lo)..).zip(field.row(component, row));
                values.for_each(|(id, &value)| {
                    hash.add(count * id + (2 * part + component) as u64, value)
                });
            }
        });
        parts.for_each(|part| hash.merge(part));
    }
    hash.global(context.comm)
}
