//! Moves particles to their owners, from neighbour to neighbour.
//!
//! A particle that has gone farther than the next rank takes several rounds.

use std::array::from_fn;

use haloflux_core::comm::{Comm, IntOp, Rank};
use haloflux_core::grid::{Grid, Index};
use haloflux_core::{Error, Result};

use super::post::{Post, owners, periods};

pub(super) struct Migration(Post);

#[inline]
pub(super) fn in_cells(coordinate: f64, origin: f64, spacing: f64) -> f64 {
    (coordinate - origin) / spacing
}

/// Wraps `position` into the domain, and gives its cell. `None` if it is beyond a side or the grid's window, or not finite.
#[inline]
pub(super) fn cell_of(grid: &Grid, position: &mut [f64; 3]) -> Option<Index> {
    let (domain, mut cell) = (grid.domain(), [0; 3]);
    for axis in 0..domain.dimensions() {
        let (origin, spacing, cells) =
            (grid.origin()[axis], grid.spacing()[axis], domain.shape()[axis] as f64);
        let mut place = in_cells(position[axis], origin, spacing);
        if domain.is_periodic(axis) && place.is_finite() && !(0.0..cells).contains(&place) {
            position[axis] = origin + place.rem_euclid(cells) * spacing;
            // Rounding may leave it on the high side, which is the low one.
            if in_cells(position[axis], origin, spacing) >= cells {
                position[axis] = origin;
            }
            place = in_cells(position[axis], origin, spacing);
        }
        // The sides belong to the domain, however their coordinates were rounded.
        if !(-1e-9..=cells * (1.0 + 1e-15) + 1e-9).contains(&place) {
            return None;
        }
        cell[axis] = (place as i64).min(cells as i64 - 1);
    }
    Some(cell).filter(|&cell| grid.decomposition().window().contains(cell))
}

/// Drops the records that `keeps` refuses.
pub(super) fn retain(
    records: &mut Vec<f64>,
    width: usize,
    mut keeps: impl FnMut(&mut [f64]) -> bool,
) {
    let mut first = 0;
    while first < records.len() {
        if keeps(&mut records[first..first + width]) {
            first += width;
        } else {
            let last = records.len() - width;
            records.copy_within(last.., first);
            records.truncate(last);
        }
    }
}

/// The rank through which those without cells send their particles.
fn gateway(grid: &Grid) -> Rank {
    let split = grid.decomposition();
    split.owner(split.window().lo).expect("a window has cells")
}

/// The neighbour that lies on the shortest way to a `cell`.
fn towards(grid: &Grid, cell: Index) -> Rank {
    let (own, periods) = (grid.chunk().cells, periods(grid));
    if own.is_empty() {
        return gateway(grid);
    }
    let next = from_fn(|axis| {
        let (ahead, behind) = (cell[axis] - (own.hi[axis] - 1), own.lo[axis] - cell[axis]);
        let is_shorter_round =
            periods[axis] > 0 && ahead.max(behind) > ahead.min(behind) + periods[axis];
        if ahead.max(behind) <= 0 {
            cell[axis]
        } else if (ahead > 0) != is_shorter_round {
            own.hi[axis]
        } else {
            own.lo[axis] - 1
        }
    });
    grid.decomposition().owner(next).expect("the cell lies that way")
}

impl Migration {
    pub fn new(grid: &Grid) -> Self {
        let (own, gateway) = (grid.chunk(), gateway(grid));
        if own.cells.is_empty() {
            return Self(Post::new([gateway].into_iter()));
        }
        let all = (own.rank == gateway).then(|| grid.decomposition().chunks());
        let idle = all.into_iter().flatten().filter(|chunk| chunk.cells.is_empty());
        Self(Post::new(owners(grid, own.cells.grow([1; 3])).chain(idle.map(|chunk| chunk.rank))))
    }

    /// Collective; blocks. Records that lie beyond a bounded side go to `departed`.
    pub fn run(
        &mut self,
        (comm, grid): (&dyn Comm, &Grid),
        width: usize,
        records: &mut Vec<f64>,
        departed: &mut Vec<f64>,
    ) -> Result<()> {
        let (mut arrived, mut lost) = (Vec::new(), None);
        let mut unsorted = &mut *records;
        loop {
            retain(unsorted, width, |record| {
                let id = record[0].to_bits();
                let position: &mut [f64; 3] =
                    (&mut record[1..4]).try_into().expect("it has three entries");
                match cell_of(grid, position) {
                    Some(cell) if grid.chunk().cells.contains(cell) => return true,
                    Some(cell) => self.0.leaving.entry(towards(grid, cell)).extend(&*record),
                    None if position.iter().all(|along| along.is_finite()) => {
                        departed.extend(&*record)
                    }
                    None => lost = Some((id, *position)),
                }
                false
            });
            records.append(&mut arrived);
            let most = self.0.leaving.values().map(Vec::len).max().unwrap_or(0);
            let mut words = [most as i64, lost.is_some().into()];
            comm.all_reduce(&mut words, IntOp::Max)?;
            match words {
                [0, 0] => return Ok(()),
                [most, 0] => self.0.deliver(comm, most as usize, |_, sent| arrived.extend(sent))?,
                _ => {
                    let cause = |(id, position)| {
                        Error::Misuse(format!(
                            "the position of particle {id} has become {position:?}"
                        ))
                    };
                    return comm.agree(lost.map_or(Ok(()), |lost| Err(cause(lost))));
                }
            }
            unsorted = &mut arrived;
        }
    }
}
