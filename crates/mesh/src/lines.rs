//! Lines of nodes across flat cells, as in a boundary layer.

use haloflux_core::space::{difference, dot};
use haloflux_numerics::parts::DisjointSets;

use crate::{Mesh, Shape};

/// A corner is joined to the nearest of its cell's others if all the rest are so many times as far.
const LEAST_ASPECT: f64 = 8.0;

/// For each node, the first of its line. Most nodes are a line by themselves.
pub(crate) fn heads(mesh: &Mesh) -> Vec<u32> {
    let mut lines = DisjointSets::new(mesh.points.len());
    // Boundary layers are seldom of tets, and whole lines of flat tets were slower to converge.
    mesh.cells.iter().filter(|&(shape, _)| shape != Shape::Tet).for_each(|(_, cell)| {
        let mut points = [[0.0; 3]; 8];
        points.iter_mut().zip(cell).for_each(|(point, &node)| *point = mesh.points[node as usize]);
        for (corner, &node) in cell.iter().enumerate() {
            let (mut nearest, mut next) = ((f64::MAX, node), f64::MAX);
            for other in (0..cell.len()).filter(|&other| other != corner) {
                let offset = difference(points[other], points[corner]);
                let square = dot(offset, offset);
                next = next.min(square.max(nearest.0));
                nearest = if square < nearest.0 { (square, cell[other]) } else { nearest };
            }
            if LEAST_ASPECT * LEAST_ASPECT * nearest.0 < next {
                lines.join(node, nearest.1);
            }
        }
    });
    (0..mesh.points.len() as u32).map(|node| lines.find(node)).collect()
}
