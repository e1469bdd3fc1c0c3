//! The graph that is cut, and its coarsening.

use haloflux_core::team::Team;

use crate::buckets::{Buckets, passes};
use crate::cells::NONE;
use crate::{Cells, Shape};

/// A node's own work, in that of its edges.
const NODE_WORK: u32 = 3;
const LINES_PER_TASK: usize = 1024;
/// Coarsening ends once it leaves more than this share of the vertices.
const LEAST_GAIN: f64 = 0.9;

pub(super) struct Graph {
    starts: Vec<u32>,
    ends: Vec<u32>,
    /// Empty if every edge weighs 1. Several may then join the same vertices.
    weights: Vec<u32>,
    /// The work of each vertex.
    pub loads: Vec<u32>,
}

impl Graph {
    fn with_room(vertices: usize) -> Self {
        let mut starts = Vec::with_capacity(vertices + 1);
        starts.push(0);
        Self { starts, ends: Vec::new(), weights: Vec::new(), loads: Vec::with_capacity(vertices) }
    }

    /// A vertex for each of so many `lines`. Nodes beyond `line_of` are in none, and only add to their neighbours' work.
    pub fn of_lines(cells: &Cells, line_of: &[u32], lines: usize, team: &Team) -> Self {
        let mut graph = Self::with_room(lines);
        // About enough, and only what is used takes memory. A list that doubled would leave its old copies on the heap.
        graph.ends.reserve_exact(cells.0.iter().map(Vec::len).sum());
        let line = |node: u32| line_of.get(node as usize).map_or(usize::MAX, |&line| line as usize);
        for pass in passes(lines) {
            // Each is a cell's place among those of its shape, and three bits for the shape.
            let touching = Buckets::new(pass.len(), |offer| {
                for shape in Shape::ALL {
                    for (cell, nth) in cells.of(shape).zip(0u32..) {
                        let own =
                            cell.iter().map(|&node| line(node)).filter(|line| pass.contains(line));
                        own.for_each(|line| offer(line - pass.start, nth << 3 | shape as u32));
                    }
                }
            });
            let rows = |&first: &usize| {
                let (mut rows, mut edges) = (Self::with_room(LINES_PER_TASK), Vec::new());
                for vertex in first..pass.end.min(first + LINES_PER_TASK) {
                    edges.clear();
                    for alike in touching.of(vertex - pass.start).chunk_by(u32::eq) {
                        let shape = Shape::ALL[alike[0] as usize & 7];
                        let cell = cells.get(shape, alike[0] as usize >> 3);
                        let is_own = cell
                            .iter()
                            .rev()
                            .fold(0_u8, |bits, &node| bits << 1 | u8::from(line(node) == vertex));
                        for [from, to] in shape.edges().iter().flat_map(|&[a, b]| [[a, b], [b, a]])
                        {
                            if is_own >> from & 1 == 1 {
                                edges.push(u64::from(cell[from]) << 32 | u64::from(cell[to]));
                            }
                        }
                    }
                    edges.sort_unstable();
                    edges.dedup();
                    let others = edges
                        .iter()
                        .map(|&edge| line(edge as u32))
                        .filter(|&other| other != vertex && other < lines);
                    rows.ends.extend(others.map(|other| other as u32));
                    let nodes = edges.chunk_by(|one, other| one >> 32 == other >> 32).count();
                    rows.close_row(NODE_WORK * nodes as u32 + edges.len() as u32);
                }
                rows
            };
            for round in
                Vec::from_iter(pass.clone().step_by(LINES_PER_TASK)).chunks(16 * team.threads())
            {
                for rows in team.map(round, rows) {
                    let first = graph.ends.len() as u32;
                    graph.starts.extend(rows.starts[1..].iter().map(|end| first + end));
                    graph.ends.extend(rows.ends);
                    graph.loads.extend(rows.loads);
                }
            }
        }
        graph
    }

    fn close_row(&mut self, load: u32) {
        self.starts.push(self.ends.len() as u32);
        self.loads.push(load);
    }

    pub fn len(&self) -> usize {
        self.loads.len()
    }

    pub fn edge_count(&self) -> usize {
        self.ends.len()
    }

    pub fn total_load(&self) -> i64 {
        self.loads.iter().map(|&load| i64::from(load)).sum()
    }

    /// The other end of each, and its weight.
    #[inline]
    pub fn edges(&self, vertex: usize) -> impl Iterator<Item = (usize, i64)> {
        let weight = |place: usize| self.weights.get(place).map_or(1, |&weight| weight.into());
        (self.starts[vertex] as usize..self.starts[vertex + 1] as usize)
            .map(move |place| (self.ends[place] as usize, weight(place)))
    }

    /// The graph of so many groups of vertices. Those of the group `NONE` are left out.
    pub fn contracted(&self, group_of: &[u32], groups: usize) -> Self {
        let members = Buckets::new(groups, |offer| {
            group_of
                .iter()
                .zip(0u32..)
                .filter(|own| *own.0 != NONE)
                .for_each(|(&group, vertex)| offer(group as usize, vertex));
        });
        let (mut coarse, mut places) = (Self::with_room(groups), vec![NONE; groups]);
        let room = self.ends.len().min(16 * groups);
        (coarse.ends, coarse.weights) = (Vec::with_capacity(room), Vec::with_capacity(room));
        for group in 0..groups {
            let (first, own) =
                (coarse.ends.len(), || members.of(group).iter().map(|&vertex| vertex as usize));
            for (other, weight) in own().flat_map(|vertex| self.edges(vertex)) {
                let other = group_of[other] as usize;
                let Some(place) = places.get_mut(other).filter(|_| other != group) else {
                    continue;
                };
                if !(first..coarse.ends.len()).contains(&(*place as usize)) {
                    *place = coarse.ends.len() as u32;
                    coarse.ends.push(other as u32);
                    coarse.weights.push(0);
                }
                coarse.weights[*place as usize] += weight as u32;
            }
            coarse.close_row(own().fold(0, |sum, vertex| sum.saturating_add(self.loads[vertex])));
        }
        coarse
    }

    /// Grows clusters of up to so many vertices, each by the neighbour to which it has most edges. Gives their graph and
    /// each vertex's cluster, unless little is gained.
    pub fn coarsened(&self, fused: usize) -> Option<(Self, Vec<u32>)> {
        let most = 3 * fused as i64 * self.total_load() / (2 * self.len() as i64);
        let (mut cluster_of, mut count, mut around) =
            (vec![NONE; self.len()], 0, Vec::<(usize, i64)>::new());
        for seed in 0..self.len() {
            if cluster_of[seed] != NONE {
                continue;
            }
            around.clear();
            around.push((seed, 0));
            let mut load = 0;
            for member in 0..fused {
                let fits = |&place: &usize| {
                    member == 0 || load + i64::from(self.loads[around[place].0]) <= most
                };
                let Some(best) =
                    (0..around.len()).filter(fits).min_by_key(|&place| -around[place].1)
                else {
                    break;
                };
                let (vertex, _) = around.remove(best);
                (cluster_of[vertex], load) = (count, load + i64::from(self.loads[vertex]));
                for (other, weight) in self
                    .edges(vertex)
                    .filter(|edge| member + 1 < fused && cluster_of[edge.0] == NONE)
                {
                    match around.iter().position(|known| known.0 == other) {
                        Some(place) => around[place].1 += weight,
                        // The hub of a fan has thousands of neighbours.
                        None => around.extend((around.len() < 64).then_some((other, weight))),
                    }
                }
            }
            count += 1;
        }
        (f64::from(count) < LEAST_GAIN * self.len() as f64)
            .then(|| (self.contracted(&cluster_of, count as usize), cluster_of))
    }
}
