//! The links that end on the caps of solids.

use haloflux_core::comm::Comm;
use haloflux_core::grid::Index;
use haloflux_core::sorting::sort_by_key;
use haloflux_core::{Error, Result};

use super::cells::CellFlags;
use super::hits::Hits;
use super::regions::Regions;
use crate::model::FLUID;
use crate::model::stencil::{dot, opposite, upstream};
use crate::setup::Problem;
use crate::shapes::Cap;

/// A cap this far behind a link's first wall is that wall, since a polygon stands for the end of a cylinder. The unit is a link.
const SLACK: f64 = 0.02;

/// A fluid cell next to a cap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CapCell {
    pub cell: Index,
    /// One bit for each velocity that comes to it from the cap.
    pub links: u32,
    /// Whether it touches a wall too.
    pub is_on_rim: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct CapCells {
    /// This rank's cells at the cap, in their order.
    pub cells: Vec<CapCell>,
    /// The labels of the [regions](Regions) of fluid behind it, on all ranks.
    pub regions: Vec<u64>,
}

impl CapCell {
    pub fn velocities(self) -> impl Iterator<Item = usize> + Clone {
        (0..u32::BITS as usize).filter(move |q| self.links >> q & 1 == 1)
    }
}

impl CapCells {
    /// Collective.
    pub(super) fn find(
        comm: &dyn Comm,
        (problem, cap): (&Problem, &Cap),
        (flags, hits): (CellFlags, &Hits),
        regions: &Regions,
    ) -> Result<Self> {
        let (velocities, owned, CellFlags { solid, cuts }) =
            (problem.stencil.velocities(), flags.solid.layout().owned(), flags);
        let is_closed = |cell: Index, q: usize| {
            cuts.is_cut(cell, q)
                || solid[upstream(cell, velocities[q])] != FLUID
                    && problem.mirrors.far_end(solid, cell, q).is_none()
        };
        let (ends, mut links) =
            (owned.grow(problem.domain.ratios(2).map(|ratio| ratio - 1)), Vec::new());
        for q in (1..velocities.len()).step_by(2) {
            cap.crossings(&problem.units, velocities[q], ends, |crossing| {
                let (cell, q, fraction) = match dot(velocities[q], cap.inwards) > 0.0 {
                    true => (crossing.cell, q, crossing.before),
                    false => {
                        (upstream(crossing.cell, velocities[q]), opposite(q), 1.0 - crossing.before)
                    }
                };
                let is_first = || {
                    hits.on(cell, q).is_some_and(|hit| fraction < f64::from(hit.fraction) + SLACK)
                };
                let is_rising = dot(velocities[q], cap.inwards) > 0.0;
                links.extend(
                    (is_rising
                        && owned.contains(cell)
                        && solid[cell] == FLUID
                        && is_closed(cell, q)
                        && is_first())
                    .then_some((cell, q)),
                );
            });
        }
        sort_by_key(&mut links, |link| problem.domain.id(link.0));
        let of_cell = |own: &[(Index, usize)]| {
            let (cell, links) = (own[0].0, own.iter().fold(0, |bits, link| bits | 1 << link.1));
            CapCell {
                cell,
                links,
                is_on_rim: (1..velocities.len()).any(|q| links >> q & 1 == 0 && is_closed(cell, q)),
            }
        };
        let cells = Vec::from_iter(links.chunk_by(|one, other| one.0 == other.0).map(of_cell));
        let regions = regions.labels_of(comm, cells.iter().map(|own| own.cell))?;
        match regions.is_empty() {
            true => Err(Error::setting(
                cap.key(),
                "no fluid touches its cap: the cells are too coarse for it, or another solid covers it",
            )),
            false => Ok(Self { cells, regions }),
        }
    }

    /// Whether the link along which `q` comes to `cell` is one of its own.
    pub(super) fn has(&self, problem: &Problem, cell: Index, q: usize) -> bool {
        let found = self
            .cells
            .binary_search_by_key(&problem.domain.id(cell), |own| problem.domain.id(own.cell));
        found.is_ok_and(|nth| self.cells[nth].links >> q & 1 == 1)
    }
}
