//! Questions to the ranks that know the answers, for set-up.

use std::ops::Range;

use bytemuck::Pod;
use haloflux_core::Result;
use haloflux_core::comm::{ByRank, Comm, Rank, sparse_all_to_all};

/// Collective. The answer to each of the `questions`, from the rank that `rank_of` names. `answer` gets all that came to this rank.
pub(crate) fn ask<Q: Pod, A: Pod>(
    comm: &dyn Comm,
    questions: &[Q],
    rank_of: &dyn Fn(&Q) -> Rank,
    answer: &mut dyn FnMut(&[Q]) -> Result<Vec<A>>,
) -> Result<Vec<A>> {
    let (mut sent, mut places) = (ByRank::<Vec<Q>>::default(), ByRank::<Vec<usize>>::default());
    for (place, question) in questions.iter().enumerate() {
        let rank = rank_of(question);
        sent.entry(rank).push(*question);
        places.entry(rank).push(place);
    }
    let (mut received, mut askers) = (Vec::new(), Vec::new());
    for (rank, list) in sparse_all_to_all::<Q>(comm, sent)? {
        askers.push((rank, received.len()..received.len() + list.len()));
        received.extend(list);
    }
    let given = answer(&received)?;
    let replies =
        sparse_all_to_all::<A>(comm, askers.into_iter().map(|(rank, own)| (rank, &given[own])))?;
    let mut answers = vec![A::zeroed(); questions.len()];
    places
        .values()
        .flatten()
        .zip(replies.into_values().flatten())
        .for_each(|(&place, reply)| answers[place] = reply);
    Ok(answers)
}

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
