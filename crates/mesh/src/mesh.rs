//! A whole mesh, on one rank.

use haloflux_core::reduce::ExactSum;
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::metadata::{MeshMetadata, Patch};
use crate::{AngleOffsets, Cells, Face, Motion, Origin, Size};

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
            cutting_bytes: self.size().cutting_bytes(),
            ..MeshMetadata::new(self.size(), self.patches.clone())
        }
    }
}
