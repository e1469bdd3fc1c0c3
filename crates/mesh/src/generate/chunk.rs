//! The nodes of a generator that lie in one box of indices, with the cells that touch them.

use std::ops::Range;

use foldhash::HashMap;
use haloflux_core::Result;
use haloflux_io::mesh::Corners;

use super::block::{CENTRE, MeshPlan, NodeIndex, STEPS, split};
use crate::raw_mesh::RawMesh;
use crate::{Face, Mesh, Shape};

pub(super) type IndexBox = [Range<usize>; 3];

#[derive(Default)]
pub(super) struct Chunk {
    /// Its own nodes come first, in order of their ids.
    pub mesh: RawMesh,
    pub owned: usize,
    pub ids: Vec<u64>,
    /// For each shape, the id of each cell that is its own.
    pub cell_ids: [Vec<Option<u64>>; Shape::ALL.len()],
    /// A bit for each side that each node is on.
    sides: Vec<u32>,
}

/// With the first axis fastest.
fn indices(ranges: &IndexBox) -> impl Iterator<Item = NodeIndex> {
    let [along, across, layers] = ranges;
    layers
        .clone()
        .flat_map(move |k| across.clone().flat_map(move |j| along.clone().map(move |i| [i, j, k])))
}

impl Chunk {
    /// A quad or a hex is its own if its first corner is.
    pub fn new(plan: &MeshPlan, own: &IndexBox) -> Self {
        let (block, mut chunk) = (&plan.block, Self::default());
        let mut nodes =
            Vec::from_iter(indices(own).filter_map(|index| Some((plan.node_id(index)?, index))));
        nodes.sort_unstable();
        let mut places =
            HashMap::from_iter(nodes.into_iter().map(|(id, index)| {
                (id, chunk.add(id, (block.point)(index), block.sides_at(index)))
            }));

        let mut near = [0, 1, 2].map(|axis| {
            own[axis].start.saturating_sub(1)..own[axis].end.min(block.cells[axis].max(1))
        });
        if block.is_closed && own[0].start == 0 && own[0].end < block.cells[0] {
            near[0] = block.cells[0] - 1..block.cells[0] + own[0].end;
        }
        let mut blocks = Vec::from_iter(
            indices(&near)
                .map(|first| block.wrapped(first))
                .filter_map(|first| Some((plan.block_at(first)?.1, first))),
        );
        blocks.sort_unstable();
        let is_own = |first: &NodeIndex| (0..3).all(|axis| own[axis].contains(&first[axis]));
        let shape_at = |first: NodeIndex| plan.block_at(first).map_or(Shape::Line, |own| own.0);
        let centre_id = |number: u64| block.nodes().iter().product::<usize>() as u64 + number;
        for &(number, _) in
            blocks.iter().filter(|(_, first)| shape_at(*first) == Shape::Pyramid && is_own(first))
        {
            places.insert(centre_id(number), chunk.add(centre_id(number), [0.0; 3], 0));
        }
        chunk.owned = chunk.ids.len();

        for (number, first) in blocks {
            let (shape, mut corners) = (shape_at(first), [0; 9]);
            for (corner, step) in corners.iter_mut().zip(STEPS).take(1 << block.dimensions()) {
                let index = block.wrapped([0, 1, 2].map(|axis| first[axis] + step[axis]));
                let id = plan.node_id(index).expect("a cell has its corners");
                *corner = *places
                    .entry(id)
                    .or_insert_with(|| chunk.add(id, (block.point)(index), block.sides_at(index)));
            }
            if shape == Shape::Pyramid {
                corners[CENTRE] = *places
                    .entry(centre_id(number))
                    .or_insert_with(|| chunk.add(centre_id(number), [0.0; 3], 0));
                chunk.mesh.points[corners[CENTRE] as usize] =
                    Corners(u8::MAX).mean(|nth| chunk.mesh.points[corners[nth] as usize]);
            }
            for (cell, id) in split(shape).iter().zip(number * split(shape).len() as u64..) {
                chunk.mesh.cells[shape].extend(cell.iter().map(|&nth| corners[nth]));
                chunk.cell_ids[shape as usize].push(is_own(&first).then_some(id));
            }
        }
        chunk
    }

    fn add(&mut self, id: u64, point: [f64; 3], sides: u32) -> u32 {
        self.ids.push(id);
        self.mesh.points.push(point);
        self.sides.push(sides);
        self.ids.len() as u32 - 1
    }

    /// The shape, the id and the corners of each cell that is its own.
    pub fn own_cells(&self) -> impl Iterator<Item = (Shape, u64, &[u32])> {
        self.mesh
            .cells
            .iter()
            .zip(self.cell_ids.iter().flatten())
            .filter_map(|((shape, cell), id)| Some((shape, (*id)?, cell)))
    }

    /// The boundary faces of its own cells. `patch_of` gives the patch of a side.
    pub fn faces(&self, patch_of: &dyn Fn(usize) -> u32) -> Vec<Face> {
        let mut faces = Vec::new();
        for (shape, _, cell) in
            self.own_cells().filter(|own| own.2.iter().any(|&node| self.sides[node as usize] != 0))
        {
            for nodes in shape.faces().iter().map(|face| face.iter().map(|&corner| cell[corner])) {
                let shared =
                    nodes.clone().fold(u32::MAX, |all, node| all & self.sides[node as usize]);
                faces.extend(
                    (shared != 0).then(|| Face::new(nodes, patch_of(shared.ilog2() as usize))),
                );
            }
        }
        faces
    }
}

impl MeshPlan {
    /// The whole mesh, before any split.
    pub fn mesh(&self) -> Result<Mesh> {
        let chunk = Chunk::new(self, &self.block.nodes().map(|count| 0..count));
        let marks = chunk.faces(&|side| self.patch_of(side));
        RawMesh {
            marks,
            names: self.patches().into_iter().flat_map(|patch| patch.names).collect(),
            ..chunk.mesh
        }
        .finish()
    }
}
