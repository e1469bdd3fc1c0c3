//! A whole mesh that has been cut, and how the rank that holds it hands it out.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, sparse_all_to_all};
use haloflux_core::team::Team;
use haloflux_numerics::parts::stretches;

use crate::components::separate_patches;
use crate::cut::{cut, part_count};
use crate::lookup::parts_of;
use crate::metadata::{MeshMetadata, broadcast};
use crate::pieces::{CellTag, FaceRecord, NodeRecord, Pieces};
use crate::subdomain::Subdomain;
use crate::{Buckets, Mesh, Shape};

/// The shares are sent in so many rounds, so that only a few are ever held beside the mesh.
const ROUNDS: usize = 8;

pub(crate) struct CutMesh {
    pub metadata: MeshMetadata,
    pub parts: Vec<Range<usize>>,
    mesh: Mesh,
    /// The node of the file at each ordinal, and the reverse.
    ids: Vec<u32>,
    ordinals: Vec<u32>,
    /// Of each node, or empty if there is only one.
    regions: Vec<u32>,
    /// The cells of each shape that belong to each part.
    cells: [Buckets<u32>; Shape::ALL.len()],
    faces: Buckets<u32>,
}

/// A mesh as the ranks hold it, before they have put it in order.
pub(crate) struct Scattered {
    pub metadata: MeshMetadata,
    /// The nodes of every part.
    pub lengths: Vec<usize>,
    pub pieces: Pieces,
}

impl CutMesh {
    /// The patches, the regions and the size are those of the mesh when it is cut open at the named `walls`. Its pieces are still closed.
    pub fn new(mut mesh: Mesh, walls: &[String], part_nodes: usize) -> Self {
        let (has_baffles, sources) = (mesh.has_baffles(walls), mesh.cut_open(walls));
        let (mut regions, count) = mesh.regions();
        mesh.patches = separate_patches(
            (&mesh.points, mesh.dimensions),
            &mut mesh.faces,
            &mesh.patches,
            &|node| regions[node as usize] as usize,
        );
        regions = if count > 1 { regions } else { Vec::new() };
        let metadata = MeshMetadata { regions: count, has_baffles, ..mesh.metadata() };
        mesh.close(&sources);
        let nodes = mesh.points.len();
        let (ids, lengths) = cut(
            (&mesh.points, &mesh.cells),
            nodes,
            part_count(nodes, part_nodes),
            &Team::current(),
        );
        let (parts, mut ordinals, mut part_of) =
            (stretches(lengths), vec![0; nodes], vec![0; nodes]);
        for (part, nth) in parts.iter().zip(0u32..) {
            part.clone().for_each(|ordinal| {
                (ordinals[ids[ordinal] as usize], part_of[ids[ordinal] as usize]) =
                    (ordinal as u32, nth)
            });
        }
        let first_part = |corners: &[u32]| {
            corners.iter().fold(u32::MAX, |first, &node| first.min(part_of[node as usize])) as usize
        };
        let cells = Shape::ALL.map(|shape| {
            Buckets::new(parts.len(), |offer| {
                mesh.cells.of(shape).zip(0..).for_each(|(cell, nth)| offer(first_part(cell), nth))
            })
        });
        let faces = Buckets::new(parts.len(), |offer| {
            mesh.faces
                .iter()
                .zip(0..)
                .for_each(|(face, nth)| offer(first_part(face.corners()), nth))
        });
        Self { metadata, parts, mesh, ids, ordinals, regions, cells, faces }
    }

    pub fn lengths(&self) -> Vec<usize> {
        self.parts.iter().map(Range::len).collect()
    }

    /// What belongs to some parts.
    pub fn pieces(&self, parts: Range<usize>) -> Pieces {
        let (mut pieces, site) =
            (Pieces::default(), |node: &u32| u64::from(self.ordinals[*node as usize]));
        for part in parts {
            pieces.nodes.extend(self.ids[self.parts[part].clone()].iter().map(|node| NodeRecord {
                ordinal: site(node),
                id: u64::from(*node),
                point: self.mesh.points[*node as usize],
                region: self.regions.get(*node as usize).copied().unwrap_or(0),
                is_on_axis: 0,
            }));
            for (shape, cells) in Shape::ALL.into_iter().zip(&self.cells) {
                let corners =
                    |nth: u64| self.mesh.cells.get(shape, nth as u32 as usize).iter().map(site);
                // In the order in which a subdomain has them.
                let mut order = Vec::from_iter(cells.of(part).iter().map(|&nth| {
                    corners(nth.into()).min().unwrap_or(0) << u32::BITS | u64::from(nth)
                }));
                order.sort_unstable();
                for key in order {
                    let (id, zone) =
                        (u64::from(key as u32), self.mesh.zones.of(shape, key as u32 as usize));
                    pieces.push_cell(shape, CellTag { id, zone }, corners(key));
                }
            }
            let faces = self.faces.of(part).iter().map(|&nth| &self.mesh.faces[nth as usize]);
            pieces.faces.extend(
                faces.map(|face| FaceRecord::new(face.corners().iter().map(site), face.patch)),
            );
        }
        pieces
    }
}

impl Scattered {
    /// Collective. Cuts rank 0's `mesh` into parts, and hands them out.
    pub fn of_whole(
        comm: &dyn Comm,
        mesh: Option<Mesh>,
        walls: &[String],
        part_nodes: usize,
    ) -> Result<Self> {
        let root = mesh.map(|mesh| CutMesh::new(mesh, walls, part_nodes));
        let metadata = broadcast(comm, root.as_ref().map(|root| root.metadata.clone()))?;
        let lengths = comm.broadcast(&root.as_ref().map(CutMesh::lengths).unwrap_or_default())?;
        let share = |rank| {
            root.as_ref().map(|root| root.pieces(parts_of(rank, comm.size(), lengths.len())))
        };
        let mut pieces = Pieces::default();
        for ranks in Vec::from_iter(1..comm.size()).chunks(comm.size().div_ceil(ROUNDS)) {
            let blocks = ranks.iter().filter_map(|&rank| Some((rank, share(rank)?.block())));
            sparse_all_to_all::<u64>(comm, blocks)?
                .into_values()
                .for_each(|block| pieces.add_blocks(&block));
        }
        Ok(Self { metadata, pieces: share(0).unwrap_or(pieces), lengths })
    }

    /// Collective. So many parts in a row become one.
    pub fn assembled(mut self, comm: &dyn Comm, merged: usize) -> Result<Subdomain> {
        // Walls that are still closed lack their copies.
        self.metadata.size.nodes = self.lengths.iter().sum();
        let lengths = Vec::from_iter(self.lengths.chunks(merged).map(|some| some.iter().sum()));
        Subdomain::assemble(comm, self.metadata, &lengths, self.pieces)
    }

    /// Collective. As [`assembled`](Self::assembled), and cut open at its baffles.
    pub fn finished(self, comm: &dyn Comm, merged: usize) -> Result<Subdomain> {
        if !self.metadata.has_baffles {
            return self.assembled(comm, merged);
        }
        let mut subdomain = self.assembled(comm, 1)?.opened(comm)?.assembled(comm, merged)?;
        if subdomain.metadata.regions > 1 {
            subdomain.find_regions(comm)?;
        }
        Ok(subdomain)
    }
}

impl Subdomain {
    /// Collective. Cuts rank 0's `mesh` into parts, and hands them out.
    pub fn distribute(comm: &dyn Comm, mesh: Option<Mesh>, part_nodes: usize) -> Result<Self> {
        let mut subdomain = Scattered::of_whole(comm, mesh, &[], part_nodes)?.finished(comm, 1)?;
        subdomain.metadata.fingerprint = subdomain.fingerprint(comm)?;
        Ok(subdomain)
    }
}
