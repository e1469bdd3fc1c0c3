//! Walls between cells: the mesh is cut open along them, so that each side has its own nodes.

use foldhash::{HashMap, HashSet};
use haloflux_core::sorting::sort_by;
use haloflux_numerics::parts::DisjointSets;

use crate::metadata::Patch;
use crate::{Face, Mesh, Shape};

/// The fans of some cells: round a node, those that are joined by faces that are no walls.
pub(crate) struct Fans {
    /// Corner `c` of the `n`th cell is the member `8 n + c`.
    sets: DisjointSets,
    sides: HashMap<[u32; 4], Vec<(usize, &'static [usize])>>,
}

impl Fans {
    /// `is_wall` is asked with the key of a face.
    pub fn new(cells: &[(Shape, &[u32])], is_wall: &dyn Fn(&[u32; 4]) -> bool) -> Self {
        let mut fans = Self { sets: DisjointSets::new(8 * cells.len()), sides: HashMap::default() };
        for (nth, (shape, cell)) in cells.iter().enumerate() {
            for &side in shape.faces() {
                let key = Face::new(side.iter().map(|&corner| cell[corner]), 0).key();
                let known = fans.sides.entry(key).or_default();
                for &(other, other_side) in known.iter().filter(|_| !is_wall(&key)) {
                    let pairs = side.iter().flat_map(|a| other_side.iter().map(move |b| (a, b)));
                    for (&own, &theirs) in pairs {
                        if cell[own] == cells[other].1[theirs] {
                            fans.sets.join((8 * nth + own) as u32, (8 * other + theirs) as u32);
                        }
                    }
                }
                known.push((nth, side));
            }
        }
        fans
    }

    /// A number for the fan at a corner of the `nth` cell.
    pub fn of(&mut self, nth: usize, corner: usize) -> u32 {
        self.sets.find((8 * nth + corner) as u32)
    }

    /// The cells that have a face on these nodes, each with the corners of that face.
    pub fn sides(&self, face: &Face) -> &[(usize, &'static [usize])] {
        self.sides.get(&face.key()).map_or(&[], Vec::as_slice)
    }
}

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

    /// Makes two boundary faces of each inner face that has one of these `names`, and gives the source of each new node.
    ///
    /// A node on such a wall gets a copy for each group of its cells that the walls keep apart: two
    /// along a baffle, three at a T junction, and one at a free end, which the fluid goes round. So
    /// does a node at which cells touch without a face between them.
    pub(crate) fn cut_open(&mut self, names: &[String]) -> Vec<u32> {
        if !self.has_baffles(names) {
            return Vec::new();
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
        let shapes = Vec::from_iter(cells.iter().map(|(shape, _, cell)| (*shape, &cell[..])));
        let (mut fans, mut sources) =
            (Fans::new(&shapes, &|key| walls.contains_key(key)), Vec::new());

        let (mut copies, mut is_taken) = (HashMap::default(), vec![false; self.points.len()]);
        for (nth, (shape, place, cell)) in cells.iter().enumerate() {
            for (corner, &node) in cell.iter().enumerate().filter(|(_, node)| touches(&[**node])) {
                let copy = copies.entry(fans.of(nth, corner)).or_insert_with(|| {
                    if !std::mem::replace(&mut is_taken[node as usize], true) {
                        return node;
                    }
                    sources.push(node);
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
            *face = face_of(&fans.sides(face)[0], face.patch);
        }
        let mut places = HashMap::default();
        for (place, patch) in self.patches.iter().enumerate().filter(|own| own.1.link.is_none()) {
            places.entry(patch.names.clone()).or_insert(place);
        }
        for mark in std::mem::take(&mut self.inner_faces) {
            let Some(mut groups) = walls.remove(&mark.key()) else { continue };
            // A file may name a face that no cell has.
            let both @ [_, ..] = fans.sides(&mark) else { continue };
            sort_by(&mut groups, Ord::cmp);
            groups.iter().for_each(|&group| self.groups[group as usize].inner_faces -= 1);
            let patch = Patch::new(groups.iter().map(|&n| self.groups[n as usize].name.clone()));
            let place = *places.entry(patch.names.clone()).or_insert_with(|| {
                self.patches.push(patch);
                self.patches.len() - 1
            });
            self.faces.extend(both.iter().map(|side| face_of(side, place as u32)));
        }
        sources
    }

    /// Puts their `sources` back in the place of the last nodes. The walls keep both of their faces.
    pub(crate) fn close(&mut self, sources: &[u32]) {
        let first = self.points.len() - sources.len();
        let source =
            |node: u32| (node as usize).checked_sub(first).map_or(node, |nth| sources[nth]);
        self.cells.nodes_mut().for_each(|node| *node = source(*node));
        self.faces.iter_mut().for_each(|face| *face = face.renumbered(source));
        self.points.truncate(first);
    }
}
