use haloflux_core::grid::{FieldShape, Grid, Index, Region};
use haloflux_core::reduce::{Peak, StateHash};
use haloflux_core::simd::Real;
use haloflux_core::{Error, Result, Timings};
use haloflux_io::checkpoint::{Contents, Element, Resumable, StateArray};
use haloflux_io::{FieldInfo, FieldKind, GridFields, Placement};
use haloflux_run::{Context, Description, Diagnostics, Solver};

use crate::description::{Symptom, blow_up, describe, measures_permeability, storage_fact};
use crate::geometry::{FLUID, Geometry, spanning_cells};
use crate::lattice::{InPlace, Lattice, Stage};
use crate::model::{Fluid, Problem, SOUND_SPEED};
use crate::moments::{Flow, RowFlow};
use crate::storage::{Medium, Site};
use crate::survey::{Survey, state_hash};
use crate::{LbmConfig, Precision, StencilKind};

const SQUARE_METRES_PER_MILLIDARCY: f64 = 9.869_233e-16;

pub(crate) static FIELDS: [FieldInfo; 4] = [
    FieldInfo { name: "velocity", unit: "cells/step", kind: FieldKind::Vector },
    FieldInfo { name: "density", unit: "lattice units", kind: FieldKind::Scalar },
    FieldInfo { name: "pressure", unit: "lattice units", kind: FieldKind::Scalar },
    FieldInfo { name: "solid", unit: "", kind: FieldKind::Mask },
];

/// A lattice Boltzmann simulation. [`Solver`] advances and measures it.
pub struct Lbm<'a> {
    context: Context<'a>,
    grid: Grid,
    problem: Problem,
    fluid: Fluid,
    geometry: Geometry,
    lattice: Box<dyn Lattice>,
    description: Description,
    cell_size: Option<f64>,
    precision: Precision,
    step: u64,
    /// The step and cell at which this rank first met a meaningless density.
    first_unsound: Option<(u64, Index)>,
}

pub(crate) fn placement(cell_size: Option<f64>) -> Placement {
    let (edge, unit) = cell_size.map_or((1.0, "cells"), |edge| (edge, "m"));
    Placement { origin: [0.0; 3], spacing: [edge; 3], unit }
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
        let problem = Problem::new(config)?;
        let mut grid = context.grid(problem.domain)?;
        Geometry::check(context, &problem.domain, &config.solids)?;
        let medium = Medium::of(config, context, &problem.domain)?;
        if !medium.is_sparse {
            // A size that cannot fit is refused before any memory is touched.
            context.comm.agree(
                grid.field::<T>(FieldShape::vector(problem.stencil.velocities().len()).ghosts(1)),
            )?;
        }
        let mut geometry = Geometry::new(context, &grid, &config.solids)?;
        if medium.is_sparse {
            let balanced = geometry.balance(context.comm, &grid)?;
            if balanced != *grid.decomposition() {
                grid = Grid::of_rank(balanced, context.comm.rank())
                    .with_diagonals(context.tuning.diagonals);
                geometry = Geometry::new(context, &grid, &config.solids)?;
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
        let site =
            Site { context, grid: &grid, problem: &problem, fluid: &fluid, solid: &geometry.solid };
        let lattice = Box::new(InPlace::<T>::new(site, medium)?);
        let mut description = describe(config, &problem, &fluid, &geometry, spanning);
        description.facts.push(storage_fact(medium, lattice.steps_at_once()));
        Ok(Self {
            lattice,
            description,
            context: context.clone(),
            grid,
            problem,
            fluid,
            geometry,
            cell_size: config.cell_size,
            precision: config.precision,
            step: 0,
            first_unsound: None,
        })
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
        Err(blow_up(&self.fluid, &self.geometry, step, &cell[..domain.dimensions()], symptom))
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
    fn description(&self) -> &Description {
        &self.description
    }

    fn step(&self) -> u64 {
        self.step
    }

    fn time(&self) -> f64 {
        self.step as f64
    }

    fn steps_at_once(&self) -> u64 {
        self.lattice.steps_at_once() as u64
    }

    fn advance(&mut self, mut steps: u64) -> Result<()> {
        while steps > 0 {
            let block = steps.min(self.steps_at_once());
            let unsound = self
                .lattice
                .advance(&self.geometry.solid, block as usize)?
                .map(|(step, cell)| (self.step + step as u64, cell));
            self.first_unsound = self.first_unsound.or(unsound);
            (self.step, steps) = (self.step + block, steps - block);
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        let survey = Survey::take(&self.context, &self.grid, self.flow(), Stage::Incoming)?;
        self.require_sound(&survey)?;

        let mean = |total: f64| total / self.geometry.fluid_cells as f64;
        let mut values = vec![
            ("mean_density", 1.0 + mean(survey.excess_mass)),
            ("kinetic_energy", mean(survey.kinetic_energy)),
            ("max_speed", survey.fastest.0),
        ];
        let names = ["mean_velocity_x", "mean_velocity_y", "mean_velocity_z"];
        values.extend(
            names.into_iter().zip(survey.velocity.map(mean)).take(self.problem.domain.dimensions()),
        );
        if measures_permeability(&self.problem, &self.fluid, &self.geometry) {
            let in_cells = self.permeability(&survey)?;
            values.push(("permeability_cells2", in_cells));
            if let Some(in_metres) = self.cell_size.map(|edge| in_cells * edge * edge) {
                values.extend([
                    ("permeability_m2", in_metres),
                    ("permeability_md", in_metres / SQUARE_METRES_PER_MILLIDARCY),
                ]);
            }
        }
        Ok(Diagnostics(values))
    }

    fn state_hash(&self) -> Result<StateHash> {
        state_hash(&self.context, &self.grid, self.flow())
    }

    fn timings(&self) -> Timings {
        self.lattice.timings()
    }
}

/// The arrays are the populations that the state hash sees, each named by its velocity.
impl Resumable for Lbm<'_> {
    fn state_arrays(&self) -> Vec<StateArray> {
        let element = if self.precision == Precision::F32 { Element::F32 } else { Element::F64 };
        let array = |[x, y, z]: &Index| {
            StateArray::new(
                format!("f({x},{y},{z})"),
                element,
                self.problem.domain,
                self.grid.chunk().cells,
            )
        };
        self.problem.stencil.velocities().iter().map(array).collect()
    }

    fn save_row(&self, array: usize, row: Region, values: &mut [f64]) {
        self.read_populations(array, row, values);
    }

    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]) {
        self.lattice.restore_row(&self.geometry.solid, array, row, values);
    }

    fn restored(&mut self, contents: &Contents) -> Result<()> {
        (self.step, self.first_unsound) = (contents.step, None);
        self.lattice.restored()
    }
}

impl GridFields for Lbm<'_> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn placement(&self) -> Placement {
        placement(self.cell_size)
    }

    fn fields(&self) -> &[FieldInfo] {
        &FIELDS
    }

    /// Solid cells show fluid at rest.
    fn read_row(&self, field: usize, row: Region, values: &mut [f64]) {
        let (FieldInfo { name, kind, .. }, mut flow) = (FIELDS[field], RowFlow::default());
        if kind != FieldKind::Mask {
            self.flow().read_row(Stage::Incoming, row, &mut flow);
        }
        let cells =
            self.geometry.solid.row(0, row).iter().zip(values.chunks_mut(kind.components()));
        for (x, (&cell, values)) in cells.enumerate() {
            match kind {
                FieldKind::Mask => values[0] = cell.into(),
                FieldKind::Scalar if name == "density" => values[0] = 1.0 + flow.excess[x],
                FieldKind::Scalar => values[0] = flow.excess[x] / 3.0,
                FieldKind::Vector if cell == FLUID => {
                    values.copy_from_slice(&[0, 1, 2].map(|axis| flow.velocity[axis][x]))
                }
                FieldKind::Vector => values.fill(0.0),
            }
        }
    }
}
