//! The edges of each owned node.

use std::ops::Range;

use haloflux_core::space::sum;
use haloflux_core::team::Team;

use super::Edge;

/// A thread lists so many parts before they are appended, so that few edges are ever held twice.
const PARTS_PER_ROUND: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct EdgeLists {
    /// The end of each node's edges.
    ends: Vec<usize>,
    neighbours: Vec<u32>,
    normals: Vec<[f64; 3]>,
}

impl EdgeLists {
    /// `visit` adds the pieces of a node's faces to a list, and its results come back too. Pieces
    /// with the same neighbour are summed in their order, if their normals `agree`.
    pub fn new<T: Send>(
        team: &Team,
        (parts, ids): (&[Range<usize>], &[u64]),
        agree: impl Fn([f64; 3], [f64; 3]) -> bool + Sync,
        visit: impl Fn(usize, &mut Vec<Edge>) -> T + Sync,
    ) -> (Self, Vec<T>) {
        let list_part = |part: &Range<usize>| {
            let (mut lists, mut pieces, mut edges) = (Self::default(), Vec::new(), Vec::new());
            let results = Vec::from_iter(part.clone().map(|node| {
                let result = visit(node, &mut pieces);
                pieces.drain(..).for_each(|piece| merge(&mut edges, piece, &agree));
                edges.sort_by_key(|edge: &Edge| ids[edge.neighbour]);
                lists.push(edges.drain(..));
                result
            }));
            (lists, results)
        };
        let (mut all, mut all_results) = (Self::default(), Vec::new());
        for round in parts.chunks(PARTS_PER_ROUND * team.threads()) {
            for (lists, results) in team.map(round, list_part) {
                (0..results.len()).for_each(|node| all.push(lists.of(node)));
                all_results.extend(results);
            }
        }
        (all, all_results)
    }

    pub fn of(&self, node: usize) -> impl ExactSizeIterator<Item = Edge> + Clone {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before]);
        (start..self.ends[node])
            .map(|nth| Edge { neighbour: self.neighbours[nth] as usize, normal: self.normals[nth] })
    }

    /// Adds the next node's edges.
    fn push(&mut self, edges: impl Iterator<Item = Edge>) {
        for edge in edges {
            self.neighbours.push(edge.neighbour as u32);
            self.normals.push(edge.normal);
        }
        self.ends.push(self.neighbours.len());
    }
}

fn merge(edges: &mut Vec<Edge>, piece: Edge, agree: impl Fn([f64; 3], [f64; 3]) -> bool) {
    let fits = |edge: &Edge| edge.neighbour == piece.neighbour && agree(edge.normal, piece.normal);
    match edges.iter().position(fits) {
        Some(nth) => edges[nth].normal = sum(edges[nth].normal, piece.normal),
        None => edges.push(piece),
    }
}
