//! Nodes at which the fluid touches itself only in a point or along an edge.

use foldhash::HashMap;
use haloflux_numerics::parts::DisjointSets;

use crate::Mesh;

impl Mesh {
    /// For each node, whether the boundary faces round it are more than one simple fan.
    pub(crate) fn pinched_nodes(&self) -> Vec<bool> {
        let mut is_pinched = vec![false; self.points.len()];
        // Corner `c` of face `n` is the member `4 n + c`. In 2D a face's ends are its edges.
        let mut sets = DisjointSets::new(4 * self.faces.len());
        let mut edges = HashMap::<[u32; 2], ([u32; 2], u32)>::default();
        for (first, corners) in (0..).step_by(4).zip(self.faces.iter().map(|face| face.corners())) {
            for corner in 0..corners.len() {
                let next = if self.dimensions == 2 { corner } else { (corner + 1) % corners.len() };
                let ends =
                    if corners[next] < corners[corner] { [next, corner] } else { [corner, next] };
                let nodes = ends.map(|end| corners[end]);
                let members = ends.map(|end| first + end as u32);
                let (others, count) = edges.entry(nodes).or_insert((members, 0));
                *count += 1;
                for ((node, own), other) in nodes.into_iter().zip(members).zip(*others) {
                    sets.join(own, other);
                    is_pinched[node as usize] |= *count > 2;
                }
            }
        }
        let mut fans = HashMap::default();
        for (first, face) in (0..).step_by(4).zip(&self.faces) {
            for (member, &node) in (first..).zip(face.corners()) {
                let fan = sets.find(member);
                is_pinched[node as usize] |= *fans.entry(node).or_insert(fan) != fan;
            }
        }
        is_pinched
    }
}
