use foldhash::{HashMap, HashMapExt};

use super::{Plan, Segment, Stage, StorageLayout};
use crate::comm::{ByRank, Comm, Rank, sparse_all_to_all};
use crate::selection::Selection;
use crate::{Error, Result};

/// So many consecutive ids have one home, so that a rank whose ids come in runs talks to few others.
const IDS_PER_RUN: u64 = 256;

type Lists<T> = ByRank<Vec<T>>;

/// Which entries of a distributed list, such as a mesh's nodes, each rank copies from which.
///
/// A rank stores the entries that it owns and then its ghosts, each in the order given.
///
/// ```
/// # use haloflux_core as haloflux;
/// use haloflux::exchange::{Combine, Exchange, IndexLists};
///
/// haloflux::comm::in_process(2, |comm| {
///     let (mine, theirs) = (comm.rank() as u64, 1 - comm.rank() as u64);
///     let gather = IndexLists::new(comm, &[mine], &[theirs])?.gather(1);
///     let mut values = vec![1.0 + mine as f64, 0.0];
///     Exchange::new(comm, gather.clone())?.run([&mut values])?;
///     assert_eq!(values[1], 1.0 + theirs as f64);
///     Exchange::combining(comm, gather.reversed(), Combine::Add)?.run([&mut values])?;
///     assert_eq!(values[0], 2.0 * (1.0 + mine as f64));
///     Ok(())
/// })?;
/// # Ok::<(), haloflux::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexLists {
    entries: usize,
    /// Each peer, with the places of the entries that it copies.
    lent: Vec<(Rank, Vec<usize>)>,
    /// Each peer, with the places of the ghosts that it owns.
    borrowed: Vec<(Rank, Vec<usize>)>,
}

impl IndexLists {
    /// Collective. Finds the owners from global ids alone, and no rank ever lists all the ids. Each id
    /// needs one owner. A ghost may be listed twice, and may be of an entry that this rank owns.
    pub fn new(comm: &dyn Comm, owned: &[u64], ghosts: &[u64]) -> Result<Self> {
        let owners = find_owners(comm, owned, ghosts)?;
        let places: HashMap<u64, usize> = owned.iter().copied().zip(0..).collect();
        Self::of_owners(comm, owned.len(), ghosts.iter().copied().zip(owners), &|id| {
            places.get(&id).copied()
        })
    }

    /// Collective. As [`new`](Self::new) for owned ids that rise, from rank to rank too. It then takes time only for the ghosts.
    pub fn of_rising(comm: &dyn Comm, owned: &[u64], ghosts: &[u64]) -> Result<Self> {
        let firsts = comm.all_gather(&owned[..owned.len().min(1)])?;
        let firsts = Vec::from_iter(
            firsts.iter().enumerate().filter_map(|(rank, first)| Some((*first.first()?, rank))),
        );
        let owner = |id: u64| {
            firsts[..firsts.partition_point(|first| first.0 <= id)]
                .last()
                .map_or(0, |first| first.1)
        };
        Self::of_owners(comm, owned.len(), ghosts.iter().map(|&id| (id, owner(id))), &|id| {
            owned.binary_search(&id).ok()
        })
    }

    /// The lists for arrays of so many `entries`, in which each one is at another `place`.
    pub fn rearranged(mut self, entries: usize, place: impl Fn(usize) -> usize) -> Self {
        self.lent
            .iter_mut()
            .chain(&mut self.borrowed)
            .flat_map(|list| &mut list.1)
            .for_each(|own| *own = place(*own));
        Self { entries, ..self }
    }

    /// Collective. Each ghost's id comes with its owner, where `place_of` finds it.
    fn of_owners(
        comm: &dyn Comm,
        owned: usize,
        ghosts: impl Iterator<Item = (u64, Rank)>,
        place_of: &dyn Fn(u64) -> Option<usize>,
    ) -> Result<Self> {
        let (mut borrowed, mut wanted, mut entries) = (Lists::default(), Lists::default(), owned);
        for (id, owner) in ghosts {
            borrowed.entry(owner).push(entries);
            wanted.entry(owner).push(id);
            entries += 1;
        }
        let places_of = |(peer, ids): (_, Vec<u64>)| {
            Ok((
                peer,
                ids.iter()
                    .map(|&id| place_of(id).ok_or_else(|| unowned(peer, id)))
                    .collect::<Result<_>>()?,
            ))
        };
        let lent =
            comm.agree(sparse_all_to_all(comm, wanted)?.into_iter().map(places_of).collect())?;
        Ok(Self { entries, lent, borrowed: borrowed.into_iter().collect() })
    }

    /// The plan that copies every entry, of `width` elements, to its ghosts.
    pub fn gather(&self, width: usize) -> Plan {
        let segment = |places: &[usize]| {
            let starts = places.iter().map(|place| place * width).collect();
            Segment { slot: 0, selection: Selection::Indexed { starts, width } }
        };
        let mut stage = Stage::default();
        self.lent.iter().for_each(|(peer, places)| stage.add_send(*peer, segment(places)));
        self.borrowed.iter().for_each(|(peer, places)| stage.add_receive(*peer, segment(places)));
        let layouts = vec![StorageLayout::Flat(self.entries * width)];
        Plan { stages: vec![stage], layouts, mode: Default::default() }
    }
}

/// Collective. Each id has a home rank, which hears from its owner and answers for it.
fn find_owners(comm: &dyn Comm, owned: &[u64], ghosts: &[u64]) -> Result<Vec<Rank>> {
    // Fibonacci hashing, so that ids with a common stride still spread.
    let hash = |id: u64| (id / IDS_PER_RUN).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    let home = |id: u64| ((hash(id) * comm.size() as u64) >> 32) as Rank;
    let send_home = |ids: &[u64]| {
        let mut parts = Lists::default();
        ids.iter().for_each(|&id| parts.entry(home(id)).push(id));
        sparse_all_to_all(comm, parts)
    };
    let (claims, questions) = (send_home(owned)?, send_home(ghosts)?);
    let mut answers = sparse_all_to_all(comm, comm.agree(answer(&claims, &questions))?)?;
    answers.values_mut().for_each(|owners| owners.reverse());
    let owner = |&id: &u64| answers.entry(home(id)).pop();
    Ok(ghosts.iter().map(owner).collect::<Option<_>>().expect("every id is answered"))
}

fn answer(claims: &Lists<u64>, questions: &Lists<u64>) -> Result<Lists<Rank>> {
    let mut owners = HashMap::with_capacity(claims.values().map(Vec::len).sum());
    for (rank, ids) in claims.iter() {
        for &id in ids {
            if let Some(first) = owners.insert(id, rank) {
                return Err(Error::Misuse(format!(
                    "id {id} is owned twice: by rank {first} and by rank {rank}"
                )));
            }
        }
    }
    let mut answers = Lists::default();
    for (rank, ids) in questions.iter() {
        let found = ids.iter().map(|&id| owners.get(&id).copied().ok_or_else(|| unowned(rank, id)));
        *answers.entry(rank) = found.collect::<Result<_>>()?;
    }
    Ok(answers)
}

fn unowned(rank: Rank, id: u64) -> Error {
    Error::Misuse(format!("rank {rank} has a ghost of id {id}, which no rank owns"))
}
