//! Plans over plain vectors, and the reduction that is built on exchangers.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp, Rank};
use haloflux_core::exchange::{Combine, Exchange, IndexLists, Plan};
use haloflux_core::reduce::PairwiseReduce;

use super::mix;

type Join<T> = fn(T, T) -> T;

const IDS: usize = 41;
const WIDTH: usize = 3;

/// With repeats, and with ids that the rank owns. Rank 1 has none.
fn ghosts_of(rank: Rank) -> Vec<u64> {
    (0..if rank == 1 { 0 } else { 90 }).map(|nth| (mix(&[rank, nth]) % IDS * 1000) as u64).collect()
}

/// Of very different sizes, so that their sum depends on its order.
fn contribution(rank: Rank, nth: usize) -> f64 {
    let draw = mix(&[rank, nth, 7]);
    (draw % 2001) as f64 / 7.0 * 10_f64.powi((draw >> 16) as i32 % 9) - 100.0
}

pub fn gather_and_scatter(comm: &dyn Comm) -> Result<()> {
    let is_ours = |id: &usize| mix(&[*id]) % comm.size() == comm.rank();
    let owned: Vec<_> = (0..IDS).rev().filter(is_ours).map(|id| 1000 * id as u64).collect();
    let ghosts = ghosts_of(comm.rank());
    let gather = IndexLists::new(comm, &owned, &ghosts)?.gather(WIDTH);
    let labels = |ids: &[u64]| -> Vec<f64> {
        ids.iter().flat_map(|&id| (0..WIDTH).map(move |part| id as f64 + part as f64)).collect()
    };

    let mut values = [labels(&owned), vec![f64::NAN; WIDTH * ghosts.len()]].concat();
    Exchange::new(comm, gather.clone())?.run([&mut values])?;
    assert_eq!(values, [labels(&owned), labels(&ghosts)].concat());

    let joins: [(_, Join<f64>); 3] =
        [(Combine::Add, |a, b| a + b), (Combine::Min, f64::min), (Combine::Max, f64::max)];
    for (combine, join) in joins {
        let mut expected = labels(&owned);
        let contributions = (0..WIDTH * ghosts.len()).map(|nth| contribution(comm.rank(), nth));
        let mut values: Vec<_> = expected.iter().copied().chain(contributions).collect();
        Exchange::combining(comm, gather.clone().reversed(), combine)?.run([&mut values])?;
        for rank in 0..comm.size() {
            for (nth, id) in ghosts_of(rank).iter().enumerate() {
                let Some(place) = owned.iter().position(|own| own == id) else { continue };
                for (part, value) in expected[WIDTH * place..][..WIDTH].iter_mut().enumerate() {
                    *value = join(*value, contribution(rank, WIDTH * nth + part));
                }
            }
        }
        assert_eq!(values[..expected.len()], expected, "{combine:?} by {}", comm.exchanger());
    }
    Ok(())
}

pub fn all_to_all(comm: &dyn Comm) -> Result<()> {
    let (rank, ranks) = (comm.rank(), 0..comm.size());
    let len = |from, to| mix(&[from, to, 1]) % 4 * 1001;
    let part = |from: Rank, to: Rank| (0..len(from, to)).map(move |nth| [from, to, nth]);
    let sent: Vec<_> = ranks.clone().map(|to| len(rank, to)).collect();
    let received: Vec<_> = ranks.clone().map(|from| len(from, rank)).collect();
    let mut source: Vec<_> = ranks.clone().flat_map(|to| part(rank, to)).collect();
    let mut target = vec![[0; 3]; received.iter().sum()];
    Exchange::new(comm, Plan::all_to_all(&sent, &received))?.run([&mut source, &mut target])?;
    assert!(target.into_iter().eq(ranks.flat_map(|from| part(from, rank))));
    Ok(())
}

pub fn pairwise_reduction(comm: &dyn Comm) -> Result<()> {
    let word = |rank, nth| (mix(&[rank, nth]) % 2001) as i64 - 1000;
    let mut reduction = PairwiseReduce::new(comm, 70)?;
    let joins: [(_, Join<i64>); 3] =
        [(IntOp::Sum, |a, b| a + b), (IntOp::Min, i64::min), (IntOp::Max, i64::max)];
    for (op, join) in joins {
        let over_ranks = |nth| (0..comm.size()).map(|rank| word(rank, nth)).reduce(join).unwrap();
        let expected: Vec<_> = (0..70).map(over_ranks).collect();
        let mut both =
            [(); 2].map(|()| (0..70).map(|nth| word(comm.rank(), nth)).collect::<Vec<_>>());
        reduction.all_reduce(&mut both[0], op)?;
        comm.all_reduce(&mut both[1], op)?;
        assert_eq!(both, [expected.clone(), expected]);
    }
    reduction.close()
}
