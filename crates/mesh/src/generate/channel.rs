//! A cylinder in a channel: a ring of cells round it, and a block on either side.

use std::f64::consts::FRAC_PI_2;

use haloflux_core::{Error, Result};
use haloflux_input::values::positive;
use serde::Deserialize;

use super::block::{Irregular, NodeIndex};
use super::{Generator, MeshPlan, StructuredBlock, require_cells, stretched};
use crate::{CellShape, Shape, Size};

/// The outermost cells of the ring over those on the cylinder, for each radius of its size.
const RADIAL_STRETCH: f64 = 2.0;
/// The cells at the ends of the channel over those at the ring, for each height of their distance.
const STREAMWISE_STRETCH: f64 = 1.0;

/// A circular cylinder across a channel that starts at the origin. Its boundaries are `inlet`,
/// `outlet`, `walls` and `cylinder`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ChannelMesh {
    /// Cells round the cylinder, taken up to a multiple of four, and from it to the walls. A third
    /// count draws the mesh out along z.
    pub cells: Vec<usize>,
    /// The channel's length, its height, and in 3D its depth.
    pub size: Vec<f64>,
    /// The x and y of the cylinder's axis.
    #[serde(alias = "centre")]
    pub center: [f64; 2],
    /// The cylinder's radius.
    pub radius: f64,
}

impl ChannelMesh {
    /// The channel of Schäfer and Turek (1996), in two dimensions or three.
    pub fn new(cells: &[usize]) -> Self {
        let (size, x) =
            if cells.len() == 3 { (vec![2.5, 0.41, 0.41], 0.5) } else { (vec![2.2, 0.41], 0.2) };
        Self { cells: cells.into(), size, center: [x, 0.2], radius: 0.05 }
    }
}

impl Generator for ChannelMesh {
    fn cells(&self) -> &[usize] {
        &self.cells
    }

    fn layout(&self, cells: &[usize], shape: CellShape) -> Result<MeshPlan> {
        require_cells(cells, 8)?;
        positive("radius", self.radius)?;
        if self.size.len() != cells.len() {
            return Err(Error::setting("size", "it needs a length for each of `cells`"));
        }
        self.size.iter().try_for_each(|&length| positive("size", length).map(drop))?;
        let ([x, y], length, height) = (self.center, self.size[0], self.size[1]);
        if ![x, y, length - x, height - y].iter().all(|&gap| gap > self.radius) {
            return Err(Error::setting("center", "the cylinder must lie inside the channel"));
        }
        let is_split = match shape {
            CellShape::Quads | CellShape::Hexes => false,
            CellShape::Triangles | CellShape::Tets => true,
            _ => {
                let problem = "its `mesh.shape` is triangles, quads, tets or hexes";
                return Err(Error::setting("cells", problem));
            }
        };
        let side = cells[0].div_ceil(4);
        // The ring takes in a stretch of channel that is too short for a block of its own.
        let gaps = [x, length - x].map(|room| room - height / 2.0);
        let gaps = gaps.map(|gap| if gap < height / 8.0 { 0.0 } else { gap });
        let columns = gaps.map(|gap| side as f64 * libm::log1p(STREAMWISE_STRETCH * gap / height));
        let layout = ChannelLayout {
            config: self.clone(),
            side,
            rings: cells[1],
            layers: cells.get(2).copied().unwrap_or(0),
            gaps,
            columns: columns.map(|columns| (columns / STREAMWISE_STRETCH).ceil() as usize),
        };
        Ok(layout.plan(is_split))
    }
}

/// As one block, whose first axis runs round the cylinder. Beyond the last ring, the second goes on to the inlet and the outlet.
#[derive(Clone)]
struct ChannelLayout {
    config: ChannelMesh,
    /// Cells along each side of the rectangle that the ring fills.
    side: usize,
    rings: usize,
    /// Zero in 2D.
    layers: usize,
    /// The lengths of the blocks before and behind the ring, and their cells.
    gaps: [f64; 2],
    columns: [usize; 2],
}

/// The place of the `nth` of so many steps, when they are numbered from the middle outwards. The two halves of
/// the mesh are then split into mirror images, which lift is sensitive to.
fn from_middle(nth: usize, steps: usize) -> usize {
    (2 * nth).abs_diff(steps) - usize::from(2 * nth < steps)
}

impl ChannelLayout {
    /// The node so far round a ring, clockwise from the low corner on the inlet's side.
    fn on_ring(&self, ring: usize, round: usize) -> [f64; 2] {
        let ChannelMesh { center, radius, ref size, .. } = self.config;
        let [left, right] = [self.gaps[0], size[0] - self.gaps[1]];
        let corners = [[left, 0.0], [left, size[1]], [right, size[1]], [right, 0.0]];
        let [from, to] = [0, 1].map(|step| corners[(round / self.side + step) % 4]);
        let along = (round % self.side) as f64 / self.side as f64;
        let (sine, cosine) = libm::sincos(FRAC_PI_2 * (2.5 - round as f64 / self.side as f64));
        let ratio = RADIAL_STRETCH * size[1] / (2.0 * radius);
        let share = stretched(ring as f64 / self.rings as f64, ratio);
        [0, 1].map(|axis| {
            let outer = from[axis] + along * (to[axis] - from[axis]);
            outer + (1.0 - share) * (center[axis] + radius * [cosine, sine][axis] - outer)
        })
    }

    fn point(&self, [round, ring, layer]: NodeIndex) -> [f64; 3] {
        let ([x, y], size) = (self.on_ring(ring.min(self.rings), round), &self.config.size);
        let z = size.get(2).map_or(0.0, |depth| depth * (layer as f64 / self.layers as f64));
        let (end, column) = (round / (2 * self.side), ring.saturating_sub(self.rings));
        let (gap, share) = (self.gaps[end], column as f64 / self.columns[end] as f64);
        let left = gap * (1.0 - stretched(share, 1.0 + STREAMWISE_STRETCH * gap / size[1]));
        [if column == 0 { x } else { [left, size[0] - left][end] }, y, z]
    }

    /// The nodes and the quads in the plane of x and y.
    fn section(&self) -> [usize; 2] {
        let (side, columns) = (self.side, self.columns[0] + self.columns[1]);
        [4 * side * (self.rings + 1) + columns * (side + 1), side * (4 * self.rings + columns)]
    }

    /// Of a node, and of the cell whose first corner it is.
    fn ids(&self, [round, ring, layer]: NodeIndex) -> [Option<u64>; 2] {
        let (side, rings, [nodes, quads]) = (self.side, self.rings, self.section());
        let (end, row) = (round / (2 * side), round % (2 * side));
        let beyond = |column: usize, length: usize| {
            (column < self.columns[end] && row < length)
                .then(|| (end * self.columns[0] + column) * length)
        };
        let node = match ring.checked_sub(rings + 1) {
            Some(column) => beyond(column, side + 1)
                .map(|first| 4 * side * (rings + 1) + first + from_middle(row, side)),
            // From the front of the cylinder, on both sides in turn.
            None if round <= side => Some(4 * side * ring + from_middle(round, side)),
            None if 2 * round <= 5 * side => Some(4 * side * ring + 2 * round - side - 1),
            None => Some(4 * side * ring + 9 * side - 2 * round),
        };
        let quad = match ring.checked_sub(rings) {
            Some(column) => beyond(column, side).map(|first| 4 * side * rings + first + row),
            None => Some(4 * side * ring + round),
        };
        [
            node.map(|node| node + nodes * from_middle(layer, self.layers)),
            quad.map(|quad| quad + quads * layer),
        ]
        .map(|id| Some(id? as u64))
    }

    fn plan(self, is_split: bool) -> MeshPlan {
        let Self { side, rings, layers, columns, .. } = self;
        let (cells, own) = ([4 * side, rings + columns[0].max(columns[1]), layers], self.clone());
        let mut block = StructuredBlock::new(&cells, move |index| own.point(index));
        // Each is a name, and its first and last quarter turn and ring.
        let last = columns.map(|columns| rings + columns);
        let mut sides = vec![
            ("inlet", [0, 1], [last[0]; 2]),
            ("outlet", [2, 3], [last[1]; 2]),
            ("walls", [1, 2], [rings; 2]),
            ("walls", [3, 4], [rings; 2]),
        ];
        sides.extend(
            (0..4)
                .filter(|turn| columns[turn / 2] > 0)
                .map(|turn| ("walls", [turn; 2], [rings, last[turn / 2]])),
        );
        let drawn = |(name, turns, rings): (_, [usize; 2], [usize; 2]), layers: [usize; 2]| {
            (name, [0, 1].map(|end| [turns[end] * side, rings[end], layers[end]]))
        };
        block.sides.extend(sides.into_iter().map(|own| drawn(own, [0, layers])));
        for (turns, rings) in
            [([0, 4], [0, rings]), ([0, 1], [rings, last[0]]), ([2, 3], [rings, last[1]])]
        {
            let ends = [0, layers].map(|layer| drawn(("walls", turns, rings), [layer; 2]));
            block.sides.extend(ends.into_iter().filter(|_| layers > 0 && rings[0] < rings[1]));
        }
        block.sides.push(drawn(("cylinder", [0, 4], [0; 2]), [0, layers]));
        block.is_closed = true;

        let ([nodes, quads], edges) = (self.section(), 8 * side + 2 * (columns[0] + columns[1]));
        let (dimensions, shape, shapes, boundary_faces) = match layers {
            0 => (2, Shape::Quad, CellShape::Quads, edges),
            _ => (3, Shape::Hex, CellShape::Hexes, edges * layers + 2 * quads),
        };
        let mut size = Size {
            dimensions,
            nodes: nodes * (layers + 1),
            cells: Default::default(),
            boundary_faces,
        };
        size.cells[shape as usize] = quads * layers.max(1);
        let mut plan = block.of_shape(shapes);
        (plan.irregular, plan.is_split) =
            (Some(Irregular { size, ids: Box::new(move |index| self.ids(index)) }), is_split);
        plan
    }
}
