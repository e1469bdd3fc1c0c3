//! A structured block, split into cells of any shape.

use haloflux_core::Result;
use haloflux_io::mesh::Corners;

use crate::metadata::{MeshMetadata, Patch};
use crate::raw_mesh::RawMesh;
use crate::{CellShape, Face, Mesh, Shape, Size};

type NodeIndex = [usize; 3];

/// A boundary's name, and the least and the greatest index of its nodes.
type NamedSide = (&'static str, [NodeIndex; 2]);

pub(crate) struct StructuredBlock {
    /// Zero along the third axis in 2D.
    cells: NodeIndex,
    /// Whether the first axis closes on itself.
    pub is_closed: bool,
    sides: Vec<NamedSide>,
    point: Box<dyn Fn(NodeIndex) -> [f64; 3]>,
}

/// The corners of a hex, as steps along the axes.
const STEPS: [NodeIndex; 8] =
    [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]];

/// Stands for the node at the centre of a hex.
const CENTRE: usize = 8;

/// The cells that fill a quad or a hex, by its corners. They meet their neighbours face to face.
fn split(shape: Shape) -> &'static [&'static [usize]] {
    match shape {
        Shape::Line => &[],
        Shape::Triangle => &[&[0, 1, 2], &[0, 2, 3]],
        Shape::Quad => &[&[0, 1, 2, 3]],
        Shape::Tet => &[
            &[0, 1, 2, 6],
            &[0, 2, 3, 6],
            &[0, 3, 7, 6],
            &[0, 7, 4, 6],
            &[0, 4, 5, 6],
            &[0, 5, 1, 6],
        ],
        Shape::Pyramid => &[
            &[0, 1, 2, 3, CENTRE],
            &[7, 6, 5, 4, CENTRE],
            &[4, 5, 1, 0, CENTRE],
            &[5, 6, 2, 1, CENTRE],
            &[6, 7, 3, 2, CENTRE],
            &[7, 4, 0, 3, CENTRE],
        ],
        Shape::Prism => &[&[0, 1, 2, 4, 5, 6], &[0, 2, 3, 4, 6, 7]],
        Shape::Hex => &[&[0, 1, 2, 3, 4, 5, 6, 7]],
    }
}

impl StructuredBlock {
    pub fn new(cells: &[usize], point: impl Fn(NodeIndex) -> [f64; 3] + 'static) -> Self {
        let cells = std::array::from_fn(|axis| cells.get(axis).copied().unwrap_or(0));
        Self { cells, is_closed: false, sides: Vec::new(), point: Box::new(point) }
    }

    /// A plane mesh. With a third count it is drawn out along y, so that z is up.
    pub fn plane(
        cells: &[usize],
        span: f64,
        at: impl Fn([usize; 2]) -> [f64; 2] + 'static,
    ) -> Self {
        let layers = cells.get(2).copied();
        let block = Self::new(cells, move |[i, j, k]| match (at([i, j]), layers) {
            ([x, y], None) => [x, y, 0.0],
            ([x, z], Some(layers)) => [x, span * (k as f64 / layers as f64), z],
        });
        block.with_ends(2, ["y_min", "y_max"])
    }

    /// Names both ends of an axis, if the block has that axis.
    pub fn with_ends(mut self, axis: usize, names: [&'static str; 2]) -> Self {
        for (name, at) in names.into_iter().zip([0, self.cells[axis]]) {
            let (mut low, mut high) = ([0; 3], self.cells);
            (low[axis], high[axis]) = (at, at);
            self.sides.extend((self.cells[axis] > 0).then_some((name, [low, high])));
        }
        self
    }

    /// Gives another name to the start of a side, up to this index along the first axis.
    pub fn with_start(mut self, side: &str, name: &'static str, end: usize) -> Self {
        let mut starts = Vec::new();
        for (_, [low, high]) in self.sides.iter_mut().filter(|own| own.0 == side) {
            starts.push((name, [*low, [end, high[1], high[2]]]));
            low[0] = end;
        }
        self.sides.extend(starts);
        self
    }

    fn dimensions(&self) -> usize {
        if self.cells[2] == 0 { 2 } else { 3 }
    }

    fn nodes(&self) -> NodeIndex {
        [self.cells[0] + usize::from(!self.is_closed), self.cells[1] + 1, self.cells[2] + 1]
    }

    /// What is known without making it.
    pub fn metadata(&self, shapes: CellShape) -> MeshMetadata {
        let ([along, across, _], layers) = (self.cells, self.cells[2].max(1));
        let mut size = Size {
            dimensions: self.dimensions(),
            nodes: self.nodes().iter().product(),
            cells: Default::default(),
            boundary_faces: 0,
        };
        let cycle = shapes.cycle(size.dimensions);
        for (nth, &shape) in cycle.iter().enumerate() {
            let blocks = along.saturating_sub(nth).div_ceil(cycle.len()) * across * layers;
            size.cells[shape as usize] += blocks * split(shape).len();
            size.nodes += if shape == Shape::Pyramid { blocks } else { 0 };
        }
        let faces = |(_, [low, high]): &NamedSide| -> usize {
            (0..3).map(|axis| (high[axis] - low[axis]).max(1)).product()
        };
        let per_face = if cycle == [Shape::Tet] { 2 } else { 1 };
        size.boundary_faces = per_face * self.sides.iter().map(faces).sum::<usize>();
        let patches = self.sides.iter().map(|side| Patch::new([side.0.into()])).collect();
        MeshMetadata::generated(size, patches)
    }

    pub fn mesh(&self, shapes: CellShape) -> Result<Mesh> {
        let (nodes, cycle) = (self.nodes(), shapes.cycle(self.dimensions()));
        let names = self.sides.iter().map(|side| side.0.into()).collect();
        let points = indices(nodes).map(&self.point).collect();
        let mut raw_mesh = RawMesh { points, names, ..RawMesh::default() };
        for first in indices(self.cells.map(|cells| cells.max(1))) {
            // The nodes, and a bit for each side that they are on.
            let (mut corners, mut sides) = ([0; 9], [0; 9]);
            for (nth, step) in STEPS.iter().enumerate().take(1 << self.dimensions()) {
                let [i, j, k] = std::array::from_fn(|axis| first[axis] + step[axis]);
                corners[nth] = (i % nodes[0] + nodes[0] * (j + nodes[1] * k)) as u32;
                sides[nth] = self.sides_at([i, j, k]);
            }
            let shape = cycle[first[0] % cycle.len()];
            if shape == Shape::Pyramid {
                corners[CENTRE] = raw_mesh.points.len() as u32;
                let centre = Corners(u8::MAX).mean(|nth| raw_mesh.points[corners[nth] as usize]);
                raw_mesh.points.push(centre);
            }
            for cell in split(shape) {
                raw_mesh.cells[shape].extend(cell.iter().map(|&nth| corners[nth]));
                for face in shape.faces().iter().take_while(|_| sides != [0; 9]) {
                    let shared = face.iter().fold(u32::MAX, |all, &nth| all & sides[cell[nth]]);
                    let nodes = face.iter().map(|&nth| corners[cell[nth]]);
                    raw_mesh.marks.extend((shared != 0).then(|| Face::new(nodes, shared.ilog2())));
                }
            }
        }
        raw_mesh.finish()
    }

    fn sides_at(&self, index: NodeIndex) -> u32 {
        let holds =
            |(_, [low, high]): &NamedSide| (0..3).all(|a| (low[a]..=high[a]).contains(&index[a]));
        self.sides.iter().enumerate().map(|(nth, side)| u32::from(holds(side)) << nth).sum()
    }
}

fn indices([along, across, layers]: NodeIndex) -> impl Iterator<Item = NodeIndex> {
    (0..layers).flat_map(move |k| (0..across).flat_map(move |j| (0..along).map(move |i| [i, j, k])))
}
