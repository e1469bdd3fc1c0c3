//! Control volumes round nodes, and the faces between them.

mod agglomerate;
mod centres;
mod edges;
mod median;
mod turning;

use std::ops::Range;

use bytemuck::Pod;
use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::exchange::{Exchange, IndexLists};
use haloflux_core::sorting::sort_by_key;
use haloflux_core::space::{dot, length, sum};

use crate::motion::ImageCode;
use crate::subdomain::Subdomain;
use crate::{Image, Motion, Placement};
use centres::Centres;
use edges::EdgeLists;
use turning::Turning;

/// Boundary faces whose normals have a smaller cosine are the two sides of one wall.
const BACK_TO_BACK: f64 = -0.9999;

/// The face between a node's volume and a neighbour's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// An owned node or a ghost.
    pub neighbour: usize,
    /// It points at the neighbour, and is as long as the face is large.
    pub normal: [f64; 3],
}

/// Where a node's volume meets one patch of the boundary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoundaryFace {
    /// An owned node.
    pub node: usize,
    /// Its place in [`MeshMetadata::patches`](crate::metadata::MeshMetadata::patches). The one after the last stands for the axis of a
    /// periodic sector, which is to be a mirror.
    pub patch: usize,
    /// It points out of the mesh, and is as long as the face is large.
    pub normal: [f64; 3],
}

/// One rank's control volumes on one level. Each owned node lists all of its own faces, so loops
/// gather and never scatter. Its normals add up to zero.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Dual {
    /// 2 or 3.
    pub dimensions: usize,
    /// The nodes of each part. Ghosts follow the last.
    pub parts: Vec<Range<usize>>,
    /// A number for each node and ghost that is the same on any rank, however many there are. Those of owned nodes rise.
    pub ids: Vec<u64>,
    /// Where each node and ghost is.
    pub points: Vec<[f64; 3]>,
    /// In a periodic mesh, the last nodes. Each has the id of its source.
    pub images: Vec<Image>,
    /// The volume of each owned node.
    pub volumes: Vec<f64>,
    /// In order of node and patch. A patch that meets a volume from opposite
    /// sides has a boundary face for each.
    pub boundary_faces: Vec<BoundaryFace>,
    edges: EdgeLists,
    centres: Centres,
    turning: Option<Turning>,
    /// For each owned node, whether it has a boundary face, which spares most a search.
    is_on_boundary: Vec<bool>,
}

impl Dual {
    /// The number of nodes that the rank owns.
    pub fn owned(&self) -> usize {
        self.volumes.len()
    }

    /// What a node is an image of, if it is one.
    pub fn image(&self, node: usize) -> Option<&Image> {
        Image::at(&self.images, self.ids.len(), node)
    }

    /// The edges of an owned node, in order of their neighbours' ids. On a coarse level, a
    /// neighbour that wraps round it may have several.
    pub fn edges(&self, node: usize) -> impl ExactSizeIterator<Item = Edge> + Clone {
        self.edges.of(node)
    }

    /// The boundary faces of an owned node.
    pub fn boundary_faces_of(&self, node: usize) -> &[BoundaryFace] {
        if !self.is_on_boundary[node] {
            return &[];
        }
        let first = self.boundary_faces.partition_point(|face| face.node < node);
        let rest = &self.boundary_faces[first..];
        &rest[..rest.iter().take_while(|face| face.node == node).count()]
    }

    /// Collective. The finest level's faces on the patches that are chosen, each with the motion to its [`Placement`].
    /// A node on a periodic boundary has a face for each side of that.
    pub fn placed_faces(
        &self,
        comm: &dyn Comm,
        mesh: &Subdomain,
        is_chosen: &[bool],
    ) -> Result<Vec<(BoundaryFace, Motion)>> {
        let placement = Placement::new(comm, mesh, is_chosen)?;
        let chosen = (0..mesh.faces.len()).filter(|&nth| is_chosen[mesh.faces[nth].patch as usize]);
        let mut pieces = Vec::from_iter(chosen.flat_map(|nth| {
            let code = placement.code_of_face(mesh, nth);
            self.centres.boundary_pieces(mesh, nth).map(move |piece| (piece, code))
        }));
        let key = |(piece, code): &(BoundaryFace, ImageCode)| (piece.node, piece.patch, *code);
        sort_by_key(&mut pieces, key);
        let mut placed = Vec::new();
        for alike in pieces.chunk_by(|one, other| key(one) == key(other)) {
            let motion = Motion::of_code(&mesh.metadata.periods, alike[0].1);
            let faces = merged(alike.iter().map(|own| own.0), &is_same_side);
            placed.extend(faces.into_iter().map(|face| (face, motion)));
        }
        Ok(placed)
    }

    /// Collective. For arrays of the owned nodes and the ghosts, without the images.
    pub fn ghost_lists(&self, comm: &dyn Comm) -> Result<IndexLists> {
        let (owned, ghosts) = self.ids[..self.ids.len() - self.images.len()].split_at(self.owned());
        IndexLists::of_rising(comm, owned, ghosts)
    }

    /// Collective. Appends the values of the ghosts and images to those of the owned nodes. It turns no vector. For set-up.
    pub fn with_ghosts<T: Pod>(&self, comm: &dyn Comm, mut values: Vec<T>) -> Result<Vec<T>> {
        let mut exchange = Exchange::new(comm, self.ghost_lists(comm)?.gather(1))?;
        values.resize(self.ids.len(), T::zeroed());
        exchange.run([&mut values[..self.ids.len() - self.images.len()]])?;
        Image::fill(&self.images, &mut values, |_, value| value);
        exchange.close().map(|()| values)
    }

    /// Pieces of the same node and patch are summed in their order, if their normals `agree`.
    fn set_boundary_faces(
        &mut self,
        mut pieces: Vec<BoundaryFace>,
        agree: impl Fn([f64; 3], [f64; 3]) -> bool,
    ) {
        let key = |piece: &BoundaryFace| (piece.node, piece.patch);
        sort_by_key(&mut pieces, key);
        self.is_on_boundary = vec![false; self.owned()];
        pieces.iter().for_each(|piece| self.is_on_boundary[piece.node] = true);
        for alike in pieces.chunk_by(|one, other| key(one) == key(other)) {
            self.boundary_faces.extend(merged(alike.iter().copied(), &agree));
        }
    }
}

/// The sums, in their order, of the pieces whose normals `agree`.
fn merged(
    pieces: impl Iterator<Item = BoundaryFace>,
    agree: &dyn Fn([f64; 3], [f64; 3]) -> bool,
) -> Vec<BoundaryFace> {
    let mut faces = Vec::<BoundaryFace>::new();
    for piece in pieces {
        match faces.iter_mut().find(|face| agree(face.normal, piece.normal)) {
            Some(face) => face.normal = sum(face.normal, piece.normal),
            None => faces.push(piece),
        }
    }
    faces
}

/// At the free end of a baffle the two sides would cancel, and leave no wall.
fn is_same_side(one: [f64; 3], other: [f64; 3]) -> bool {
    dot(one, other) >= BACK_TO_BACK * length(one) * length(other)
}
