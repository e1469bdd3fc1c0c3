//! Lines of nodes across flat cells, as in a boundary layer.

use haloflux_core::sorting::sort_by;
use haloflux_core::space::{Bounds, difference, dot};
use haloflux_numerics::parts::DisjointSets;

use crate::{Buckets, Cells, Shape};

/// A corner is joined to the nearest of its cell's others if all the rest are so many times as far.
const LEAST_ASPECT: f64 = 8.0;

/// The line of each of the first so many `nodes`, and the count of lines. Most nodes are a line by themselves, and none has over `most`.
pub(super) fn lines(
    all_points: &[[f64; 3]],
    cells: &Cells,
    nodes: usize,
    most: usize,
) -> (Vec<u32>, usize) {
    let mut lines = DisjointSets::new(nodes);
    // Boundary layers are seldom of tets, and whole lines of flat tets were slower to converge.
    cells.iter().filter(|&(shape, _)| shape != Shape::Tet).for_each(|(_, cell)| {
        let mut points = [[0.0; 3]; 8];
        points.iter_mut().zip(cell).for_each(|(point, &node)| *point = all_points[node as usize]);
        for (corner, &node) in cell.iter().enumerate() {
            let (mut nearest, mut next) = ((f64::MAX, node), f64::MAX);
            for other in (0..cell.len()).filter(|&other| other != corner) {
                let offset = difference(points[other], points[corner]);
                let square = dot(offset, offset);
                next = next.min(square.max(nearest.0));
                nearest = if square < nearest.0 { (square, cell[other]) } else { nearest };
            }
            if LEAST_ASPECT * LEAST_ASPECT * nearest.0 < next
                && (node.max(nearest.1) as usize) < nodes
            {
                lines.join(node, nearest.1);
            }
        }
    });
    let (mut line_of, mut count) = lines.labels();
    let members = Buckets::new(count, |offer| {
        line_of.iter().zip(0u32..).for_each(|(&line, node)| offer(line as usize, node))
    });
    for line in (0..count).map(|line| members.of(line)).filter(|line| line.len() > most) {
        let point = |node: &u32| all_points[*node as usize];
        let (edges, mut line) = (Bounds::of(line.iter().map(point)).edges(), line.to_vec());
        let axis = (0..3).max_by(|&one, &other| edges[one].total_cmp(&edges[other])).unwrap_or(0);
        sort_by(&mut line, |one, other| point(one)[axis].total_cmp(&point(other)[axis]));
        for piece in line.chunks(line.len().div_ceil(line.len().div_ceil(most))).skip(1) {
            piece.iter().for_each(|&node| line_of[node as usize] = count as u32);
            count += 1;
        }
    }
    (line_of, count)
}
