//! The true volumes of the cells at a wall, and the true areas of the faces between them.
//!
//! A wall seldom lies on a cell's face. So the cell before it takes up the sliver between the two, or gives it up. A face whose edge
//! lies on the staircase is likewise extended to the wall. In 2D, conduction along any straight wall is then exact.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::bytemuck::{Pod, Zeroable};
use haloflux_core::comm::{ByRank, Comm, sparse_all_to_all};
use haloflux_core::grid::{BoxSide, Field, Grid, Index, Region};
use haloflux_core::sorting::sort_by_key;

use super::face::{Crossing, Face};
use crate::model::ByRow;
use crate::model::stencil::upstream;

const SIDES: u64 = BoxSide::ALL.len() as u64;
/// A normal whose part along an axis is below this has none.
const ALIGNED: f32 = 1e-3;
/// The farthest that a face is extended, in cells. Only a wall that nearly lies in its plane is farther, and such faces are few.
const MOST_EXTENT: f32 = 2.0;
/// The least volume of a cell of the fluid, which must hold what an update brings, and that of a solid's.
const LEAST_VOLUMES: [f32; 2] = [0.5, 0.02];

/// The part of an open face that lies between one of its edges and the wall.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[bytemuck(crate = "haloflux_core::bytemuck")]
#[repr(C)]
pub(crate) struct Overhang {
    /// The cell's id times the sides, plus the number of the face's side.
    face: u64,
    /// The wall's place among the borders.
    pub border: u32,
    /// In faces. It is negative where the wall cuts the face short.
    pub area: f32,
    /// The cells' medium, and that beyond the wall. They are equal unless heat passes the wall.
    pub media: [u8; 2],
    /// The number of the side on which the edge lies.
    edge: u8,
    /// Whether the wall is parallel to the edge, and to the link through the face.
    is_square: u8,
    is_parallel: u8,
    padding: [u8; 3],
}

/// A cell that has closed faces or overhangs.
#[derive(Clone, Debug)]
pub(crate) struct CutCell {
    pub cell: Index,
    pub medium: u8,
    /// Its true volume, less 1.
    pub excess: f32,
    /// The places of its closed faces.
    pub closed: Range<usize>,
    overhangs: Range<usize>,
}

pub(crate) struct CutCells {
    pub all: ByRow<CutCell>,
    overhangs: Vec<Overhang>,
}

impl Overhang {
    /// Whether the link through its face runs along the wall.
    pub fn is_parallel(&self) -> bool {
        self.is_parallel == 1
    }
}

/// What a unit cell or face gains by `slivers` on some of its sides. Those that are square to the axes also fill the corners.
fn gain(slivers: impl Iterator<Item = (usize, f32, bool)>) -> f32 {
    let (mut edges, mut rest) = ([1.0_f32; 3], 0.0);
    for (side, sliver, is_square) in slivers {
        *(if is_square { &mut edges[side / 2] } else { &mut rest }) += sliver;
    }
    edges.iter().product::<f32>() - 1.0 + rest
}

/// The overhang that the wall at a closed `face` gives to the cell's open face on another `side`.
fn overhang(face: &Face, side: BoxSide) -> Overhang {
    let normal = face.crossing.normal;
    let [along, across] = [side, face.side].map(|own| normal[own.axis().index()]);
    let third = normal[3 - side.axis().index() - face.side.axis().index()];
    let sign = if side.end() == face.side.end() { 1.0 } else { -1.0 };
    let extent = (face.own_share() - 0.5 * sign * along / across).clamp(0.0, MOST_EXTENT);
    // Within the face's plane, a slanted wall is met by the edges on two sides, which share it.
    let weight = across * across / (across * across + third * third);
    Overhang {
        border: face.crossing.border,
        area: weight * (extent - 0.5),
        media: [face.medium, face.medium_beyond().unwrap_or(face.medium)],
        edge: face.side.number() as u8,
        is_square: (third.abs() < ALIGNED).into(),
        is_parallel: (along.abs() < ALIGNED).into(),
        ..Zeroable::zeroed()
    }
}

impl CutCells {
    pub fn none(cells: Region) -> Self {
        Self { all: ByRow::new(cells), overhangs: Vec::new() }
    }

    /// Collective. `walls` are this rank's faces that are neither `open` nor among the `closed` ones. Both lists are in order.
    pub fn find(
        comm: &dyn Comm,
        (grid, open): (&Grid, &Field<u8>),
        [closed, walls]: [&[Face]; 2],
    ) -> Result<Self> {
        let (domain, mut sent) = (grid.domain(), ByRank::<Vec<Overhang>>::default());
        let is_surface = |face: &&Face| !face.is_thin();
        for face in closed.iter().chain(walls).filter(is_surface) {
            let is_open = |side: &BoxSide| open[face.cell] >> side.number() & 1 == 1;
            let sides = BoxSide::ALL.into_iter().filter(|side| side.axis() != face.side.axis());
            for side in sides.filter(is_open) {
                let own = overhang(face, side);
                let next = upstream(face.cell, side.opposite().outwards());
                let ends =
                    [(face.cell, side), (domain.wrap(next).unwrap_or(next), side.opposite())];
                for (cell, side) in ends.into_iter().filter(|_| own.area != 0.0) {
                    let face = domain.id(cell) * SIDES + side.number() as u64;
                    let owner = grid.decomposition().owner(cell).unwrap_or(0);
                    sent.entry(owner).push(Overhang { face, ..own });
                }
            }
        }
        let received = sparse_all_to_all::<Overhang>(comm, sent)?;
        let mut overhangs = Vec::from_iter(received.values().flatten().copied());
        sort_by_key(&mut overhangs, |own| (own.face, usize::from(own.edge)));

        let of_faces =
            closed.iter().chain(walls).map(|own| (domain.id(own.cell), own.medium.into()));
        let of_overhangs = overhangs.iter().map(|own| (own.face / SIDES, own.media[0].into()));
        let mut cells = Vec::<(u64, usize)>::from_iter(of_faces.chain(of_overhangs));
        sort_by_key(&mut cells, |&own| own);
        cells.dedup();
        let mut all = ByRow::new(grid.chunk().cells);
        for (id, medium) in cells {
            let places = |faces: &[Face]| {
                let end = |id| faces.partition_point(|own| domain.id(own.cell) < id);
                end(id)..end(id + 1)
            };
            let faces = closed[places(closed)].iter().chain(&walls[places(walls)]);
            let slivers = faces.filter(is_surface).map(|face| {
                let Crossing { cosine, area, .. } = face.crossing;
                let sliver = (face.own_share() - 0.5) * area * cosine;
                (face.side.number(), sliver, cosine > 1.0 - ALIGNED * ALIGNED)
            });
            let (cell, end) =
                (domain.index_of(id), |id| overhangs.partition_point(|own| own.face < id * SIDES));
            let excess = gain(slivers).max(LEAST_VOLUMES[medium.min(1)] - 1.0);
            let (closed, overhangs) = (places(closed), end(id)..end(id + 1));
            all.push(cell, CutCell { cell, medium: medium as u8, excess, closed, overhangs });
        }
        Ok(Self { all, overhangs })
    }

    /// The true volume of an owned cell.
    pub fn volume_of(&self, cell: Index) -> f64 {
        let row = self.all.of_row_of(cell);
        let place = row.binary_search_by_key(&cell[0], |own| own.cell[0]);
        1.0 + place.map_or(0.0, |place| f64::from(row[place].excess))
    }

    /// The open faces of a `cell` that have overhangs, each with the area that it gains if these count by their `share`.
    /// Both cells of a face find the same bits.
    pub fn gains<'a>(
        &'a self,
        cell: &CutCell,
        share: impl Fn(&Overhang) -> f32 + 'a,
    ) -> impl Iterator<Item = (BoxSide, f64)> + 'a {
        let faces =
            self.overhangs[cell.overhangs.clone()].chunk_by(|one, other| one.face == other.face);
        faces.map(move |face| {
            // Either cell may have seen the wall at an edge.
            let edges = face.chunk_by(|one, other| one.edge == other.edge).map(|seen| {
                let area = seen.iter().map(|own| share(own) * own.area).sum::<f32>();
                let is_square = seen.iter().all(|own| own.is_square == 1);
                (usize::from(seen[0].edge), area / seen.len() as f32, is_square)
            });
            let gained = gain(edges).clamp(LEAST_VOLUMES[1] - 1.0, MOST_EXTENT);
            (BoxSide::ALL[(face[0].face % SIDES) as usize], f64::from(gained))
        })
    }
}
