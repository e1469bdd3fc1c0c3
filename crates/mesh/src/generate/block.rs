//! A structured block, split into cells of any shape.

use crate::metadata::Patch;
use crate::{CellShape, Shape, Size};

pub(super) type NodeIndex = [usize; 3];

/// A boundary's name, and the least and the greatest index of its nodes.
pub(super) type NamedSide = (&'static str, [NodeIndex; 2]);

pub(super) struct StructuredBlock {
    /// Zero along the third axis in 2D.
    pub cells: NodeIndex,
    /// Whether the first axis closes on itself.
    pub is_closed: bool,
    /// Sides of one name follow one another.
    pub sides: Vec<NamedSide>,
    pub point: Box<dyn Fn(NodeIndex) -> [f64; 3]>,
}

/// The corners of a hex, as steps along the axes.
pub(super) const STEPS: [NodeIndex; 8] =
    [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]];

/// Stands for the node at the centre of a hex.
pub(super) const CENTRE: usize = 8;

/// The cells that fill a quad or a hex, by its corners. They meet their neighbours face to face.
pub(super) fn split(shape: Shape) -> &'static [&'static [usize]] {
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

    pub fn dimensions(&self) -> usize {
        if self.cells[2] == 0 { 2 } else { 3 }
    }

    pub fn nodes(&self) -> NodeIndex {
        [self.cells[0] + usize::from(!self.is_closed), self.cells[1] + 1, self.cells[2] + 1]
    }

    pub fn of_shape(self, shapes: CellShape) -> MeshPlan {
        MeshPlan {
            cycle: shapes.cycle(self.dimensions()),
            block: self,
            irregular: None,
            is_split: false,
        }
    }

    /// A bit for each side that a node is on.
    pub fn sides_at(&self, [i, j, k]: NodeIndex) -> u32 {
        let is_in = |index: NodeIndex, [low, high]: &[NodeIndex; 2]| {
            (0..3).all(|axis| (low[axis]..=high[axis]).contains(&index[axis]))
        };
        let holds = |(_, ends): &NamedSide| {
            is_in([i, j, k], ends) || self.is_closed && is_in([i + self.cells[0], j, k], ends)
        };
        self.sides.iter().enumerate().map(|(nth, side)| u32::from(holds(side)) << nth).sum()
    }

    /// Takes an index past the end of a closed axis round to its start.
    pub fn wrapped(&self, [i, j, k]: NodeIndex) -> NodeIndex {
        [i % self.nodes()[0], j, k]
    }
}

/// A mesh that is not made yet.
pub(crate) struct MeshPlan {
    pub(super) block: StructuredBlock,
    /// The shapes that take turns along the first axis.
    cycle: &'static [Shape],
    pub(super) irregular: Option<Irregular>,
    /// Whether its cells are then to be split into triangles or tets.
    pub is_split: bool,
}

/// For a block of quads or hexes that has gaps, and an order of its own.
pub(super) struct Irregular {
    pub size: Size,
    /// The ids of a node, and of the cell whose first corner it is. They are `None` in a gap.
    pub ids: Box<dyn Fn(NodeIndex) -> [Option<u64>; 2]>,
}

impl MeshPlan {
    /// Before any split.
    pub fn size(&self) -> Size {
        let (block, [along, across, layers]) = (&self.block, self.block.cells);
        let mut size = Size {
            dimensions: block.dimensions(),
            nodes: block.nodes().iter().product(),
            cells: Default::default(),
            boundary_faces: 0,
        };
        for (nth, &shape) in self.cycle.iter().enumerate() {
            let blocks =
                along.saturating_sub(nth).div_ceil(self.cycle.len()) * across * layers.max(1);
            size.cells[shape as usize] += blocks * split(shape).len();
            size.nodes += if shape == Shape::Pyramid { blocks } else { 0 };
        }
        let faces = |(_, [low, high]): &NamedSide| -> usize {
            (0..3).map(|axis| (high[axis] - low[axis]).max(1)).product()
        };
        let per_face = if self.cycle == [Shape::Tet] { 2 } else { 1 };
        size.boundary_faces = per_face * block.sides.iter().map(faces).sum::<usize>();
        self.irregular.as_ref().map_or(size, |irregular| irregular.size)
    }

    /// A patch for each name of its sides.
    pub fn patches(&self) -> Vec<Patch> {
        self.block
            .sides
            .chunk_by(|one, other| one.0 == other.0)
            .map(|alike| Patch::new([alike[0].0.into()]))
            .collect()
    }

    /// The place of a side's name among the [`patches`](Self::patches).
    pub(super) fn patch_of(&self, side: usize) -> u32 {
        self.block.sides[..=side].chunk_by(|one, other| one.0 == other.0).count() as u32 - 1
    }

    pub(super) fn node_id(&self, index: NodeIndex) -> Option<u64> {
        let ([i, j, k], [along, across, _]) = (index, self.block.nodes());
        self.irregular.as_ref().map_or(Some((i + along * (j + across * k)) as u64), |irregular| {
            (irregular.ids)(index)[0]
        })
    }

    /// The shape that fills the quad or hex with this first corner, and its place among those that this shape fills.
    pub(super) fn block_at(&self, first: NodeIndex) -> Option<(Shape, u64)> {
        let ([i, j, k], [along, across, _], turns) = (first, self.block.cells, self.cycle.len());
        let regular = i / turns + (along - i % turns).div_ceil(turns) * (j + across * k);
        let id = self
            .irregular
            .as_ref()
            .map_or(Some(regular as u64), |irregular| (irregular.ids)(first)[1])?;
        Some((self.cycle[i % turns], id))
    }
}
