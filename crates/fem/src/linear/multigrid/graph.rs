//! The nodes of each level, and which rank has them.
//!
//! Aggregates stay within a part. Neighbouring parts then merge until they are as large as before,
//! so coarse levels gather on fewer ranks, and end as one part. Nothing depends on the ranks.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::exchange::{Exchange, IndexLists};
use haloflux_run::Context;

use super::aggregate::aggregate;
use crate::linear::{Pattern, stretches};

/// One rank's nodes on one level.
pub(crate) struct Graph {
    pub parts: Vec<Range<usize>>,
    /// The global number of each node and ghost. They rise from part to part, and rank to rank.
    pub ids: Vec<u32>,
    pub pattern: Pattern,
    /// How strongly the nodes of each block are joined.
    pub bonds: Vec<f32>,
}

/// The next level's nodes, before they move to the ranks that own them.
pub(super) struct Staged {
    /// The one that each owned node joins, counted from the first of its part.
    pub parents: Vec<u32>,
    /// The same for each block.
    pub targets: Vec<u32>,
    /// Those that each part makes, and their blocks.
    pub nodes: Vec<Range<usize>>,
    pub blocks: Vec<Range<usize>>,
}

/// The rows that one part makes, with global numbers for columns.
#[derive(Default)]
struct Rows {
    lengths: Vec<u32>,
    columns: Vec<u32>,
    bonds: Vec<f32>,
    targets: Vec<u32>,
}

impl Graph {
    pub fn owned(&self) -> usize {
        self.pattern.starts.len() - 1
    }

    /// Collective.
    pub fn lists(&self, context: &Context) -> Result<IndexLists> {
        let ids = Vec::from_iter(self.ids.iter().map(|&id| u64::from(id)));
        IndexLists::new(context.comm, &ids[..self.owned()], &ids[self.owned()..])
    }

    pub fn bonds_of(&self, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let places = self.pattern.places(node);
        places.map(|place| (self.pattern.columns[place] as usize, self.bonds[place].into()))
    }

    /// Collective. The next level, whose parts have at most `part_nodes`.
    pub(super) fn coarsened(
        &self,
        context: &Context,
        lists: &IndexLists,
        rounds: usize,
        part_nodes: usize,
    ) -> Result<(Self, Staged)> {
        let comm = context.comm;
        let (parents, counts): (Vec<_>, Vec<_>) = context
            .team
            .map(&self.parts, |part| aggregate(|node| self.bonds_of(node), part, rounds))
            .into_iter()
            .unzip();
        let by_rank = comm.all_gather(&counts)?;
        let first: usize = by_rank[..comm.rank()].iter().flatten().sum();
        let nodes = stretches(counts);
        let ids = parents.iter().zip(&nodes).flat_map(|(parents, nodes)| {
            parents.iter().map(|parent| (first + nodes.start) as u32 + parent)
        });
        let mut ids = Vec::from_iter(ids);
        ids.resize(self.ids.len(), 0);
        let mut exchange = Exchange::new(comm, lists.gather(1))?;
        exchange.run([&mut ids])?;
        exchange.close()?;
        let rows = context.team.map(&Vec::from_iter(0..nodes.len()), |&part| {
            self.rows(self.parts[part].clone(), &parents[part], nodes[part].len(), &ids)
        });
        let staged = Staged {
            parents: parents.concat(),
            targets: rows.iter().flat_map(|rows| &rows.targets).copied().collect(),
            blocks: stretches(rows.iter().map(|rows| rows.columns.len())),
            nodes,
        };
        Ok((Self::moved(context, &rows, &by_rank, part_nodes)?, staged))
    }

    fn rows(&self, part: Range<usize>, parents: &[u32], count: usize, ids: &[u32]) -> Rows {
        let (mut children, span) = (vec![Vec::new(); count], self.pattern.span(&part));
        part.zip(parents).for_each(|(node, &parent)| children[parent as usize].push(node));
        let (mut rows, mut row) =
            (Rows { targets: vec![0; span.len()], ..Rows::default() }, Vec::new());
        for children in children {
            let places = children.iter().flat_map(|&child| self.pattern.places(child));
            let column = |place: usize| ids[self.pattern.columns[place] as usize];
            row.clear();
            for column in places.clone().map(column) {
                row.extend((!row.contains(&column)).then_some(column));
            }
            row.sort_unstable();
            let start = rows.columns.len();
            rows.lengths.push(row.len() as u32);
            rows.columns.extend(&row);
            rows.bonds.resize(rows.columns.len(), 0.0);
            for place in places {
                let target = start + row.partition_point(|&other| other < column(place));
                rows.targets[place - span.start] = target as u32;
                rows.bonds[target] += self.bonds[place];
            }
        }
        rows
    }

    /// Collective. `by_rank` has the number of rows that each part of each rank has made.
    fn moved(
        context: &Context,
        rows: &[Rows],
        by_rank: &[Vec<usize>],
        part_nodes: usize,
    ) -> Result<Self> {
        let (comm, counts) = (context.comm, by_rank.concat());
        let holders = stretches(by_rank.iter().map(Vec::len));
        let owner =
            |merged: &Range<usize>| holders.partition_point(|held| held.end <= merged.start);
        let mut merged = Vec::new();
        merge(&counts, 0..counts.len(), part_nodes, &mut merged);
        let send = |pick: fn(&Rows) -> &[u32]| {
            let mut lists = vec![Vec::new(); comm.size()];
            for (part, rows) in holders[comm.rank()].clone().zip(rows) {
                lists[owner(&merged[merged.partition_point(|one| one.end <= part)])]
                    .extend(pick(rows));
            }
            comm.all_to_all_lists(&lists).map(|lists: Vec<Vec<u32>>| lists.concat())
        };
        let (lengths, columns) = (send(|rows| &rows.lengths)?, send(|rows| &rows.columns)?);
        let bonds = send(|rows| bytemuck::cast_slice(&rows.bonds))?
            .into_iter()
            .map(f32::from_bits)
            .collect();

        let size = |one: &Range<usize>| counts[one.clone()].iter().sum::<usize>();
        let first: usize = merged.iter().filter(|one| owner(one) < comm.rank()).map(size).sum();
        let owned = first as u32..(first + lengths.len()) as u32;
        let mut ghosts = Vec::from_iter(columns.iter().copied().filter(|id| !owned.contains(id)));
        ghosts.sort_unstable();
        ghosts.dedup();
        let place = |id: &u32| match owned.contains(id) {
            true => id - owned.start,
            false => (owned.len() + ghosts.partition_point(|ghost| ghost < id)) as u32,
        };
        let mut pattern = Pattern::default();
        for row in stretches(lengths.iter().map(|&length| length as usize)) {
            pattern.push(columns[row].iter().map(place));
        }
        let parts = stretches(merged.iter().filter(|one| owner(one) == comm.rank()).map(size));
        Ok(Self { parts, ids: owned.chain(ghosts).collect(), pattern, bonds })
    }
}

/// Halves the list of parts as the mesh was halved, so that those which merge are neighbours.
fn merge(counts: &[usize], parts: Range<usize>, part_nodes: usize, merged: &mut Vec<Range<usize>>) {
    if parts.len() == 1 || counts[parts.clone()].iter().sum::<usize>() <= part_nodes {
        return merged.push(parts);
    }
    let middle = parts.start + parts.len() / 2;
    merge(counts, parts.start..middle, part_nodes, merged);
    merge(counts, middle..parts.end, part_nodes, merged);
}
