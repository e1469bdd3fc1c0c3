//! What is known of a problem before it takes any memory.

use haloflux_core::Result;
use haloflux_core::grid::Domain;
use haloflux_run::{Blueprint, Context, Outline, RunSettings, Solver, SolverConfig, Space};

use crate::description::describe;
use crate::flow::{FIELDS_2D, FIELDS_3D};
use crate::problem::{Problem, mesh_of};
use crate::{Fem, FemConfig};

impl SolverConfig for FemConfig {
    const NAME: &'static str = "fem";
    const OTHER_TABLES: &'static [&'static str] = &["mesh", "boundaries"];
}

impl Blueprint for FemConfig {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        let problem = Problem::new(self, mesh_of(self).census(context.comm, &context.inputs)?)?;
        let size = problem.census.size;
        let space =
            Space::Mesh { dimensions: size.dimensions, snapshot_bytes: size.snapshot_bytes() };
        let fields = if size.dimensions == 3 { &FIELDS_3D } else { &FIELDS_2D };
        Ok(Outline::new(
            describe(&problem, None),
            Domain::bounded(&[size.nodes])?,
            space,
            fields,
            move |_| Ok(0),
        ))
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Fem::new(self, context)?.0)
    }

    fn usual_run(&self) -> RunSettings {
        let mut run = RunSettings::default();
        (run.steps, run.check_every) =
            if self.fem.time_step.is_some() { (None, 10) } else { (Some(100), 1) };
        run
    }
}
