//! What a check finds: a blow-up, or the flow's results.

use haloflux_core::Result;
use haloflux_core::reduce::Peak;
use haloflux_core::space::{dot, scaled};
use haloflux_run::Diagnostics;
use haloflux_run::steady::{Momenta, flow_imbalance};

use super::Lbm;
use super::description::{Symptom, blow_up, measures_permeability};
use super::patch::{PatchFlow, fluid_volume};
use crate::config::Precision;
use crate::diagnostics::{GlobalSums, Loads, RowFlow, Throughput};
use crate::model::FLUID;
use crate::model::stencil::SOUND_SPEED;
use crate::stepper::PopulationSet;

const SQUARE_METRES_PER_MILLIDARCY: f64 = 9.869_233e-16;
/// However loose the tolerance, a steady flow loses less than this share between its openings.
const MOST_IMBALANCE: f64 = 5e-5;
/// The imbalance that rounding alone can leave, in `f32` and in `f64`.
const ROUNDING: [f64; 2] = [1e-5, 1e-12];
/// A flow through the openings counts as at least this share of what the fastest cell would pass.
const LEAST_THROUGHPUT: f64 = 0.01;
/// In cells per step. Far slower flows are what rounding leaves of rest.
const AT_REST: f64 = 1e-11;

impl Lbm<'_> {
    /// Collective. For each patch.
    fn global_sums(&self, set: PopulationSet) -> Result<Vec<GlobalSums>> {
        self.patches
            .iter()
            .map(|patch| GlobalSums::take(&self.context, &patch.grid, patch.flow(), set))
            .collect()
    }

    /// Over all patches, in cells of level 0.
    fn total(&self, of_patches: &[GlobalSums]) -> GlobalSums {
        let finer = of_patches.iter().zip(&self.patches).skip(1);
        finer.fold(of_patches[0], |total, (own, patch)| total.joined(own, patch.volume()))
    }

    /// Collective.
    pub(super) fn measure(&mut self) -> Result<Diagnostics> {
        let mut values = self.measure_flow()?;
        if let Some(carrier) = &mut self.carrier {
            values.extend(carrier.measure(&self.context, &self.patches)?.0);
        }
        Ok(values)
    }

    /// Collective.
    pub(super) fn measure_flow(&mut self) -> Result<Diagnostics> {
        let of_patches = self.global_sums(PopulationSet::Incoming)?;
        self.require_sound(&of_patches)?;
        let (sums, root @ PatchFlow { problem, fluid, geometry, .. }) =
            (self.total(&of_patches), &self.patches[0]);
        let (units, volume) = (&problem.units, fluid_volume(&self.patches));
        let mean = |total: f64| total / volume;
        let fastest_patch = of_patches.iter().position(|own| own.fastest == sums.fastest);
        self.fastest = (sums.fastest.0, sums.fastest.1, fastest_patch.unwrap_or(0));
        self.pressures = [sums.excess_mass / 3.0, sums.kinetic_energy].map(mean);
        let mut values = self.loads.as_ref().map(Loads::latest).unwrap_or_default();
        self.outflows.clear();
        for openings in &self.openings {
            let state = (root.flow(), root.lattice.boundaries(), root.step);
            let parts = Throughput::of(self.context.comm, problem, openings, state)?;
            parts.iter().for_each(|part| values.extend(part.results(problem).0));
            self.outflows.push(parts[0].outflow);
        }
        for cap in self.caps.iter().enumerate() {
            let whole = Throughput::of_cap(
                self.context.comm,
                problem,
                cap,
                (root.flow(), root.lattice.boundaries(), root.step),
            )?;
            values.extend(whole.results(problem).0);
            self.outflows.push(whole.outflow);
        }
        values.extend([
            ("mean_density", units.density * (1.0 + mean(sums.excess_mass))),
            ("kinetic_energy", units.pressure() * mean(sums.kinetic_energy)),
            ("max_speed", units.speed() * sums.fastest.0),
        ]);
        let names = ["mean_velocity_x", "mean_velocity_y", "mean_velocity_z"];
        let velocity = sums.velocity.map(|total| units.speed() * mean(total));
        values.extend(names.into_iter().zip(velocity).take(units.dimensions));
        if measures_permeability(problem, fluid, geometry) {
            let ratio = problem.ratio as f64;
            let in_cells = self.permeability(&sums)? * (ratio * ratio);
            values.extend([("permeability_cells2", in_cells)]);
            if let Some(in_metres) =
                problem.cell_size.map(|edge| in_cells * (edge / ratio) * (edge / ratio))
            {
                values.extend([
                    ("permeability_m2", in_metres),
                    ("permeability_md", in_metres / SQUARE_METRES_PER_MILLIDARCY),
                ]);
            }
        }
        Ok(values)
    }

    /// Collective. Nothing, unless they are watched.
    pub(super) fn momenta(&self) -> Result<Diagnostics> {
        if !self.description.watched.iter().flatten().any(|name| name == Momenta::NAMES[0]) {
            return Ok(Diagnostics::default());
        }
        let (mut momenta, mut read) = (Momenta::new(self.problem().extent()), RowFlow::default());
        for patch in &self.patches {
            for row in patch.grid.chunk().cells.rows() {
                patch.flow().read_row(PopulationSet::Incoming, row, &mut read);
                for (x, cell) in
                    row.indices().enumerate().filter(|own| patch.geometry.solid[own.1] == FLUID)
                {
                    let momentum = [0, 1, 2].map(|axis| patch.volume() * read.velocity[axis][x]);
                    momenta
                        .add(scaled(patch.problem.units.center_of(cell), patch.edge()), momentum);
                }
            }
        }
        momenta.totals(self.context.comm)
    }

    /// An objection to steadiness, if the last check found more fluid entering than leaving, or less.
    pub(super) fn imbalance(&self, tolerance: f64) -> Option<String> {
        let patches = self.openings.iter().flat_map(|side| &side.patches);
        let narrowest = patches
            .map(|patch| patch.cell_count())
            .chain(self.problem().bodies.caps.iter().map(|cap| cap.area))
            .reduce(f64::min)?;
        let least = AT_REST.max(LEAST_THROUGHPUT * self.fastest.0) * narrowest;
        let rounding = ROUNDING[usize::from(self.config.precision == Precision::F64)];
        let outflows = self.outflows.iter().copied().chain([least, -least]);
        flow_imbalance(outflows, tolerance.clamp(rounding, MOST_IMBALANCE))
    }

    /// Collective. Fails if a step has met a meaningless density, or the flow is unsound now.
    fn require_sound(&self, sums: &[GlobalSums]) -> Result<()> {
        let mut faults = Vec::new();
        for (patch, sums) in self.patches.iter().zip(sums) {
            let (domain, mut earliest) = (&patch.problem.domain, Peak::default());
            if let Some((step, cell)) = patch.first_unsound {
                earliest.offer(-(step as f64), domain.id(cell));
            }
            let (step, cell, symptom) = match (earliest.global(self.context.comm)?, sums.fastest) {
                (Some((negated_step, id)), _) => {
                    (-negated_step as u64, domain.index_of(id), Symptom::Density)
                }
                (None, (speed, cell)) if speed.is_nan() => (patch.step, cell, Symptom::Density),
                (None, (speed, cell)) if speed >= SOUND_SPEED => {
                    (patch.step, cell, Symptom::Speed(speed))
                }
                (None, _) => continue,
            };
            faults.push((
                step * patch.problem.ratio as u64,
                step >> patch.problem.level,
                patch,
                cell,
                symptom,
            ));
        }
        faults.into_iter().min_by_key(|fault| fault.0).map_or(
            Ok(()),
            |(_, step, patch, cell, symptom)| {
                Err(blow_up(&patch.problem, &patch.fluid, &patch.geometry, step, cell, symptom))
            },
        )
    }

    /// Collective. Darcy's k = viscosity * velocity / force, in cells squared. The velocity is the
    /// mean over the whole box, and over two steps, because momentum in dead ends can flip with
    /// every step for ever.
    fn permeability(&self, now: &GlobalSums) -> Result<f64> {
        let PatchFlow { problem, fluid, step, .. } = &self.patches[0];
        // What crosses between levels is no longer there to be read.
        let before = match *step == 0 || self.patches.len() > 1 {
            true => *now,
            false => self.global_sums(PopulationSet::LastOutgoing)?[0],
        };
        let force = fluid.force;
        let velocity = |axis: usize| 0.5 * (now.velocity[axis] + before.velocity[axis]);
        let work: f64 = (0..3).map(|axis| velocity(axis) * force[axis]).sum();
        let cells = problem.domain.region().len() as f64;
        Ok(fluid.viscosity() * work / (dot(force, force) * cells))
    }
}
