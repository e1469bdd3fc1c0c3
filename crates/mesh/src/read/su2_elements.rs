//! SU2's element types: VTK's, and those of its own solver of high order.

use crate::Shape;

/// VTK's elements of the second order, with the count of their nodes. Their corners come first.
const QUADRATIC: [(u64, Shape, usize); 10] = [
    (21, Shape::Line, 3),
    (22, Shape::Triangle, 6),
    (23, Shape::Quad, 8),
    (24, Shape::Tet, 10),
    (25, Shape::Hex, 20),
    (26, Shape::Prism, 15),
    (27, Shape::Pyramid, 13),
    (28, Shape::Quad, 9),
    (29, Shape::Hex, 27),
    (32, Shape::Prism, 18),
];

pub(super) struct ElementType {
    pub shape: Shape,
    pub order: usize,
    /// Its nodes, and the place of each corner among them.
    pub count: usize,
    pub corners: [usize; 8],
}

/// The nodes of a complete element.
pub(super) fn lattice_nodes(shape: Shape, order: usize) -> usize {
    let (line, triangle) = (order + 1, (order + 1) * (order + 2) / 2);
    match shape {
        Shape::Line => line,
        Shape::Triangle => triangle,
        Shape::Quad => line * line,
        Shape::Tet => triangle * (order + 3) / 3,
        Shape::Pyramid => triangle * (2 * order + 3) / 3,
        Shape::Prism => triangle * line,
        Shape::Hex => line * line * line,
    }
}

impl ElementType {
    /// The last two digits are VTK's type, and the two before them the order less 1. The rest concern SU2's solution.
    #[inline]
    pub fn of(kind: u64) -> Result<Self, String> {
        let (order, corners) = (kind as usize % 10_000 / 100 + 1, [0, 1, 2, 3, 4, 5, 6, 7]);
        if let Some(shape) =
            Shape::ALL.into_iter().find(|shape| u64::from(shape.vtk_type()) == kind % 100)
        {
            let corners = if order == 1 { corners } else { lattice_corners(shape, order) };
            return Ok(Self { shape, order, count: lattice_nodes(shape, order), corners });
        }
        let name = match (QUADRATIC.into_iter().find(|own| own.0 == kind), kind) {
            (Some((_, shape, count)), _) => return Ok(Self { shape, order: 2, count, corners }),
            (_, 1) => " (a vertex)",
            (_, 7) => " (a polygon)",
            (_, 8) => " (a pixel)",
            (_, 11) => " (a voxel)",
            (_, 42) => " (a polyhedron)",
            _ => "",
        };
        Err(format!(
            "element type {kind}{name} is not supported; lines (3), triangles (5), quads (9), \
             tets (10), hexes (12), prisms (13) and pyramids (14) are"
        ))
    }
}

/// The nodes of such an element run row by row, and layer by layer.
fn lattice_corners(shape: Shape, order: usize) -> [usize; 8] {
    let [triangle, quad, last] =
        [Shape::Triangle, Shape::Quad, shape].map(|shape| lattice_nodes(shape, order) - 1);
    let base: &[usize] = match shape {
        Shape::Line => &[0, order],
        Shape::Triangle | Shape::Tet | Shape::Prism => &[0, order, triangle],
        Shape::Quad | Shape::Pyramid | Shape::Hex => &[0, order, quad, quad - order],
    };
    std::array::from_fn(|corner| match (corner.checked_sub(base.len()), shape) {
        (None, _) => base[corner],
        (Some(below), Shape::Prism | Shape::Hex) if below < base.len() => {
            base[below] + last - base[2]
        }
        _ => last,
    })
}
