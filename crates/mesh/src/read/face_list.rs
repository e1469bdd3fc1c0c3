//! Cells from a list of faces, as Fluent and OpenFOAM have them.

use haloflux_core::{Error, Result};

use crate::cells::NONE;
use crate::raw_mesh::RawMesh;
use crate::room::ReadBudget;
use crate::{Face, Shape};

/// Faces, gathered by their cells. A tet's faces take several times its own room, so triangles are held as the corners of tets while they fit one.
#[derive(Default)]
pub(super) struct FaceList {
    /// The faces so far.
    pub count: usize,
    /// The nodes that the file has given so far.
    pub nodes: usize,
    /// The corners of each cell's first triangle, and the one that its others share.
    tets: Vec<[u32; 4]>,
    /// Each cell's bits, one for each corner opposite which it has a triangle.
    triangles: Vec<u8>,
    /// The `patch` of each is the count of its corners, of which it holds at most four.
    others: Vec<Face>,
    /// A cell in the high half, and the place of one of those in the low.
    sides: Vec<u64>,
    /// One more than the greatest cell, and the greatest node.
    reach: [usize; 2],
    budget: ReadBudget,
}

impl FaceList {
    /// The face's `patch` is the count of its corners. Cells are counted from 0, and beyond the boundary is `NONE`.
    pub fn add(&mut self, face: Face, cells: [u32; 2]) -> Result<()> {
        let place = self.others.len();
        self.count += 1;
        for &node in face.corners() {
            self.reach[1] = self.reach[1].max(node as usize + 1);
        }
        for cell in cells.into_iter().filter(|&cell| cell != NONE) {
            self.reach[0] = self.reach[0].max(cell as usize + 1);
            if !(face.patch == 3 && self.add_triangle(face.corners(), cell as usize)?) {
                self.budget.add(size_of::<(Face, u64)>())?;
                self.others.resize(place + 1, face);
                self.sides.push(u64::from(cell) << u32::BITS | place as u64);
            }
        }
        Ok(())
    }

    /// Whether it fits the cell's tet.
    fn add_triangle(&mut self, corners: &[u32], cell: usize) -> Result<bool> {
        // A damaged number must not make a huge list. Real meshes have under 8 cells for each node.
        let (&[a, b, c], true) = (corners, cell < (8 * self.nodes).max(4 * self.count)) else {
            return Ok(false);
        };
        if cell >= self.tets.len() {
            self.budget.add((cell + 1 - self.tets.len()) * size_of::<[u32; 4]>())?;
            self.tets.resize(cell + 1, [NONE; 4]);
            self.triangles.resize(cell + 1, 0);
        }
        let (mut tet, known) = (self.tets[cell], self.triangles[cell]);
        if known == 0 {
            tet = [a, b, c, NONE];
        } else if tet[3] == NONE {
            tet[3] = corners.iter().copied().find(|node| !tet.contains(node)).unwrap_or(NONE);
        }
        let absent =
            (0..4).fold(0, |bits, nth| bits | u8::from(!corners.contains(&tet[nth])) << nth);
        let fits = absent.is_power_of_two() && known & absent == 0;
        if fits {
            (self.tets[cell], self.triangles[cell]) = (tet, known | absent);
        }
        Ok(fits)
    }

    /// Adds the cells to a mesh that has its points. The file calls the first cell and the first node `first`.
    /// `zone_of` is asked for each cell in turn, counted from 0.
    pub fn add_cells(
        self,
        raw_mesh: &mut RawMesh,
        first: u64,
        zone_of: &mut dyn FnMut(usize) -> u32,
    ) -> Result<()> {
        let Self { count, mut tets, triangles, others, mut sides, reach: [cells, nodes], .. } =
            self;
        let refusal = |problem: String| Err(Error::Input(problem));
        if nodes > raw_mesh.points.len() {
            let node = nodes as u64 - 1 + first;
            return refusal(format!("a face has node {node}, of only {}", raw_mesh.points.len()));
        }
        if cells > count {
            let cell = cells as u64 - 1 + first;
            return refusal(format!("a face has cell {cell}, but there are only {count} faces"));
        }
        sides.sort_unstable();
        let (mut faces, mut sides, mut kept) = (Vec::new(), sides.into_iter().peekable(), 0);
        raw_mesh.label_prefix = "cell";
        for (cell, label) in (0..cells).zip(first..) {
            faces.clear();
            let known = triangles.get(cell).copied().unwrap_or(0);
            faces.extend((0..4).rev().filter(|absent| known >> absent & 1 == 1).map(|absent| {
                Face::new((0..4).filter(|&nth| nth != absent).map(|nth| tets[cell][nth]), 3)
            }));
            while let Some(side) = sides.next_if(|side| side >> u32::BITS == cell as u64) {
                faces.push(others[side as u32 as usize]);
            }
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
            let before = if shape == Shape::Tet { kept } else { raw_mesh.cells.of(shape).len() };
            raw_mesh.zones.set_from(shape, before, zone_of(cell));
            if let (Shape::Tet, [a, b, c, d, ..]) = (shape, corners) {
                // The finished tets take the places of those that have been read.
                tets.resize(tets.len().max(kept + 1), [NONE; 4]);
                (tets[kept], kept) = ([a, b, c, d], kept + 1);
            } else {
                raw_mesh.cells[shape].extend(&corners[..shape.corners()]);
            }
            raw_mesh.labels[shape as usize].push(label);
        }
        tets.truncate(kept);
        tets.shrink_to_fit();
        raw_mesh.cells[Shape::Tet] = tets.into_flattened();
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
