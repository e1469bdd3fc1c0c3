//! The order in which the preconditioner eliminates a part's nodes.
//!
//! An incomplete factorisation is exact along a chain of nodes that it takes one after another. So
//! lines across boundary layers are kept together, and follow one another down the stream.

use std::ops::Range;

use haloflux_core::sorting::sort_by;
use haloflux_core::space::{distance, dot, length};
use haloflux_mesh::{Dual, Edge};

/// A line goes on only across a bond that is at least this share of its node's strongest, and so many times the third.
const WEAKEST_BOND: f64 = 0.25;
const LEAST_CONTRAST: f64 = 4.0;

/// The area between two nodes over their distance.
pub(super) fn bond(dual: &Dual, node: usize, edge: Edge) -> f64 {
    length(edge.normal) / distance(dual.points[node], dual.points[edge.neighbour])
}

/// The nodes of `part` in their order, in a stream along `direction`.
pub(super) fn ordered(dual: &Dual, part: &Range<usize>, direction: [f64; 3]) -> Vec<usize> {
    let strong = Vec::from_iter(part.clone().map(|node| strong_neighbours(dual, node)));
    let strong = &strong;
    let linked = |node: usize| {
        let is_mutual = move |other: &usize| {
            part.contains(other) && strong[other - part.start].contains(&Some(node))
        };
        strong[node - part.start].into_iter().flatten().filter(is_mutual)
    };
    let (mut is_taken, mut lines) = (vec![false; part.len()], Vec::new());
    // Ends come first, so only a ring is entered in its middle.
    for start in part.clone().filter(|&node| linked(node).count() < 2).chain(part.clone()) {
        let (mut line, mut next) =
            (Vec::new(), Some(start).filter(|node| !is_taken[node - part.start]));
        while let Some(node) = next {
            is_taken[node - part.start] = true;
            line.push(node);
            next = linked(node).find(|other| !is_taken[other - part.start]);
        }
        let place = |node: &usize| dot(dual.points[*node], direction);
        lines.extend(
            (!line.is_empty())
                .then(|| (line.iter().map(place).sum::<f64>() / line.len() as f64, line)),
        );
    }
    sort_by(&mut lines, |one, other| one.0.total_cmp(&other.0));
    lines.into_iter().flat_map(|line| line.1).collect()
}

/// The neighbours across the broad faces of a flat volume.
fn strong_neighbours(dual: &Dual, node: usize) -> [Option<usize>; 2] {
    let mut best = [(0.0, node); 3];
    for edge in dual.edges(node) {
        let mut found = (bond(dual, node, edge), edge.neighbour);
        best.iter_mut().for_each(|known| {
            if found.0 > known.0 {
                std::mem::swap(known, &mut found)
            }
        });
    }
    let least = (LEAST_CONTRAST * best[2].0).max(WEAKEST_BOND * best[0].0);
    [best[0], best[1]].map(|(bond, other)| (bond > least).then_some(other))
}
