//! Ghosts on a mesh of your own, cut in your own way. All that haloflux needs is the global ids of
//! the nodes that a rank owns, and of those that it reads.
//!
//! The mesh is a ring in which each node is joined to the next and to the seventh next.

use std::collections::{BTreeSet, HashMap};

use haloflux::exchange::{Combine, IndexLists};
use haloflux::prelude::*;

const NODES: u64 = 1000;

fn neighbours(node: u64) -> [u64; 4] {
    [1, 7, NODES - 1, NODES - 7].map(|step| (node + step) % NODES)
}

fn main() -> std::process::ExitCode {
    launch(|comm| {
        // Any partition will do. This one deals out runs of 30 nodes.
        let is_mine = |node: &u64| (node / 30) as usize % comm.size() == comm.rank();
        let owned = Vec::from_iter((0..NODES).filter(is_mine));
        let read = BTreeSet::from_iter(owned.iter().flat_map(|&node| neighbours(node)));
        let ghosts = Vec::from_iter(read.into_iter().filter(|node| !is_mine(node)));
        let plan = IndexLists::new(comm, &owned, &ghosts)?.gather(1);

        // An array holds the owned nodes and then the ghosts, each in the order given.
        let place: HashMap<u64, usize> = owned.iter().chain(&ghosts).copied().zip(0..).collect();
        let links = Vec::from_iter(owned.iter().map(|&node| neighbours(node).map(|id| place[&id])));

        // The way back adds what each rank has put into its ghosts to their owners.
        let mut degrees = vec![0_u32; place.len()];
        links.as_flattened().iter().for_each(|&other| degrees[other] += 1);
        Exchange::combining(comm, plan.clone().reversed(), Combine::Add)?.run([&mut degrees])?;

        // Each node takes the mean of its neighbours, again and again.
        let mut gather = Exchange::new(comm, plan)?;
        let mut values = vec![0.0; place.len()];
        for (value, &node) in values.iter_mut().zip(&owned) {
            *value = (std::f64::consts::TAU * node as f64 / NODES as f64).sin();
        }
        for _ in 0..50 {
            gather.run([&mut values])?;
            let mean = |(others, degree): (&[usize; 4], &u32)| {
                others.iter().map(|&other| values[other]).sum::<f64>() / f64::from(*degree)
            };
            let means = Vec::from_iter(links.iter().zip(&degrees).map(mean));
            values[..owned.len()].copy_from_slice(&means);
        }
        let squares = values[..owned.len()].iter().map(|value| value * value);
        let total = ExactSum::from_iter(squares).total(comm)?;
        if comm.rank() == 0 {
            println!("sum of squares {total:?}");
        }
        Ok(())
    })
}
