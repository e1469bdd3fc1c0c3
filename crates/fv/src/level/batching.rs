//! The order of a level's nodes in its arrays.

use std::collections::VecDeque;
use std::ops::Range;

use haloflux_core::simd::LANES;
use haloflux_core::team::Team;
use haloflux_mesh::Dual;

/// A batch is chosen from so many of the nodes that are left. More would leave fewer idle lanes,
/// but the sweeps would no longer follow the stream.
const WINDOW: usize = 24;

/// Where the nodes and ghosts of a dual are kept. Every part is whole batches.
pub(crate) struct NodeOrder {
    /// The slot of each node and ghost.
    pub slots: Vec<u32>,
    /// The first slot of each part, and of the ghosts.
    pub starts: Vec<usize>,
    /// For each part, its nodes in the order of their slots.
    pub orders: Vec<Vec<usize>>,
}

impl NodeOrder {
    pub fn new(dual: &Dual, team: &Team) -> Self {
        let orders = team.map(&dual.parts, |part| batched(dual, part));
        let (mut slots, mut starts) = (vec![0; dual.ids.len()], vec![0]);
        for (order, nth) in orders.iter().zip(0..) {
            order.iter().zip(starts[nth]..).for_each(|(&node, slot)| slots[node] = slot as u32);
            starts.push(starts[nth] + order.len().next_multiple_of(LANES));
        }
        let ghosts = slots[dual.owned()..].iter_mut().zip(starts[orders.len()]..);
        ghosts.for_each(|(slot, next)| *slot = next as u32);
        Self { slots, starts, orders }
    }

    /// The slots that the rank updates.
    pub fn owned(&self) -> usize {
        self.starts[self.orders.len()]
    }
}

/// The nodes of a batch should have as many faces each, and not be neighbours, whose newest
/// values a Gauss-Seidel sweep could not pass from lane to lane.
fn batched(dual: &Dual, part: &Range<usize>) -> Vec<usize> {
    let mut left = VecDeque::from_iter(part.clone().map(|node| (node, dual.edges(node).len())));
    let mut order = Vec::with_capacity(part.len());
    let (mut last_beside, mut faces) = (vec![usize::MAX; part.len()], 0);
    while !left.is_empty() {
        let (batch, is_first) = (order.len() / LANES, order.len() % LANES == 0);
        let misfit = |&place: &usize| {
            let (node, own_faces) = left[place];
            (last_beside[node - part.start] == batch, own_faces.abs_diff(faces))
        };
        let window = if is_first { 1 } else { WINDOW.min(left.len()) };
        let place = (0..window).min_by_key(misfit).unwrap_or_default();
        let (node, own_faces) = left.remove(place).expect("the window lies within the list");
        faces = if is_first { own_faces } else { faces.max(own_faces) };
        for edge in dual.edges(node).filter(|edge| part.contains(&edge.neighbour)) {
            last_beside[edge.neighbour - part.start] = batch;
        }
        order.push(node);
    }
    order
}
