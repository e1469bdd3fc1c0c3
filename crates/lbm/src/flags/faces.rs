//! The cells of a patch as heat and tracers see them: what each is made of, and what lies beyond each of its faces.

use haloflux_core::Result;
use haloflux_core::bytemuck::{Pod, Zeroable};
use haloflux_core::comm::ask;
use haloflux_core::grid::{BoxSide, FaceHalo, Field, FieldShape, Grid, Index, Region};
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{dot, scaled, sum};
use haloflux_run::Context;

use super::caps::CapCells;
use super::cells::CellFlags;
use super::hits::{CONTACT, Hit, Hits};
use super::pockets::Pockets;
use crate::model::stencil::upstream;
use crate::model::{ByRow, FLUID, SOLID};
use crate::setup::Problem;

/// The least share of a link between a cell and a wall, and between a cell and another medium. The second bounds what a cell exchanges.
const LEAST_SHARES: [f32; 2] = [1e-3, 0.05];

/// Where the link through a face meets a surface.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[bytemuck(crate = "haloflux_core::bytemuck")]
#[repr(C)]
pub(crate) struct Crossing {
    /// The share of the link that lies before it.
    pub share: f32,
    /// The cosine between the link and the normal. Over many faces it adds up to the surface's area, and is each one's part of a flux.
    pub cosine: f32,
    /// A weight that adds up to that area sooner, since it fades out where the links graze the surface.
    pub area: f32,
    /// If the wall is modelled, the height at which the law has the cell's speed. Otherwise 0.
    pub height: f32,
    /// The surface's place among the borders.
    pub border: u32,
}

/// A face through which nothing flows to a cell of the same medium.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Face {
    pub cell: Index,
    pub side: BoxSide,
    pub medium: u8,
    pub crossing: Crossing,
    pub joint: Option<Joint>,
}

/// A face through which heat passes to the next cell. Both cells have the same crossing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Joint {
    /// The medium before the crossing, and the one beyond.
    pub media: [u8; 2],
    /// Whether the crossing is counted from the other cell.
    pub is_mirrored: bool,
}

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
    /// For each border, in its own cells: the sums of its cosines, of its areas, of the cosines in the fluid, and of the fluid that
    /// lies beyond whole cells. Last comes the number of faces at which it is thinner than a cell.
    pub sums: Vec<[ExactSum; 5]>,
    /// In a steady case, those of the tracers and those of the heat.
    pub pockets: Option<[Pockets; 2]>,
}

impl Face {
    /// The cell beyond it.
    pub fn neighbour(&self) -> Index {
        upstream(self.cell, self.side.opposite().outwards())
    }

    /// Where the case has its crossing.
    pub fn point(&self, Problem { units, .. }: &Problem) -> [f64; 3] {
        units.in_case(sum(
            units.center_of(self.cell),
            scaled(self.side.inwards(), -f64::from(self.crossing.share)),
        ))
    }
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
        let along = |hit: Hit| {
            [0, 1, 2].map(|own| {
                if own < problem.units.dimensions {
                    f64::from(hit.normal[own]).powi(2)
                } else {
                    0.0
                }
            })
        };
        let squares =
            hit.map(along).filter(|own| own[axis] > 0.0).unwrap_or(side.inwards().map(f64::abs));
        let squares = scaled(squares, 1.0 / squares.iter().sum::<f64>());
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
                face.joint = Some(Joint { media: [0, medium], is_mirrored: false });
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
        });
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
            pockets: None,
        };
        let mut parted = Vec::new();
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
                faces.add_cell(&finder, (grid, holes), (cell, medium), &mut parted);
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
            add_to_sums(
                &mut faces.sums,
                face,
                finder.medium(face.neighbour()) == Some(0) && face.joint.is_some(),
            );
        }
        if problem.scalars.is_steady {
            let rim = faces.rim.iter().map(|own| own.0);
            let thin = faces.closed.entries.iter().filter(|face| {
                face.joint.is_some() && cells.cuts.separates(face.cell, face.neighbour())
            });
            let (place, warm) = ((grid, holes), CellFlags { solid: &conducting, ..cells });
            faces.pockets = Some([
                Pockets::find(comm, place, cells, rim.clone())?,
                Pockets::find(comm, place, warm, rim.chain(thin.map(|face| face.cell)))?,
            ]);
        }
        Ok(faces)
    }

    /// `parted` lists the closed faces that have a medium on both sides.
    fn add_cell(
        &mut self,
        finder: &FaceFinder,
        (grid, holes): (&Grid, &[Region]),
        (cell, medium): (Index, u8),
        parted: &mut Vec<usize>,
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
                } else if medium > 0 && (border.is_open() || border.name.is_empty()) {
                    continue;
                } else if border.name.is_empty() {
                    add_to_sums(&mut self.sums, &face, false);
                    continue;
                }
                self.closed.push(cell, face);
            }
        }
    }
}

fn add_to_sums(sums: &mut [[ExactSum; 5]], face: &Face, is_thin: bool) {
    let Crossing { share, cosine, area, border, .. } = face.crossing;
    let wet = f32::from(face.medium == 0);
    let terms = [cosine, area, wet * cosine, wet * (share - 0.5) * area * cosine, is_thin.into()];
    sums[border as usize].iter_mut().zip(terms).for_each(|(sum, term)| sum.add(term.into()));
}
