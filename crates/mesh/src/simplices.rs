//! Any cells, split into triangles or tets on the same nodes.

use haloflux_core::Result;
use haloflux_core::comm::Comm;

use crate::assembly::too_warped;
use crate::metadata::MeshMetadata;
use crate::pieces::{CellTag, FaceRecord, Pieces, code_of};
use crate::subdomain::Subdomain;
use crate::{Cells, Face, Mesh, Shape, Size};

const DONE: &str = "split into triangles or tets";

/// Orders nodes alike wherever a cell is held.
type Key<'a> = &'a dyn Fn(u32) -> i64;

/// A polygon's triangles round its least node, so that both of its cells split it alike.
fn fan<'a>(nodes: &'a [u32], key: Key) -> impl Iterator<Item = [u32; 3]> + use<'a> {
    let least = (0..nodes.len()).min_by_key(|&nth| key(nodes[nth])).unwrap_or_default();
    (1..nodes.len() - 1).map(move |nth| [0, nth, nth + 1].map(|n| nodes[(least + n) % nodes.len()]))
}

/// Joins a cell's least node to the triangles of the faces that lack it.
fn split(shape: Shape, cell: &[u32], key: Key, corners: &mut Vec<u32>) {
    if Size::simplices_in(shape) == 1 {
        return corners.extend(cell);
    }
    if shape.dimensions() == 2 {
        return corners.extend(fan(cell, key).flatten());
    }
    let apex = cell.iter().copied().min_by_key(|&node| key(node)).unwrap_or_default();
    for face in shape.faces() {
        let nodes: [u32; 4] = std::array::from_fn(|nth| cell[face[nth % face.len()]]);
        if !nodes.contains(&apex) {
            fan(&nodes[..face.len()], key).for_each(|[a, b, c]| corners.extend([apex, a, b, c]));
        }
    }
}

fn split_faces<'a>(faces: impl Iterator<Item = &'a Face>, key: Key) -> Vec<Face> {
    let mut pieces = Vec::new();
    for face in faces {
        match face.corners() {
            [_, _] => pieces.push(*face),
            corners => pieces.extend(fan(corners, key).map(|nodes| Face::new(nodes, face.patch))),
        }
    }
    pieces
}

impl Mesh {
    /// The mesh in triangles or tets alone. It has a [`fault`](Self::fault) if a cell is so far from
    /// convex that a piece of it is flat or inside out.
    pub fn into_simplices(self) -> Self {
        let (simplex, mut cells) = (Shape::simplex(self.dimensions), Cells::default());
        let mut zones = self.zones.emptied();
        for shape in Shape::ALL {
            for (nth, cell) in self.cells.of(shape).enumerate() {
                zones.set_from(simplex, cells.of(simplex).len(), self.zones.of(shape, nth));
                split(shape, cell, &i64::from, &mut cells[simplex]);
            }
        }
        Self { faces: split_faces(self.faces.iter(), &i64::from), cells, zones, ..self }
            .checked(DONE)
    }

    /// With a fault that blames what was `done` to it, if a cell is flat or inside out.
    pub(crate) fn checked(self, done: &str) -> Self {
        let point = |node: u32| self.points[node as usize];
        let unsound = self
            .cells
            .iter()
            .find(|(shape, cell)| shape.volume(|nth| point(cell[nth])) < f64::MIN_POSITIVE);
        let fault = unsound.map(|(_, cell)| too_warped(point(cell[0]), done));
        Self { fault: self.fault.or(fault), ..self }
    }
}

impl Subdomain {
    /// Collective. As [`Mesh::into_simplices`], with the same ids. Periodic boundaries are split alike on both sides.
    pub(crate) fn into_simplices(self, comm: &dyn Comm) -> Result<Self> {
        let (size, simplex) = (self.metadata.size, Shape::simplex(self.metadata.size.dimensions));
        if size.cells[simplex as usize] == size.cell_count() {
            return Ok(self);
        }
        let key = |node: u32| {
            ((self.ids[node as usize] as i64) << u16::BITS) + i64::from(code_of(self.site(node)))
        };
        let firsts = haloflux_numerics::parts::stretches(
            Shape::ALL.map(|shape| Size::simplices_in(shape) * size.cells[shape as usize]),
        );
        let mut pieces = Pieces {
            nodes: (0..self.owned()).map(|node| self.record(node)).collect(),
            ..Pieces::default()
        };
        let mut corners = Vec::new();
        for (shape, CellTag { id, zone }, cell) in self.own_cells() {
            corners.clear();
            split(shape, cell, &key, &mut corners);
            let first = firsts[shape as usize].start as u64 + id * Size::simplices_in(shape) as u64;
            for (id, piece) in (first..).zip(corners.chunks_exact(simplex.corners())) {
                pieces.push_cell(
                    simplex,
                    CellTag { id, zone },
                    piece.iter().map(|&node| self.site(node)),
                );
            }
        }
        let record = |face: &Face| {
            FaceRecord::new(face.corners().iter().map(|&node| self.site(node)), face.patch)
        };
        pieces.faces = split_faces(self.own_faces(), &key).iter().map(record).collect();
        let size = Size {
            boundary_faces: comm.total(pieces.faces.len() as u64)? as usize,
            ..size.in_simplices()
        };
        let (lengths, metadata) =
            (self.part_lengths(comm)?, MeshMetadata { size, ..self.metadata.clone() });
        drop(self);
        let split = Self::assemble(comm, metadata, &lengths, pieces)?;
        split.require_sound(comm, DONE).map(|()| split)
    }
}
