//! The cut of a mesh into parts, by multilevel partitioning of its graph (Karypis and Kumar, J. Parallel Distrib. Comput. 48, 1998).
//!
//! The graph is coarsened once, bisected recursively, and its parts are smoothed on the way back.

mod bisection;
mod graph;
mod lines;
mod smoothing;

use haloflux_core::memory::trim_heap;
use haloflux_core::team::{Shares, Team};

use crate::{Buckets, Cells};
use graph::Graph;

/// The mean nodes in a part, unless a case says otherwise. A part's work then fits a core's cache.
pub const PART_NODES: usize = 512;

/// The graph that is bisected has about so many vertices in each part, but a small one is not coarsened.
const COARSE_VERTICES: [usize; 2] = [24, 20_000];
/// The vertices that one step of coarsening fuses. The first is large, to spare memory.
const FUSED: [usize; 2] = [8, 2];
/// A finest graph with more edges is dropped once it is coarsened, and made again at the end, to spare memory.
const MOST_KEPT: usize = 2_000_000;
/// The graph of more nodes gets pages of its own, and cannot use what earlier stages have left on the heap.
const MOST_UNTRIMMED: usize = 200_000;

/// The parts of a mesh with so many nodes. The count has three significant bits, so that it
/// divides evenly among the usual numbers of ranks.
pub fn part_count(nodes: usize, part_nodes: usize) -> usize {
    let least = nodes.div_ceil(part_nodes).max(1);
    least.next_multiple_of(1 << least.ilog2().saturating_sub(2))
}

/// Cuts the first so many `nodes` into at most so many `parts` of equal work, and gives the nodes part by part, with the count in each.
/// Parts with close numbers are close in space. Lines across flat cells stay whole: multigrid diverges where their nodes are solved for apart.
pub(crate) fn cut(
    (points, cells): (&[[f64; 3]], &Cells),
    nodes: usize,
    parts: usize,
    team: &Team,
) -> (Vec<u32>, Vec<usize>) {
    let mut part_of = vec![0; nodes];
    if parts > 1 {
        let count;
        (part_of, count) = lines::lines(points, cells, nodes, (nodes / parts / 2).max(1));
        let finest = || {
            if nodes > MOST_UNTRIMMED {
                trim_heap();
            }
            Graph::of_lines(cells, &part_of, count, team)
        };
        let of_lines = partition(&finest, parts, team);
        part_of.iter_mut().for_each(|line| *line = of_lines[*line as usize]);
    }
    let members = Buckets::new(parts, |offer| {
        part_of.iter().zip(0..).for_each(|(&part, node)| offer(part as usize, node))
    });
    let lengths =
        Vec::from_iter((0..parts).map(|part| members.of(part).len()).filter(|&length| length > 0));
    let mut order = members.all().to_vec();
    let own = Shares::new(&mut order, haloflux_numerics::parts::stretches(lengths.iter().copied()));
    let x = |node: &u32| points[*node as usize][0];
    let along_x = |one: &u32, other: &u32| x(one).total_cmp(&x(other)).then(one.cmp(other));
    team.for_each(lengths.len(), |part| own.take(part).sort_unstable_by(along_x), || {});
    (order, lengths)
}

/// The part of each vertex of the graph that `finest` makes.
fn partition(finest: &dyn Fn() -> Graph, parts: usize, team: &Team) -> Vec<u32> {
    let (few, mut graph, mut levels) =
        ((COARSE_VERTICES[0] * parts).max(COARSE_VERTICES[1]), finest(), Vec::new());
    while graph.len() > 2 * few {
        let fused = FUSED[levels.len().min(1)].min(graph.len() / few);
        let Some((coarse, parents)) = graph.coarsened(fused) else { break };
        let finer = std::mem::replace(&mut graph, coarse);
        levels.push((
            (!levels.is_empty() || finer.edge_count() < MOST_KEPT).then_some(finer),
            parents,
        ));
    }
    let mut part_of = bisection::recursively(&graph, parts, team);
    smoothing::smooth(&graph, &mut part_of, parts);
    drop(graph);
    while let Some((finer, mut parents)) = levels.pop() {
        parents.iter_mut().for_each(|parent| *parent = part_of[*parent as usize]);
        part_of = parents;
        smoothing::smooth(&finer.unwrap_or_else(finest), &mut part_of, parts);
    }
    part_of
}
