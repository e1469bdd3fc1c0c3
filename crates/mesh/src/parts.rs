//! The cut of a mesh into parts, by recursive bisection along the axes.

use haloflux_core::space::Bounds;

use crate::{Mesh, lines};

/// The most nodes in a part, unless a case says otherwise. A part's work then fits a core's cache.
pub const PART_NODES: usize = 512;

/// The parts of a mesh with so many nodes. The count has three significant bits, so that it
/// divides evenly among the usual numbers of ranks.
pub fn part_count(nodes: usize, part_nodes: usize) -> usize {
    let least = nodes.div_ceil(part_nodes).max(1);
    least.next_multiple_of(1 << least.ilog2().saturating_sub(2))
}

#[derive(Clone, Copy)]
struct CutNode {
    /// The position of the head of its line.
    point: [f64; 3],
    head: u32,
    /// How far its cells stretch along each axis.
    reach: [f32; 3],
    id: u32,
}

/// The nodes part by part, and where each part starts, with the end of the last. Parts with close
/// numbers are close in space. Lines across flat cells stay whole: multigrid diverges where
/// their nodes are solved for apart.
pub(crate) fn cut(mesh: &Mesh, part_nodes: usize) -> (Vec<u32>, Vec<usize>) {
    let point = |node: u32| mesh.points[node as usize];
    let node = |(head, id)| CutNode { point: point(head), head, reach: [0.0; 3], id };
    let mut nodes = Vec::from_iter(lines::heads(mesh).into_iter().zip(0..).map(node));
    mesh.cells.iter().for_each(|(_, cell)| {
        let edges = Bounds::of(cell.iter().map(|&node| point(node))).edges();
        for &node in cell {
            let reach = &mut nodes[node as usize].reach;
            (0..3).for_each(|axis| reach[axis] = reach[axis].max(edges[axis] as f32));
        }
    });
    let mut starts = vec![0];
    let parts = part_count(nodes.len(), part_nodes);
    bisect(&mut nodes, parts, mesh.dimensions, &mut starts);
    let mut ids = Vec::from_iter(nodes.iter().map(|node| node.id));
    for part in starts.windows(2) {
        let along_x = |one: &u32, other: &u32| {
            point(*one)[0].total_cmp(&point(*other)[0]).then(one.cmp(other))
        };
        ids[part[0]..part[1]].sort_unstable_by(along_x);
    }
    (ids, starts)
}

fn along(axis: usize) -> impl Fn(&CutNode, &CutNode) -> std::cmp::Ordering {
    move |one, other| {
        let by_position = one.point[axis].total_cmp(&other.point[axis]);
        by_position.then((one.head, one.id).cmp(&(other.head, other.id)))
    }
}

fn bisect(nodes: &mut [CutNode], parts: usize, dimensions: usize, starts: &mut Vec<usize>) {
    if parts == 1 {
        return starts.push(starts[starts.len() - 1] + nodes.len());
    }
    let middle = nodes.len() * (parts / 2) / parts;
    // The longest axis is a poor guide on graded meshes, so count the nodes that a cut touches.
    let touched = |&axis: &usize| {
        let plane = nodes.select_nth_unstable_by(middle, along(axis)).1.point[axis];
        let touches = |node: &&CutNode| (node.point[axis] - plane).abs() <= node.reach[axis].into();
        nodes.iter().filter(touches).count()
    };
    let axis = (0..dimensions).min_by_key(touched).unwrap_or_default();
    let (below, &mut CutNode { head, .. }, _) = nodes.select_nth_unstable_by(middle, along(axis));
    // The line that the cut would sever goes to the upper side, unless it is half of a part.
    let severed = below.iter().filter(|node| node.head == head).count();
    let middle = if 2 * severed * (parts / 2) < middle { middle - severed } else { middle };
    nodes.select_nth_unstable_by(middle, along(axis));
    let (low, high) = nodes.split_at_mut(middle);
    bisect(low, parts / 2, dimensions, starts);
    bisect(high, parts - parts / 2, dimensions, starts);
}
