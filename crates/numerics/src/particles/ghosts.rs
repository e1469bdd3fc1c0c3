//! Copies of particles on the other ranks that they reach, for forces between particles and for particles that have a size.

use std::array::from_fn;

use haloflux_core::comm::{ByRank, Comm, IntOp};
use haloflux_core::grid::{Grid, Region};
use haloflux_core::{Error, Result};

use super::migration::cell_of;
use super::post::{Post, owners};

#[derive(Default)]
pub(super) struct Ghosts {
    /// The records that each peer has sent.
    pub records: Vec<Vec<f64>>,
    /// The places of this rank's particles that each peer has copies of.
    lent: ByRank<Vec<usize>>,
    /// The most that any rank lends to one peer.
    most: usize,
    /// The posts for the way out and the way home, and the cells that they span along each axis.
    posts: Option<([Post; 2], [i64; 3])>,
}

impl Ghosts {
    /// Drops the ghosts on this rank, and lends no more.
    pub fn clear(&mut self) {
        self.records.iter_mut().for_each(Vec::clear);
        self.lent.values_mut().for_each(Vec::clear);
    }

    /// Collective; blocks. Chooses who gets copies of this rank's particles, each of which has a position and a reach.
    pub fn choose(
        &mut self,
        (comm, grid): (&dyn Comm, &Grid),
        particles: &[([f64; 3], f64)],
    ) -> Result<()> {
        let domain = grid.domain();
        let layers = |reach: f64| -> [i64; 3] {
            from_fn(|axis| {
                ((reach / grid.spacing()[axis]).ceil() as i64).min(domain.shape()[axis] as i64)
            })
        };
        let (mut lent, mut stray) = (ByRank::<Vec<usize>>::default(), None);
        for (nth, &(position, reach)) in particles.iter().enumerate() {
            let cell = cell_of(grid, &mut { position });
            let Some(cell) = cell.filter(|&own| grid.chunk().cells.contains(own) && reach >= 0.0)
            else {
                stray = Some((position, reach));
                break;
            };
            for peer in owners(grid, Region::single(cell).grow(layers(reach))) {
                let places = lent.entry(peer);
                places.extend((places.last() != Some(&nth)).then_some(nth));
            }
        }
        let [x, y, z] = layers(particles.iter().map(|own| own.1).fold(0.0, f64::max));
        let most = lent.values().map(Vec::len).max().unwrap_or(0);
        let mut words = [x, y, z, most as i64, stray.is_some().into()];
        comm.all_reduce(&mut words, IntOp::Max)?;
        let [x, y, z, most, 0] = words else {
            return comm.agree(stray.map_or(Ok(()), |(position, reach)| Err(Error::Misuse(format!(
                "a particle at {position:?} with a reach of {reach} cannot be shared\nremedy: give a reach of 0 or more, and call `migrate` after `iter_mut`"
            )))));
        };
        let spans = |known: [i64; 3]| (0..3).all(|axis| known[axis] >= [x, y, z][axis]);
        if self.posts.as_ref().is_none_or(|own| !spans(own.1)) {
            let cells = grid.chunk().cells;
            let peers = || owners(grid, cells.grow([x, y, z])).filter(|_| !cells.is_empty());
            self.posts = Some(([Post::new(peers()), Post::new(peers())], [x, y, z]));
        }
        for (peer, _) in self.posts.iter().flat_map(|own| own.0[0].leaving.iter()) {
            lent.entry(peer);
        }
        self.records.resize(lent.values().count(), Vec::new());
        (self.lent, self.most) = (lent, most as usize);
        Ok(())
    }

    /// Collective; blocks. Sends the chosen ones of these `records`, which have so many numbers each.
    pub fn refresh(&mut self, comm: &dyn Comm, records: &[f64], width: usize) -> Result<()> {
        let Some(([post, _], _)) = &mut self.posts else { return Ok(()) };
        for (list, places) in post.leaving.values_mut().zip(self.lent.values()) {
            places.iter().for_each(|place| list.extend(&records[place * width..][..width]));
        }
        post.deliver(comm, self.most * width, |peer, sent| sent.clone_into(&mut self.records[peer]))
    }

    /// Collective; blocks. Adds the sums `of_ghosts`, whose records have this `width`, to those that their owners have.
    pub fn add_home<const N: usize>(
        &mut self,
        (comm, width): (&dyn Comm, usize),
        own: &mut [[i64; N]],
        mut of_ghosts: &[[i64; N]],
    ) -> Result<()> {
        let Some(([_, post], _)) = &mut self.posts else { return Ok(()) };
        for (list, records) in post.leaving.values_mut().zip(&self.records) {
            let sums = of_ghosts.split_off(..records.len() / width).expect("each has its sums");
            list.extend(bytemuck::cast_slice::<_, f64>(sums.as_flattened()));
        }
        let lent = Vec::from_iter(self.lent.values());
        post.deliver(comm, self.most * N, |peer, sent| {
            for (&place, parts) in lent[peer].iter().zip(bytemuck::cast_slice(sent).chunks(N)) {
                own[place]
                    .iter_mut()
                    .zip(parts)
                    .for_each(|(sum, part)| *sum = sum.wrapping_add(*part));
            }
        })
    }
}
