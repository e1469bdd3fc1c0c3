//! Gmsh's element types, and which of a file's elements are cells and which name faces.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::raw_mesh::RawMesh;
use crate::{Cells, Face, Shape};

/// The shape of an element type, or `None` for a point. The error says what the type is.
pub(super) fn shape_of(kind: i64) -> Result<Option<Shape>, String> {
    use Shape::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
    let name = match kind {
        1..=7 => {
            return Ok(Some([Line, Triangle, Quad, Tet, Hex, Prism, Pyramid][kind as usize - 1]));
        }
        15 => return Ok(None),
        8 => "a second-order line of 3 nodes",
        9 => "a second-order triangle of 6 nodes",
        10 => "a second-order quadrangle of 9 nodes",
        11 => "a second-order tetrahedron of 10 nodes",
        12 => "a second-order hexahedron of 27 nodes",
        13 => "a second-order prism of 18 nodes",
        14 => "a second-order pyramid of 14 nodes",
        16 => "a second-order quadrangle of 8 nodes",
        17 => "a second-order hexahedron of 20 nodes",
        18 => "a second-order prism of 15 nodes",
        19 => "a second-order pyramid of 13 nodes",
        20..=25 => "a high-order triangle",
        26..=28 => "a high-order line",
        29..=31 => "a high-order tetrahedron",
        36..=41 => "a high-order quadrangle",
        92 | 93 => "a high-order hexahedron",
        _ => "no linear element",
    };
    Err(format!(
        "has type {kind}, {name}, which is not supported. Only linear triangles, quads, tets, \
         pyramids, prisms and hexes are: mesh with `gmsh -order 1`"
    ))
}

/// What a line or a surface element belongs to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Physical(i64),
    Entity(i64),
}

/// Elements of all dimensions.
#[derive(Default)]
pub(super) struct GmshElements {
    cells: Cells,
    tags: [Vec<u64>; Shape::ALL.len()],
    /// By dimension and owner.
    owned: BTreeMap<(usize, Owner), Vec<Face>>,
    /// By dimension and physical tag.
    pub names: HashMap<(usize, i64), String>,
}

impl GmshElements {
    pub fn add(&mut self, shape: Shape, tag: u64, nodes: &[u32], owners: &[Owner]) {
        self.cells[shape].extend(nodes);
        self.tags[shape as usize].push(tag);
        if shape.dimensions() < 3 {
            for &owner in owners {
                let faces = self.owned.entry((shape.dimensions(), owner)).or_default();
                faces.push(Face::new(nodes.iter().copied(), 0));
            }
        }
    }

    /// The elements of the highest dimension are the cells, and those of the next name faces.
    pub fn into_raw_mesh(self, points: Vec<[f64; 3]>) -> RawMesh {
        let Self { mut cells, tags, owned, names } = self;
        let present = Shape::ALL.into_iter().filter(|&shape| !cells[shape].is_empty());
        let dimensions = present.map(Shape::dimensions).max().unwrap_or_default();
        for shape in Shape::ALL.into_iter().filter(|shape| shape.dimensions() < dimensions) {
            cells[shape] = Vec::new();
        }
        let mut raw_mesh =
            RawMesh { points, cells, labels: tags, label_prefix: "element", ..RawMesh::default() };
        let of_faces = owned.into_iter().filter(|((dimension, _), _)| dimension + 1 == dimensions);
        for ((dimension, owner), mut faces) in of_faces {
            let group = raw_mesh.name(&match owner {
                Owner::Physical(tag) => {
                    names.get(&(dimension, tag)).cloned().unwrap_or(tag.to_string())
                }
                Owner::Entity(tag) => format!("{}_{tag}", ["curve", "surface"][dimension - 1]),
            });
            faces.iter_mut().for_each(|face| face.patch = group);
            raw_mesh.marks.extend(faces);
        }
        raw_mesh
    }
}
