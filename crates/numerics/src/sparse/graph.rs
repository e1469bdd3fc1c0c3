//! The nodes of each level, and which rank has them.
//!
//! Aggregates stay within a part. Neighbouring parts then merge until they are as large as before,
//! so coarse levels gather on fewer ranks, and end as one part. Nothing depends on the ranks.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::{ByRank, Comm, Rank, sparse_all_to_all};
use haloflux_core::exchange::{Exchange, IndexLists};
use haloflux_core::tuning::Executor;

use super::aggregate::{aggregate, members};
use super::pattern::Pattern;
use crate::parts::stretches;

/// One rank's nodes on one level.
pub struct Graph {
    /// The owned nodes of each part. A part has at most 65,536.
    pub parts: Vec<Range<usize>>,
    /// The global number of each node and ghost. They rise from part to part, and rank to rank.
    pub ids: Vec<u32>,
    /// Where the matrix has blocks.
    pub pattern: Pattern,
    /// How strongly the nodes of each block are joined.
    pub bonds: Vec<f32>,
}

/// The next level's nodes, before they move to the ranks that own them.
pub(super) struct Staged {
    /// The one that each owned node joins, counted from the first of its part.
    pub parents: Vec<u32>,
    /// The coarse block that each block joins, counted from the first of its part.
    pub targets: Vec<u32>,
    /// The coarse nodes that each part makes, and their blocks.
    pub nodes: Vec<Range<usize>>,
    pub blocks: Vec<Range<usize>>,
}

/// The rows that one part makes, with global numbers for columns.
#[derive(Default)]
struct PartRows {
    lengths: Vec<u32>,
    columns: Vec<u32>,
    bonds: Vec<f32>,
    targets: Vec<u32>,
}

impl Graph {
    pub(super) fn owned(&self) -> usize {
        self.pattern.starts.len() - 1
    }

    /// Collective.
    pub(in crate::sparse) fn lists(&self, on: &Executor) -> Result<IndexLists> {
        let ids = Vec::from_iter(self.ids.iter().map(|&id| u64::from(id)));
        IndexLists::of_rising(on.comm, &ids[..self.owned()], &ids[self.owned()..])
    }

    pub(in crate::sparse) fn bonds_of(&self, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let places = self.pattern.places(node);
        places.map(|place| (self.pattern.columns[place] as usize, self.bonds[place].into()))
    }

    /// Collective. The next level, whose parts have at most `part_nodes`.
    pub(super) fn coarsened(
        &self,
        on: &Executor,
        lists: &IndexLists,
        rounds: usize,
        part_nodes: usize,
    ) -> Result<(Self, Staged)> {
        let comm = on.comm;
        let (parents, counts): (Vec<_>, Vec<_>) = on
            .team
            .map(&self.parts, |part| aggregate(|node| self.bonds_of(node), part, rounds))
            .into_iter()
            .unzip();
        let merger = Merger::new(comm, &counts, part_nodes)?;
        let nodes = stretches(counts);
        let ids = parents.iter().zip(&nodes).flat_map(|(parents, nodes)| {
            parents.iter().map(|parent| (merger.first_made + nodes.start) as u32 + parent)
        });
        let mut ids = Vec::from_iter(ids);
        ids.resize(self.ids.len(), 0);
        let mut exchange = Exchange::new(comm, lists.gather(1))?;
        exchange.run([&mut ids])?;
        exchange.close()?;
        let rows = on.team.map(&Vec::from_iter(0..nodes.len()), |&part| {
            self.rows(self.parts[part].clone(), &parents[part], nodes[part].len(), &ids)
        });
        let staged = Staged {
            parents: parents.concat(),
            targets: rows.iter().flat_map(|rows| &rows.targets).copied().collect(),
            blocks: stretches(rows.iter().map(|rows| rows.columns.len())),
            nodes,
        };
        Ok((Self::moved(comm, &rows, &merger)?, staged))
    }

    fn rows(&self, part: Range<usize>, parents: &[u32], count: usize, ids: &[u32]) -> PartRows {
        let (children, span) = (members(parents, count), self.pattern.span(&part));
        let (mut rows, mut row) =
            (PartRows { targets: vec![0; span.len()], ..PartRows::default() }, Vec::new());
        for children in (0..count).map(|parent| children.row(parent)) {
            let places =
                children.iter().flat_map(|&child| self.pattern.places(part.start + child as usize));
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

    /// Collective. Sends each part's `rows` to the rank that owns them on the next level.
    fn moved(comm: &dyn Comm, rows: &[PartRows], merger: &Merger) -> Result<Self> {
        let send = |pick: fn(&PartRows) -> &[u32]| -> Result<Vec<u32>> {
            let mut lists = ByRank::<Vec<u32>>::default();
            for (&owner, rows) in merger.owners.iter().zip(rows) {
                lists.entry(owner).extend(pick(rows));
            }
            Ok(sparse_all_to_all(comm, lists)?.into_values().flatten().collect())
        };
        let (lengths, columns) = (send(|rows| &rows.lengths)?, send(|rows| &rows.columns)?);
        let bonds = send(|rows| bytemuck::cast_slice(&rows.bonds))?
            .into_iter()
            .map(f32::from_bits)
            .collect();

        let ends =
            stretches(lengths.iter().map(|&length| length as usize)).into_iter().map(|row| row.end);
        let pattern = Pattern { starts: [0].into_iter().chain(ends).collect(), columns };
        Ok(Self::from_global(
            stretches(merger.sizes.iter().copied()),
            merger.first_owned as u32,
            pattern,
            bonds,
        ))
    }

    /// The graph of the nodes from the global number `first` on. The columns of `pattern` are global.
    pub fn from_global(
        parts: Vec<Range<usize>>,
        first: u32,
        mut pattern: Pattern,
        bonds: Vec<f32>,
    ) -> Self {
        let owned = first..first + (pattern.starts.len() - 1) as u32;
        let mut ghosts =
            Vec::from_iter(pattern.columns.iter().copied().filter(|id| !owned.contains(id)));
        ghosts.sort_unstable();
        ghosts.dedup();
        for id in &mut pattern.columns {
            *id = match owned.contains(id) {
                true => *id - first,
                false => (owned.len() + ghosts.partition_point(|ghost| ghost < id)) as u32,
            };
        }
        Self { parts, ids: owned.chain(ghosts).collect(), pattern, bonds }
    }
}

/// One rank's share of the plan by which parts merge. Only rank 0 sees a count for every part.
struct Merger {
    /// The global numbers of the first coarse node that it makes, and of the first that it will own.
    first_made: usize,
    first_owned: usize,
    /// The rank that gets the nodes of each of its parts.
    owners: Vec<Rank>,
    /// The nodes of each merged part that it will own.
    sizes: Vec<usize>,
}

impl Merger {
    /// Collective. `counts` has the coarse nodes that each of this rank's parts makes.
    fn new(comm: &dyn Comm, counts: &[usize], part_nodes: usize) -> Result<Self> {
        let by_rank = comm.gather(counts)?;
        let plans = (comm.rank() == 0).then(|| Self::of_ranks(&by_rank, part_nodes));
        let words =
            |own: Self| [&[own.first_made, own.first_owned], &own.owners[..], &own.sizes].concat();
        let sent = plans.into_iter().flatten().map(words).enumerate();
        let words: Vec<usize> = sparse_all_to_all(comm, sent)?.into_values().flatten().collect();
        let (owners, sizes) = words[2..].split_at(counts.len());
        Ok(Self {
            first_made: words[0],
            first_owned: words[1],
            owners: owners.into(),
            sizes: sizes.into(),
        })
    }

    /// A merged part goes to the rank that holds the first of its parts.
    fn of_ranks(by_rank: &[Vec<usize>], part_nodes: usize) -> Vec<Self> {
        let (counts, holders) = (by_rank.concat(), stretches(by_rank.iter().map(Vec::len)));
        let (mut merged, mut owners) = (Vec::new(), Vec::new());
        merge(&counts, 0..counts.len(), part_nodes, &mut merged);
        let mut sizes = vec![Vec::new(); by_rank.len()];
        for parts in merged {
            let owner = holders.partition_point(|held| held.end <= parts.start);
            owners.resize(parts.end, owner);
            sizes[owner].push(counts[parts].iter().sum());
        }
        let [made, owned] =
            [by_rank, &sizes].map(|lists| stretches(lists.iter().map(|own| own.iter().sum())));
        let plan = |(rank, sizes): (Rank, Vec<usize>)| Self {
            first_made: made[rank].start,
            first_owned: owned[rank].start,
            owners: owners[holders[rank].clone()].to_vec(),
            sizes,
        };
        sizes.into_iter().enumerate().map(plan).collect()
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
