//! What is known of a problem before it takes any memory.

use haloflux_core::Result;
use haloflux_core::grid::{FieldShape, Grid};
use haloflux_run::{Blueprint, Context, Outline, Solver, SolverConfig};

use crate::description::outline;
use crate::geometry::Geometry;
use crate::model::Problem;
use crate::solver::{FIELDS, placement};
use crate::storage::Medium;
use crate::work::work;
use crate::{Lbm, LbmConfig, Precision, Solid, Sphere, Storage};

/// Per cell, for the two schedules of a rock, in which few vectors of cells are alike.
const SCHEDULE_BYTES_IN_A_SAMPLE: usize = 8;
/// Per row, for the two schedules of open fluid between walls.
const SCHEDULE_BYTES_PER_ROW: usize = 100;

/// For the bits and counts of a link in sparse storage, and for one that leaves its chunk.
const LINK_BYTES: f64 = 0.375;
const LISTED_LINK_BYTES: usize = 120;

impl SolverConfig for LbmConfig {
    const NAME: &'static str = "lbm";

    fn specimens() -> Vec<Self> {
        let specimen = |cells: &[usize], precision| {
            let mut cavity = Self::new(cells);
            cavity.walls.y_max.velocity = Some([0.05, 0.0, 0.0][..cells.len()].to_vec());
            Self { tau: Some(0.8), precision, ..cavity }
        };
        let grain = |nth: u8| {
            [17, 7, 11]
                .map(|step| f64::from(nth) * f64::from(step))
                .into_iter()
                .zip([48.0, 16.0, 16.0])
                .map(|(place, edge)| place % edge)
                .collect::<Vec<_>>()
        };
        let grains = (0..40).map(|nth| Solid::Sphere(Sphere::new(&grain(nth), 4.5)));
        vec![
            specimen(&[32, 10, 10], Precision::F64),
            specimen(&[64, 10, 10], Precision::F32),
            specimen(&[128, 48], Precision::F64),
            specimen(&[256, 48], Precision::F32),
            Self {
                solids: grains.collect(),
                storage: Storage::Sparse,
                ..specimen(&[48, 16, 16], Precision::F64)
            },
        ]
    }
}

impl Blueprint for LbmConfig {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        let problem = Problem::new(self)?;
        let (domain, inputs) = (problem.domain, context.inputs.clone());
        Geometry::check(context, &domain, &self.solids)?;
        let (velocities, value_bytes) =
            (problem.stencil.velocities(), if self.precision == Precision::F32 { 4 } else { 8 });
        let medium = Medium::of(self, context, &domain)?;
        let has_sample = self.solids.iter().any(|solid| matches!(solid, Solid::Voxels(_)));
        let memory = move |grid: &Grid| {
            let shape = FieldShape::vector(velocities.len()).ghosts(1);
            let populations = if value_bytes == 4 {
                grid.layout::<f32>(shape)?
            } else {
                grid.layout::<f64>(shape)?
            };
            let (solid, cells) =
                (grid.layout::<u8>(FieldShape::scalar().ghosts(1))?, grid.chunk().cells);
            let fluid_cells = medium.porosity * cells.len() as f64;
            let own = match medium.is_sparse {
                true => {
                    (fluid_cells * velocities.len() as f64 * (value_bytes as f64 + LINK_BYTES))
                        as usize
                }
                false => {
                    populations.storage_len() * value_bytes
                        + usize::from(has_sample) * SCHEDULE_BYTES_IN_A_SAMPLE * cells.len()
                }
            };
            // Each of the two exchanges has a message that goes out and one that comes in.
            let crossing = velocities.iter().filter(|velocity| velocity[0] == 1).count();
            let crossing =
                (medium.stored_share() * (crossing * grid.shared_face_cells()) as f64) as usize;
            let per_crossing =
                4 * value_bytes + if medium.is_sparse { LISTED_LINK_BYTES } else { 0 };
            Ok((own
                + crossing * per_crossing
                + solid.storage_len()
                + SCHEDULE_BYTES_PER_ROW * cells.row_count()) as u64)
        };
        let mut outline = Outline::new(
            outline(self, &problem),
            domain,
            placement(self.cell_size),
            &FIELDS,
            memory,
        );
        outline.checkpoint_bytes = (domain.region().len() * velocities.len() * value_bytes) as u64;
        let (stencil, work) =
            (problem.stencil, if value_bytes == 4 { work::<f32> } else { work::<f64> });
        outline.work = Some(Box::new(move |grid, rank| work(stencil, medium, grid, rank)));
        outline.blocks_time = true;
        outline.sketch = Some(Box::new(move || Geometry::sketch(&inputs, &domain, &self.solids)));
        Ok(outline)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Lbm::new(self, context)?))
    }

    /// Bodies are placed in cells, so their share of the grid would change.
    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        let cells = cells.into_iter().take(self.cells.len()).collect();
        self.solids.is_empty().then(|| Box::new(Self { cells, ..self.clone() }) as _)
    }
}
