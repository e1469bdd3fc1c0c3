//! Walls between cells: the mesh is cut open along them, so that each side has its own nodes.

use foldhash::{HashMap, HashSet};
use haloflux_core::sorting::sort_by;
use haloflux_numerics::parts::DisjointSets;

use crate::metadata::Patch;
use crate::{Face, Mesh, Shape};

impl Mesh {
    /// Whether a face between two cells has one of these names, or the fluid is pinched anywhere.
    pub(crate) fn has_baffles(&self, names: &[String]) -> bool {
        let is_wall = self.groups_named(names);
        self.inner_faces.iter().any(|face| is_wall[face.patch as usize])
            || self.pinched_nodes().contains(&true)
    }

    /// For each group, whether it has one of these names.
    fn groups_named(&self, names: &[String]) -> Vec<bool> {
        let names = HashSet::from_iter(names);
        self.groups.iter().map(|group| names.contains(&group.name)).collect()
    }

    /// The mesh with two boundary faces for each inner face that has one of these `names`.
    ///
    /// A node on such a wall gets a copy for each group of its cells that the walls keep apart: two
    /// along a baffle, three at a T junction, and one at a free end, which the fluid goes round. So
    /// does a node at which cells touch without a face between them.
    pub(crate) fn with_baffles(mut self, names: &[String]) -> Self {
        if !self.has_baffles(names) {
            return self;
        }
        let mut walls: HashMap<[u32; 4], Vec<u32>> = HashMap::default();
        for face in &self.inner_faces {
            walls.entry(face.key()).or_default().push(face.patch);
        }
        let is_wall = self.groups_named(names);
        walls.retain(|_, groups| groups.iter().any(|&group| is_wall[group as usize]));
        let mut is_on_wall = self.pinched_nodes();
        for face in self.inner_faces.iter().filter(|face| walls.contains_key(&face.key())) {
            face.corners().iter().for_each(|&node| is_on_wall[node as usize] = true);
        }
        let touches = |nodes: &[u32]| nodes.iter().any(|&node| is_on_wall[node as usize]);
        let cells = Vec::from_iter(Shape::ALL.into_iter().flat_map(|shape| {
            let near = self.cells.of(shape).enumerate().filter(|(_, cell)| touches(cell));
            near.map(move |(nth, cell)| (shape, nth, cell.to_vec()))
        }));

        // Corner `c` of the `n`th of those cells is the member `8 n + c`.
        let mut sets = DisjointSets::new(8 * cells.len());
        let mut sides: HashMap<[u32; 4], Vec<(usize, &[usize])>> = HashMap::default();
        for (nth, (shape, _, cell)) in cells.iter().enumerate() {
            for &side in shape.faces() {
                let key = Face::new(side.iter().map(|&corner| cell[corner]), 0).key();
                let known = sides.entry(key).or_default();
                for &(other, other_side) in known.iter().filter(|_| !walls.contains_key(&key)) {
                    let pairs = side.iter().flat_map(|a| other_side.iter().map(move |b| (a, b)));
                    for (&own, &theirs) in pairs {
                        if cell[own] == cells[other].2[theirs] {
                            sets.join((8 * nth + own) as u32, (8 * other + theirs) as u32);
                        }
                    }
                }
                known.push((nth, side));
            }
        }

        let (mut copies, mut is_taken) = (HashMap::default(), vec![false; self.points.len()]);
        for (nth, (shape, place, cell)) in cells.iter().enumerate() {
            for (corner, &node) in cell.iter().enumerate().filter(|(_, node)| touches(&[**node])) {
                let set = sets.find((8 * nth + corner) as u32);
                let copy = copies.entry(set).or_insert_with(|| {
                    if !std::mem::replace(&mut is_taken[node as usize], true) {
                        return node;
                    }
                    self.points.push(self.points[node as usize]);
                    self.points.len() as u32 - 1
                });
                self.cells[*shape][place * shape.corners() + corner] = *copy;
            }
        }

        let face_of = |&(nth, side): &(usize, &[usize]), patch: u32| {
            let cell = self.cells.get(cells[nth].0, cells[nth].1);
            Face::new(side.iter().map(|&corner| cell[corner]), patch)
        };
        for face in self.faces.iter_mut().filter(|face| touches(face.corners())) {
            *face = face_of(&sides[&face.key()][0], face.patch);
        }
        let mut places = HashMap::default();
        for (place, patch) in self.patches.iter().enumerate().filter(|own| own.1.link.is_none()) {
            places.entry(patch.names.clone()).or_insert(place);
        }
        for mark in std::mem::take(&mut self.inner_faces) {
            let Some(mut groups) = walls.remove(&mark.key()) else { continue };
            // A file may name a face that no cell has.
            let Some(both) = sides.get(&mark.key()) else { continue };
            sort_by(&mut groups, Ord::cmp);
            groups.iter().for_each(|&group| self.groups[group as usize].inner_faces -= 1);
            let patch = Patch::new(groups.iter().map(|&n| self.groups[n as usize].name.clone()));
            let place = *places.entry(patch.names.clone()).or_insert_with(|| {
                self.patches.push(patch);
                self.patches.len() - 1
            });
            self.faces.extend(both.iter().map(|side| face_of(side, place as u32)));
        }
        self
    }
}
