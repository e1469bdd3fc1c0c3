//! What is known of a problem before it takes any memory.

use std::rc::Rc;

use haloflux_core::Result;
use haloflux_mesh::ChannelMesh;
use haloflux_run::{
    Blueprint, Context, Outline, Routine, RoutineKind, RunSettings, Solver, SolverConfig, Space,
};

use crate::description::describe;
use crate::discretisation::distribute;
use crate::flow::{FemState, fields_of};
use crate::problem::{Problem, mesh_of};
use crate::proxy::ProxyProblem;
use crate::task::Task;
use crate::work::Estimate;
use crate::{Boundary, Fem, FemConfig, Mode, Preconditioner};

impl SolverConfig for FemConfig {
    const NAME: &'static str = "fem";
    const OTHER_TABLES: &'static [&'static str] = &["mesh", "boundaries"];

    fn benchmark_cases() -> Vec<Self> {
        let channel = |cells: &[usize]| {
            let inlet =
                Boundary::inlet([0.2, 0.0, 0.0].map(Into::into).into_iter().take(cells.len()));
            let walls = [("walls", Boundary::Wall), ("cylinder", Boundary::Wall)];
            let ends = [("inlet", inlet), ("outlet", Boundary::outlet())];
            Self::new(ChannelMesh::new(cells), 1e-3, ends.into_iter().chain(walls))
        };
        let duct = channel(&[24, 7, 7]);
        let [free, sparse] = [Mode::MatrixFree, Mode::Sparse].map(|mode| duct.unaided(mode));
        vec![duct, channel(&[80, 30]), free, sparse]
    }
}

impl FemConfig {
    /// As the study solves it.
    fn unaided(&self, mode: Mode) -> Self {
        let mut config = self.clone();
        (config.fem.mode, config.fem.preconditioner) = (mode, Preconditioner::Diagonal);
        config.fem.gmres_restart = Some(20);
        config
    }

    fn outline_of(&self, context: &Context, task: Task) -> Result<Outline<'static>> {
        let metadata = mesh_of(self).metadata(context.comm, &context.inputs)?;
        let problem = Rc::new(Problem::outlined(self, metadata)?);
        let (size, of_memory) = (problem.metadata.size, problem.clone());
        let space = Space::mesh(size.dimensions, size.snapshot_bytes());
        let (domain, description) = (size.node_row()?, describe(&problem, None));
        let fields = &fields_of(&problem);
        let mut outline = Outline::new(description, domain, space, fields, move |grid| {
            let cutting = of_memory.metadata.cutting_bytes_on(grid.chunk().rank);
            Ok(cutting.max(Estimate::new(&of_memory, 0, grid).solving_bytes()))
        });
        let values = (size.dimensions + 1) * size.nodes;
        let earlier =
            problem.time_step.map_or(0, |_| values + 2 * size.dimensions * size.cell_count());
        let scalars =
            problem.scalars.len() * size.nodes * (1 + usize::from(problem.clock().is_some()));
        outline.checkpoint_bytes = (size_of::<f64>() * (values + earlier + scalars)) as u64;
        outline.work = Some(Box::new(move |grid, rank| {
            Estimate::new(&problem, grid.chunk().rank, grid).work(task, rank)
        }));
        Ok(outline)
    }

    fn with_nodes(&self, cells: [usize; 3]) -> Option<Self> {
        Some(Self { mesh: self.mesh.with_nodes(cells.iter().product())?, ..self.clone() })
    }
}

impl Blueprint for FemConfig {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        self.outline_of(context, Task::Iteration)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Fem::new(self, context)?))
    }

    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        Some(Box::new(self.with_nodes(cells)?))
    }

    fn proxy_problem(&self) -> Option<Box<dyn Blueprint + Sync>> {
        let mut config = self.clone();
        // An iteration is timed on the flow alone.
        config.fem.heat.iter_mut().for_each(|heat| heat.buoyancy = None);
        Some(Box::new(ProxySolver { config, task: Task::Iteration }))
    }

    fn usual_run(&self) -> RunSettings {
        let mut run = RunSettings::default();
        let has_scalars = self.fem.heat.is_some() || !self.fem.tracers.is_empty();
        (run.steps, run.check_every) = match self.fem.time_step {
            // The history has a tracer's breakthrough curves.
            Some(_) => (None, if self.fem.tracers.is_empty() { 10 } else { 1 }),
            None => (Some(if has_scalars { 400 } else { 100 }), 1),
        };
        run
    }
}

struct ProxySolver {
    config: FemConfig,
    task: Task,
}

impl Blueprint for ProxySolver {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        self.config.outline_of(context, self.task)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        let distributed = distribute(&self.config, context)?;
        match distributed.0.dimensions() {
            2 => ProxyProblem::boxed(FemState::<3>::new(context, distributed)?, self.task),
            _ => ProxyProblem::boxed(FemState::<4>::new(context, distributed)?, self.task),
        }
    }

    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        Some(Box::new(Self { config: self.config.with_nodes(cells)?, ..*self }))
    }

    fn routines(&self) -> Vec<Routine> {
        let routine = |(name, kind, task, mode)| Routine {
            name,
            kind,
            blueprint: Box::new(Self { config: self.config.unaided(mode), task }),
        };
        let routines = [
            ("sparse", RoutineKind::Computes, Task::Product, Mode::Sparse),
            ("matrix-free", RoutineKind::Computes, Task::Product, Mode::MatrixFree),
            ("gather", RoutineKind::Exchanges, Task::Gather, Mode::MatrixFree),
            ("scatter-add", RoutineKind::Exchanges, Task::Scatter, Mode::MatrixFree),
            ("reduction", RoutineKind::Exchanges, Task::PairwiseReduction, Mode::MatrixFree),
            ("reduction", RoutineKind::Collective, Task::Reduction, Mode::MatrixFree),
        ];
        routines.map(routine).into()
    }
}
