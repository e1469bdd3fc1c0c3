//! Broadcasts, gathers and all-to-alls, with parts that are empty, short, and longer than one piece.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, Rank, sparse_all_to_all};

use super::{dawdle, mix};

/// Every value names its sender, its receiver, its round and its place.
fn part(from: Rank, to: Rank, round: usize) -> Vec<[u32; 4]> {
    let len = [0, 0, 1, 5, 300][mix(&[from, to, round]) % 5];
    (0..len).map(|nth| [from, to, round, nth].map(|word| word as u32)).collect()
}

pub fn every_collective(comm: &dyn Comm) -> Result<()> {
    let (rank, ranks) = (comm.rank(), || 0..comm.size());
    for round in 0..6 {
        let all = Vec::from_iter(ranks().map(|from| part(from, 0, round)));
        dawdle(comm, round, 0);
        assert_eq!(comm.broadcast(&all[rank])?, all[0]);
        assert_eq!(comm.all_gather(&all[rank])?, all);
        let nothing = vec![Vec::new(); comm.size()];
        assert_eq!(&comm.gather(&all[rank])?, if rank == 0 { &all } else { &nothing });
        let runs = comm.runs(all[rank].len())?;
        assert!(ranks().all(|from| all.concat()[runs[from].clone()] == all[from]));
        let text = (rank >= round).then(|| format!("of rank {rank}"));
        let first = (round < comm.size()).then(|| format!("of rank {round}"));
        assert_eq!(comm.first_text(text)?, first);

        // Twice in a row, so that a fast rank's second call meets a slow rank's first.
        let sent = Vec::from_iter(ranks().map(|to| part(rank, to, round)));
        let dense = comm.all_to_all_lists(&sent)?;
        dawdle(comm, round, 1);
        let sparse = sparse_all_to_all(comm, ranks().map(|to| (to, part(rank, to, round + 9))))?;
        assert!(dense.into_iter().eq(ranks().map(|from| part(from, rank, round))));
        let expected = ranks().map(|from| (from, part(from, rank, round + 9)));
        assert!(sparse.into_iter().eq(expected.filter(|(_, part)| !part.is_empty())));
    }
    let names = Vec::from_iter(ranks().map(|to| vec![rank as u8; to % 3]));
    let received = comm.all_to_all(&Vec::from_iter(names.iter().map(Vec::as_slice)))?;
    assert!(received.into_iter().eq(ranks().map(|from| vec![from as u8; rank % 3])));
    Ok(())
}

/// Parts of over a megabyte, which a broadcast stages in pieces and a gather takes one at a time.
pub fn long_parts(comm: &dyn Comm) -> Result<()> {
    let long = |rank: Rank| {
        let pattern = Vec::from_iter((0..251).map(|nth| (nth + rank) as u8));
        pattern.repeat([4400, 0, 4300, 2][rank % 4])
    };
    assert!(comm.broadcast(&long(comm.rank()))? == long(0));
    let mut visited = Vec::new();
    comm.gather_in_turn(&long(comm.rank()), &mut |rank, bytes| {
        assert!(bytes == long(rank));
        visited.push(rank);
    })?;
    assert!(visited.into_iter().eq((0..comm.size()).filter(|_| comm.rank() == 0)));
    Ok(())
}
