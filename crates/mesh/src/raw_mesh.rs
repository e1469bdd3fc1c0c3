//! A mesh as a file or a generator gives it, and how it becomes a [`Mesh`].

use foldhash::{HashMap, HashSet};
use haloflux_core::sorting::sort_by;
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};

use crate::Shape;
use crate::boundary_faces::{Clash, skin};
use crate::cells::{Cells, Face, NONE};
use crate::labels::Labels;
use crate::mesh::{Group, Mesh};
use crate::metadata::{Patch, UNNAMED};
use crate::motion::Motion;
use crate::offsets::{AngleOffsets, Origin};
use crate::room::require_room;
use crate::size::Size;
use crate::zones::CellZones;

/// A mesh is plane if it is thinner than this share of its length.
const FLATNESS: f64 = 1e-9;

/// A mesh as read: cells may be inverted or duplicated, and nodes unused.
#[derive(Default)]
pub(crate) struct RawMesh {
    pub points: Vec<[f64; 3]>,
    /// All of one dimension.
    pub cells: Cells,
    /// What the file calls each cell of each shape. A generator leaves them out.
    pub labels: [Labels; Shape::ALL.len()],
    /// What comes before a label.
    pub label_prefix: &'static str,
    /// The names of the groups of faces.
    pub names: Vec<String>,
    /// The place of each name that [`name`](Self::name) has added.
    pub name_places: HashMap<String, u32>,
    /// Named faces. The `patch` of each is the place of its name.
    pub marks: Vec<Face>,
    pub links: Vec<RawLink>,
    pub zones: CellZones,
    pub offsets: AngleOffsets,
    pub origin: Origin,
}

/// Two boundaries that a file calls periodic.
#[derive(Default)]
pub(crate) struct RawLink {
    pub nodes: [Vec<u32>; 2],
    /// From the first to the second, if the file gives it.
    pub motion: Option<Motion>,
}

impl RawMesh {
    /// The place of `name`, which is added if it is new.
    pub fn name(&mut self, name: &str) -> u32 {
        if let Some(&place) = self.name_places.get(name) {
            return place;
        }
        let place = self.names.len() as u32;
        self.names.push(name.to_owned());
        self.name_places.insert(name.to_owned(), place);
        place
    }

    pub fn finish(mut self) -> Result<Mesh> {
        let dimensions = self.cells.iter().next().map_or(0, |(shape, _)| shape.dimensions());
        if dimensions < 2 {
            return Err(Error::Input(format!("it has no cells{NO_CELLS_HINT}")));
        }
        if self.cells.counts().iter().sum::<usize>() > Size::MOST_CELLS {
            return Err(Error::Input(format!("it has more than {} cells", Size::MOST_CELLS)));
        }
        let (nodes, cells) = (self.points.len(), self.cells.counts());
        let size = Size { dimensions, nodes, cells, boundary_faces: self.marks.len() };
        require_room(size.skinning_bytes(), format_args!("finding the boundary of {size}"))?;
        self.zones.require_few()?;
        self.drop_unused_nodes();
        if dimensions == 2 {
            self.lay_flat()?;
        }
        let (mut faces, fault) = self.boundary();
        let (patches, groups, inner_faces) = self.name_faces(&mut faces);
        let links = self.links.iter().map(|link| link.motion).collect();
        let Self { points, cells, zones, offsets, origin, .. } = self;
        let mut mesh = Mesh {
            dimensions,
            points,
            cells,
            faces,
            patches,
            groups,
            inner_faces,
            links,
            zones,
            fault,
            offsets,
            origin,
        };
        mesh.find_zones_of_groups();
        Ok(mesh)
    }

    /// Makes the cells right-handed, and gives their boundary and their first fault.
    pub fn boundary(&mut self) -> (Vec<Face>, Option<String>) {
        let flat_cell = self.orient();
        let (mut faces, mut clash) = skin(&self.cells, self.points.len());
        if clash.is_some() && self.drop_repeated_cells() {
            (faces, clash) = skin(&self.cells, self.points.len());
        }
        (faces, flat_cell.or(clash.map(|clash| self.describe(clash))))
    }

    fn label(&self, (shape, nth): (Shape, usize)) -> String {
        let corners = self.cells.get(shape, nth).iter().map(|&node| self.points[node as usize]);
        let [x, y, z] = Bounds::of(corners).center().map(|coordinate| coordinate as f32);
        match self.labels[shape as usize].get(nth) {
            Some(label) => format!("{} {label}, at ({x}, {y}, {z}),", self.label_prefix),
            None => format!("the cell at ({x}, {y}, {z})"),
        }
    }

    fn describe(&self, Clash([one, other]): Clash) -> String {
        let [one, other] = [one, other].map(|cell| self.label(cell));
        format!("{one} and {other} overlap: they lie on the same side of a face that they share")
    }

    fn drop_unused_nodes(&mut self) {
        let mut numbers = vec![NONE; self.points.len()];
        self.cells.nodes_mut().for_each(|node| numbers[*node as usize] = 0);
        if !numbers.contains(&NONE) {
            return;
        }
        let mut is_used = numbers.iter().map(|&number| number != NONE);
        self.points.retain(|_| is_used.next() == Some(true));
        let used = numbers.iter_mut().filter(|number| **number != NONE);
        used.zip(0..).for_each(|(number, next)| *number = next);
        self.cells.nodes_mut().for_each(|node| *node = numbers[*node as usize]);
        // A face on a node that is dropped must match none that is kept.
        let number = |node: u32| numbers[node as usize].min(NONE - 1);
        self.marks.iter_mut().for_each(|mark| *mark = mark.renumbered(number));
        self.links
            .iter_mut()
            .flat_map(|link| &mut link.nodes)
            .flatten()
            .for_each(|node| *node = number(*node));
    }

    /// A mesh in any plane of the axes is put into that of x and y.
    fn lay_flat(&mut self) -> Result<()> {
        let bounds = Bounds::of(self.points.iter().copied());
        let is_flat = |axis: &usize| bounds.edges()[*axis] <= FLATNESS * bounds.longest_edge();
        let Some(flat) = (0..3).rev().find(is_flat) else {
            let problem = "it has a surface in space, but no volume cells";
            return Err(Error::Input(format!("{problem}{NO_CELLS_HINT}")));
        };
        if flat != 2 {
            self.links.iter_mut().for_each(|link| link.motion = None);
        }
        let [first, second] = [[1, 2], [0, 2], [0, 1]][flat];
        self.points.iter_mut().for_each(|point| *point = [point[first], point[second], 0.0]);
        Ok(())
    }

    /// Mirrors the left-handed cells. Tells of the first that has no hand.
    fn orient(&mut self) -> Option<String> {
        let mut first_flat = None;
        for shape in Shape::ALL {
            for (nth, cell) in self.cells[shape].chunks_exact_mut(shape.corners()).enumerate() {
                let volume = shape.volume(|corner| self.points[cell[corner] as usize]);
                if volume < 0.0 {
                    shape.mirror().iter().for_each(|&[one, other]| cell.swap(one, other));
                }
                if (1..cell.len()).any(|corner| cell[..corner].contains(&cell[corner])) {
                    first_flat.get_or_insert(((shape, nth), "has a node twice"));
                } else if !volume.is_normal() {
                    first_flat.get_or_insert(((shape, nth), "has no volume"));
                }
            }
        }
        first_flat.map(|(cell, problem)| format!("{} {problem}", self.label(cell)))
    }

    /// Removes the marked cells of one shape, and their labels.
    pub fn drop_cells(&mut self, shape: Shape, is_dropped: &[bool]) {
        let mut corners = 0..;
        self.cells[shape]
            .retain(|_| corners.next().is_some_and(|n| !is_dropped[n / shape.corners()]));
        self.labels[shape as usize] = self.labels[shape as usize].without(is_dropped);
    }

    /// Gmsh 2.2 lists a cell once for each group that holds it.
    fn drop_repeated_cells(&mut self) -> bool {
        let before = self.cells.counts();
        for shape in Shape::ALL {
            let (mut places, mut zones) = (HashMap::default(), Vec::new());
            let is_repeated =
                Vec::from_iter(self.cells.of(shape).enumerate().map(|(nth, cell)| {
                    let mut key = [0; 8];
                    key[..cell.len()].copy_from_slice(cell);
                    key.sort_unstable();
                    let (place, zone) =
                        (*places.entry(key).or_insert(zones.len()), self.zones.of(shape, nth));
                    let is_repeated = place < zones.len();
                    match zones.get_mut(place) {
                        None => zones.push(zone),
                        Some(known) if *known != zone => *known = self.zones.united([*known, zone]),
                        Some(_) => {}
                    }
                    is_repeated
                }));
            self.zones.set_all(shape, zones.into_iter());
            self.drop_cells(shape, &is_repeated);
        }
        self.cells.counts() != before
    }

    /// Gives each face of the skin the patch of its names. Also gives the other named faces.
    fn name_faces(&self, faces: &mut [Face]) -> (Vec<Patch>, Vec<Group>, Vec<Face>) {
        let places: HashMap<_, _> = faces.iter().map(Face::key).zip(0..).collect();
        let group = |name: &String| Group {
            name: name.clone(),
            faces: 0,
            inner_faces: 0,
            between: Vec::new(),
        };
        let mut groups = Vec::from_iter(self.names.iter().map(group));
        let (mut names_of, mut seen) = (vec![Vec::new(); faces.len()], HashSet::default());
        let mut inner = Vec::new();
        for mark in self.marks.iter().filter(|mark| seen.insert((mark.key(), mark.patch))) {
            let group = &mut groups[mark.patch as usize];
            group.faces += 1;
            match places.get(&mark.key()) {
                Some(&place) => Vec::push(&mut names_of[place], mark.patch),
                None => {
                    group.inner_faces += 1;
                    inner.extend(Some(*mark).filter(|mark| !mark.corners().contains(&(NONE - 1))));
                }
            }
        }
        names_of.iter_mut().for_each(|names| names.sort_unstable());
        let links = self.links_of(faces);
        let mut kinds = Vec::from_iter(HashSet::from_iter(names_of.iter().zip(&links)));
        sort_by(&mut kinds, Ord::cmp);
        for (face, own) in faces.iter_mut().zip(names_of.iter().zip(&links)) {
            face.patch = kinds.partition_point(|kind| *kind < own) as u32;
        }
        let patch = |(names, &link): (&Vec<u32>, _)| match names[..] {
            [] => Patch { link, ..Patch::new([UNNAMED.into()]) },
            _ => {
                Patch { link, ..Patch::new(names.iter().map(|&n| self.names[n as usize].clone())) }
            }
        };
        (kinds.into_iter().map(patch).collect(), groups, inner)
    }

    /// For each face, the first side of a link that has all of its corners.
    fn links_of(&self, faces: &[Face]) -> Vec<Option<u32>> {
        let mut sides_at = HashMap::<u32, Vec<u32>>::default();
        for (nodes, side) in self.links.iter().flat_map(|link| &link.nodes).zip(0..) {
            nodes.iter().for_each(|&node| sides_at.entry(node).or_default().push(side));
        }
        let link_of = |face: &Face| {
            let is_on = |side: &u32| {
                face.corners().iter().all(|node| {
                    sides_at.get(node).is_some_and(|own| own.binary_search(side).is_ok())
                })
            };
            sides_at.get(&face.corners()[0])?.iter().copied().find(is_on)
        };
        faces.iter().map(link_of).collect()
    }
}

const NO_CELLS_HINT: &str = ". Once a model has physical groups, Gmsh saves only their elements, \
    so the fluid needs a group too. A solid must be meshed with `gmsh -3`";
