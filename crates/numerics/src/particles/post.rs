//! Carries lists of numbers between the ranks whose chunks lie near each other.
//!
//! A message has a fixed length, so it has a room that follows the need.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::{ByRank, Comm, Exchanger, Link, Rank};
use haloflux_core::grid::{Grid, Region};

/// In numbers.
const LEAST_ROOM: usize = 128;

pub(super) struct Post {
    /// The numbers on their way to each peer.
    pub leaving: ByRank<Vec<f64>>,
    /// The exchanger, with the numbers that each of its messages can hold.
    open: Option<(Box<dyn Exchanger>, usize)>,
}

/// The cells after which each axis of a grid repeats, or 0. A window that is shorter than its domain does not repeat.
pub(super) fn periods(grid: &Grid) -> [i64; 3] {
    let (domain, window) = (grid.domain(), grid.decomposition().window().shape());
    from_fn(|axis| {
        window[axis] as i64
            * i64::from(domain.is_periodic(axis) && window[axis] == domain.shape()[axis])
    })
}

/// The other ranks that own any of some `cells` or of their periodic images. A rank may come several times.
pub(super) fn owners(grid: &Grid, cells: Region) -> impl Iterator<Item = Rank> {
    let periods = periods(grid);
    let images = Region::single([0; 3]).grow(periods.map(i64::signum)).indices();
    let shifted = images.map(move |image| cells.shift(from_fn(|axis| image[axis] * periods[axis])));
    let chunks = shifted.flat_map(|image| grid.decomposition().chunks_in(image));
    chunks.map(|chunk| chunk.rank).filter(|&rank| rank != grid.chunk().rank)
}

impl Post {
    /// Between each rank and its `peers`, who must name it too.
    pub fn new(peers: impl Iterator<Item = Rank>) -> Self {
        let mut leaving = ByRank::default();
        peers.for_each(|peer| *leaving.entry(peer) = Vec::new());
        Self { leaving, open: None }
    }

    /// Collective; blocks. Empties the lists, of which no rank has one with more than `most` numbers.
    /// `receive` gets the place of each peer, and the list that it has sent.
    pub fn deliver(
        &mut self,
        comm: &dyn Comm,
        most: usize,
        mut receive: impl FnMut(usize, &[f64]),
    ) -> Result<()> {
        // Room that is far too large, as after the particles were first shared out, costs every step.
        let fits = |room: usize| (most..=16 * most.max(LEAST_ROOM)).contains(&room);
        if self.open.as_ref().is_none_or(|open| !fits(open.1)) {
            self.open.take().map_or(Ok(()), |open| open.0.close())?;
            let room = (most + most / 2).max(LEAST_ROOM);
            let bytes = size_of::<f64>() * (1 + room);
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
        exchanger.receive(&mut |link, bytes| {
            let message: &[f64] = bytemuck::cast_slice(bytes);
            receive(link, &message[1..=message[0] as usize]);
        })
    }
}
