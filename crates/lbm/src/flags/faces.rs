//! The cells of a patch as heat and tracers see them: what each is made of, and what lies beyond each of its faces.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::ask;
use haloflux_core::grid::{BoxSide, FaceHalo, Field, FieldShape, Grid, Index, Region};
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{dot, length, scaled};
use haloflux_run::Context;

use super::caps::CapCells;
use super::cells::CellFlags;
use super::cut_cells::CutCells;
use super::face::{Crossing, Face, Joint};
use super::hits::{CONTACT, Hit, Hits};
use super::regions::{Regions, regions_within};
use crate::model::stencil::upstream;
use crate::model::{ByRow, FLUID, SOLID};
use crate::setup::Problem;

/// The least share of a link between a cell and a wall, and between a cell and another medium. The second bounds what a cell exchanges.
const LEAST_SHARES: [f32; 2] = [1e-3, 0.05];

/// Where a conductor's cells end in a sheet, or meet only along an edge, all beyond is cut off. Such a face counts so many times.
const BREAK: f32 = 3.0;
/// The least cosine between the two sides of a sheet. Otherwise a link only clips the edge of a thick body.
const PARALLEL: f32 = 0.8;

/// Cells of one medium that follow one another in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MediumRun {
    pub cells: Region,
    pub medium: u8,
}

/// What one rank has of a patch.
pub(crate) struct Faces {
    pub runs: ByRow<MediumRun>,
    /// For each cell and ghost, one bit for each side whose face is open to the same medium on this patch.
    pub open: Field<u8>,
    /// Without the walls that have no name.
    pub closed: ByRow<Face>,
    /// The faces to the parent, each with its cell's medium.
    pub rim: Vec<(Index, BoxSide, u8)>,
    pub cut: CutCells,
    /// For each border, in its own cells: the sums of its cosines, of its areas, of the cosines in the fluid, and of the faces at which
    /// it is too thin to conduct along itself.
    pub sums: Vec<[ExactSum; 4]>,
    /// In a steady case, the regions that tracers can reach within the patch, and those that heat can.
    pub regions: Option<[Regions; 2]>,
}

struct FaceFinder<'a> {
    problem: &'a Problem,
    cells: CellFlags<'a>,
    caps: &'a [CapCells],
    hits: Hits<'a>,
    media: [Option<u8>; 256],
}

impl FaceFinder<'_> {
    fn medium(&self, cell: Index) -> Option<u8> {
        self.media[usize::from(self.cells.solid[cell])]
    }

    /// The crossing beyond a `side` of a cell. Where no surface is known, it lies on the face.
    fn crossing(&self, cell: Index, side: BoxSide) -> Crossing {
        let (problem, borders, axis) =
            (self.problem, &self.problem.scalars.borders, side.axis().index());
        // The axial velocities come first in every stencil, in the order of the sides that they come from.
        let (q, beyond) = (1 + side.number(), upstream(cell, side.opposite().outwards()));
        let mut hit =
            self.hits.on(cell, q).filter(|&hit| self.hits.body(hit).mark != self.cells.solid[cell]);
        let mut border = borders.of_mark(
            hit.map_or(self.cells.solid[beyond].max(SOLID), |hit| self.hits.body(hit).mark),
        );
        let (mut most, mut layer) = (
            1.0,
            hit.map_or(Some(&0), |hit| problem.walls.of_solids.get(hit.body as usize)).copied(),
        );
        if side.hides(&problem.domain, beyond) {
            let is_wall = problem.side(side).is_wall();
            hit = hit.filter(|&hit| {
                let body = self.hits.body(hit);
                let is_on_side = hit.fraction < 0.5 + CONTACT
                    || body.is_duct() && problem.bodies.ducts_end_by(side);
                hit.fraction < 0.5 - CONTACT || is_wall && is_on_side && body.mark != SOLID
            });
            most = 0.5;
            if hit.is_none() {
                (border, layer) = (side.number(), is_wall.then_some(0));
            }
        }
        if let Some(cap) = self.caps.iter().position(|cap| cap.has(problem, cell, q)) {
            (border, layer) = (BoxSide::ALL.len() + cap, None);
        }
        let of_hit = |hit: Hit| {
            from_fn(|own| if own < problem.units.dimensions { hit.normal[own].into() } else { 0.0 })
        };
        let normal =
            hit.map(of_hit).filter(|own: &[f64; 3]| own[axis] != 0.0).unwrap_or(side.inwards());
        let normal = scaled(normal, 1.0 / length(normal));
        let squares = normal.map(|own| own * own);
        let (share, cosine) = (
            hit.map_or(0.5, |hit| hit.fraction).clamp(LEAST_SHARES[0], most),
            squares[axis].sqrt(),
        );
        let layer = layer
            .and_then(|nth| problem.walls.layers[nth].as_ref())
            .filter(|_| self.medium(cell) == Some(0));
        Crossing {
            share,
            cosine: cosine as f32,
            normal: normal.map(|own| own as f32),
            area: (squares[axis] * cosine / dot(squares, squares)) as f32,
            height: layer
                .map_or(0.0, |layer| layer.profile.height(f64::from(share) * cosine) as f32),
            border: border as u32,
        }
    }

    /// Makes a `face` a joint if heat passes it, given the crossing that the cell beyond has found.
    fn join(&self, face: &mut Face, beyond: Crossing) {
        let borders = &self.problem.scalars.borders;
        let [own, other] = [face.cell, face.neighbour()].map(|cell| self.cells.solid[cell]);
        let media = [own, other].map(|mark| self.media[usize::from(mark)].unwrap_or(0));
        if own == other {
            // A conductor that lies between two cells of the fluid counts as half a cell thick.
            let mark = (SOLID..=u8::MAX)
                .find(|&mark| borders.of_mark(mark) == face.crossing.border as usize);
            if let Some(medium) = mark
                .and_then(|mark| self.media[usize::from(mark)])
                .filter(|_| beyond.border == face.crossing.border)
            {
                (face.crossing.share, face.crossing.height) = (0.5, 0.0);
                let normals = face.crossing.normal.into_iter().zip(beyond.normal);
                let is_sheet =
                    normals.map(|(one, other)| one * other).sum::<f32>().abs() > PARALLEL;
                let sheet = Some(f32::from(is_sheet) * face.crossing.cosine);
                face.joint = Some(Joint { media: [0, medium], is_mirrored: false, sheet });
            }
            return;
        }
        // Where solids overlap, the higher mark has the cell, so it is that one's surface which parts them.
        let is_mirrored = own > other;
        let crossing = if is_mirrored { beyond } else { face.crossing };
        let (share, border) = (
            crossing.share.clamp(LEAST_SHARES[1], 1.0 - LEAST_SHARES[1]),
            borders.of_mark(own.max(other)) as u32,
        );
        face.crossing = Crossing { share, border, ..crossing };
        face.joint = Some(Joint {
            media: if is_mirrored { [media[1], media[0]] } else { media },
            is_mirrored,
            sheet: None,
        });
    }

    fn add_to_sums(&self, sums: &mut [[ExactSum; 4]], face: &Face) {
        let Crossing { cosine, area, border, .. } = face.crossing;
        let terms = [cosine, area, f32::from(face.medium == 0) * cosine, self.gap_at(face)];
        sums[border as usize].iter_mut().zip(terms).for_each(|(sum, term)| sum.add(term.into()));
    }

    /// How far a face of the fluid tells that a conductor's cells do not hang together, in faces.
    fn gap_at(&self, face: &Face) -> f32 {
        let (beyond, Some(medium)) = (face.neighbour(), face.medium_beyond()) else { return 0.0 };
        let is_conductor =
            |cell, side: BoxSide| self.medium(upstream(cell, side.outwards())) == Some(medium);
        let sides = BoxSide::ALL[..2 * self.problem.units.dimensions].iter().copied();
        let mut sides = sides.filter(|side| side.axis() != face.side.axis());
        if let Some(sheet) = face.joint.and_then(|joint| joint.sheet) {
            let is_break =
                sides.any(|side| is_conductor(face.cell, side) || is_conductor(beyond, side));
            sheet * if is_break { BREAK } else { 1.0 }
        } else {
            BREAK
                * f32::from(
                    sides.any(|side| is_conductor(face.cell, side) && !is_conductor(beyond, side)),
                )
        }
    }
}

impl Faces {
    /// Collective. The `cells` are those of a uniform grid, a little wider than the patch's `grid`. Finer patches fill the `holes`.
    pub fn find(
        context: &Context,
        (grid, holes): (&Grid, &[Region]),
        problem: &Problem,
        (cells, caps): (CellFlags, &[CapCells]),
    ) -> Result<Self> {
        let (comm, chunk, media) = (context.comm, grid.chunk().cells, problem.scalars.media());
        let mut conducting = comm.agree(cells.solid.like("media"))?.allow_stale_ghosts();
        let marks = conducting.values_mut().iter_mut().zip(cells.solid.values());
        marks.for_each(|(own, &mark)| {
            *own = if media[usize::from(mark)].is_some() { FLUID } else { mark }
        });
        let hits = comm.agree(Hits::find(&context.team, problem, &conducting))?;
        let finder = FaceFinder { problem, cells, caps, hits, media };
        let open = grid
            .exposed_field(comm, "open faces", FieldShape::scalar().ghosts(1))?
            .allow_stale_ghosts();
        let sums = vec![Default::default(); problem.scalars.borders.all.len()];
        let mut faces = Self {
            runs: ByRow::new(chunk),
            open,
            closed: ByRow::new(chunk),
            rim: Vec::new(),
            sums,
            cut: CutCells::none(chunk),
            regions: None,
        };
        let (mut parted, mut walls) = (Vec::new(), Vec::new());
        for row in chunk.rows() {
            let medium = |cell: Index| {
                finder.medium(cell).filter(|_| !holes.iter().any(|hole| hole.contains(cell)))
            };
            for (cell, medium) in row.indices().filter_map(|cell| Some((cell, medium(cell)?))) {
                match faces.runs.entries.last_mut() {
                    Some(run)
                        if run.medium == medium
                            && [run.cells.hi[0], run.cells.lo[1], run.cells.lo[2]] == cell =>
                    {
                        run.cells.hi[0] += 1
                    }
                    _ => faces.runs.push(cell, MediumRun { cells: Region::single(cell), medium }),
                }
                faces.add_cell(&finder, (grid, holes), (cell, medium), (&mut parted, &mut walls));
            }
        }
        let mut exchange = grid.exchange(comm, &FaceHalo(1), [&faces.open])?;
        exchange.run([&mut faces.open])?;
        exchange.close()?;

        let (domain, count) = (&problem.domain, BoxSide::ALL.len() as u64);
        let of_neighbour = |&nth: &usize| {
            let face = &faces.closed.entries[nth];
            domain.wrap(face.neighbour()).map_or(0, |cell| domain.id(cell)) * count
                + face.side.opposite().number() as u64
        };
        let owner = |id: &u64| grid.decomposition().owner(domain.index_of(id / count)).unwrap_or(0);
        let crossing = |id: &u64| {
            finder.crossing(domain.index_of(id / count), BoxSide::ALL[(id % count) as usize])
        };
        let beyond =
            ask(comm, &Vec::from_iter(parted.iter().map(of_neighbour)), &owner, &mut |all| {
                Ok(all.iter().map(crossing).collect())
            })?;
        parted
            .into_iter()
            .zip(beyond)
            .for_each(|(nth, beyond)| finder.join(&mut faces.closed.entries[nth], beyond));
        for face in
            faces.closed.entries.iter().filter(|face| face.medium == 0 || face.joint.is_none())
        {
            finder.add_to_sums(&mut faces.sums, face);
        }
        faces.cut = CutCells::find(comm, (grid, &faces.open), [&faces.closed.entries, &walls])?;
        if problem.scalars.is_steady {
            let regions = |solid| regions_within(comm, (grid, holes), CellFlags { solid, ..cells });
            faces.regions = Some([regions(cells.solid)?, regions(&conducting)?]);
        }
        Ok(faces)
    }

    /// `parted` lists the closed faces that have a medium on both sides, and `walls` has those through which nothing can pass.
    fn add_cell(
        &mut self,
        finder: &FaceFinder,
        (grid, holes): (&Grid, &[Region]),
        (cell, medium): (Index, u8),
        (parted, walls): (&mut Vec<usize>, &mut Vec<Face>),
    ) {
        let (problem, window) = (finder.problem, grid.decomposition().window());
        let (cut, borders) = (
            if medium == 0 { finder.cells.cuts.links_of(cell) } else { 0 },
            &problem.scalars.borders,
        );
        for &side in &BoxSide::ALL[..2 * problem.units.dimensions] {
            let beyond = upstream(cell, side.opposite().outwards());
            let (other, is_cut) = (finder.medium(beyond), cut >> (1 + side.number()) & 1 == 1);
            let wrapped = if window.contains(beyond) {
                beyond
            } else {
                problem.domain.wrap(beyond).unwrap_or(beyond)
            };
            let is_own =
                window.contains(wrapped) && !holes.iter().any(|hole| hole.contains(wrapped));
            if other == Some(medium) && !is_cut && is_own {
                self.open[cell] |= 1 << side.number();
            } else if other.is_some() && !is_cut && !is_own {
                self.rim.extend((!window.contains(wrapped)).then_some((cell, side, medium)));
            } else {
                let face =
                    Face { cell, side, medium, crossing: finder.crossing(cell, side), joint: None };
                let border = &borders.all[face.crossing.border as usize];
                if other.is_some() && is_own {
                    parted.push(self.closed.entries.len());
                } else if border.name.is_empty() || medium > 0 && border.is_open() {
                    if medium == 0 {
                        finder.add_to_sums(&mut self.sums, &face);
                    }
                    walls.extend(Some(face).filter(|own| own.crossing.is_off_face()));
                    continue;
                }
                self.closed.push(cell, face);
            }
        }
    }
}
