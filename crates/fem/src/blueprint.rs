//! What is known of a problem before it takes any memory.

use std::rc::Rc;

use haloflux_core::Result;
use haloflux_mesh::ChannelMesh;
use haloflux_run::{
    Blueprint, Context, Outline, Routine, RoutineKind, RunSettings, Solver, SolverConfig, Space,
};

use crate::description::describe;
use crate::discretisation::distribute;
use crate::flow::{FIELDS_2D, FIELDS_3D, FemState};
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
        let problem = Rc::new(Problem::new(self, metadata)?);
        let (size, of_memory) = (problem.metadata.size, problem.clone());
        let space = Space::mesh(size.dimensions, size.snapshot_bytes());
        let (domain, description) = (size.node_row()?, describe(&problem, None));
        let fields = if size.dimensions == 3 { &FIELDS_3D } else { &FIELDS_2D };
        let mut outline = Outline::new(description, domain, space, fields, move |grid| {
            let cutting = of_memory.metadata.cutting_bytes_on(grid.chunk().rank);
            Ok(cutting.max(Estimate::new(&of_memory, 0, grid).solving_bytes()))
        });
        let values = (size.dimensions + 1) * size.nodes;
        let earlier =
            problem.time_step.map_or(0, |_| values + 2 * size.dimensions * size.cell_count());
        outline.checkpoint_bytes = (size_of::<f64>() * (values + earlier)) as u64;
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
        Some(Box::new(ProxySolver { config: self.clone(), task: Task::Iteration }))
    }

    fn usual_run(&self) -> RunSettings {
        let mut run = RunSettings::default();
        (run.steps, run.check_every) =
            if self.fem.time_step.is_some() { (None, 10) } else { (Some(100), 1) };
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
        let (problem, subdomain) = distribute(&self.config, context)?;
        match problem.dimensions() {
            2 => ProxyProblem::boxed(FemState::<3>::new(context, problem, subdomain)?, self.task),
            _ => ProxyProblem::boxed(FemState::<4>::new(context, problem, subdomain)?, self.task),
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
