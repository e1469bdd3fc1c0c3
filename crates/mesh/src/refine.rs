//! Uniform refinement: every edge is halved.

use foldhash::{HashMap, HashSet};
use haloflux_core::Result;
use haloflux_core::space::distance;
use haloflux_io::mesh::Corners;

use crate::raw_mesh::RawMesh;
use crate::{Face, Mesh, Shape};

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

type Child = Vec<Corners>;

fn children(table: &str) -> Vec<Child> {
    let corner = |digits: &str| Corners(digits.bytes().map(|digit| 1 << (digit - b'0')).sum());
    table.split(',').map(|child| child.split_whitespace().map(corner).collect()).collect()
}

/// The refined mesh's nodes, each made when it is first asked for.
struct RefinedNodes {
    points: Vec<[f64; 3]>,
    made: HashMap<[u32; 4], u32>,
}

impl RefinedNodes {
    fn at(&mut self, parent: &[u32], corners: Corners) -> u32 {
        let key = match corners.0.count_ones() {
            1 => return parent[corners.0.trailing_zeros() as usize],
            // Four corners that are in no one face stand for the whole hex.
            8 => Face::new([0, 2, 5, 7].map(|corner| parent[corner]), 0).key(),
            _ => Face::new(corners.iter().map(|corner| parent[corner]), 0).key(),
        };
        *self.made.entry(key).or_insert_with(|| {
            self.points.push(corners.mean(|corner| self.points[parent[corner] as usize]));
            self.points.len() as u32 - 1
        })
    }
}

impl Mesh {
    /// The mesh with every edge halved. New nodes lie on the old faces, not on a curved boundary.
    pub fn refined(&self) -> Result<Self> {
        let (tables, cores) = (CHILDREN.map(children), CORES.map(children));
        let mut nodes = RefinedNodes { points: self.points.clone(), made: HashMap::default() };
        let mut raw_mesh = RawMesh::default();
        for (shape, cell) in self.cells.iter() {
            // The shortest diagonal keeps tets from flattening as they are refined again.
            let diagonal = |core: &&Vec<Child>| {
                let end = |nth: usize| core[0][nth].mean(|c| self.points[cell[c] as usize]);
                distance(end(0), end(1)).to_bits()
            };
            let core = cores.iter().filter(|_| shape == Shape::Tet).min_by_key(diagonal);
            for child in tables[shape as usize].iter().chain(core.into_iter().flatten()) {
                let shape = if child.len() == shape.corners() { shape } else { Shape::Tet };
                raw_mesh.cells[shape].extend(child.iter().map(|&corners| nodes.at(cell, corners)));
            }
        }
        let names = HashSet::from_iter(self.groups.iter().map(|group| &group.name));
        let groups_of = Vec::from_iter(self.patches.iter().map(|patch| {
            let is_group = |name: &&String| names.contains(name);
            Vec::from_iter(patch.names.iter().filter(is_group).map(|name| raw_mesh.name(name)))
        }));
        let inner_groups =
            self.inner_faces.iter().map(|face| &self.groups[face.patch as usize].name);
        let inner_groups = Vec::from_iter(inner_groups.map(|name| [raw_mesh.name(name)]));
        let outer = self.faces.iter().map(|face| (face, &groups_of[face.patch as usize][..]));
        let inner = self.inner_faces.iter().zip(inner_groups.iter().map(|group| &group[..]));
        for (face, groups) in outer.chain(inner) {
            for child in &tables[Shape::of_face(face.corners().len()) as usize] {
                for &group in groups {
                    let corners = child.iter().map(|&corners| nodes.at(face.corners(), corners));
                    raw_mesh.marks.push(Face::new(corners, group));
                }
            }
        }
        drop(nodes.made);
        RawMesh { points: nodes.points, offsets: self.offsets, ..raw_mesh }.finish()
    }
}
