//! The flow on one patch. A uniform grid has only one.

use std::sync::Arc;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Grid, Index};
use haloflux_core::simd::{Real, SimdLevel};
use haloflux_core::space::{length, scaled};
use haloflux_core::{Result, Timings, timed};
use haloflux_io::FieldInfo;
use haloflux_run::{Context, TimeBlock};

use super::seed::Seeding;
use crate::diagnostics::{Buoyancy, FlowReader, Sums, VelocityHalo};
use crate::flags::{Faces, Geometry, Surfaces, cost};
use crate::model::{FLUID, Fluid};
use crate::motion::Plan;
use crate::setup::{Hierarchy, Problem};
use crate::stepper::{InPlaceLattice, Lattice, Shore};
use crate::storage::{Medium, RankSetup};

pub(super) struct PatchFlow {
    /// The problem on the patch's level.
    pub problem: Arc<Problem>,
    pub grid: Grid,
    pub fields: Vec<FieldInfo>,
    pub fluid: Fluid,
    pub geometry: Geometry,
    pub lattice: Box<dyn Lattice>,
    pub averages: Option<Sums>,
    /// Empty unless the fields have been prepared at this step.
    pub velocity_halo: VelocityHalo,
    /// The patch's time, in its own steps.
    pub step: u64,
    /// The step and cell at which this rank first met a meaningless density.
    pub first_unsound: Option<(u64, Index)>,
    /// The samples of the loads on its part of the bodies that are not yet in the history, in its own units.
    pub loads: Vec<f64>,
    /// The time spent in sampling forces and averages.
    pub sampling_times: Timings,
    simd: SimdLevel,
}

/// Collective. The grid of a patch, with its cuts moved to balance the work where that matters, its own cells and links, and the faces of any scalars.
pub(super) fn lay_out(
    context: &Context,
    (hierarchy, patch): (&Hierarchy, usize),
    medium: Medium,
) -> Result<(Grid, Geometry, Surfaces, Option<Faces>)> {
    let (comm, levels) = (context.comm, &hierarchy.levels);
    let problem = &hierarchy.problems[levels.patches()[patch].level];
    let holes = Vec::from_iter(levels.children(patch).map(|child| levels.hole(child)));
    let mut grid = levels
        .grid(patch, (comm.rank(), comm.size()), context.tuning.split)?
        .with_diagonals(context.tuning.diagonals);
    let mut wider = grid.with_decomposition(grid.decomposition().widened(1))?;
    let mut geometry = Geometry::new(context, &wider, problem)?;
    if medium.is_sparse || levels.count() > 1 {
        let balanced = grid.jagged(
            comm,
            context.tuning.split,
            cost(problem, &geometry.solid, (grid.decomposition().window(), &holes)),
        )?;
        if balanced != grid {
            (wider, grid) =
                (grid.with_decomposition(balanced.decomposition().widened(1))?, balanced);
            geometry = Geometry::new(context, &wider, problem)?;
        }
    }
    let mut surfaces = geometry.surfaces(context, &wider, problem)?;
    let find =
        || Faces::find(context, (&grid, &holes), problem, (geometry.cells(), &surfaces.caps));
    let faces = (!problem.scalars.all.is_empty()).then(find).transpose()?;
    if levels.count() > 1 {
        geometry.confine(comm, (&grid, &holes), problem, &mut surfaces)?;
    }
    Ok((grid, geometry, surfaces, faces))
}

/// Collective. How evenly several ranks share the work, if their cuts have been moved for that. Each level waits for its busiest rank.
pub(super) fn balance_fact(
    comm: &dyn Comm,
    hierarchy: &Hierarchy,
    patches: &[PatchFlow],
    medium: Medium,
) -> Result<Option<(&'static str, String)>> {
    if comm.size() == 1 || !medium.is_sparse && patches.len() == 1 {
        return Ok(None);
    }
    let (levels, mut most, mut all) = (&hierarchy.levels, 0, 0);
    for (nth, PatchFlow { problem, grid, geometry, .. }) in patches.iter().enumerate() {
        let holes = Vec::from_iter(levels.children(nth).map(|child| levels.hole(child)));
        let costs = grid.chunk().cells.indices().map(cost(
            problem,
            &geometry.solid,
            (grid.decomposition().window(), &holes),
        ));
        let own = costs.map(u64::from).sum::<u64>() << problem.level;
        (most, all) = (most + comm.range(own as i64)?[1], all + comm.total(own)?);
    }
    let excess = 100.0 * (most as f64 * comm.size() as f64 / all as f64 - 1.0);
    Ok(Some(("balance", format!("the busiest rank has {excess:.1}% more work than the mean"))))
}

/// The fluid of all `patches`, in cells of level 0.
pub(super) fn fluid_volume(patches: &[PatchFlow]) -> f64 {
    patches.iter().map(|patch| patch.geometry.fluid_cells as f64 * patch.volume()).sum()
}

impl PatchFlow {
    /// Collective. At step 0. A patch that `is_parent` makes one step at a time.
    pub fn new<T: Real>(
        context: &Context,
        problem: Arc<Problem>,
        (grid, geometry, surfaces): (Grid, Geometry, &Surfaces),
        (medium, is_parent): (Medium, bool),
    ) -> Result<Self> {
        let (mut context, hydraulic_radius) = (context.clone(), geometry.hydraulic_radius());
        if is_parent {
            context.tuning.time_block = TimeBlock::Off;
        }
        let (fluid, Geometry { solid, cuts, .. }) = (problem.fluid(hydraulic_radius), &geometry);
        let setup = RankSetup {
            context: &context,
            grid: &grid,
            problem: &problem,
            fluid: &fluid,
            solid,
            cuts,
            mixing: surfaces.mixing.as_ref(),
            hydraulic_radius,
        };
        let lattice = Box::new(InPlaceLattice::<T>::new(setup, surfaces, medium)?);
        let averages = problem
            .averages
            .map(|schedule| Sums::new(schedule, grid.chunk().cells, problem.scalars.all.len()));
        Ok(Self {
            averages: context.comm.agree(averages.transpose())?,
            velocity_halo: VelocityHalo::default(),
            step: 0,
            fields: problem.fields(),
            first_unsound: None,
            loads: Vec::new(),
            sampling_times: Timings::default(),
            simd: context.tuning.simd,
            problem,
            grid,
            fluid,
            geometry,
            lattice,
        })
    }

    pub fn flow(&self) -> FlowReader<'_> {
        FlowReader {
            populations: self.lattice.populations(),
            solid: &self.geometry.solid,
            cuts: &self.geometry.cuts,
            stencil: self.problem.stencil,
            force: self.fluid.force,
            buoyancy: self.lattice.transport().filter(|_| self.fluid.is_buoyant()).map(
                |transport| Buoyancy {
                    temperatures: transport.temperatures(),
                    neutral: self.fluid.neutral,
                    lift: self.fluid.lift,
                },
            ),
            simd: self.simd,
        }
    }

    /// Where the bodies that cross its cells are now, between steps.
    pub fn plan(&self) -> Option<&Plan> {
        self.lattice.boundaries().immersion.as_ref()?.plan.as_deref()
    }

    pub fn shore(&mut self) -> Shore<'_> {
        Shore {
            problem: &self.problem,
            grid: &self.grid,
            cells: self.geometry.cells(),
            lattice: &mut *self.lattice,
        }
    }

    /// The edge of its cells, in those of level 0.
    pub fn edge(&self) -> f64 {
        1.0 / f64::from(1 << self.problem.level)
    }

    /// The volume of its cells, in those of level 0.
    pub fn volume(&self) -> f64 {
        (0..self.problem.units.dimensions).fold(1.0, |volume, _| volume * self.edge())
    }

    /// Collective. Makes so many of its own steps, and samples their forces.
    pub fn advance(&mut self, context: &Context, steps: u64) -> Result<()> {
        let (comm, end) = (context.comm, self.step + steps);
        self.velocity_halo = VelocityHalo::default();
        while self.step < end {
            let until_weighing =
                self.lattice.boundaries().mass_correction.steps_until_due(self.step);
            let block = (end - self.step)
                .min(self.lattice.steps_at_once() as u64)
                .min(until_weighing.unwrap_or(u64::MAX));
            self.lattice.boundaries_mut().begin_block(self.step, block);
            let unsound = self.lattice.advance(&self.geometry.solid, block as usize)?;
            self.first_unsound =
                self.first_unsound.or(unsound.map(|(step, cell)| (self.step + step as u64, cell)));
            timed(&mut self.sampling_times.reduce, || {
                let boundaries = self.lattice.boundaries_mut();
                for nth in 0..block {
                    boundaries.walls.add_loads(
                        context,
                        self.step + nth,
                        nth as usize,
                        &mut self.loads,
                    )?;
                }
                if Some(block) == until_weighing {
                    boundaries.mass_correction.close_period(comm)
                } else {
                    Ok(())
                }
            })?;
            self.step += block;
        }
        Ok(())
    }

    pub fn add_seed(&mut self, Seeding { seed, least_speed, .. }: Seeding) {
        let (solid, units, edge) = (&self.geometry.solid, &self.problem.units, self.edge());
        for cell in self.grid.chunk().cells.indices().filter(|&cell| solid[cell] == FLUID) {
            let velocity = seed.velocity(scaled(units.center_of(cell), edge));
            if length(velocity) > least_speed {
                self.lattice.stir(solid, cell, &velocity[..units.dimensions]);
            }
        }
    }

    pub fn add_to_averages(&mut self, context: &Context) {
        let (mut sums, mut time) = (self.averages.take(), self.sampling_times.compute);
        timed(&mut time, || {
            sums.iter_mut().for_each(|sums| {
                sums.add(&context.team, self.flow(), self.lattice.transport(), self.step)
            })
        });
        (self.averages, self.sampling_times.compute) = (sums, time);
    }
}
