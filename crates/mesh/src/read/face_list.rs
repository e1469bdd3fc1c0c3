//! Cells from a list of faces, as Fluent and OpenFOAM have them.

use haloflux_core::{Error, Result};

use crate::cells::NONE;
use crate::raw_mesh::RawMesh;
use crate::{Buckets, Face, Shape};

/// Faces, each with the cells on its two sides.
#[derive(Default)]
pub(super) struct FaceList {
    /// The `patch` of each is the count of its corners, of which it holds at most four.
    pub faces: Vec<Face>,
    /// Counted from 0. Beyond the boundary it is `NONE`.
    pub cells: Vec<[u32; 2]>,
}

impl FaceList {
    /// Adds the cells to a mesh that has its points. The file calls the first cell and the first node `first`.
    pub fn add_cells(self, raw_mesh: &mut RawMesh, first: u64) -> Result<()> {
        let refusal = |problem: String| Err(Error::Input(problem));
        if let Some(node) = self
            .faces
            .iter()
            .flat_map(Face::corners)
            .find(|&&node| node as usize >= raw_mesh.points.len())
        {
            return refusal(format!(
                "a face has node {}, of only {}",
                u64::from(*node) + first,
                raw_mesh.points.len()
            ));
        }
        let sides = || {
            self.cells
                .iter()
                .zip(0u32..)
                .flat_map(|(cells, face)| cells.map(|cell| (cell, face)))
                .filter(|side| side.0 != NONE)
        };
        let count = sides().map(|side| side.0 as usize + 1).max().unwrap_or(0);
        if count > self.faces.len() {
            return refusal(format!(
                "a face has cell {}, but there are only {} faces",
                count as u64 - 1 + first,
                self.faces.len()
            ));
        }
        let of_cells = Buckets::new(count, |offer| {
            sides().for_each(|(cell, face)| offer(cell as usize, face))
        });
        drop(self.cells);
        let mut faces = Vec::new();
        raw_mesh.label_prefix = "cell";
        for (cell, label) in (0..count).zip(first..) {
            faces.clear();
            faces.extend(of_cells.of(cell).iter().map(|&face| self.faces[face as usize]));
            let Some((shape, corners)) = cell_of(&faces) else {
                let node = faces.iter().flat_map(Face::corners).next();
                let place = node.map(|&node| {
                    format!(", at {:?},", raw_mesh.points[node as usize].map(|along| along as f32))
                });
                return refusal(format!(
                    "cell {label}{} has {} faces of up to {} corners, which make no triangle, quad, tet, pyramid, prism or hex\n\
                     remedy: mesh it without polyhedra and hanging nodes",
                    place.unwrap_or_default(),
                    faces.len(),
                    faces.iter().map(|face| face.patch).max().unwrap_or(0),
                ));
            };
            raw_mesh.cells[shape].extend(&corners[..shape.corners()]);
            raw_mesh.labels[shape as usize].push(label);
        }
        Ok(())
    }
}

/// The cell, of either hand, that has just these faces.
fn cell_of(faces: &[Face]) -> Option<(Shape, [u32; 8])> {
    let corners: usize = faces.iter().map(|face| face.patch as usize).sum();
    let fits = |shape: &Shape| {
        shape.faces().len() == faces.len()
            && shape.faces().iter().map(|face| face.len()).sum::<usize>() == corners
    };
    let shape = Shape::ALL[1..].iter().copied().find(fits)?;
    let base = faces.iter().find(|face| face.patch as usize == shape.faces()[0].len())?.corners();
    // An edge leads from each corner of the base to a corner that is not in it.
    let above = |corner: u32| {
        faces.iter().map(Face::corners).find_map(|nodes| {
            let place = nodes.iter().position(|&node| node == corner)?;
            [1, nodes.len() - 1]
                .map(|step| nodes[(place + step) % nodes.len()])
                .into_iter()
                .find(|node| !base.contains(node))
        })
    };
    let mut cell = [NONE; 8];
    cell[..base.len()].copy_from_slice(base);
    for (nth, corner) in cell[..shape.corners()].iter_mut().enumerate().skip(base.len()) {
        let below = if shape == Shape::Quad { 3 - nth } else { nth - base.len() };
        *corner = above(*base.get(below)?)?;
    }
    let is_listed = |side: &&[usize]| {
        let key = Face::new(side.iter().map(|&corner| cell[corner]), 0).key();
        faces.iter().any(|face| face.key() == key)
    };
    shape.faces().iter().all(is_listed).then_some((shape, cell))
}
