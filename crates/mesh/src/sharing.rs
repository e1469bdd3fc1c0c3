//! What the rank that holds a whole mesh sends to each rank.

use std::ops::Range;

use haloflux_core::simd::prefetch;

use crate::buckets::Buckets;
use crate::{Face, Mesh, Shape, parts};

/// Cells are fetched so many ahead, as they are taken in another order than they lie.
const LOOKAHEAD: usize = 16;

/// The parts that a rank owns.
pub(crate) fn parts_of(rank: usize, ranks: usize, parts: usize) -> Range<usize> {
    (rank * parts).div_ceil(ranks)..((rank + 1) * parts).div_ceil(ranks)
}

/// A mesh whose nodes go by their ordinals, which are their places when listed part by part.
/// Each method gives one list for each rank.
pub(crate) struct Sharing {
    mesh: Mesh,
    /// The node of the file at each ordinal.
    ids: Vec<u32>,
    part_starts: Vec<usize>,
    owners: Vec<u32>,
    /// The ordinals that each rank owns.
    owned: Vec<Range<u32>>,
    ghosts: Vec<Vec<u32>>,
}

impl Sharing {
    pub fn new(mut mesh: Mesh, part_nodes: usize, ranks: usize) -> Self {
        let (ids, part_starts) = parts::cut(&mesh, part_nodes);
        let mut ordinals = vec![0; ids.len()];
        ids.iter().zip(0..).for_each(|(&id, ordinal)| ordinals[id as usize] = ordinal);
        mesh.cells.nodes_mut().for_each(|node| *node = ordinals[*node as usize]);
        for face in &mut mesh.faces {
            *face = face.renumbered(|node| ordinals[node as usize]);
        }
        let owned = Vec::from_iter((0..ranks).map(|rank| {
            let parts = parts_of(rank, ranks, part_starts.len() - 1);
            part_starts[parts.start] as u32..part_starts[parts.end] as u32
        }));
        let owners = owned.iter().zip(0..).flat_map(|(own, rank)| own.clone().map(move |_| rank));
        let (owners, ghosts) = (owners.collect(), vec![Vec::new(); ranks]);
        Self { mesh, ids, part_starts, owners, owned, ghosts }
    }

    /// Each rank that owns one of `nodes`, once.
    fn owners_of(&self, nodes: &[u32]) -> impl Iterator<Item = usize> {
        let owner = |node: &u32| self.owners[*node as usize] as usize;
        let is_first = move |&(nth, rank): &_| nodes[..nth].iter().all(|node| owner(node) != rank);
        nodes.iter().map(owner).enumerate().filter(is_first).map(|(_, rank)| rank)
    }

    /// The cells that touch each rank's nodes, in order of their least ordinal: their corners, and
    /// their places in the mesh, which they leave.
    pub fn take_cells(&mut self, shape: Shape) -> (Vec<Vec<u32>>, Vec<Vec<u32>>) {
        let cells = &self.mesh.cells;
        let order = Buckets::new(self.ids.len(), |offer| {
            for (cell, nth) in cells.of(shape).zip(0u32..) {
                offer(cell.iter().fold(u32::MAX, |least, &node| least.min(node)) as usize, nth);
            }
        });
        let mut ghosts = std::mem::take(&mut self.ghosts);
        let mut lists = vec![Vec::new(); self.owned.len()];
        let mut ids = lists.clone();
        for (place, &nth) in order.all().iter().enumerate() {
            if let Some(&later) = order.all().get(place + LOOKAHEAD) {
                prefetch(cells.get(shape, later as usize).as_ptr());
            }
            let cell = cells.get(shape, nth as usize);
            for rank in self.owners_of(cell) {
                lists[rank].extend(cell);
                ids[rank].push(nth);
                ghosts[rank].extend(cell.iter().filter(|node| !self.owned[rank].contains(node)));
            }
        }
        for list in &mut ghosts {
            list.sort_unstable();
            list.dedup();
        }
        (self.mesh.cells[shape], self.ghosts) = (Vec::new(), ghosts);
        (lists, ids)
    }

    /// The ordinal at which each of a rank's parts starts, and then the end of its last.
    pub fn part_starts(&self) -> Vec<Vec<usize>> {
        let (ranks, parts) = (self.owned.len(), self.part_starts.len() - 1);
        let own = (0..ranks).map(|rank| parts_of(rank, ranks, parts));
        own.map(|own| self.part_starts[own.start..=own.end].to_vec()).collect()
    }

    pub fn faces(&self) -> Vec<Vec<Face>> {
        let mut lists = vec![Vec::new(); self.owned.len()];
        for face in &self.mesh.faces {
            self.owners_of(face.corners()).for_each(|rank| lists[rank].push(*face));
        }
        lists
    }

    /// Something of each owned node and then of each ghost, once all cells are taken.
    fn per_node<T>(&self, of: impl Fn(usize) -> T) -> Vec<Vec<T>> {
        let list = |(owned, ghosts): (&Range<u32>, &Vec<u32>)| {
            owned.clone().chain(ghosts.iter().copied()).map(|node| of(node as usize)).collect()
        };
        self.owned.iter().zip(&self.ghosts).map(list).collect()
    }

    pub fn ordinals(&self) -> Vec<Vec<u32>> {
        self.per_node(|ordinal| ordinal as u32)
    }

    pub fn ids(&self) -> Vec<Vec<u32>> {
        self.per_node(|ordinal| self.ids[ordinal])
    }

    pub fn points(&self) -> Vec<Vec<[f64; 3]>> {
        self.of_nodes(&self.mesh.points)
    }

    /// The `values` of the whole mesh's nodes, which are in the order of its file.
    pub fn of_nodes<T: Copy>(&self, values: &[T]) -> Vec<Vec<T>> {
        self.per_node(|ordinal| values[self.ids[ordinal] as usize])
    }
}
