//! A whole mesh, on one rank.

use foldhash::HashMap;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::metadata::{MeshMetadata, Patch, distinct};
use crate::zones::CellZones;
use crate::{AngleOffsets, Cells, Face, Motion, Origin, Shape, Size};

/// The faces to which a file gives one name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    /// Its name in the file. A Gmsh group with no name is called by its number, and faces in no
    /// group by their entity, as `surface_7` or `curve_7`.
    pub name: String,
    /// All of its faces.
    pub faces: usize,
    /// Its faces that are not on the boundary.
    pub inner_faces: usize,
    /// The pairs of zones between which those lie, if the mesh has several.
    pub(crate) between: Vec<[u32; 2]>,
}

/// Right-handed cells, the nodes that they use, and their boundary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// 2 or 3.
    pub dimensions: usize,
    /// The nodes, in the order of their file. In 2D, z is zero.
    pub points: Vec<[f64; 3]>,
    /// The cells.
    pub cells: Cells,
    /// Every face that has a cell on one side only.
    pub faces: Vec<Face>,
    /// The names that those have.
    pub patches: Vec<Patch>,
    /// The named groups of faces.
    pub groups: Vec<Group>,
    /// The named faces that are not on the boundary. The `patch` of each is the place of its group.
    pub(crate) inner_faces: Vec<Face>,
    /// The motion of each periodic link, if its file gives one.
    pub(crate) links: Vec<Option<Motion>>,
    pub(crate) zones: CellZones,
    /// Why no solver can use it, if none can: a cell that is flat, or two that overlap.
    pub fault: Option<String>,
    /// What its file adds to the angles of the free stream.
    pub offsets: AngleOffsets,
    /// How much of its file it is.
    pub origin: Origin,
}

impl Mesh {
    /// Fails with its [`fault`](Self::fault), if it has one.
    pub fn sound(self) -> Result<Self> {
        self.fault.clone().map_or(Ok(self), |fault| Err(Error::Input(fault)))
    }

    /// Its counts.
    pub fn size(&self) -> Size {
        Size {
            dimensions: self.dimensions,
            nodes: self.points.len(),
            cells: self.cells.counts(),
            boundary_faces: self.faces.len(),
        }
    }

    /// Its volume, or in 2D its area.
    pub fn volume(&self) -> f64 {
        let point = |node: u32| self.points[node as usize];
        let volumes = self.cells.iter().map(|(shape, cell)| shape.volume(|nth| point(cell[nth])));
        ExactSum::from_iter(volumes).value()
    }

    /// The box round it.
    pub fn bounds(&self) -> Bounds {
        Bounds::of(self.points.iter().copied())
    }

    /// All but its nodes and cells.
    pub fn metadata(&self) -> MeshMetadata {
        let inner = self.groups.iter().filter(|group| group.inner_faces == group.faces);
        MeshMetadata {
            inner_names: inner.map(|group| group.name.clone()).collect(),
            offsets: self.offsets,
            origin: self.origin,
            links: self.links.clone(),
            zones: self.zones.zones.clone(),
            cutting_bytes: self.size().cutting_bytes(),
            ..MeshMetadata::new(self.size(), self.patches.clone())
        }
    }

    /// Notes in each group between which zones its inner faces lie.
    pub(crate) fn find_zones_of_groups(&mut self) {
        if self.zones.zones.len() < 2 || self.inner_faces.is_empty() {
            return;
        }
        let mut is_marked = vec![false; self.points.len()];
        let corners = self.inner_faces.iter().flat_map(Face::corners);
        corners.for_each(|&node| is_marked[node as usize] = true);
        let mut sides = HashMap::<_, [u32; 2]>::default();
        for shape in Shape::ALL {
            for (nth, cell) in self.cells.of(shape).enumerate() {
                for side in shape.faces() {
                    if side.iter().all(|&corner| is_marked[cell[corner] as usize]) {
                        let face = Face::new(side.iter().map(|&corner| cell[corner]), 0);
                        let zone = self.zones.of(shape, nth);
                        sides.entry(face.key()).or_insert([zone; 2])[1] = zone;
                    }
                }
            }
        }
        let pairs = self.inner_faces.iter().filter_map(|f| Some((f.patch, *sides.get(&f.key())?)));
        for (group, pair) in distinct(pairs) {
            self.groups[group as usize].between.push(pair);
        }
    }

    /// The count of cells under each name of a volume.
    pub(crate) fn volumes_by_name(&self) -> Vec<(String, usize)> {
        let mut counts = vec![0; self.zones.zones.len().max(1)];
        for (shape, count) in Shape::ALL.into_iter().zip(self.cells.counts()) {
            (0..count).for_each(|nth| counts[self.zones.of(shape, nth) as usize] += 1);
        }
        let named =
            self.zones.zones.iter().zip(counts).enumerate().flat_map(|(nth, (zone, count))| {
                zone.names.iter().filter(move |_| count > 0).map(move |name| (name, nth, count))
            });
        let named = distinct(named);
        let total = |own: &[(&String, _, usize)]| (own[0].0.clone(), own.iter().map(|n| n.2).sum());
        named.chunk_by(|one, other| one.0 == other.0).map(total).collect()
    }
}
