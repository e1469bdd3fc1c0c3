//! Moves particles to their owners, from neighbour to neighbour.
//!
//! A message has a fixed length, so it has room for a number of records that follows the need. A
//! particle that has gone farther than the next rank takes several rounds.

use std::array::from_fn;

use haloflux_core::comm::{ByRank, Comm, Exchanger, IntOp, Link, Rank};
use haloflux_core::grid::{Grid, Index, Region};
use haloflux_core::{Error, Result};

const LEAST_ROOM: usize = 16;

pub(super) struct Migration {
    /// The records on their way to each rank that is next to this one.
    leaving: ByRank<Vec<f64>>,
    /// The exchanger, with the records that each of its messages can hold.
    open: Option<(Box<dyn Exchanger>, usize)>,
}

#[inline]
pub(super) fn in_cells(coordinate: f64, origin: f64, spacing: f64) -> f64 {
    (coordinate - origin) / spacing
}

/// Wraps `position` into the domain, and gives its cell. `None` if it is beyond a side, or not finite.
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
    Some(cell)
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

/// The rank that lies at these steps from the rank of `grid`, if the domain goes on there.
fn neighbour(grid: &Grid, steps: Index) -> Option<Rank> {
    let (parts, mut place) = (grid.decomposition().parts(), grid.chunk().place);
    for axis in 0..3 {
        let (next, count) = (place[axis] as i64 + steps[axis], parts[axis] as i64);
        place[axis] = ((0..count).contains(&next) || grid.domain().is_periodic(axis))
            .then(|| next.rem_euclid(count))? as usize;
    }
    Some(grid.decomposition().rank_at(place))
}

/// The neighbour that is nearest to the owner of `cell`.
fn towards(grid: &Grid, cell: Index) -> Rank {
    let split = grid.decomposition();
    let owner = split.chunk(split.owner(cell).expect("the cell lies in the domain")).place;
    let steps = from_fn(|axis| {
        let ahead = owner[axis] as i64 - grid.chunk().place[axis] as i64;
        let is_shorter_round =
            grid.domain().is_periodic(axis) && 2 * ahead.abs() > split.parts()[axis] as i64;
        if is_shorter_round { -ahead.signum() } else { ahead.signum() }
    });
    neighbour(grid, steps).expect("the owner lies that way")
}

impl Migration {
    pub fn new(grid: &Grid) -> Self {
        assert!(!grid.decomposition().is_jagged(), "particles cannot move between jagged chunks");
        let near = Region::single([0; 3])
            .grow([1; 3])
            .indices()
            .filter_map(|steps| neighbour(grid, steps));
        let mut leaving = ByRank::default();
        near.filter(|&peer| peer != grid.chunk().rank)
            .for_each(|peer| *leaving.entry(peer) = Vec::new());
        Self { leaving, open: None }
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
                    Some(cell) => self.leaving.entry(towards(grid, cell)).extend(&*record),
                    None if position.iter().all(|along| along.is_finite()) => {
                        departed.extend(&*record)
                    }
                    None => lost = Some((id, *position)),
                }
                false
            });
            records.append(&mut arrived);
            let most = self.leaving.values().map(|own| own.len() / width).max().unwrap_or(0);
            let mut words = [most as i64, lost.is_some().into()];
            comm.all_reduce(&mut words, IntOp::Max)?;
            match words {
                [0, 0] => return Ok(()),
                [most, 0] => self.exchange(comm, (width, most as usize), &mut arrived)?,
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

    /// Collective; blocks. One round, in which no rank sends a neighbour more than `most` records.
    fn exchange(
        &mut self,
        comm: &dyn Comm,
        (width, most): (usize, usize),
        arrived: &mut Vec<f64>,
    ) -> Result<()> {
        // Room that is far too large, as after the particles were first shared out, costs every step.
        if self
            .open
            .as_ref()
            .is_none_or(|&(_, room)| room < most || room > 16 * most.max(LEAST_ROOM))
        {
            self.open.take().map_or(Ok(()), |open| open.0.close())?;
            let room = (most + most / 2).max(LEAST_ROOM);
            let bytes = size_of::<f64>() * (1 + room * width);
            let links = self.leaving.iter().map(|(peer, _)| Link {
                peer,
                send_bytes: bytes,
                receive_bytes: bytes,
            });
            self.open = Some((comm.open(&Vec::from_iter(links))?, room));
        }
        let (exchanger, mut lists) = (
            &mut self.open.as_mut().expect("it has been opened").0,
            Vec::from_iter(self.leaving.values_mut()),
        );
        exchanger.send(&mut |link, bytes| {
            let message: &mut [f64] = bytemuck::cast_slice_mut(bytes);
            message[0] = lists[link].len() as f64;
            message[1..=lists[link].len()].copy_from_slice(lists[link]);
            lists[link].clear();
        })?;
        exchanger.receive(&mut |_, bytes| {
            let message: &[f64] = bytemuck::cast_slice(bytes);
            arrived.extend(&message[1..=message[0] as usize]);
        })
    }
}
