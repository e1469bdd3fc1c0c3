//! Uniform refinement: every edge is halved.

use foldhash::HashMap;
use haloflux_core::Result;
use haloflux_core::space::distance;
use haloflux_io::mesh::Corners;

use crate::mesh::Group;
use crate::{Cells, Face, Mesh, Shape};

/// Children of either hand. A corner is the mean of the parent's corners whose digits it has.
const CHILDREN: [&str; Shape::ALL.len()] = [
    "0 01, 01 1",
    "0 01 02, 01 1 12, 02 12 2, 01 12 02",
    "0 01 0123 03, 01 1 12 0123, 0123 12 2 23, 03 0123 23 3",
    "0 01 02 03, 01 1 12 13, 02 12 2 23, 03 13 23 3",
    "0 01 0123 03 04, 01 1 12 0123 14, 0123 12 2 23 24, 03 0123 23 3 34, 04 14 24 34 4, \
     04 34 24 14 0123, 01 0123 04 14, 12 0123 14 24, 23 0123 24 34, 03 0123 34 04",
    "0 01 02 03 0134 0235, 01 1 12 0134 14 1245, 02 12 2 0235 1245 25, 01 12 02 0134 1245 0235, \
     3 34 35 03 0134 0235, 34 4 45 0134 14 1245, 35 45 5 0235 1245 25, 34 45 35 0134 1245 0235",
    "0 01 0123 03 04 0145 01234567 0347, 1 12 0123 01 15 1256 01234567 0145, \
     2 23 0123 12 26 2367 01234567 1256, 3 03 0123 23 37 0347 01234567 2367, \
     4 45 4567 47 04 0145 01234567 0347, 5 56 4567 45 15 1256 01234567 0145, \
     6 67 4567 56 26 2367 01234567 1256, 7 47 4567 67 37 0347 01234567 2367",
];

/// The octahedron inside a tet, cut round each of its three diagonals.
const CORES: [&str; 3] = [
    "01 23 02 03, 01 23 03 13, 01 23 13 12, 01 23 12 02",
    "02 13 01 03, 02 13 03 23, 02 13 23 12, 02 13 12 01",
    "03 12 01 02, 03 12 02 23, 03 12 23 13, 03 12 13 01",
];

/// A right-handed cell of each shape, by corners of the unit cube. Each of those has a bit for each axis.
const MODELS: [&[u8]; Shape::ALL.len()] = [
    &[0, 1],
    &[0, 1, 2],
    &[0, 1, 3, 2],
    &[0, 1, 2, 4],
    &[0, 1, 3, 2, 4],
    &[0, 1, 2, 4, 5, 6],
    &[0, 1, 3, 2, 4, 5, 7, 6],
];

/// Its shape, its corners, and whether they are left-handed.
type Child = (Shape, Vec<Corners>, bool);

fn children(parent: Shape, table: &str) -> Vec<Child> {
    let corner = |digits: &str| Corners(digits.bytes().map(|digit| 1 << (digit - b'0')).sum());
    let model =
        |nth: usize| [0, 1, 2].map(|axis| f64::from(MODELS[parent as usize][nth] >> axis & 1));
    let child = |text: &str| {
        let corners = Vec::from_iter(text.split_whitespace().map(corner));
        let shape = if corners.len() == parent.corners() { parent } else { Shape::Tet };
        let is_mirrored = shape.volume(|nth| corners[nth].mean(model)) < 0.0;
        (shape, corners, is_mirrored)
    };
    table.split(',').map(child).collect()
}

/// Makes the children of cells, and each new node when it is first asked for. Checkpoints depend on that order.
pub(crate) struct Refiner {
    tables: [Vec<Child>; Shape::ALL.len()],
    cores: [Vec<Child>; 3],
    pub points: Vec<[f64; 3]>,
    pub cells: Cells,
    /// By the key of the corners between which each lies.
    pub made: HashMap<[u32; 4], u32>,
    /// Of the nodes that the last cell made: how many corners of its children came before each, and between which of its own it lies.
    pub births: Vec<(u64, Corners)>,
}

/// Of the node between some corners of a cell or a face.
pub(crate) fn key_of(parent: &[u32], corners: Corners) -> [u32; 4] {
    match corners.0 {
        // Four corners that are in no one face stand for the whole hex.
        u8::MAX => Face::new([0, 2, 5, 7].map(|corner| parent[corner]), 0).key(),
        _ => Face::new(corners.iter().map(|corner| parent[corner]), 0).key(),
    }
}

impl Refiner {
    pub fn new(points: Vec<[f64; 3]>) -> Self {
        let (tables, cores) = (
            Shape::ALL.map(|shape| children(shape, CHILDREN[shape as usize])),
            CORES.map(|core| children(Shape::Tet, core)),
        );
        Self {
            tables,
            cores,
            points,
            cells: Cells::default(),
            made: HashMap::default(),
            births: Vec::new(),
        }
    }

    pub fn add_children(&mut self, shape: Shape, cell: &[u32]) {
        let Self { tables, cores, points, cells, made, births } = self;
        // The shortest diagonal keeps tets from flattening as they are refined again.
        let diagonal = |core: &&Vec<Child>| {
            let end = |nth: usize| core[0].1[nth].mean(|corner| points[cell[corner] as usize]);
            distance(end(0), end(1)).to_bits()
        };
        let (core, mut turns) =
            (cores.iter().filter(|_| shape == Shape::Tet).min_by_key(diagonal), 0..);
        births.clear();
        for (shape, child, is_mirrored) in
            tables[shape as usize].iter().chain(core.into_iter().flatten())
        {
            let first = cells[*shape].len();
            for (&corners, turn) in child.iter().zip(&mut turns) {
                cells[*shape].push(match corners.0.count_ones() {
                    1 => cell[corners.0.trailing_zeros() as usize],
                    _ => *made.entry(key_of(cell, corners)).or_insert_with(|| {
                        births.push((turn, corners));
                        points.push(corners.mean(|corner| points[cell[corner] as usize]));
                        points.len() as u32 - 1
                    }),
                });
            }
            for [one, other] in shape.mirror().iter().filter(|_| *is_mirrored) {
                cells[*shape].swap(first + one, first + other);
            }
        }
    }

    /// The children of some faces, once those of their cells are made. A face that no cell has gets none.
    pub fn faces<'a>(&self, faces: impl Iterator<Item = &'a Face>) -> Vec<Face> {
        let children = |face: &'a Face| {
            let node = |&corners: &Corners| match corners.0.count_ones() {
                1 => Some(face.corners()[corners.0.trailing_zeros() as usize]),
                _ => self.made.get(&key_of(face.corners(), corners)).copied(),
            };
            let table = &self.tables[Shape::of_face(face.corners().len()) as usize];
            table.iter().filter_map(move |child| {
                Some(Face::new(child.1.iter().map(node).collect::<Option<Vec<_>>>()?, face.patch))
            })
        };
        faces.flat_map(children).collect()
    }
}

impl Mesh {
    /// The mesh with every edge halved. New nodes lie on the old faces, not on a curved boundary.
    pub fn refined(&self) -> Result<Self> {
        let mut refiner = Refiner::new(self.points.clone());
        let mut zones = self.zones.emptied();
        for shape in Shape::ALL {
            for (nth, cell) in self.cells.of(shape).enumerate() {
                // A pyramid's children include tets.
                for child in
                    [shape].into_iter().chain((shape == Shape::Pyramid).then_some(Shape::Tet))
                {
                    zones.set_from(child, refiner.cells.of(child).len(), self.zones.of(shape, nth));
                }
                refiner.add_children(shape, cell);
            }
        }
        let [faces, inner_faces] =
            [&self.faces, &self.inner_faces].map(|faces| refiner.faces(faces.iter()));
        let shift = self.dimensions - 1;
        let group = |own: &Group| Group {
            faces: own.faces << shift,
            inner_faces: own.inner_faces << shift,
            ..own.clone()
        };
        let (groups, Refiner { points, cells, .. }) =
            (self.groups.iter().map(group).collect(), refiner);
        let (patches, links, fault) =
            (self.patches.clone(), self.links.clone(), self.fault.clone());
        Ok(Self {
            points,
            cells,
            faces,
            inner_faces,
            groups,
            patches,
            links,
            zones,
            fault,
            ..*self
        }
        .checked("refined"))
    }
}
