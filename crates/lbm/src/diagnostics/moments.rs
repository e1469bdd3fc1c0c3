//! Between populations and the flow that they stand for, in `f64` and outside the hot loop.

use haloflux_core::grid::{Field, Region};
use haloflux_core::simd::SimdLevel;

use crate::flags::Cuts;
use crate::model::FLUID;
use crate::model::StencilKind;
use crate::stepper::{PopulationSet, Populations, spread};

/// All that is needed to read the flow, on any thread.
#[derive(Clone, Copy)]
pub(crate) struct FlowReader<'a> {
    pub populations: &'a dyn Populations,
    pub solid: &'a Field<u8>,
    pub cuts: &'a Cuts,
    pub stencil: StencilKind,
    pub force: [f64; 3],
    pub buoyancy: Option<Buoyancy<'a>>,
    pub simd: SimdLevel,
}

/// The part of the force that differs from cell to cell: `lift` × (a component of a field, less `neutral`).
#[derive(Clone, Copy)]
pub(crate) struct Buoyancy<'a> {
    pub temperatures: (&'a Field<f64>, usize),
    pub neutral: f64,
    pub lift: [f64; 3],
}

/// The flow along one row. What it holds for solid cells means nothing.
#[derive(Default)]
pub(crate) struct RowFlow {
    /// The density less 1.
    pub excess: Vec<f64>,
    pub velocity: [Vec<f64>; 3],
    population: Vec<f64>,
}

impl FlowReader<'_> {
    pub fn has_fluid(&self, row: Region) -> bool {
        self.solid.row(0, row).contains(&FLUID)
    }

    /// The density, and the velocity, the sum of c f plus F / 2, before the collision of that `set`.
    pub fn read_row(&self, set: PopulationSet, row: Region, flow: &mut RowFlow) {
        self.simd.vectorise(
            #[inline(always)]
            || self.sum_moments(set, row, flow),
        );
    }

    #[inline(always)]
    fn sum_moments(&self, stage: PopulationSet, row: Region, flow: &mut RowFlow) {
        let RowFlow { excess, velocity, population } = flow;
        for values in velocity.iter_mut().chain([&mut *excess, &mut *population]) {
            values.clear();
            values.resize(row.len(), 0.0);
        }
        let mut packed = 0;
        for (q, c) in self.stencil.velocities().iter().enumerate() {
            packed = self.populations.read_packed(self.solid, stage, q, row, population);
            add_times(excess, 1.0, &population[..packed]);
            for axis in (0..3).filter(|&axis| c[axis] != 0) {
                add_times(&mut velocity[axis], c[axis] as f64, &population[..packed]);
            }
        }
        // Outgoing populations are stored reversed, and their momentum j + F has the whole force.
        let sign = if stage == PopulationSet::Incoming { 1.0 } else { -1.0 };
        for (momenta, force) in velocity.iter_mut().zip(self.force) {
            momenta[..packed].iter_mut().for_each(|along| *along = sign * (*along + 0.5 * force));
        }
        velocity
            .iter_mut()
            .chain([excess])
            .for_each(|values| spread(packed, self.solid.row(0, row), values));
        let Some(Buoyancy { temperatures: (field, component), neutral, lift }) = self.buoyancy
        else {
            return;
        };
        for (velocity, lift) in velocity.iter_mut().zip(lift) {
            let cells = velocity.iter_mut().zip(field.row(component, row));
            cells.for_each(|(along, temperature)| {
                *along += 0.5 * sign * lift * (temperature - neutral)
            });
        }
    }
}

#[inline(always)]
fn add_times(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}
