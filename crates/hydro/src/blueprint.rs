//! What is known of a problem before it takes any memory.

use std::rc::Rc;

use haloflux_core::Result;
use haloflux_core::grid::{Grid, Staggering};
use haloflux_io::picture::Sketch;
use haloflux_run::{Blueprint, Context, Outline, Solver, SolverConfig};

use crate::description::describe;
use crate::fields::FIELDS;
use crate::painting::Painting;
use crate::passes::passes;
use crate::problem::Problem;
use crate::state::HydroState;
use crate::work::work;
use crate::{Circle, GasState, Hydro, HydroConfig};

impl SolverConfig for HydroConfig {
    const NAME: &'static str = "hydro";

    fn benchmark_cases() -> Vec<Self> {
        let circle = Some(Circle::new(&[0.4, 0.4], 0.25));
        let states =
            vec![GasState::at_rest(0.2, 0.08), GasState { circle, ..GasState::at_rest(1.0, 1.0) }];
        let blast = Self::new(&[256, 96], &[1.0, 1.0], states);
        [true, false]
            .map(|conserves| Self { conserve_energy: Some(conserves), ..blast.clone() })
            .into()
    }
}

impl Blueprint for HydroConfig {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        outline(Problem::new(self)?, context)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Hydro::new(self, context)?))
    }

    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        let cells = cells.into_iter().take(self.cells.len()).collect();
        Some(Box::new(Self { cells, ..self.clone() }))
    }
}

pub(crate) fn outline(problem: Problem, context: &Context) -> Result<Outline<'static>> {
    let (domain, axes, threads) = (problem.domain, problem.mesh.axes(), context.team.threads());
    let (passes, problem) = (Rc::new(passes(&problem)?), Rc::new(problem));
    let own = passes.clone();
    let memory = move |grid: &Grid| {
        let shapes = HydroState::shapes(axes, own.ghosts());
        let (mut values, mut layouts) = (0, Vec::new());
        for shape in shapes {
            layouts.push(grid.layout::<f64>(shape)?);
            values += layouts[layouts.len() - 1].storage_len();
        }
        // The messages that go out and come in each hold the ghosts that lie within the domain or its images.
        let reach =
            [0, 1, 2].map(|axis| if domain.is_periodic(axis) { own.ghosts() as i64 } else { 0 });
        let sent = layouts[0].stored().intersect(&domain.region().grow(reach)).len()
            - layouts[0].owned().len();
        values += 2 * (2 + axes) * sent;
        Ok((values * size_of::<f64>() + own.footprint(grid, threads).bytes) as u64)
    };
    let mut outline =
        Outline::new(describe(&problem), domain, problem.mesh.placement(), &FIELDS, memory);
    let values =
        2 * domain.region().len() + axes * domain.staggered(Staggering::Node).region().len();
    outline.checkpoint_bytes = (values * size_of::<f64>()) as u64;
    let own = problem.clone();
    outline.work = Some(Box::new(move |grid, rank| work(&own, &passes, grid, rank)));
    outline.sketch = Some(Box::new(move || {
        Ok(Sketch::of(&domain, "density", |cell| Painting::density_at(&problem, cell)))
    }));
    Ok(outline)
}
