//! The faces of the boundary, and the nodes on them.

use haloflux_core::sorting::sort_by_key;
use haloflux_core::space::{cross, difference, dot, length, scaled};
use haloflux_mesh::Subdomain;

/// A 3 × 3 matrix, by columns.
pub(crate) type ColumnMatrix = [[f64; 3]; 3];

/// Where a face meets an owned node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub node: usize,
    pub face: usize,
    pub patch: usize,
    /// It points out of the fluid, and is as long as the node's share of the face is large.
    pub normal: [f64; 3],
}

/// By node, and then in the order of the whole mesh's faces.
pub(crate) fn touches(subdomain: &Subdomain) -> Vec<Touch> {
    let mut touches = Vec::new();
    for (nth, face) in subdomain.faces.iter().enumerate() {
        let point = |corner: usize| subdomain.points[face.corners()[corner] as usize];
        let edge = difference(point(1), point(0));
        let normal = match face.corners().len() {
            2 => [0.5 * edge[1], -0.5 * edge[0], 0.0],
            _ => scaled(cross(edge, difference(point(2), point(0))), 1.0 / 6.0),
        };
        let patch = face.patch as usize;
        let nodes = face.corners().iter().map(|&node| node as usize);
        let owned = nodes.filter(|&node| node < subdomain.owned());
        touches.extend(owned.map(|node| Touch { node, face: nth, patch, normal }));
    }
    sort_by_key(&mut touches, |touch| touch.node);
    touches
}

pub(crate) fn unit(vector: [f64; 3]) -> [f64; 3] {
    scaled(vector, 1.0 / length(vector))
}

pub(crate) fn applied(tensor: &ColumnMatrix, vector: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|row| dot(tensor.map(|column| column[row]), vector))
}

impl Touch {
    /// The node's share of ∫ (∇u)ᵀn, by which the true traction over the viscosity exceeds ∂u/∂n.
    /// As ∇·u = 0, it follows from the face's corners alone: a matrix for the velocity of each.
    pub fn transposed_shear(
        self,
        subdomain: &Subdomain,
    ) -> impl Iterator<Item = (usize, ColumnMatrix)> {
        let corners = subdomain.faces[self.face].corners();
        let point = move |corner: usize| subdomain.points[corners[corner % corners.len()] as usize];
        (0..corners.len()).map(move |nth| {
            // That of the corner's shape function, within the face.
            let gradient = match corners.len() {
                2 => {
                    let edge = difference(point(nth), point(nth + 1));
                    scaled(edge, 1.0 / dot(edge, edge))
                }
                _ => {
                    let opposite = difference(point(nth + 2), point(nth + 1));
                    let square = dot(self.normal, self.normal);
                    scaled(cross(self.normal, opposite), 1.0 / (6.0 * square))
                }
            };
            let column = |axis: usize| {
                difference(scaled(gradient, self.normal[axis]), scaled(self.normal, gradient[axis]))
            };
            (corners[nth] as usize, [0, 1, 2].map(column))
        })
    }
}
