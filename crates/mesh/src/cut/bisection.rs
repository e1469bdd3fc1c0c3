//! Recursive bisection. Each is grown on a coarse graph, and improved on every finer one after Fiduccia and Mattheyses (DAC, 1982).

use std::collections::BinaryHeap;
use std::ops::Range;

use haloflux_core::team::Team;

use super::graph::Graph;
use crate::cells::NONE;

const COARSEST: usize = 48;
const SEEDS: usize = 4;
/// A graph this large is bisected once, and a smaller one from so many coarsenings.
const TRIES: [usize; 2] = [2000, 2];
/// A half may miss its work by this share of the whole, or by half of a vertex.
const SLACK: f64 = 0.004;
const PASSES: usize = 6;
/// A pass ends after so many moves without a gain, or after a 50th of the vertices.
const PATIENCE: [usize; 2] = [25, 400];
/// From so many parts up they are halved in fours, which a solver may merge.
const MERGEABLE: usize = 32;

/// The part of each vertex.
pub(super) fn recursively(graph: &Graph, parts: usize, team: &Team) -> Vec<u32> {
    let vertices = Vec::from_iter(0..graph.len() as u32);
    let mut pieces = vec![(graph.contracted(&vertices, graph.len()), vertices, 0..parts)];
    let (mut part_of, unit) = (vec![0; graph.len()], if parts >= MERGEABLE { 4 } else { 1 });
    while !pieces.is_empty() {
        let halves = |(graph, vertices, parts): &(Graph, Vec<u32>, Range<usize>)| {
            let unit = if parts.len() > unit { unit } else { 1 };
            let middle = parts.start + parts.len() / unit / 2 * unit;
            let is_high = bisect(graph, (middle - parts.start) as f64 / parts.len() as f64);
            [(false, parts.start..middle), (true, middle..parts.end)].map(|(side, parts)| {
                let (mut places, mut own) = (vec![NONE; graph.len()], Vec::new());
                for vertex in (0..graph.len()).filter(|&vertex| is_high[vertex] == side) {
                    places[vertex] = own.len() as u32;
                    own.push(vertices[vertex]);
                }
                (graph.contracted(&places, own.len()), own, parts)
            })
        };
        let is_left = |(_, vertices, parts): &(Graph, Vec<u32>, Range<usize>)| {
            vertices.iter().for_each(|&vertex| part_of[vertex as usize] = parts.start as u32);
            parts.len() > 1 && vertices.len() > 1
        };
        pieces = team.map(&pieces, halves).into_iter().flatten().filter(is_left).collect();
    }
    part_of
}

/// For each vertex, whether it is outside the half that has this `share` of the work.
fn bisect(graph: &Graph, share: f64) -> Vec<bool> {
    let tries = if graph.len() < TRIES[0] { TRIES[1] } else { 1 };
    let all = (0..tries).map(|nth| Halves::multilevel(graph, share, 2 + nth));
    all.min_by_key(Halves::cost).map(|halves| halves.is_high).unwrap_or_default()
}

struct Halves<'a> {
    graph: &'a Graph,
    is_high: Vec<bool>,
    /// What each vertex would take off the cut by changing sides.
    gains: Vec<i64>,
    cut: i64,
    /// The low half's work beyond its share, and how much of that is tolerated.
    excess: i64,
    slack: i64,
}

impl<'a> Halves<'a> {
    fn multilevel(graph: &'a Graph, share: f64, fused: usize) -> Self {
        if let Some((coarse, parents)) =
            (graph.len() > COARSEST).then(|| graph.coarsened(fused)).flatten()
        {
            let is_high = Halves::multilevel(&coarse, share, 2).is_high;
            return Self::new(
                graph,
                parents.iter().map(|&parent| is_high[parent as usize]).collect(),
                share,
            )
            .improved();
        }
        // The first pass grows the low half from its seed.
        let grown = |nth| {
            Self::new(
                graph,
                (0..graph.len()).map(|own| own != nth * (graph.len() - 1) / (SEEDS - 1)).collect(),
                share,
            )
            .improved()
        };
        (0..SEEDS).map(grown).min_by_key(Self::cost).expect("there are seeds")
    }

    fn new(graph: &'a Graph, is_high: Vec<bool>, share: f64) -> Self {
        let total = graph.total_load() as f64;
        let (mut gains, mut cut, mut excess) = (vec![0; graph.len()], 0, -(share * total) as i64);
        for vertex in 0..graph.len() {
            for (other, weight) in graph.edges(vertex) {
                let is_cut = is_high[other] != is_high[vertex];
                gains[vertex] += if is_cut { weight } else { -weight };
                cut += if is_cut { weight } else { 0 };
            }
            excess += if is_high[vertex] { 0 } else { i64::from(graph.loads[vertex]) };
        }
        let heaviest = graph.loads.iter().copied().max().unwrap_or(0);
        let slack = ((SLACK * total) as i64).max(i64::from(heaviest) / 2);
        Self { graph, is_high, gains, cut: cut / 2, excess, slack }
    }

    /// Balance comes first.
    fn cost(&self) -> [i64; 3] {
        [(self.excess.abs() - self.slack).max(0), self.cut, self.excess.abs()]
    }

    fn flip(&mut self, vertex: usize) {
        self.is_high[vertex] ^= true;
        self.excess +=
            i64::from(self.graph.loads[vertex]) * if self.is_high[vertex] { -1 } else { 1 };
        (self.cut, self.gains[vertex]) = (self.cut - self.gains[vertex], -self.gains[vertex]);
        for (other, weight) in self.graph.edges(vertex) {
            self.gains[other] +=
                if self.is_high[other] == self.is_high[vertex] { -2 * weight } else { 2 * weight };
        }
    }

    fn improved(mut self) -> Self {
        (0..PASSES).take_while(|_| self.pass()).count();
        self
    }

    /// Moves each vertex at most once, always from the heavier half, and goes back to the best state on the way. Tells if that is a new one.
    fn pass(&mut self) -> bool {
        let (graph, mut queues) = (self.graph, [BinaryHeap::new(), BinaryHeap::new()]);
        // Of equal gains the newest comes first, so that a layer is peeled off as a whole.
        let mut clock = 0_u32..;
        for vertex in (0..graph.len())
            .filter(|&own| graph.edges(own).any(|edge| self.is_high[edge.0] != self.is_high[own]))
        {
            queues[usize::from(self.is_high[vertex])].push((
                self.gains[vertex],
                clock.next(),
                vertex as u32,
            ));
        }
        let (mut is_moved, mut moves, mut best) =
            (vec![false; graph.len()], Vec::new(), (self.cost(), 0));
        let (patience, mut others) =
            ((graph.len() / 50).clamp(PATIENCE[0], PATIENCE[1]), 0..graph.len());
        while moves.len() < best.1 + patience {
            let side = self.excess < 0;
            let vertex = match queues[usize::from(side)].pop() {
                Some((gain, _, vertex))
                    if gain != self.gains[vertex as usize] || is_moved[vertex as usize] =>
                {
                    continue;
                }
                Some((.., vertex)) => Some(vertex as usize),
                // A graph in several pieces may be out of balance with nothing cut.
                None => others
                    .find(|&own| self.is_high[own] == side && !is_moved[own])
                    .filter(|_| self.cost()[0] > 0),
            };
            let Some(vertex) = vertex else { break };
            self.flip(vertex);
            is_moved[vertex] = true;
            moves.push(vertex);
            for (other, _) in graph.edges(vertex).filter(|edge| !is_moved[edge.0]) {
                queues[usize::from(self.is_high[other])].push((
                    self.gains[other],
                    clock.next(),
                    other as u32,
                ));
            }
            best = best.min((self.cost(), moves.len()));
        }
        moves.drain(best.1..).for_each(|vertex| self.flip(vertex));
        best.1 > 0
    }
}
