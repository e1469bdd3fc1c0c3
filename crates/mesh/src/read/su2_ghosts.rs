//! The ghost layer of the periodic meshes that SU2 wrote up to version 6.
//!
//! The cells along one periodic side are repeated beyond the other, after all true cells. Markers
//! called `SEND_RECEIVE` pair each ghost point with the point that it mirrors. The points of the first
//! side count as ghosts too, so a cell that has a ghost point may still be a true one.

use foldhash::{HashMap, HashSet};

use crate::cells::NONE;
use crate::raw_mesh::RawMesh;
use crate::{Face, Shape};

/// What a file says of its ghost points.
#[derive(Default)]
pub(super) struct Su2Ghosts {
    /// The second count of `NPOIN`. The points from this one on are ghosts.
    pub first: Option<u64>,
    /// The nth point that sends is mirrored by the nth that receives.
    pub senders: Vec<u32>,
    pub receivers: Vec<u32>,
    /// Whether it has a transformation. Without one, ghosts are another rank's points, and no copies.
    pub is_periodic: bool,
}

impl Su2Ghosts {
    /// Leaves one period of the mesh, with its periodic sides as boundaries.
    pub fn remove_from(&self, raw_mesh: &mut RawMesh) {
        if !self.is_periodic {
            return;
        }
        let receivers = HashSet::from_iter(self.receivers.iter().copied());
        let is_ghost = |node: &u32| {
            receivers.contains(node) || self.first.is_some_and(|first| u64::from(*node) >= first)
        };
        let mut copies = self.copies(raw_mesh);
        let senders = HashSet::from_iter(&self.senders);
        let sends = |mark: &Face| mark.corners().iter().all(|node| senders.contains(node));
        let pairs_sides = raw_mesh.marks.iter().any(sends);
        if !pairs_sides && !copies.iter().flatten().any(|&is_copy| is_copy) {
            // Some writers count only the points beyond the periodic sides as ghosts.
            let has_ghost = |cell: &[u32]| cell.iter().any(is_ghost);
            copies = Shape::ALL.map(|shape| raw_mesh.cells.of(shape).map(has_ghost).collect());
        }
        for (shape, is_copy) in Shape::ALL.into_iter().zip(copies) {
            raw_mesh.drop_cells(shape, &is_copy);
        }
        let mut is_used = vec![false; raw_mesh.points.len()];
        raw_mesh.cells.nodes_mut().for_each(|node| is_used[*node as usize] = true);
        raw_mesh.marks.retain(|mark| mark.corners().iter().all(|&node| is_used[node as usize]));
    }

    /// For each cell of each shape, whether it mirrors an earlier cell.
    fn copies(&self, raw_mesh: &RawMesh) -> [Vec<bool>; Shape::ALL.len()] {
        let sender_of = HashMap::from_iter(self.receivers.iter().zip(&self.senders));
        // At a corner of a mesh that is periodic along three axes, a point is three steps from its source.
        let source =
            |node: &u32| *(0..3).fold(node, |node, _| sender_of.get(node).unwrap_or(&node));
        let paired = HashSet::from_iter(self.senders.iter().chain(&self.receivers));
        Shape::ALL.map(|shape| {
            let mut seen = HashSet::default();
            let is_copy = |cell: &[u32]| {
                // A copy keeps the order of its corners.
                let mut key = [NONE; 8];
                key.iter_mut().zip(cell).for_each(|(key, node)| *key = source(node));
                cell.iter().any(|node| paired.contains(node)) && !seen.insert(key)
            };
            raw_mesh.cells.of(shape).map(is_copy).collect()
        })
    }
}
