//! Any cells, split into triangles or tets on the same nodes.

use crate::{Cells, Face, Mesh, Shape};

/// A polygon's triangles round its least node, so that both of its cells split it alike.
fn fan(nodes: &[u32]) -> impl Iterator<Item = [u32; 3]> + use<'_> {
    let least = (0..nodes.len()).min_by_key(|&nth| nodes[nth]).unwrap_or_default();
    (1..nodes.len() - 1).map(move |nth| [0, nth, nth + 1].map(|n| nodes[(least + n) % nodes.len()]))
}

/// Joins a cell's least node to the triangles of the faces that lack it.
fn split(shape: Shape, cell: &[u32], corners: &mut Vec<u32>) {
    if shape.dimensions() == 2 {
        return corners.extend(fan(cell).flatten());
    }
    let apex = cell.iter().copied().min().unwrap_or_default();
    for face in shape.faces() {
        let nodes: [u32; 4] = std::array::from_fn(|nth| cell[face[nth % face.len()]]);
        if !nodes.contains(&apex) {
            fan(&nodes[..face.len()]).for_each(|[a, b, c]| corners.extend([apex, a, b, c]));
        }
    }
}

impl Mesh {
    /// The mesh in triangles or tets alone. It has a [`fault`](Self::fault) if a cell is so far from
    /// convex that a piece of it is flat or inside out.
    pub fn into_simplices(mut self) -> Self {
        let simplex = Shape::simplex(self.dimensions);
        let mut cells = Cells::default();
        cells[simplex] = std::mem::take(&mut self.cells[simplex]);
        for (shape, cell) in self.cells.iter() {
            let first = cells[simplex].len();
            split(shape, cell, &mut cells[simplex]);
            let is_sound = |piece: &[u32]| simplex.volume(|n| self.points[piece[n] as usize]) > 0.0;
            if !cells[simplex][first..].chunks(simplex.corners()).all(is_sound) {
                let [x, y, z] = self.points[cell[0] as usize].map(|coordinate| coordinate as f32);
                self.fault.get_or_insert(format!(
                    "one of the {} at ({x}, {y}, {z}) is too warped to be split into {}",
                    shape.plural(),
                    simplex.plural()
                ));
            }
        }
        if self.dimensions == 3 {
            let mut faces = Vec::with_capacity(self.faces.len());
            for face in &self.faces {
                faces.extend(fan(face.corners()).map(|nodes| Face::new(nodes, face.patch)));
            }
            self.faces = faces;
        }
        Self { cells, ..self }
    }
}
