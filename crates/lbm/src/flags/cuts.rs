//! The links between two fluid cells that a wall cuts.
//!
//! A link along an axis is cut if it passes through solid, however thin. A slanted link is cut if no
//! path of open links along its own axes joins its ends, so cells that share only an edge or a corner
//! exchange nothing. With interpolated walls it is also cut wherever it passes through solid.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{BoxHalo, Field, FieldShape, Grid, Index, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::team::Team;

use super::hits::{CONTACT, Hit, Hits};
use super::pieces::find_in;
use crate::model::stencil::{is_axial, opposite, upstream};
use crate::model::{ByRow, FLUID, StencilKind};
use crate::setup::Problem;

/// A cell's place along x, and one bit for each velocity that cannot come to it.
pub(crate) type CutCell = (i64, u32);

/// The cut links of one rank's cells and ghosts. Both ends of a link know it.
#[derive(Clone, Debug)]
pub(crate) struct Cuts {
    cells: ByRow<CutCell>,
    /// The open links of owned cells whose other end is on another level.
    handed: ByRow<CutCell>,
    stencil: StencilKind,
}

impl Cuts {
    /// No link of the cells and ghosts in `stored` is cut.
    pub fn none(stencil: StencilKind, stored: Region) -> Self {
        Self { cells: ByRow::new(stored), handed: ByRow::new(stored), stencil }
    }

    /// Collective.
    pub(super) fn find(
        comm: &dyn Comm,
        team: &Team,
        grid: &Grid,
        problem: &Problem,
        solid: &Field<u8>,
        hits: &Hits,
    ) -> Result<Self> {
        let mut cuts = Self::none(problem.stencil, solid.layout().stored());
        if problem.bodies.all.is_empty() {
            return Ok(cuts);
        }
        let mut bits = grid.exposed_field::<u32>(comm, "cuts", FieldShape::scalar().ghosts(1))?;
        let mut exchange = grid.exchange(comm, &BoxHalo(1), [&bits])?;
        for (cell, q, _) in hits.iter().filter(|&(cell, q, hit)| stops(problem, hits, cell, q, hit))
        {
            bits[cell] |= 1 << q;
        }
        exchange.run([&mut bits])?;
        let paths = Paths { problem, solid, stopped: &bits };
        let closed = find_in(team, solid.layout().owned(), |cells| paths.closed_links(cells));
        bits.fill_with(solid.layout().owned(), |_| 0);
        closed.into_iter().for_each(|(cell, links)| bits[cell] = links);
        exchange.run([&mut bits])?;
        exchange.close()?;
        for row in solid.layout().stored().rows() {
            for (x, &links) in row.range(0).zip(bits.row(0, row)).filter(|cell| *cell.1 != 0) {
                cuts.cells.push(row.lo, (x, links));
            }
        }
        Ok(cuts)
    }

    /// The cuts of the cells that are still fluid in `solid`, with the links that are `handed` to other levels.
    pub(super) fn confined(&self, solid: &Field<u8>, handed: ByRow<CutCell>) -> Self {
        let stored = solid.layout().stored();
        let mut cells = ByRow::new(stored);
        for row in stored.intersect(&self.cells.region()).rows() {
            let own =
                self.in_row(row).iter().filter(|cut| solid[[cut.0, row.lo[1], row.lo[2]]] == FLUID);
            own.for_each(|&cut| cells.push(row.lo, cut));
        }
        Self { cells, handed, stencil: self.stencil }
    }

    /// Whether the link along which `q` comes to an owned cell is from another level.
    pub fn is_handed(&self, cell: Index, q: usize) -> bool {
        let row = if self.handed.entries.is_empty() { &[] } else { self.handed.of_row_of(cell) };
        row.binary_search_by_key(&cell[0], |own| own.0).is_ok_and(|nth| row[nth].1 >> q & 1 == 1)
    }

    /// All such links of the owned `cells`, in their order.
    pub fn handed_links(&self, cells: Region) -> impl Iterator<Item = (Index, usize)> {
        cells
            .rows()
            .flat_map(|row| self.handed.of_row_of(row.lo).iter().map(move |own| (row.lo, own)))
            .flat_map(|([_, y, z], &(x, links))| {
                (0..u32::BITS as usize)
                    .filter(move |q| links >> q & 1 == 1)
                    .map(move |q| ([x, y, z], q))
            })
    }

    /// The cells of a row, or of part of one, that have a cut link.
    #[inline]
    pub fn in_row(&self, row: Region) -> &[CutCell] {
        let whole = self.cells.of_row_of(row.lo);
        let [first, end] = [row.lo[0], row.hi[0]].map(|x| whole.partition_point(|cell| cell.0 < x));
        &whole[first..end]
    }

    /// One bit for each velocity whose link to `cell` is cut.
    pub fn links_of(&self, cell: Index) -> u32 {
        self.in_row(Region::single(cell)).first().map_or(0, |cell| cell.1)
    }

    /// Whether the link along which `q` comes to `cell` is cut.
    pub fn is_cut(&self, cell: Index, q: usize) -> bool {
        self.links_of(cell) >> q & 1 == 1
    }

    /// Whether the link between a cell and its `neighbour` is cut.
    pub fn separates(&self, cell: Index, neighbour: Index) -> bool {
        let links = self.links_of(cell);
        links != 0 && links >> self.stencil.number_of(upstream(cell, neighbour)) & 1 == 1
    }

    /// Collective. Leaves in the counts of the `layers` across each axis the cells that no cut closes along it.
    pub(super) fn take_from(
        &self,
        comm: &dyn Comm,
        grid: &Grid,
        layers: &mut [Vec<u64>; 3],
    ) -> Result<()> {
        for (axis, counts) in layers.iter_mut().enumerate().take(grid.domain().dimensions()) {
            let mut closed = vec![0; counts.len()];
            for row in grid.chunk().cells.rows() {
                // The axial velocities come first in every stencil, in opposite pairs.
                let bit = 1 << (1 + 2 * axis);
                for &(x, _) in self.in_row(row).iter().filter(|cell| cell.1 & bit != 0) {
                    closed[[x, row.lo[1], row.lo[2]][axis] as usize] += 1;
                }
            }
            comm.all_reduce(&mut closed, IntOp::Sum)?;
            counts.iter_mut().zip(closed).for_each(|(count, closed)| *count -= closed as u64);
        }
        Ok(())
    }

    /// Collective. The cut faces of the fluid cells, and a hash of all cuts unless there is none.
    pub(super) fn count(&self, comm: &dyn Comm, grid: &Grid) -> Result<(u64, Option<StateHash>)> {
        let velocities = self.stencil.velocities().iter().enumerate();
        let axial: u32 = velocities.filter(|(_, c)| is_axial(**c)).map(|(q, _)| 1 << q).sum();
        let (mut cells, mut faces, mut hash) = (0, 0, StateHash::default());
        for row in grid.chunk().cells.rows() {
            for &(x, links) in self.in_row(row) {
                (cells, faces) = (cells + 1, faces + u64::from((links & axial).count_ones()));
                hash.add_bits(grid.domain().id([x, row.lo[1], row.lo[2]]), links.into());
            }
        }
        let (cells, faces, hash) = (comm.total(cells)?, comm.total(faces)?, hash.global(comm)?);
        Ok((faces, (cells > 0).then_some(hash)))
    }
}

/// Whether a hit stops its link, whatever lies at the far end.
pub(super) fn stops(problem: &Problem, hits: &Hits, cell: Index, q: usize, hit: Hit) -> bool {
    let velocity = problem.stencil.velocities()[q];
    let is_exact = is_axial(velocity) || problem.bodies.are_curved;
    if problem.sides_hiding(upstream(cell, velocity)).next().is_none() {
        return is_exact && hit.is_through;
    }
    // Half way the link meets a side, beyond which no solid counts. A duct may end on that side.
    let reach = if is_axial(velocity) { 0.5 + CONTACT } else { 0.5 - CONTACT };
    is_exact && !hits.body(hit).is_duct() && hit.fraction < reach
}

/// The ways from a cell to its neighbours.
struct Paths<'a> {
    problem: &'a Problem,
    solid: &'a Field<u8>,
    /// The links that a hit stops, as each cell has found them for itself.
    stopped: &'a Field<u32>,
}

impl Paths<'_> {
    /// The `cells` that have a cut link, each with its bits.
    fn closed_links(&self, cells: Region) -> Vec<(Index, u32)> {
        let velocities = self.problem.stencil.velocities();
        let (mut closed, mut nearby) = (Vec::new(), vec![0; cells.shape()[0]]);
        for row in cells.rows() {
            nearby.fill(0);
            for beside in velocities.iter().map(|&velocity| row.shift(velocity)) {
                let around = self.solid.row(0, beside).iter().zip(self.stopped.row(0, beside));
                for (any, (&mark, links)) in nearby.iter_mut().zip(around) {
                    *any |= u32::from(mark) | links;
                }
            }
            for (cell, _) in row.indices().zip(&nearby).filter(|cell| *cell.1 != 0) {
                if self.solid[cell] == FLUID {
                    let links = (1..velocities.len()).filter(|&q| self.is_cut(cell, q));
                    let bits = links.map(|q| 1 << q).sum();
                    closed.extend((bits != 0).then_some((cell, bits)));
                }
            }
        }
        closed
    }

    fn is_cut(&self, cell: Index, q: usize) -> bool {
        let velocity = self.problem.stencil.velocities()[q];
        let source = upstream(cell, velocity);
        let far_end = match self.solid[source] {
            FLUID => Some((source, opposite(q))),
            _ => self.problem.mirrors.far_end(self.solid, cell, q),
        };
        far_end.is_some_and(|(source, back)| {
            self.is_stopped(cell, q) || self.is_stopped(source, back) || !self.leads(cell, velocity)
        })
    }

    fn is_stopped(&self, cell: Index, q: usize) -> bool {
        self.stopped[cell] >> q & 1 == 1
    }

    /// Whether open links along the axes lead from `cell` back along what is left of a velocity.
    fn leads(&self, cell: Index, left: Index) -> bool {
        let leads_along = |axis: usize| {
            let step: Index = from_fn(|own| if own == axis { left[axis] } else { 0 });
            // The axial velocities come first in every stencil, in opposite pairs.
            let q = 1 + 2 * axis + usize::from(left[axis] < 0);
            // A step into a mirror lands on the image of the cell itself.
            let next = self.problem.mirrors.reflect(upstream(cell, step));
            self.solid[next] == FLUID
                && !self.is_stopped(cell, q)
                && (next == cell || !self.is_stopped(next, opposite(q)))
                && self.leads(next, upstream(left, step))
        };
        left == [0; 3] || (0..3).filter(|&axis| left[axis] != 0).any(leads_along)
    }
}
