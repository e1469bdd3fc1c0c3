//! What the solids and the sides make of each rank's own cells: solid cells, cut links, links that
//! end on a body or a sliding wall, connected regions, the openings of inlets and outlets, and the faces that heat and tracers see.

mod caps;
mod cells;
mod confinement;
mod costs;
mod cut_cells;
mod cuts;
mod edges;
mod face;
mod faces;
mod hits;
mod mixing;
mod openings;
mod paint;
mod passage;
mod pieces;
mod regions;
mod sliding;
mod wall_cells;
mod wall_links;

pub(crate) use caps::{CapCell, CapCells};
pub(crate) use cells::CellFlags;
pub(crate) use costs::{RIM_COST, cost};
pub(crate) use cut_cells::{CutCell, Overhang};
pub(crate) use cuts::Cuts;
pub(crate) use face::{Crossing, Face};
pub(crate) use faces::{Faces, MediumRun};
pub(crate) use openings::{OpeningPatch, Openings};
pub(crate) use regions::{Regions, spanning_cells};
pub(crate) use sliding::{beyond_moving_walls, handed_pushes, push};
pub(crate) use wall_cells::WallPlane;
pub(crate) use wall_links::WallLink;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{BoxHalo, BoxSide, Field, FieldShape, Grid};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};
use haloflux_run::Context;

use crate::model::{FLUID, SOLID};
use crate::setup::Problem;
use crate::shapes::within_solid;
use hits::Hits;

pub(crate) struct Geometry {
    /// With one layer of ghosts, which are solid past a bounded side.
    pub solid: Field<u8>,
    /// None until [`surfaces`](Self::surfaces) has found them.
    pub cuts: Cuts,
    /// On all ranks.
    pub fluid_cells: u64,
    /// Faces between fluid and a solid or wall, on all ranks.
    pub wetted_faces: u64,
    /// Of where the solid cells are, and which body each is of.
    pub hash: StateHash,
    pub warnings: Vec<String>,
    /// How many cells each solid covers and how many links it stops, on all ranks.
    effects: Vec<u64>,
    /// How many links end on each measured body.
    body_links: Vec<i64>,
}

/// Where the fluid ends, beyond what the cells tell.
pub(crate) struct Surfaces {
    /// This rank's, in the order of their cells.
    pub links: Vec<WallLink>,
    /// Of where all ranks' links end.
    pub hash: StateHash,
    /// Of the cut links, if there are any.
    pub hash_of_cuts: Option<StateHash>,
    /// The square of each cell's mixing length, if a wall is modelled.
    pub mixing: Option<Field<f32>>,
    pub openings: Vec<Openings>,
    pub caps: Vec<CapCells>,
    /// Known if there are openings or curved walls.
    pub regions: Option<Regions>,
    /// The fluid cells in each layer across each axis, if there are openings.
    pub layers: [Vec<u64>; 3],
}

impl Geometry {
    pub fn cells(&self) -> CellFlags<'_> {
        CellFlags { solid: &self.solid, cuts: &self.cuts }
    }

    /// The fluid's volume over its wetted area, in cells: half the height of a channel.
    pub fn hydraulic_radius(&self) -> f64 {
        self.fluid_cells as f64 / self.wetted_faces as f64
    }

    /// Collective. The fluid cells in each layer of the domain, across each axis.
    fn layers(&self, comm: &dyn Comm, grid: &Grid) -> Result<[Vec<u64>; 3]> {
        let mut layers = grid.domain().shape().map(|layers| vec![0; layers]);
        for row in grid.chunk().cells.rows() {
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
        let (comm, cells) = (context.comm, grid.chunk().cells);
        let background = problem.bodies.background();
        let mut solid = grid.exposed_field(comm, "solid", FieldShape::scalar().ghosts(1))?;
        solid.values_mut().fill(SOLID);
        solid.fill_with(cells, |_| background);
        let (mut warnings, mut effects) = (Vec::new(), Vec::new());
        for body in &problem.bodies.all {
            let painted = paint::paint(context, (grid, problem), body, &mut solid);
            let (cells, found) = painted.map_err(within_solid(body.number))?;
            effects.push(cells);
            warnings.extend(found.iter().map(|warning| format!("solid {} {warning}", body.number)));
        }
        let mut exchange = grid.exchange(comm, &BoxHalo(1), [&solid])?;
        exchange.run([&mut solid])?;
        exchange.close()?;

        let fluid_in = |row| solid.row(0, row).iter().filter(|&&cell| cell == FLUID).count() as u64;
        let fluid_cells = comm.total(cells.rows().map(fluid_in).sum())?;
        if fluid_cells == 0 && problem.level == 0 {
            return Err(Error::setting("solids", "the solids leave no fluid cell"));
        }
        let wetted_faces = comm.total(wetted_faces(problem, &solid))?;
        let mut hash = StateHash::default();
        for row in cells.rows() {
            let ids = (grid.domain().id(row.lo)..).zip(solid.row(0, row));
            ids.filter(|(_, cell)| **cell != FLUID)
                .for_each(|(id, &mark)| hash.add_bits(id, (mark - SOLID).into()));
        }
        let hash = hash.global(comm)?;
        let cuts = Cuts::none(problem.stencil, solid.layout().stored());
        Ok(Self {
            hash,
            solid,
            cuts,
            fluid_cells,
            wetted_faces,
            warnings,
            effects,
            body_links: Vec::new(),
        })
    }

    /// Collective. Finds the cuts too, and adds to the wetted faces and the warnings. Only level 0 has openings.
    pub fn surfaces(
        &mut self,
        context: &Context,
        grid: &Grid,
        problem: &Problem,
    ) -> Result<Surfaces> {
        let (comm, team) = (context.comm, &context.team);
        let hits = comm.agree(Hits::find(team, problem, &self.solid))?;
        self.cuts = Cuts::find(comm, team, grid, problem, &self.solid, &hits)?;
        let (cut_faces, hash_of_cuts) = self.cuts.count(comm, grid)?;
        self.wetted_faces += cut_faces;
        let (mut openings, mut caps, mut regions, mut layers) =
            (Vec::new(), Vec::new(), None, Default::default());
        let has_openings = problem.has_openings() && problem.level == 0;
        if has_openings || problem.bodies.are_curved || problem.walls.are_modelled() {
            let regions = regions.insert(Regions::find(comm, grid, &self.cells(), [false; 3])?);
            for section in problem.sections.iter().filter(|_| has_openings) {
                openings.push(Openings::new(comm, problem, self.cells(), regions, section)?);
            }
            for cap in problem.bodies.caps.iter().filter(|_| has_openings) {
                caps.push(CapCells::find(comm, (problem, cap), (self.cells(), &hits), regions)?);
            }
        }
        let (mut links, hash) = wall_links::list(team, problem, (self.cells(), &caps), &hits);
        edges::mark(problem, &mut links);
        self.count_effects(comm, problem, &hits, &links)?;
        let hash = hash.global(comm)?;
        if !openings.is_empty() {
            layers = self.layers(comm, grid)?;
            self.warnings.extend(passage::check(problem, &layers)?);
            self.cuts.take_from(comm, grid, &mut layers)?;
        }
        let mixing = mixing::squared_lengths(comm, (grid, problem), &self.solid, &links)?;
        Ok(Surfaces { mixing, links, hash, hash_of_cuts, openings, caps, regions, layers })
    }

    /// Collective.
    fn count_effects(
        &mut self,
        comm: &dyn Comm,
        problem: &Problem,
        hits: &Hits,
        links: &[WallLink],
    ) -> Result<()> {
        let mut stopped = vec![0; self.effects.len()];
        for (cell, q, hit) in hits.iter() {
            stopped[hit.body as usize] += i64::from(cuts::stops(problem, hits, cell, q, hit));
        }
        comm.all_reduce(&mut stopped, IntOp::Sum)?;
        self.effects.iter_mut().zip(stopped).for_each(|(effects, links)| *effects += links as u64);
        self.body_links = vec![0; problem.bodies.names.len()];
        links
            .iter()
            .filter_map(|link| link.body)
            .for_each(|body| self.body_links[usize::from(body)] += 1);
        comm.all_reduce(&mut self.body_links, IntOp::Sum)
    }
}

/// Warnings about the solids that do nothing on any of these `patches`. The `problem` is of the finest.
pub(crate) fn idle_bodies(problem: &Problem, patches: &[&Geometry]) -> Vec<String> {
    let (bodies, mut warnings) = (&problem.bodies, Vec::new());
    for (nth, body) in bodies.all.iter().enumerate() {
        warnings.extend(patches.iter().all(|patch| patch.effects[nth] == 0).then(|| format!(
            "solid {} covers no cell centre and cuts no link, so it does nothing. It lies elsewhere, or is too small: {}",
            body.number,
            paint::extent(body, &problem.domain)
        )));
    }
    // A conductor may well lie within another, as a chip does under its heat sink.
    let conducts = |name: &String| {
        problem.scalars.heat().is_some_and(|heat| heat.solids.iter().any(|own| own.name == *name))
    };
    for (nth, name) in bodies.names.iter().enumerate().filter(|own| !conducts(own.1)) {
        warnings.extend(patches.iter().all(|patch| patch.body_links[nth] == 0).then(|| {
            format!("no fluid touches `{name}`, so its force is zero: it ends no link, or lies within another solid")
        }));
    }
    warnings
}

fn wetted_faces(problem: &Problem, solid: &Field<u8>) -> u64 {
    let (cells, mut faces) = (solid.layout().owned(), 0);
    for &face in &BoxSide::ALL[..2 * problem.domain.dimensions()] {
        let offset = face.outwards();
        let inner = problem.domain.region().shift(face.opposite().outwards());
        let beside_walls =
            if problem.side(face).is_wall() { cells } else { cells.intersect(&inner) };
        for row in beside_walls.rows() {
            let pairs = solid.row(0, row).iter().zip(solid.row(0, row.shift(offset)));
            faces +=
                pairs.filter(|&(&cell, &beside)| cell == FLUID && beside != FLUID).count() as u64;
        }
    }
    faces
}
