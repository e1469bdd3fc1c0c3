//! Which rank has a part, a node or a key, for set-up.

use std::ops::Range;

use bytemuck::Pod;
use haloflux_core::Result;
use haloflux_core::comm::{Comm, Rank, ask};

/// Collective. The place of each of the `keys` among the distinct ones of all ranks, and the count of those. All are below `limit`.
pub(crate) fn places_of(comm: &dyn Comm, keys: &[u64], limit: u64) -> Result<(Vec<u64>, usize)> {
    let (stretch, mut count) = (limit.div_ceil(comm.size() as u64), 0);
    let places = ask(comm, keys, &|key| (key / stretch) as Rank, &mut |keys| {
        let mut sorted = keys.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let runs = comm.runs(sorted.len())?;
        count = runs[comm.size() - 1].end;
        Ok(keys
            .iter()
            .map(|key| {
                (runs[comm.rank()].start + sorted.partition_point(|other| other < key)) as u64
            })
            .collect())
    })?;
    Ok((places, count))
}

/// The parts that a rank owns.
pub(crate) fn parts_of(rank: usize, ranks: usize, parts: usize) -> Range<usize> {
    (rank * parts).div_ceil(ranks)..((rank + 1) * parts).div_ceil(ranks)
}

/// Which rank owns each ordinal.
pub(crate) struct Owners {
    runs: Vec<Range<usize>>,
    /// This rank's.
    pub own: Range<u64>,
}

impl Owners {
    /// Collective. This rank owns so many.
    pub fn new(comm: &dyn Comm, owned: usize) -> Result<Self> {
        let runs = comm.runs(owned)?;
        Ok(Self { own: runs[comm.rank()].start as u64..runs[comm.rank()].end as u64, runs })
    }

    pub fn of(&self, ordinal: u64) -> Rank {
        self.runs.partition_point(|run| run.end as u64 <= ordinal)
    }

    /// Collective. What the owner of each of the `ordinals` gives for that node.
    pub fn fetch<A: Pod>(
        &self,
        comm: &dyn Comm,
        ordinals: &[u64],
        of: &dyn Fn(usize) -> A,
    ) -> Result<Vec<A>> {
        let mut answer = |asked: &[u64]| {
            Ok(asked.iter().map(|ordinal| of((ordinal - self.own.start) as usize)).collect())
        };
        ask(comm, ordinals, &|&ordinal| self.of(ordinal), &mut answer)
    }
}
