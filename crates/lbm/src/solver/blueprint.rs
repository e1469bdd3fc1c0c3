//! What is known of a problem before it takes any memory.

use haloflux_core::Result;
use haloflux_core::grid::{Axis, BoxSide, FieldShape, Grid, Levels, Region, Split};
use haloflux_core::space::{Bounds, length};
use haloflux_input::Sphere;
use haloflux_run::{Blueprint, Context, Outline, RunSettings, Solver, SolverConfig};

use super::Lbm;
use super::description::describe_early;
use super::work::{rim_cells, work};
use crate::config::{Collision, LbmConfig, Precision, Side, Solid, Storage};
use crate::diagnostics::SUMS;
use crate::setup::{Hierarchy, Problem, level_count};
use crate::storage::Medium;
use crate::transport::Arrays;

/// Per cell, for the two schedules of a rock, in which few vectors of cells are alike.
const SCHEDULE_BYTES_IN_A_SAMPLE: usize = 8;
/// Per row, for the two schedules of open fluid between walls.
const SCHEDULE_BYTES_PER_ROW: usize = 100;

/// For the bits and counts of a link in sparse storage, and for one that leaves its chunk.
const LINK_BYTES: f64 = 0.375;
const LISTED_LINK_BYTES: usize = 120;

/// For a link of a curved or measured body, with what setting it up takes, and for one of an
/// inlet or an outlet, with its share of the cell's.
const WALL_LINK_BYTES: f64 = 210.0;
const OPEN_LINK_BYTES: usize = 120;
/// What turbulence at an inlet adds for a link, with its share of the cell's.
const EDDY_LINK_BYTES: usize = 250;
/// What the wall model adds for a link, with its share of the cell's.
const MODELLED_LINK_BYTES: f64 = 90.0;
/// For a link between two levels, with what setting it up takes.
const RIM_LINK_BYTES: usize = 200;

/// For a closed face that heat or tracers see, with what setting it up takes, and for each scalar's contact there.
const FACE_BYTES: usize = 130;
const CONTACT_BYTES: usize = 130;

/// What a cell needs for the sums of its averages.
fn averaged_bytes(problem: &Problem) -> usize {
    problem.averages.map_or(0, |_| (SUMS.len() + problem.scalars.all.len()) * size_of::<f64>())
}

/// What a rank needs for boundaries, averages and scalars, and for a sponge or mixing lengths, which each take `rate_bytes` a cell.
fn extra_bytes(problem: &Problem, rate_bytes: f64) -> impl Fn(&Grid) -> usize + use<> {
    let (velocities, whole) = (problem.stencil.velocities(), problem.domain.region());
    let is_modelled = problem.walls.are_modelled();
    let mixing_bytes = if is_modelled { rate_bytes + size_of::<f32>() as f64 } else { 0.0 };
    let per_cell = problem.sponge.as_ref().map_or(0.0, |_| rate_bytes)
        + mixing_bytes
        + averaged_bytes(problem) as f64;
    let face_bytes = if problem.scalars.all.is_empty() {
        0
    } else {
        FACE_BYTES + CONTACT_BYTES * problem.scalars.all.len()
    };
    let sides = Vec::from_iter(
        BoxSide::ALL[..2 * problem.units.dimensions].iter().map(|face| face.layer(whole)),
    );
    let scalars =
        (problem.scalar_bytes() > 0).then(|| Arrays::new(problem, problem.ratio > 1).shape());
    // A surface at any slant is crossed by about a quarter of the length of all links per area.
    let links_per_area: f64 =
        velocities.iter().map(|velocity| 0.25 * length(velocity.map(|along| along as f64))).sum();
    let link_bytes = WALL_LINK_BYTES + if is_modelled { MODELLED_LINK_BYTES } else { 0.0 };
    let wall_bytes =
        (link_bytes * links_per_area + 1.5 * face_bytes as f64) * problem.bodies.listed_area();
    let is_listed = |face: &&BoxSide| {
        problem.walls.layers[0].is_some()
            && !problem.bodies.has_duct()
            && problem.side(**face).is_wall()
    };
    let modelled = Vec::from_iter(
        BoxSide::ALL[..2 * problem.units.dimensions]
            .iter()
            .filter(is_listed)
            .map(|face| face.layer(whole)),
    );
    let open = Vec::from_iter(problem.open_sides().map(|face| face.layer(whole)));
    let crossing = velocities.iter().filter(|velocity| velocity[0] == 1).count();
    let surface_bytes = problem.bodies.surface_bytes();
    let has_eddies = problem.inflows().any(|inflow| inflow.turbulence.is_some());
    let open_bytes = OPEN_LINK_BYTES + usize::from(has_eddies) * EDDY_LINK_BYTES;
    move |grid| {
        let cells = grid.chunk().cells;
        // A body lies on few of the ranks.
        let share =
            (4.0 * cells.len() as f64 / grid.decomposition().window().len() as f64).min(1.0);
        let links = |layers: &[Region]| {
            crossing * layers.iter().map(|layer| layer.intersect(&cells).len()).sum::<usize>()
        };
        (per_cell * cells.len() as f64 + share * wall_bytes + link_bytes * links(&modelled) as f64)
            as usize
            + open_bytes * links(&open)
            + surface_bytes
            + face_bytes * links(&sides) / crossing
            + scalars
                .and_then(|shape| grid.layout::<f64>(shape).ok())
                .map_or(0, |layout| layout.storage_len() * size_of::<f64>())
    }
}

impl SolverConfig for LbmConfig {
    const NAME: &'static str = "lbm";

    fn benchmark_cases() -> Vec<Self> {
        let cavity = |cells: &[usize], precision| {
            let mut case = Self::new(cells);
            case.sides.y_max = Some(Side::Velocity([0.05, 0.0, 0.0][..cells.len()].to_vec()));
            Self { tau: Some(0.8), precision, ..case }
        };
        let center = |nth: u16| [nth * 17 % 48, nth * 7 % 16, nth * 11 % 16].map(f64::from);
        let solids = (0..40).map(|nth| Solid::from(Sphere::new(&center(nth), 4.5))).collect();
        vec![
            cavity(&[32, 10, 10], Precision::F64),
            cavity(&[64, 10, 10], Precision::F32),
            cavity(&[128, 48], Precision::F64),
            cavity(&[256, 48], Precision::F32),
            Self { collision: Collision::Cumulant, ..cavity(&[64, 10, 10], Precision::F32) },
            Self { solids, storage: Storage::Sparse, ..cavity(&[48, 16, 16], Precision::F64) },
        ]
    }
}

/// What a rank needs for a patch of this `problem`, whose values have so many bytes.
fn patch_bytes(
    problem: &Problem,
    medium: Medium,
    value_bytes: usize,
) -> impl Fn(&Grid) -> Result<u64> + use<> {
    let (velocities, shape) = (problem.stencil.velocities(), problem.stencil.dense_shape());
    let (has_sample, is_finer) = (problem.bodies.has_sample(), problem.level > 0);
    let extras = extra_bytes(problem, medium.stored_share() * value_bytes as f64);
    move |grid: &Grid| {
        let layout = if value_bytes == 4 { Grid::layout::<f32> } else { Grid::layout::<f64> };
        let (populations, cells) = (layout(grid, shape)?, grid.chunk().cells);
        let solid = grid.layout::<u8>(FieldShape::scalar().ghosts(1))?;
        let links = medium.porosity * cells.len() as f64 * velocities.len() as f64;
        let schedules = usize::from(has_sample) * SCHEDULE_BYTES_IN_A_SAMPLE * cells.len();
        let own = match medium.is_sparse {
            true => (links * (value_bytes as f64 + LINK_BYTES)) as usize,
            false => populations.storage_len() * value_bytes + schedules,
        };
        // Each of the two exchanges has a message that goes out and one that comes in.
        let crossing = velocities.iter().filter(|velocity| velocity[0] == 1).count();
        let rim = usize::from(is_finer) * RIM_LINK_BYTES * crossing * rim_cells(grid);
        let crossing =
            (medium.stored_share() * (crossing * grid.shared_face_cells()) as f64) as usize;
        let per_crossing = 4 * value_bytes + if medium.is_sparse { LISTED_LINK_BYTES } else { 0 };
        let messages = crossing * per_crossing;
        let rows = SCHEDULE_BYTES_PER_ROW * cells.row_count();
        Ok((own + extras(grid) + messages + solid.storage_len() + rows + rim) as u64)
    }
}

/// Each patch, with its level, as the rank of this `grid` of level 0 sees it.
fn patch_grids(levels: &Levels, grid: &Grid) -> Result<Vec<(usize, Grid)>> {
    let place = (grid.chunk().rank, grid.decomposition().parts().iter().product());
    let finer = (1..levels.patches().len())
        .map(|nth| Ok((levels.patches()[nth].level, levels.grid(nth, place, Split::AUTO)?)));
    [Ok((0, grid.clone()))].into_iter().chain(finer).collect()
}

impl Blueprint for LbmConfig {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        let hierarchy =
            context.comm.agree(Hierarchy::new(&self.for_run(context), &context.inputs))?;
        let (problem, levels, inputs) =
            (hierarchy.coarsest(), hierarchy.levels.clone(), context.inputs.clone());
        let value_bytes = if self.precision == Precision::F32 { 4 } else { 8 };
        problem.require_free_names()?;
        let medium = Medium::of(self, context, problem)?;
        let of_levels = Vec::from_iter(
            hierarchy.problems.iter().map(|own| patch_bytes(own, medium, value_bytes)),
        );
        let memory = move |grid: &Grid| {
            patch_grids(&levels, grid)?.iter().map(|(level, own)| of_levels[*level](own)).sum()
        };
        let description = describe_early(self, &hierarchy);
        let mut outline = Outline::new(
            description,
            problem.domain,
            problem.placement(),
            &problem.fields(),
            memory,
        );
        let cell_bytes = problem.stencil.velocities().len() * value_bytes
            + averaged_bytes(problem)
            + problem.scalar_bytes();
        outline.checkpoint_bytes = hierarchy
            .levels
            .patches()
            .iter()
            .map(|patch| (patch.cells.len() * cell_bytes) as u64)
            .sum();
        let placement = problem.placement();
        let in_output =
            |point: [f64; 3]| [0, 1, 2].map(|axis| placement.coordinate(axis, point[axis]));
        let body = problem.bodies.main_bounds().map(|body| body.intersect(&problem.extent()));
        outline.focus = body
            .filter(|_| problem.units.dimensions == 3)
            .map(|body| Bounds::of([body.min, body.max].map(in_output)));
        outline.levels = (hierarchy.levels.count() > 1).then(|| hierarchy.levels.clone());
        let (bodies, levels, side) = (
            hierarchy.finest().bodies.clone(),
            hierarchy.levels.clone(),
            problem.coefficients.axes[2],
        );
        // A body is seen from its side, with its drag and its lift in the picture.
        let is_across =
            |axis: &Axis| bodies.main_bounds().is_some() && side[axis.index()].abs() > 0.7;
        let normal = Axis::ALL.into_iter().find(is_across).unwrap_or(Axis::Z);
        let work = if value_bytes == 4 { work::<f32> } else { work::<f64> };
        outline.work = Some(Box::new(move |grid, rank| {
            work(&hierarchy, medium, &patch_grids(&hierarchy.levels, grid)?, rank)
        }));
        outline.blocks_time = true;
        outline.sketch = Some(Box::new(move || bodies.sketch(&inputs, normal, &levels)));
        Ok(outline)
    }

    /// About every 100 steps of the finest level.
    fn usual_run(&self) -> RunSettings {
        let mut run = RunSettings::default();
        run.check_every =
            (run.check_every >> (level_count(self).unwrap_or(1) - 1)).next_multiple_of(10).max(10);
        run
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Lbm::new(self, context)?))
    }

    /// Bodies are placed in cells, so their share of the grid would change, as would the time step
    /// of a case in SI units.
    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        let cells = cells.into_iter().take(self.cells.len()).collect();
        (self.solids.is_empty() && self.refine.is_empty() && !self.cells.is_empty())
            .then(|| Box::new(Self { cells, ..self.clone() }) as _)
    }
}
