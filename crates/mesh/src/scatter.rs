//! Sums over cells into nodes, with the same bits on any number of ranks.

use std::ops::{Add, Range};

use bytemuck::Pod;
use haloflux_core::comm::{ByRank, Comm, sparse_all_to_all};
use haloflux_core::exchange::{Exchange, Plan, Segment, Selection, Stage, StorageLayout};
use haloflux_core::tuning::Executor;
use haloflux_core::{Pages, Result, Timings};
use haloflux_numerics::parts::Sweep;

use crate::Shape;
use crate::subdomain::Subdomain;

/// Each part sums its own cells into partials of its own, so threads never meet. A node's total is
/// the partial of its part, plus those of other parts in their order, whichever ranks they are on.
pub struct ScatterAdd<T> {
    routes: Vec<ScatterRoute>,
    /// The partial sums of each part, and then those that other ranks send.
    partials: Pages<T>,
    sweep: Sweep,
    exchange: Exchange<T>,
}

struct ScatterRoute {
    /// The places of the partials of the part's own nodes.
    own: Range<usize>,
    borrowed: Vec<u32>,
    /// A node, counted from the part's first, and the place of a partial that is added to it.
    incoming: Vec<[u32; 2]>,
}

/// The sums of one scatter.
#[derive(Clone, Copy)]
pub struct ScatteredSums<'a, T> {
    routes: &'a [ScatterRoute],
    partials: &'a [T],
}

/// Collective. The route of each part, the plan that carries partial sums to other ranks, and the count of all partials.
fn routes_of(comm: &dyn Comm, subdomain: &Subdomain) -> Result<(Vec<ScatterRoute>, Plan, usize)> {
    let mut end = 0;
    let mut routes = Vec::from_iter(subdomain.parts.iter().map(|part| {
        let borrowed = borrowed_by(subdomain, part);
        let own = end..end + part.len();
        end = own.end + borrowed.len();
        ScatterRoute { own, borrowed, incoming: Vec::new() }
    }));
    let ranks = comm.runs(subdomain.owned())?;
    let [mut sent, mut ordinals] = [(); 2].map(|()| ByRank::<Vec<usize>>::default());
    let mut local = Vec::new();
    let borrowed = routes.iter().flat_map(|route| route.borrowed.iter().zip(route.own.end..));
    for (&node, place) in borrowed {
        let ordinal = subdomain.ordinals[node as usize] as usize;
        match ranks.partition_point(|run| run.end <= ordinal) {
            owner if owner == comm.rank() => local.push((subdomain.source(node as usize), place)),
            owner => {
                sent.entry(owner).push(place);
                ordinals.entry(owner).push(ordinal);
            }
        }
    }
    let (mut stage, mut remote) = (Stage::default(), Vec::new());
    for (peer, starts) in sent {
        let selection = Selection::Indexed { starts: starts.into(), width: 1 };
        stage.add_send(peer, Segment { slot: 0, selection });
    }
    for (peer, received) in sparse_all_to_all::<usize>(comm, ordinals)? {
        let selection = Selection::contiguous(end..end + received.len());
        stage.add_receive(peer, Segment { slot: 0, selection });
        let nodes = received.iter().map(|ordinal| ordinal - ranks[comm.rank()].start);
        remote.extend(nodes.zip(end..));
        end += received.len();
    }
    // A cell belongs to the first part that it touches, so other ranks' parts come first.
    for (node, place) in remote.into_iter().chain(local) {
        let part = subdomain.parts.partition_point(|part| part.end <= node);
        routes[part].incoming.push([(node - subdomain.parts[part].start) as u32, place as u32]);
    }
    let plan = Plan::new(vec![stage], [StorageLayout::Flat(end)])?;
    Ok((routes, plan, end))
}

fn borrowed_by(subdomain: &Subdomain, part: &Range<usize>) -> Vec<u32> {
    let corners = Shape::ALL.into_iter().flat_map(|shape| subdomain.cells_of(shape, part.clone()));
    let mut nodes = Vec::from_iter(corners.copied().filter(|&n| !part.contains(&(n as usize))));
    nodes.sort_unstable();
    nodes.dedup();
    nodes.shrink_to_fit();
    nodes
}

impl<T: Pod + Send + Sync + Add<Output = T>> ScatterAdd<T> {
    /// Collective.
    pub fn new<'a>(on: impl Into<Executor<'a>>, subdomain: &Subdomain) -> Result<Self> {
        let on = on.into();
        let (routes, plan, partials) = routes_of(on.comm, subdomain)?;
        let lengths = routes.iter().map(|route| route.own.len() + route.borrowed.len());
        Ok(Self {
            sweep: Sweep::new(&on, lengths, &plan),
            partials: on.comm.agree(Pages::zeroed(partials))?,
            exchange: Exchange::new(on.comm, plan)?,
            routes,
        })
    }

    /// The nodes of other parts and the images that a part's cells touch, rising. What is summed at an image goes to its source,
    /// so a vector must be turned back first.
    pub fn borrowed(&self, part: usize) -> &[u32] {
        &self.routes[part].borrowed
    }

    /// Collective; blocks. `sum_part` gets a thread's number, a part's number, and zeros to add to:
    /// one for each node of the part, and then one for each that it has [borrowed](Self::borrowed).
    pub fn run(
        &mut self,
        sum_part: impl Fn(usize, usize, &mut [T]) + Sync,
    ) -> Result<ScatteredSums<'_, T>> {
        let Self { routes, partials, sweep, exchange } = self;
        sweep.exchanging(exchange, partials, |thread, part, partials| {
            partials.fill(T::zeroed());
            sum_part(thread, part, partials);
        })?;
        Ok(ScatteredSums { routes, partials })
    }

    /// The time in its exchanges.
    pub fn timings(&self) -> Timings {
        self.exchange.timings()
    }
}

impl<T: Copy + Add<Output = T>> ScatteredSums<'_, T> {
    /// Writes the total of each node of a part.
    #[inline(always)]
    pub fn write(&self, part: usize, totals: &mut [T]) {
        let ScatterRoute { own, incoming, .. } = &self.routes[part];
        totals.copy_from_slice(&self.partials[own.clone()]);
        for &[node, place] in incoming {
            totals[node as usize] = totals[node as usize] + self.partials[place as usize];
        }
    }
}
