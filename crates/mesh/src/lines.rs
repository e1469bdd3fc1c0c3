//! Lines of nodes across flat cells, as in a boundary layer.

use haloflux_core::space::{difference, dot};

use crate::{Mesh, Shape};

/// A corner is joined to the nearest of its cell's others if all the rest are so many times as far.
const LEAST_ASPECT: f64 = 8.0;

/// For each node, the first of its line. Most nodes are a line by themselves.
pub(crate) fn heads(mesh: &Mesh) -> Vec<u32> {
    let mut heads = Vec::from_iter(0..mesh.points.len() as u32);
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
                let ends = [node, nearest.1].map(|node| head_of(&mut heads, node));
                heads[ends[0].max(ends[1]) as usize] = ends[0].min(ends[1]);
            }
        }
    });
    // Each points at an earlier node, which by then points at its head.
    (0..heads.len()).for_each(|node| heads[node] = heads[heads[node] as usize]);
    heads
}

fn head_of(heads: &mut [u32], mut node: u32) -> u32 {
    while heads[node as usize] != node {
        heads[node as usize] = heads[heads[node as usize] as usize];
        node = heads[node as usize];
    }
    node
}
