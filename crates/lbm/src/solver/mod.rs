//! The solver as the run loop sees it.

mod fields;
mod resume;

use haloflux_core::grid::{FieldShape, Grid, Index, Region};
use haloflux_core::reduce::{Peak, StateHash};
use haloflux_core::simd::Real;
use haloflux_core::{Error, Result, Timings, timed};
use haloflux_io::View;
use haloflux_run::{Context, Description, Diagnostics, Solver};

use crate::averages::Sums;
use crate::boundary::Leak;
use crate::description::{
    Built, Sighting, Symptom, blow_up, describe, doubts, measures_permeability, storage_fact,
};
use crate::forces::Loads;
use crate::geometry::{Geometry, Openings, spanning_cells};
use crate::gradients::Rims;
use crate::lattice::{InPlace, Lattice, Stage};
use crate::model::{Fluid, Problem};
use crate::moments::Flow;
use crate::storage::{Medium, Site};
use crate::survey::{Survey, state_hash};
use crate::throughput::throughput;
use crate::values::SOUND_SPEED;
use crate::{LbmConfig, Precision, StencilKind};

const SQUARE_METRES_PER_MILLIDARCY: f64 = 9.869_233e-16;

/// A lattice Boltzmann simulation. [`Solver`] advances and measures it.
pub struct Lbm<'a> {
    context: Context<'a>,
    grid: Grid,
    problem: Problem,
    fluid: Fluid,
    geometry: Geometry,
    lattice: Box<dyn Lattice>,
    description: Description,
    openings: Vec<Openings>,
    loads: Option<Loads>,
    averages: Option<Sums>,
    leak: Option<Leak>,
    /// Empty unless the fields have been prepared at this step.
    rims: Rims,
    /// In sampling forces and averages.
    sampling_times: Timings,
    precision: Precision,
    step: u64,
    /// The step and cell at which this rank first met a meaningless density.
    first_unsound: Option<(u64, Index)>,
    last_sound: Sighting,
}

impl<'a> Lbm<'a> {
    /// Collective. Checks the config, and sets the flow up at step 0.
    pub fn new(config: &LbmConfig, context: &Context<'a>) -> Result<Self> {
        match config.precision {
            Precision::F32 => Self::with_precision::<f32>(config, context),
            Precision::F64 => Self::with_precision::<f64>(config, context),
        }
    }

    fn with_precision<T: Real>(config: &LbmConfig, context: &Context<'a>) -> Result<Self> {
        let mut problem = context.comm.agree(Problem::new(config, &context.inputs))?;
        let mut grid = context.grid(problem.domain)?;
        let medium = Medium::of(config, context, &problem)?;
        if !medium.is_sparse {
            // A size that cannot fit is refused before any memory is touched.
            context.comm.agree(grid.field::<T>(
                "populations",
                FieldShape::vector(problem.stencil.velocities().len()).ghosts(1),
            ))?;
        }
        let mut geometry = Geometry::new(context, &grid, &problem)?;
        if medium.is_sparse {
            let balanced = geometry.balance(context.comm, &grid)?;
            if balanced != *grid.decomposition() {
                grid = Grid::of_rank(balanced, context.comm.rank())
                    .with_diagonals(context.tuning.diagonals);
                geometry = Geometry::new(context, &grid, &problem)?;
            }
        }
        let spanning = config.darcy_flow.map(|axis| match spanning_cells(context.comm, &grid, &geometry.solid, axis)? {
            0 => Err(Error::setting("darcy_flow", format!(
                "the sample does not percolate along {axis}: no path through the faces of pore cells joins its two ends, so its permeability is zero. Its porosity is {:.4}; check the pore value and the axis",
                geometry.fluid_cells as f64 / problem.domain.region().len() as f64,
            ))),
            _ if geometry.wetted_faces == 0 => Err(Error::setting("darcy_flow", "no solid or wall holds the flow back")),
            cells => Ok(cells),
        });
        let (spanning, fluid) = (spanning.transpose()?, problem.fluid(&geometry));
        let surfaces = geometry.surfaces(context.comm, &problem)?;
        let loads = problem
            .sampling
            .as_ref()
            .map(|sampling| Loads::new(context.comm, &problem, sampling, &geometry.solid))
            .transpose()?;
        let site =
            Site { context, grid: &grid, problem: &problem, fluid: &fluid, solid: &geometry.solid };
        let lattice = Box::new(InPlace::<T>::new(site, &surfaces, medium)?);
        let mut description = describe(
            config,
            Built {
                problem: &problem,
                fluid: &fluid,
                geometry: &geometry,
                surfaces: &surfaces,
                loads: loads.as_ref(),
                spanning_cells: spanning,
            },
        );
        description.facts.push(storage_fact(medium, lattice.steps_at_once()));
        let leaking_links = context.comm.total(
            surfaces.links.len() as u64
                * u64::from(problem.bodies.are_curved && !problem.has_openings()),
        )?;
        problem.bodies.release();
        let mut flow = Self {
            leak: None,
            averages: problem.averages.map(|schedule| Sums::new(schedule, grid.chunk().cells)),
            lattice,
            description,
            context: context.clone(),
            grid,
            problem,
            fluid,
            geometry,
            openings: surfaces.openings,
            loads,
            rims: Rims::default(),
            sampling_times: Timings::default(),
            precision: config.precision,
            step: 0,
            first_unsound: None,
            last_sound: Sighting::default(),
        };
        if leaking_links > 0 {
            flow.leak = Some(Leak::new(flow.excess_mass()?, leaking_links));
        }
        Ok(flow)
    }

    /// The stencil in use.
    pub fn stencil(&self) -> StencilKind {
        self.problem.stencil
    }

    /// The population `q` before collision, less its weight, along an owned row. Solid cells get
    /// zero. These are the values that the state hash sees.
    pub fn read_populations(&self, q: usize, row: Region, values: &mut [f64]) {
        self.lattice.populations().read_row(&self.geometry.solid, Stage::Incoming, q, row, values);
    }

    fn flow(&self) -> Flow<'_> {
        let (populations, solid) = (self.lattice.populations(), &self.geometry.solid);
        Flow {
            populations,
            solid,
            stencil: self.problem.stencil,
            force: self.fluid.force,
            simd: self.context.tuning.simd,
        }
    }

    /// Collective. Makes at most [`steps_at_once`](Solver::steps_at_once), and samples their forces.
    fn advance_block(&mut self, steps: u64) -> Result<()> {
        let boundaries = self.lattice.boundaries_mut();
        (boundaries.first_step, boundaries.source) =
            (self.step, self.leak.as_ref().map_or(0.0, Leak::source));
        let unsound = self.lattice.advance(&self.geometry.solid, steps as usize)?;
        self.first_unsound =
            self.first_unsound.or(unsound.map(|(step, cell)| (self.step + step as u64, cell)));
        if let Some(loads) = &mut self.loads {
            let walls = &self.lattice.boundaries().walls;
            timed(&mut self.sampling_times.reduce, || {
                (0..steps).try_for_each(|nth| {
                    walls.add_loads(
                        self.context.comm,
                        self.step + nth,
                        nth as usize,
                        &mut loads.samples,
                    )
                })
            })?;
        }
        self.step += steps;
        Ok(())
    }

    /// Collective.
    fn excess_mass(&self) -> Result<f64> {
        Ok(Survey::take(&self.context, &self.grid, self.flow(), Stage::Incoming)?.excess_mass)
    }

    fn add_to_averages(&mut self) {
        let (mut sums, mut time) = (self.averages.take(), self.sampling_times.compute);
        timed(&mut time, || {
            sums.iter_mut().for_each(|sums| sums.add(&self.context.team, self.flow()))
        });
        (self.averages, self.sampling_times.compute) = (sums, time);
    }

    /// Collective. Fails if a step has met a meaningless density, or the flow is unsound now.
    fn require_sound(&self, survey: &Survey) -> Result<()> {
        let (domain, mut earliest) = (&self.problem.domain, Peak::default());
        if let Some((step, cell)) = self.first_unsound {
            earliest.offer(-(step as f64), domain.id(cell));
        }
        let (step, cell, symptom) = match (earliest.global(self.context.comm)?, survey.fastest) {
            (Some((negated_step, id)), _) => {
                (-negated_step as u64, domain.index_of(id), Symptom::Density)
            }
            (None, (speed, cell)) if speed.is_nan() => (self.step, cell, Symptom::Density),
            (None, (speed, cell)) if speed >= SOUND_SPEED => {
                (self.step, cell, Symptom::Speed(speed))
            }
            (None, _) => return Ok(()),
        };
        Err(blow_up(&self.problem, &self.fluid, &self.geometry, step, cell, symptom))
    }

    /// Collective. Darcy's k = viscosity * velocity / force, in cells squared. The velocity is the
    /// mean over the whole box, and over two steps, because momentum in dead ends can flip with
    /// every step for ever.
    fn permeability(&self, now: &Survey) -> Result<f64> {
        let before = match self.step {
            0 => *now,
            _ => Survey::take(&self.context, &self.grid, self.flow(), Stage::LastOutgoing)?,
        };
        let force = self.fluid.force;
        let work: f64 = (0..3)
            .map(|axis| 0.5 * (now.velocity[axis] + before.velocity[axis]) * force[axis])
            .sum();
        let squared_force: f64 = force.iter().map(|force| force * force).sum();
        Ok(self.fluid.viscosity() * work
            / (squared_force * self.problem.domain.region().len() as f64))
    }
}

impl Solver for Lbm<'_> {
    fn view(&self) -> View<'_> {
        View::Grid(self)
    }

    fn description(&self) -> &Description {
        &self.description
    }

    fn step(&self) -> u64 {
        self.step
    }

    fn time(&self) -> f64 {
        self.step as f64 * self.problem.units.step
    }

    fn steps_left(&self) -> Option<u64> {
        self.problem.last_step.map(|last| last.saturating_sub(self.step))
    }

    fn steps_at_once(&self) -> u64 {
        self.lattice.steps_at_once() as u64
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        let end = self.step.saturating_add(steps.min(self.steps_left().unwrap_or(steps)));
        while self.step < end {
            let until_average = self
                .problem
                .averages
                .map_or(u64::MAX, |schedule| schedule.steps_until_next(self.step));
            let until_weighing = self.leak.map_or(u64::MAX, |_| Leak::steps_until_due(self.step));
            let block =
                (end - self.step).min(until_average).min(until_weighing).min(self.steps_at_once());
            self.rims = Rims::default();
            self.advance_block(block)?;
            if block == until_average {
                self.add_to_averages();
            }
            if block == until_weighing {
                let mass = self.excess_mass()?;
                self.leak.iter_mut().for_each(|leak| leak.measured(mass));
            }
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        let survey = Survey::take(&self.context, &self.grid, self.flow(), Stage::Incoming)?;
        self.require_sound(&survey)?;

        let (units, mean) =
            (&self.problem.units, |total: f64| total / self.geometry.fluid_cells as f64);
        self.last_sound = Sighting { fastest: survey.fastest, excess: mean(survey.excess_mass) };
        let mut values = self.loads.as_ref().map(Loads::latest).unwrap_or_default();
        for openings in &self.openings {
            values.extend(throughput(self.context.comm, &self.problem, openings, self.flow())?.0);
        }
        values.extend([
            ("mean_density", units.density * (1.0 + mean(survey.excess_mass))),
            ("kinetic_energy", units.pressure() * mean(survey.kinetic_energy)),
            ("max_speed", units.speed() * survey.fastest.0),
        ]);
        let names = ["mean_velocity_x", "mean_velocity_y", "mean_velocity_z"];
        values.extend(
            names
                .into_iter()
                .zip(survey.velocity.map(|total| units.speed() * mean(total)))
                .take(units.dimensions),
        );
        if measures_permeability(&self.problem, &self.fluid, &self.geometry) {
            let in_cells = self.permeability(&survey)?;
            values.extend([("permeability_cells2", in_cells)]);
            if let Some(in_metres) = self.problem.cell_size.map(|edge| in_cells * edge * edge) {
                values.extend([
                    ("permeability_m2", in_metres),
                    ("permeability_md", in_metres / SQUARE_METRES_PER_MILLIDARCY),
                ]);
            }
        }
        Ok(values)
    }

    fn statistics(&self) -> Diagnostics {
        self.loads.as_ref().map(Loads::statistics).unwrap_or_default()
    }

    fn doubts(&self) -> Vec<String> {
        doubts(&self.problem, self.last_sound)
    }

    fn prepare_fields(&mut self) -> Result<()> {
        self.rims = Rims::fetch(self.context.comm, &self.grid, self.flow())?;
        Ok(())
    }

    fn take_report(&mut self) -> String {
        self.loads.as_mut().map(Loads::take_lines).unwrap_or_default()
    }

    fn state_hash(&self) -> Result<StateHash> {
        state_hash(&self.context, &self.grid, self.flow())
    }

    fn timings(&self) -> Timings {
        self.lattice.timings() + self.sampling_times
    }
}
