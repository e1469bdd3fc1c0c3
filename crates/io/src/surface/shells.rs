//! Sorts triangles into closed shells.

use haloflux_core::sorting::sort_by;
use std::collections::BTreeMap;

use super::hollows::{mark_hollows, volume};
use super::weld::{Edges, TriangleEdge};
use super::{Bounds, Hole, Shell, Triangle};

/// Disjoint sets, in which each member is also turned the same way as its root or the other way.
struct Sets(Vec<(u32, bool)>);

impl Sets {
    fn new(members: usize) -> Self {
        Self((0..members as u32).map(|member| (member, false)).collect())
    }

    fn root(&mut self, member: u32) -> (u32, bool) {
        let (mut at, mut is_turned) = (member, false);
        while self.0[at as usize].0 != at {
            let (parent, turn) = self.0[at as usize];
            let (grandparent, next_turn) = self.0[parent as usize];
            self.0[at as usize] = (grandparent, turn ^ next_turn);
            (at, is_turned) = (grandparent, is_turned ^ turn ^ next_turn);
        }
        (at, is_turned)
    }

    fn join(&mut self, members: [u32; 2], are_opposed: bool) {
        let [(one, turn), (other, other_turn)] = members.map(|member| self.root(member));
        if one != other {
            self.0[one.max(other) as usize] = (one.min(other), turn ^ other_turn ^ are_opposed);
        }
    }
}

/// Covers each connected group of open edges by a fan from its centre, which leaves none open.
pub(super) fn close_holes(
    vertices: &mut Vec<[f64; 3]>,
    triangles: &mut Vec<Triangle>,
    edges: &Edges,
) -> Vec<Hole> {
    let (mut sets, mut rims) = (Sets::new(vertices.len()), BTreeMap::<u32, Vec<[u32; 2]>>::new());
    edges.open().for_each(|ends| sets.join(ends, false));
    edges.open().for_each(|ends| rims.entry(sets.root(ends[0]).0).or_default().push(ends));
    let close = |rim: Vec<[u32; 2]>| {
        let points = || rim.as_flattened().iter().map(|&vertex| vertices[vertex as usize]);
        let center = [0, 1, 2]
            .map(|axis| points().map(|point| point[axis]).sum::<f64>() / (2 * rim.len()) as f64);
        let hole = Hole { edges: rim.len(), center, width: Bounds::of(points()).longest_edge() };
        triangles.extend(rim.iter().map(|&[from, to]| [from, to, vertices.len() as u32]));
        vertices.push(center);
        hole
    };
    let mut holes: Vec<Hole> = rims.into_values().map(close).collect();
    sort_by(&mut holes, |one, other| other.width.total_cmp(&one.width));
    holes
}

/// The shells of a surface without open edges, and the volume that they enclose.
pub(super) fn shells(
    vertices: &[[f64; 3]],
    triangles: &[Triangle],
    edges: &Edges,
) -> (Vec<Shell>, f64) {
    let mut sets = Sets::new(triangles.len());
    let join_along = |sets: &mut Sets, one: TriangleEdge, other: TriangleEdge| {
        sets.join([one.triangle, other.triangle], one.ascends == other.ascends)
    };
    // Where solids meet, an edge has more than two triangles. It joins only those that would
    // otherwise end there.
    for is_plain in [true, false] {
        for sides in edges.iter().filter(|sides| (sides.len() == 2) == is_plain) {
            if let [one, other] = *sides {
                join_along(&mut sets, one, other);
                continue;
            }
            let mut pieces: Vec<_> =
                sides.iter().map(|side| (sets.root(side.triangle).0, *side)).collect();
            sort_by(&mut pieces, Ord::cmp);
            let odd = pieces.chunk_by(|a, b| a.0 == b.0).filter(|piece| piece.len() % 2 == 1);
            let ending = Vec::from_iter(odd.map(|piece| piece[0].1));
            ending.windows(2).for_each(|pair| join_along(&mut sets, pair[0], pair[1]));
        }
    }
    let mut groups = BTreeMap::<u32, Vec<Triangle>>::new();
    for (number, &[a, b, c]) in (0..).zip(triangles) {
        let (root, is_turned) = sets.root(number);
        groups.entry(root).or_default().push(if is_turned { [a, c, b] } else { [a, b, c] });
    }
    let mut shells: Vec<_> =
        groups.into_values().map(|triangles| Shell { triangles, is_hollow: false }).collect();
    mark_hollows(vertices, &mut shells);
    let sign = |shell: &Shell| if shell.is_hollow { -1.0 } else { 1.0 };
    let volume = shells.iter().map(|shell| volume(vertices, shell).abs() * sign(shell)).sum();
    (shells, volume)
}
