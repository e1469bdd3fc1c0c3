//! What is known of a problem before it takes any memory.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_mesh::{CellShape, MeshConfig, NacaMesh};
use haloflux_run::{Blueprint, Context, Outline, RunSettings, Solver, SolverConfig, Space};

use crate::description::describe;
use crate::fields::fields;
use crate::problem::Problem;
use crate::work::Estimate;
use crate::{Boundary, Flow, Fv, FvConfig, Smoother};

impl SolverConfig for FvConfig {
    const NAME: &'static str = "fv";
    const OTHER_TABLES: &'static [&'static str] = &["flow", "mesh", "boundaries"];

    fn benchmark_cases() -> Vec<Self> {
        let ends = [("y_min", Boundary::Symmetry), ("y_max", Boundary::Symmetry)];
        let round = [("airfoil", Boundary::Wall), ("farfield", Boundary::farfield())];
        let mesh = |cells: &[usize], shape| MeshConfig::from(NacaMesh::new(cells)).of_shape(shape);
        let flow = Flow::new(0.8, 1.25);
        // A mesh of far fewer nodes has fewer levels, and runs faster than any real one.
        let mut wing =
            Self::new(mesh(&[40, 14, 9], CellShape::Tets), flow, round.into_iter().chain(ends));
        // With such short time steps it does the same work, and never converges.
        (wing.fv.cfl, wing.fv.levels) = (Some(1e-3), Some(usize::MAX));
        let mut aerofoil = Self { mesh: mesh(&[128, 47], CellShape::Triangles), ..wing.clone() };
        aerofoil.boundaries.retain(|_, kind| *kind != Boundary::Symmetry);
        let (mut viscous, mut explicit) = (aerofoil.clone(), aerofoil.clone());
        (viscous.flow.reynolds, explicit.fv.smoother) = (Some(1e3), Smoother::Explicit);
        vec![wing, aerofoil, viscous, explicit]
    }
}

impl Blueprint for FvConfig {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        outline(self, context, None)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Fv::new(self, context)?))
    }

    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        let mesh = self.mesh.with_nodes(cells.iter().product())?;
        Some(Box::new(Self { mesh, ..self.clone() }))
    }

    fn on_levels(&self, levels: Range<usize>) -> Option<Box<dyn Blueprint>> {
        Some(Box::new(FluxBenchmark { config: self.clone(), levels }))
    }

    fn usual_run(&self) -> RunSettings {
        let mut run = RunSettings::default();
        (run.steps, run.check_every) = match self.fv.smoother {
            _ if self.fv.time_step.is_some() => (None, 10),
            Smoother::Implicit => (Some(5000), 5),
            Smoother::Explicit => (Some(100_000), 50),
        };
        run
    }
}

/// The laboratory's step: gradients and fluxes alone.
struct FluxBenchmark {
    config: FvConfig,
    levels: Range<usize>,
}

impl Blueprint for FluxBenchmark {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        outline(&self.config, context, Some(self.levels.clone()))
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Fv::of(&self.config, context, Some(self.levels.clone()))?))
    }
}

fn outline(
    config: &FvConfig,
    context: &Context,
    survey: Option<Range<usize>>,
) -> Result<Outline<'static>> {
    let metadata = config.walled_mesh().metadata(context.comm, &context.inputs)?;
    let problem = Problem::new(config, metadata, survey)?;
    let size = problem.metadata.size;
    let description = describe(config, &problem, None);
    let values = 5 + problem.stream.turbulence.map_or(0, |closure| closure.count());
    let arrays = values * (1 + usize::from(problem.time_step.is_some()));
    let fields = fields(&problem.stream);
    let estimate = Estimate { problem, part_nodes: config.mesh.part_nodes()? };
    let space = Space::mesh(size.dimensions, size.snapshot_bytes());
    let (domain, of_memory) = (size.node_row()?, estimate.clone());
    let mut outline =
        Outline::new(description, domain, space, fields, move |grid| Ok(of_memory.bytes(grid)));
    outline.checkpoint_bytes = (arrays * size_of::<f64>() * size.nodes) as u64;
    outline.work = Some(Box::new(move |grid, rank| estimate.work(grid, rank)));
    Ok(outline)
}
