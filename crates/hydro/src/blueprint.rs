//! What is known of a problem before it takes any memory.

use haloflux_core::Result;
use haloflux_core::grid::{Grid, Staggering};
use haloflux_io::picture::Sketch;
use haloflux_run::{Blueprint, Context, Outline, Solver, SolverConfig};

use crate::description::describe;
use crate::fields::FIELDS;
use crate::painting::Painting;
use crate::problem::Problem;
use crate::state::HydroState;
use crate::work::work;
use crate::{Circle, GasState, Hydro, HydroConfig};

/// The tiles' frames, over the state.
const FRAME_SHARE: f64 = 0.045;
/// A row's instructions in the three kinds of pass. Tiles share them, up to this many rows.
const PROGRAM_BYTES_PER_ROW: usize = 1500;
const MOST_PROGRAM_ROWS: usize = 3000;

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
    fn outline(&self, _context: &Context) -> Result<Outline<'_>> {
        Ok(outline(Problem::new(self)?))
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Hydro::new(self, context)?))
    }

    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        let cells = cells.into_iter().take(self.cells.len()).collect();
        Some(Box::new(Self { cells, ..self.clone() }))
    }
}

pub(crate) fn outline(problem: Problem) -> Outline<'static> {
    let (domain, depth) = (problem.domain, problem.remap.halo_depth());
    let memory = move |grid: &Grid| {
        let mut bytes =
            PROGRAM_BYTES_PER_ROW * grid.chunk().cells.shape()[1].min(MOST_PROGRAM_ROWS);
        for shape in HydroState::shapes(depth) {
            // The messages that go out and come in each hold both components of the ghosts.
            let layout = grid.layout::<f64>(shape)?;
            let with_frames = (layout.storage_len() as f64 * (1.0 + FRAME_SHARE)) as usize;
            bytes += size_of::<f64>() * (with_frames + 4 * layout.ghost_count());
        }
        Ok(bytes as u64)
    };
    let mut outline =
        Outline::new(describe(&problem), domain, problem.mesh.placement(), &FIELDS, memory);
    outline.checkpoint_bytes =
        16 * (domain.region().len() + domain.staggered(Staggering::Node).region().len()) as u64;
    let (remap, ends) = (problem.remap, problem.ends);
    outline.work = Some(Box::new(move |grid, rank| work(remap, ends, grid, rank)));
    outline.sketch = Some(Box::new(move || {
        Ok(Sketch::of(&domain, "density", |cell| Painting::density_at(&problem, cell)))
    }));
    outline
}
