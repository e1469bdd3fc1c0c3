//! Which cells are solid. Each rank works out its own.

mod bodies;
mod body;
mod convex;
mod frontal;
mod openings;
mod passage;
mod percolation;
mod pose;
mod raster;
mod scan;
mod stl_body;
mod voxels;
mod wall_links;

pub(crate) use bodies::Bodies;
pub(crate) use body::Body;
pub(crate) use openings::{Openings, Strip};
pub(crate) use percolation::spanning_cells;
pub(crate) use wall_links::WallLink;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{BoxHalo, Decomposition, Domain, Field, FieldShape, Grid};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};
use haloflux_run::Context;
use haloflux_run::phrases::short;

use crate::face::Face;
use crate::problem::Problem;
use crate::sides::Condition;
use body::{Form, within_solid};
use wall_links::WallLinks;

pub(crate) const FLUID: u8 = 0;
pub(crate) const SOLID: u8 = 1;
/// This and those above are the marks of the measured bodies.
const FIRST_NAMED: u8 = 2;

pub(crate) struct Geometry {
    /// With one layer of ghosts, which are solid past a bounded side.
    pub solid: Field<u8>,
    /// On all ranks.
    pub fluid_cells: u64,
    /// Faces between fluid and a solid or wall, on all ranks.
    pub wetted_faces: u64,
    /// Of where the solid cells are, and which body each is of.
    pub hash: StateHash,
    pub warnings: Vec<String>,
}

/// Where the fluid ends, beyond what the cells tell.
pub(crate) struct Surfaces {
    /// This rank's, in the order of their cells.
    pub links: Vec<WallLink>,
    /// Of where all ranks' links end.
    pub hash: StateHash,
    pub openings: Vec<Openings>,
}

impl Geometry {
    /// Collective. The same split of the same domain, with about as many fluid cells on every rank.
    pub fn balance(&self, comm: &dyn Comm, grid: &Grid) -> Result<Decomposition> {
        let [x, y, z] = self.sections(comm, grid.domain())?;
        Ok(grid.decomposition().balanced([&x, &y, &z]))
    }

    /// Collective. The fluid cells in each layer across each axis.
    fn sections(&self, comm: &dyn Comm, domain: &Domain) -> Result<[Vec<u64>; 3]> {
        let mut layers = domain.shape().map(|layers| vec![0; layers]);
        for row in self.solid.layout().owned().rows() {
            let mut in_row = 0;
            for (count, &cell) in
                layers[0][row.lo[0] as usize..].iter_mut().zip(self.solid.row(0, row))
            {
                *count += i64::from(cell == FLUID);
                in_row += i64::from(cell == FLUID);
            }
            (1..3).for_each(|axis| layers[axis][row.lo[axis] as usize] += in_row);
        }
        layers.iter_mut().try_for_each(|counts| comm.all_reduce(counts, IntOp::Sum))?;
        Ok(layers.map(|counts| counts.into_iter().map(|count| count as u64).collect()))
    }

    /// Collective.
    pub fn new(context: &Context, grid: &Grid, problem: &Problem) -> Result<Self> {
        let (comm, cells, background) =
            (context.comm, grid.chunk().cells, problem.bodies.background());
        let mut solid = grid.exposed_field(comm, "solid", FieldShape::scalar().ghosts(1))?;
        solid.values_mut().fill(SOLID);
        solid.fill_with(cells, |_| background);
        let mut warnings = Vec::new();
        for body in &problem.bodies.all {
            let found =
                paint(context, grid, body, &mut solid).map_err(within_solid(body.number))?;
            warnings.extend(
                found.into_iter().map(|warning| format!("solid {} {warning}", body.number)),
            );
        }
        let mut exchange = grid.exchange(comm, &BoxHalo(1), [&solid])?;
        exchange.run([&mut solid])?;
        exchange.close()?;

        let fluid_in = |row| solid.row(0, row).iter().filter(|&&cell| cell == FLUID).count() as u64;
        let fluid_cells = comm.total(cells.rows().map(fluid_in).sum())?;
        if fluid_cells == 0 {
            return Err(Error::setting("solids", "the solids leave no fluid cell"));
        }
        let wetted_faces = comm.total(wetted_faces(problem, &solid))?;
        let mut hash = StateHash::default();
        for row in cells.rows() {
            let ids = (grid.domain().id(row.lo)..).zip(solid.row(0, row));
            ids.filter(|(_, cell)| **cell != FLUID)
                .for_each(|(id, &mark)| hash.add_bits(id, (mark - SOLID).into()));
        }
        Ok(Self { hash: hash.global(comm)?, solid, fluid_cells, wetted_faces, warnings })
    }

    /// Collective. It adds to the warnings.
    pub fn surfaces(&mut self, comm: &dyn Comm, problem: &Problem) -> Result<Surfaces> {
        let mut links = WallLinks::list(problem, &self.solid);
        for body in &problem.bodies.all {
            let thin = links.meet(body);
            if matches!(body.form, Form::Mesh(_))
                && let count @ 1.. = comm.total(thin.links)?
            {
                let first = problem.domain.index_of(comm.range(thin.first as i64)?[0] as u64);
                self.warnings.push(format!(
                    "solid {} has parts thinner than a cell, which {count} links pass over, the first at {}: {THIN_REMEDY}",
                    body.number,
                    problem.units.place(problem.units.center_of(first)),
                ));
            }
        }
        let (links, hash) = links.finish();
        let mut counts = vec![0; problem.bodies.names.len()];
        links.iter().filter_map(|link| link.body).for_each(|body| counts[usize::from(body)] += 1);
        comm.all_reduce(&mut counts, IntOp::Sum)?;
        for (name, _) in problem.bodies.names.iter().zip(counts).filter(|pair| pair.1 == 0) {
            self.warnings.push(format!("no fluid touches `{name}`, so its force is zero: it has no cell of its own, or lies within another solid"));
        }
        let openings = Openings::all(comm, problem, &self.solid)?;
        if !openings.is_empty() {
            let sections = self.sections(comm, &problem.domain)?;
            self.warnings.extend(passage::check(problem, &sections)?);
        }
        Ok(Surfaces { links, hash: hash.global(comm)?, openings })
    }
}

const THIN_REMEDY: &str = "use more cells, or thicken it, if it matters to the flow";

/// Collective. Marks the body's cells, and returns the warnings about it.
fn paint(
    context: &Context,
    grid: &Grid,
    body: &Body,
    solid: &mut Field<u8>,
) -> Result<Vec<String>> {
    if let Form::Filling(sample) = &body.form {
        return Ok(voxels::paint(context, grid, sample, body.mark, solid)?.into_iter().collect());
    }
    let (domain, units, mut covered) = (grid.domain(), &body.units, 0);
    context.comm.agree(body.cover(domain, grid.chunk().cells, |run| {
        covered += run.len() as u64;
        solid
            .row_mut(0, run)
            .iter_mut()
            .for_each(|cell| *cell = if body.is_duct() { FLUID } else { (*cell).max(body.mark) });
    }))?;
    let (covered, bounds, mut warnings) = (context.comm.total(covered)?, body.bounds(), Vec::new());
    let size = domain.shape().map(|cells| cells as f64);
    let extent = || {
        let [from, to, start, end] =
            [bounds.min, bounds.max, [0.0; 3], size].map(|point| units.place(point));
        format!(
            "it reaches from {from} to {to}, the domain from {start} to {end}, and a cell is {}{} wide",
            short(units.cell),
            units.named(" m", "")
        )
    };
    if covered == if body.is_duct() { 0 } else { domain.region().len() as u64 } {
        return Err(Error::setting(
            "scale",
            format!("this solid leaves no fluid cell: {}", extent()),
        ));
    }
    match &body.form {
        _ if covered == 0 => warnings.push(format!("covers no cell centre, so it does nothing. It lies elsewhere, is no closed surface, or is thinner than a cell: {}", extent())),
        // A slanted plate must be as thick as a link is long.
        Form::Convex(convex) if convex.pose.is_turned() && convex.thickness() < 3_f64.sqrt() => {
            warnings.push(format!("is {:.2} cells thick, and at a slant it leaks like one thinner than a cell: {THIN_REMEDY}", convex.thickness()))
        }
        _ => {}
    }
    if let Form::Mesh(mesh) = &body.form {
        warnings.extend(mesh.surface.open_edges_report().map(|report| {
            format!(
                "has {report}, in the file's lengths. Each hole is covered flat: check the preview"
            )
        }));
    }
    Ok(warnings)
}

fn wetted_faces(problem: &Problem, solid: &Field<u8>) -> u64 {
    let (cells, mut faces) = (solid.layout().owned(), 0);
    for (face, offset) in
        Face::ALL[..2 * problem.domain.dimensions()].iter().map(|&face| (face, face.outwards()))
    {
        let is_wall = matches!(problem.side(face), Condition::Wall(_));
        let beside_walls = if is_wall {
            cells
        } else {
            cells.intersect(&problem.domain.region().shift(offset.map(|along| -along)))
        };
        for row in beside_walls.rows() {
            let pairs = solid.row(0, row).iter().zip(solid.row(0, row.shift(offset)));
            faces +=
                pairs.filter(|&(&cell, &beside)| cell == FLUID && beside != FLUID).count() as u64;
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
