//! Which cells are solid. Each rank works out its own.

mod percolation;
mod shapes;
mod voxels;

pub(crate) use percolation::spanning_cells;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{BoxHalo, Decomposition, Domain, Field, FieldShape, Grid};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};
use haloflux_io::Inputs;
use haloflux_io::picture::Sketch;
use haloflux_run::Context;

use crate::Solid;
use shapes::Shape;

pub(crate) const FLUID: u8 = 0;
pub(crate) const SOLID: u8 = 1;

pub(crate) struct Geometry {
    /// With one layer of ghosts, which are solid past a bounded side.
    pub solid: Field<u8>,
    /// On all ranks.
    pub fluid_cells: u64,
    /// Faces between fluid and a solid or wall, on all ranks.
    pub wetted_faces: u64,
    /// Of where the solid cells are.
    pub hash: StateHash,
    pub warnings: Vec<String>,
}

impl Geometry {
    /// Collective. Checks the bodies without painting them. A file's size explains a wrong domain best.
    pub fn check(context: &Context, domain: &Domain, solids: &[Solid]) -> Result<()> {
        context.comm.agree(solids.iter().enumerate().try_for_each(|(nth, body)| {
            match body {
                Solid::Voxels(sample) => voxels::check(&context.inputs, domain, sample),
                _ => Shape::of(body, domain).map(drop),
            }
            .map_err(within_solid(nth))
        }))
    }

    /// The solids on the middle layer, for a grid of any size.
    pub fn sketch(inputs: &Inputs, domain: &Domain, solids: &[Solid]) -> Result<Sketch> {
        let mut sketch = Sketch::of(domain, "solid", |_| FLUID.into());
        for (nth, body) in solids.iter().enumerate() {
            match body {
                Solid::Voxels(sample) => voxels::sketch(inputs, domain, sample, &mut sketch)
                    .map_err(within_solid(nth))?,
                _ => Shape::of(body, domain)?.sketch(domain, &mut sketch),
            }
        }
        Ok(sketch)
    }

    /// Collective. The share of fluid cells, from a sample of them, for a grid of any size.
    pub fn estimate_porosity(context: &Context, domain: &Domain, solids: &[Solid]) -> Result<f64> {
        if solids.is_empty() {
            return Ok(1.0);
        }
        let estimate = context.comm.on_root(|| {
            let (mut shapes, mut porosity) = (Vec::new(), 1.0);
            for (nth, body) in solids.iter().enumerate() {
                match body {
                    Solid::Voxels(sample) => {
                        porosity *= voxels::pore_share(&context.inputs, domain, sample)
                            .map_err(within_solid(nth))?
                    }
                    _ => shapes.push(Shape::of(body, domain)?),
                }
            }
            Ok(porosity * shapes::open_share(&shapes, domain))
        })?;
        Ok(f64::from_bits(context.comm.total(estimate.map_or(0, f64::to_bits))?))
    }

    /// Collective. The same split of the same domain, with about as many fluid cells on every rank.
    pub fn balance(&self, comm: &dyn Comm, grid: &Grid) -> Result<Decomposition> {
        let mut layers = grid.domain().shape().map(|layers| vec![0; layers]);
        for row in grid.chunk().cells.rows() {
            for cell in row.indices().zip(self.solid.row(0, row)).filter(|cell| *cell.1 == FLUID) {
                (0..3).for_each(|axis| layers[axis][cell.0[axis] as usize] += 1);
            }
        }
        layers.iter_mut().try_for_each(|counts| comm.all_reduce(counts, IntOp::Sum))?;
        let [x, y, z] =
            layers.map(|counts| counts.into_iter().map(|count| count as u64).collect::<Vec<_>>());
        Ok(grid.decomposition().balanced([&x, &y, &z]))
    }

    /// Collective.
    pub fn new(context: &Context, grid: &Grid, solids: &[Solid]) -> Result<Self> {
        let (comm, cells) = (context.comm, grid.chunk().cells);
        let mut solid = grid.exposed_field(comm, FieldShape::scalar().ghosts(1))?;
        solid.values_mut().fill(SOLID);
        solid.fill_with(cells, |_| FLUID);
        let mut warnings = Vec::new();
        for (nth, body) in solids.iter().enumerate() {
            let warning = paint(context, grid, body, &mut solid).map_err(within_solid(nth))?;
            warnings.extend(warning.map(|warning| format!("solid {nth} {warning}")));
        }
        let mut exchange = grid.exchange(comm, &BoxHalo(1), [&solid])?;
        exchange.run([&mut solid])?;
        exchange.close()?;

        let fluid_in = |row| solid.row(0, row).iter().filter(|&&cell| cell == FLUID).count() as u64;
        let fluid_cells = comm.total(cells.rows().map(fluid_in).sum())?;
        if fluid_cells == 0 {
            return Err(Error::setting("solids", "the solids leave no fluid cell"));
        }
        let wetted_faces = comm.total(wetted_faces(&solid, grid.domain().dimensions()))?;
        let mut hash = StateHash::default();
        for row in cells.rows() {
            let ids = (grid.domain().id(row.lo)..).zip(solid.row(0, row));
            ids.filter(|(_, cell)| **cell == SOLID).for_each(|(id, _)| hash.add_bits(id, 0));
        }
        Ok(Self { hash: hash.global(comm)?, solid, fluid_cells, wetted_faces, warnings })
    }
}

fn within_solid(nth: usize) -> impl Fn(Error) -> Error {
    move |error| error.within(&format!("solids.{nth}"))
}

/// Collective. Marks the body's cells, and returns a warning about it, if there is one.
fn paint(
    context: &Context,
    grid: &Grid,
    body: &Solid,
    solid: &mut Field<u8>,
) -> Result<Option<String>> {
    let domain = grid.domain();
    if let Solid::Voxels(sample) = body {
        return voxels::paint(context, grid, sample, solid);
    }
    let shape = Shape::of(body, domain)?;
    let covered = context.comm.total(shape.paint(domain, solid))?;
    Ok((covered == 0)
        .then(|| "covers no cell centre, so it does nothing: its lengths are in cells".into()))
}

fn wetted_faces(solid: &Field<u8>, dimensions: usize) -> u64 {
    let mut faces = 0;
    for row in solid.layout().owned().rows() {
        for offset in face_offsets(dimensions) {
            let pairs = solid.row(0, row).iter().zip(solid.row(0, row.shift(offset)));
            faces +=
                pairs.filter(|&(&cell, &beside)| cell == FLUID && beside == SOLID).count() as u64;
        }
    }
    faces
}

/// The offsets of the cells that share a face with one.
fn face_offsets(dimensions: usize) -> impl Iterator<Item = [i64; 3]> {
    [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]]
        .into_iter()
        .take(2 * dimensions)
}
