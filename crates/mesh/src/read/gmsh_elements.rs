//! Gmsh's element types, and which of a file's elements are cells and which name faces.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::su2_elements::lattice_nodes;
use crate::labels::Labels;
use crate::raw_mesh::{RawLink, RawMesh};
use crate::{Cells, Face, Shape};

/// For each shape, its complete types from the first order up, and from the second those that have nodes only on their edges.
const TYPES: [[&[i64]; 2]; Shape::ALL.len()] = [
    [&[1, 8, 26, 27, 28, 62, 63, 64, 65, 66], &[]],
    [&[2, 9, 21, 23, 25, 42, 43, 44, 45, 46], &[9, 20, 22, 24, 52, 53, 54, 55, 56]],
    [&[3, 10, 36, 37, 38, 47, 48, 49, 50, 51], &[16, 39, 40, 41, 57, 58, 59, 60, 61]],
    [&[4, 11, 29, 30, 31, 71, 72, 73, 74, 75], &[11, 137, 32, 33, 79, 80, 81, 82, 83]],
    [&[7, 14, 118, 119, 120, 121, 122, 123, 124], &[19, 125, 126, 127, 128, 129, 130, 131]],
    [&[6, 13, 90, 91, 106, 107, 108, 109, 110], &[18, 111, 112, 113, 114, 115, 116, 117]],
    [&[5, 12, 92, 93, 94, 95, 96, 97, 98], &[17, 99, 100, 101, 102, 103, 104, 105]],
];
const POINT: i64 = 15;

/// The shape of an element type, or `None` for a point, with its order and the count of its nodes. Its corners come first.
pub(super) fn element_type(kind: i64) -> Option<(Option<Shape>, usize, usize)> {
    let of_shape = |(shape, [complete, hollow]): (Shape, &[&[i64]; 2])| {
        let order =
            |types: &[i64], first: usize| Some(first + types.iter().position(|&own| own == kind)?);
        let complete = order(complete, 1).map(|order| (order, lattice_nodes(shape, order)));
        let hollow = || {
            order(hollow, 2)
                .map(|order| (order, shape.corners() + shape.edges().len() * (order - 1)))
        };
        complete.or_else(hollow).map(|(order, count)| (Some(shape), order, count))
    };
    if kind == POINT {
        Some((None, 1, 1))
    } else {
        Shape::ALL.into_iter().zip(&TYPES).find_map(of_shape)
    }
}

/// What an element belongs to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Physical(i64),
    Entity(i64),
}

/// Elements of all dimensions.
#[derive(Default)]
pub(super) struct GmshElements {
    cells: Cells,
    tags: [Labels; Shape::ALL.len()],
    /// By dimension and owner.
    owned: BTreeMap<(usize, Owner), Vec<Face>>,
    /// The first element and the owners of each run of elements, for each shape.
    runs: [Vec<(usize, Vec<Owner>)>; Shape::ALL.len()],
    /// By dimension and physical tag.
    pub names: HashMap<(usize, i64), String>,
    pub order: usize,
    /// With the dimension of their entities.
    pub links: Vec<(i64, RawLink)>,
}

impl GmshElements {
    pub fn add(&mut self, shape: Shape, tag: u64, nodes: &[u32], owners: &[Owner]) {
        let runs = &mut self.runs[shape as usize];
        if runs.last().is_none_or(|run| run.1 != owners) {
            runs.push((self.cells.of(shape).len(), owners.into()));
        }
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
        let Self { mut cells, mut tags, owned, runs, names, order, links } = self;
        let present = Shape::ALL.into_iter().filter(|&shape| !cells[shape].is_empty());
        let dimensions = present.map(Shape::dimensions).max().unwrap_or_default();
        for shape in Shape::ALL.into_iter().filter(|shape| shape.dimensions() < dimensions) {
            (cells[shape], tags[shape as usize]) = Default::default();
        }
        let mut raw_mesh =
            RawMesh { points, cells, labels: tags, label_prefix: "element", ..RawMesh::default() };
        raw_mesh.origin.order = order;
        raw_mesh.links.extend(
            links.into_iter().filter(|link| link.0 + 1 == dimensions as i64).map(|link| link.1),
        );
        let name = |dimension: usize, owner: Owner| match owner {
            Owner::Physical(tag) => {
                names.get(&(dimension, tag)).cloned().unwrap_or(tag.to_string())
            }
            Owner::Entity(tag) => {
                format!("{}_{tag}", ["curve", "surface", "volume"][dimension - 1])
            }
        };
        for (shape, runs) in Shape::ALL.into_iter().zip(runs) {
            for (first, owners) in runs.into_iter().filter(|_| shape.dimensions() == dimensions) {
                let zone =
                    raw_mesh.zones.named(owners.into_iter().map(|owner| name(dimensions, owner)));
                raw_mesh.zones.set_from(shape, first, zone);
            }
        }
        let of_faces = owned.into_iter().filter(|((dimension, _), _)| dimension + 1 == dimensions);
        for ((dimension, owner), mut faces) in of_faces {
            let group = raw_mesh.name(&name(dimension, owner));
            faces.iter_mut().for_each(|face| face.patch = group);
            raw_mesh.marks.extend(faces);
        }
        raw_mesh
    }
}
