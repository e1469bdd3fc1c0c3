//! The cut of a mesh into parts, by recursive bisection along the axes.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use haloflux_core::space::Bounds;
use haloflux_core::team::{Shares, Team};

use crate::{Mesh, Shape, lines};

/// The most nodes in a part, unless a case says otherwise. A part's work then fits a core's cache.
pub const PART_NODES: usize = 512;

const CELLS_PER_TASK: usize = 8192;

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
    let (team, heads) = (Team::current(), lines::heads(mesh).into_iter());
    let node = |((head, reach), id)| CutNode { point: point(head), head, reach, id };
    let mut nodes = Vec::from_iter(heads.zip(reaches(mesh, &team)).zip(0..).map(node));
    // Each piece is some nodes, and the parts into which they are still to be cut.
    let mut pieces = vec![(0..nodes.len(), part_count(nodes.len(), part_nodes))];
    while pieces.iter().any(|piece| piece.1 > 1) {
        let own = Shares::new(&mut nodes, pieces.iter().map(|piece| piece.0.clone()));
        let halves = |&nth: &usize| match pieces[nth].clone() {
            whole @ (_, 1) => vec![whole],
            (Range { start, end }, parts) => {
                let middle = start + bisect(own.take(nth), parts, mesh.dimensions);
                vec![(start..middle, parts / 2), (middle..end, parts - parts / 2)]
            }
        };
        pieces = team.map(&Vec::from_iter(0..pieces.len()), halves).concat();
    }
    let mut ids = Vec::from_iter(nodes.iter().map(|node| node.id));
    let own = Shares::new(&mut ids, pieces.iter().map(|piece| piece.0.clone()));
    let along_x =
        |one: &u32, other: &u32| point(*one)[0].total_cmp(&point(*other)[0]).then(one.cmp(other));
    team.for_each(pieces.len(), |part| own.take(part).sort_unstable_by(along_x), || {});
    (ids, [0].into_iter().chain(pieces.iter().map(|piece| piece.0.end)).collect())
}

/// How far each node's cells stretch along each axis.
fn reaches(mesh: &Mesh, team: &Team) -> impl Iterator<Item = [f32; 3]> + use<> {
    // Numbers that are not negative have the order of their bits.
    let reaches = Vec::from_iter(mesh.points.iter().map(|_| [0; 3].map(AtomicU32::new)));
    for shape in Shape::ALL {
        let tasks = Vec::from_iter(mesh.cells[shape].chunks(CELLS_PER_TASK * shape.corners()));
        let widen = |task: usize| {
            for cell in tasks[task].chunks_exact(shape.corners()) {
                let edges = Bounds::of(cell.iter().map(|&node| mesh.points[node as usize])).edges();
                for (reach, edge) in
                    cell.iter().flat_map(|&node| reaches[node as usize].iter().zip(edges))
                {
                    if (edge as f32).to_bits() > reach.load(Relaxed) {
                        reach.fetch_max((edge as f32).to_bits(), Relaxed);
                    }
                }
            }
        };
        team.for_each(tasks.len(), widen, || {});
    }
    reaches.into_iter().map(|bits| bits.map(|bits| f32::from_bits(bits.into_inner())))
}

fn along(axis: usize) -> impl Fn(&CutNode, &CutNode) -> std::cmp::Ordering {
    move |one, other| {
        let by_position = one.point[axis].total_cmp(&other.point[axis]);
        by_position.then((one.head, one.id).cmp(&(other.head, other.id)))
    }
}

/// Moves the nodes of the first half of so many `parts` to the front, and counts them.
fn bisect(nodes: &mut [CutNode], parts: usize, dimensions: usize) -> usize {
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
    middle
}
