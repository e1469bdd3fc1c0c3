//! Setting a flow up.

use haloflux_core::grid::Grid;
use haloflux_core::simd::Real;
use haloflux_core::{Error, Result, Timings};
use haloflux_run::Context;

use super::Lbm;
use super::built::Built;
use super::description::{describe, storage_fact};
use super::seed::Seeding;
use crate::config::{LbmConfig, Precision};
use crate::diagnostics::{Loads, Sums, VelocityHalo};
use crate::flags::{Geometry, spanning_cells};
use crate::setup::Problem;
use crate::stepper::{InPlaceLattice, Lattice};
use crate::storage::{Medium, RankSetup};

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
            context.comm.agree(grid.field::<T>("populations", problem.stencil.dense_shape()))?;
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
        let surfaces = geometry.surfaces(context, &grid, &problem)?;
        let spanning = config.darcy_flow.map(|axis| match spanning_cells(context.comm, &grid, geometry.cells(), axis)? {
            0 => Err(Error::setting("darcy_flow", format!(
                "the sample does not percolate along {axis}: no path through the faces of pore cells joins its two ends, so its permeability is zero. Its porosity is {:.4}; check the pore value and the axis",
                geometry.fluid_cells as f64 / problem.domain.region().len() as f64,
            ))),
            _ if geometry.wetted_faces == 0 => Err(Error::setting("darcy_flow", "no solid or wall holds the flow back")),
            cells => Ok(cells),
        });
        let (spanning, fluid) = (spanning.transpose()?, problem.fluid(geometry.hydraulic_radius()));
        let seeding = Seeding::of(&problem, &fluid, &geometry);
        let setup = RankSetup {
            context,
            grid: &grid,
            problem: &problem,
            fluid: &fluid,
            solid: &geometry.solid,
            cuts: &geometry.cuts,
            hydraulic_radius: geometry.hydraulic_radius(),
        };
        let lattice = Box::new(InPlaceLattice::<T>::new(setup, &surfaces, medium)?);
        let parts = (&geometry.solid, &lattice.boundaries().walls);
        let loads =
            problem.sampling.as_ref().map(|own| Loads::new(context.comm, &problem, own, parts));
        let loads = loads.transpose()?;
        let built = Built {
            problem: &problem,
            fluid: &fluid,
            geometry: &geometry,
            surfaces: &surfaces,
            loads: loads.as_ref(),
            spanning_cells: spanning,
            seeding,
        };
        let mut description = describe(config, built);
        description.facts.push(storage_fact(medium, lattice.steps_at_once()));
        problem.bodies.release();
        let averages = problem.averages.map(|schedule| Sums::new(schedule, grid.chunk().cells));
        Ok(Self {
            config: config.clone(),
            seeding,
            outflows: Vec::new(),
            pressures: [0.0; 2],
            averages: context.comm.agree(averages.transpose())?,
            lattice,
            description,
            context: context.clone(),
            grid,
            problem,
            fluid,
            geometry,
            openings: surfaces.openings,
            loads,
            velocity_halo: VelocityHalo::default(),
            sampling_times: Timings::default(),
            step: 0,
            first_unsound: None,
            fastest: Default::default(),
        })
    }
}
