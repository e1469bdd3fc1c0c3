//! A cylinder in a channel: a ring of cells round it, and a block on either side.

use std::f64::consts::FRAC_PI_2;

use haloflux_core::sorting::sort_by_key;
use haloflux_core::{Error, Result};
use haloflux_input::values::positive;
use serde::Deserialize;

use super::{Generator, MeshPlan, require_cells, stretched};
use crate::metadata::{MeshMetadata, Patch};
use crate::raw_mesh::RawMesh;
use crate::{CellShape, Face, Mesh, Shape, Size};

const NAMES: [&str; 4] = ["inlet", "outlet", "walls", "cylinder"];
const INLET: u32 = 0;
const OUTLET: u32 = 1;
const WALLS: u32 = 2;
const CYLINDER: u32 = 3;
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

    fn layout(&self, cells: &[usize], shape: CellShape) -> Result<Box<dyn MeshPlan>> {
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
        Ok(Box::new(ChannelLayout {
            config: self.clone(),
            side,
            rings: cells[1],
            layers: cells.get(2).copied().unwrap_or(0),
            gaps,
            columns: columns.map(|columns| (columns / STREAMWISE_STRETCH).ceil() as usize),
            is_split,
        }))
    }
}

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
    is_split: bool,
}

/// The mesh in the plane of x and y.
#[derive(Default)]
struct PlaneMesh {
    points: Vec<[f64; 2]>,
    quads: Vec<[u32; 4]>,
    /// With the place of its name.
    edges: Vec<([u32; 2], u32)>,
}

impl PlaneMesh {
    /// Adds a line of nodes. They are numbered from the height of the cylinder's axis outwards, so
    /// that the two halves are split into mirror images, which lift is sensitive to.
    fn add_line(&mut self, points: &[[f64; 2]], rank: impl Fn(usize) -> usize) -> Vec<u32> {
        let mut order = Vec::from_iter(0..points.len());
        sort_by_key(&mut order, |&nth| rank(nth));
        let mut nodes = vec![0; points.len()];
        for nth in order {
            nodes[nth] = self.points.len() as u32;
            self.points.push(points[nth]);
        }
        nodes
    }

    fn join(&mut self, one: &[u32], other: &[u32]) {
        let pairs = one.windows(2).zip(other.windows(2));
        self.quads.extend(pairs.map(|(one, other)| [one[0], one[1], other[1], other[0]]));
    }

    fn name(&mut self, line: &[u32], name: u32) {
        self.edges.extend(line.windows(2).map(|ends| ([ends[0], ends[1]], name)));
    }
}

impl ChannelLayout {
    /// The node so far round a ring, clockwise from the low corner on the inlet's side.
    fn point(&self, ring: usize, round: usize) -> [f64; 2] {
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

    fn section(&self) -> PlaneMesh {
        let (mut section, side, mut last) = (PlaneMesh::default(), self.side, Vec::new());
        for ring in 0..=self.rings {
            let points = Vec::from_iter((0..4 * side).map(|round| self.point(ring, round)));
            let from_front = |round: usize| (2 * round).abs_diff(side).min(9 * side - 2 * round);
            let mut line = section.add_line(&points, from_front);
            line.push(line[0]);
            match ring {
                0 => section.name(&line, CYLINDER),
                _ => section.join(&last, &line),
            }
            last = line;
        }
        [1, 3].into_iter().for_each(|nth| section.name(&last[nth * side..][..=side], WALLS));
        for (end, name) in [INLET, OUTLET].into_iter().enumerate() {
            let (gap, size) = (self.gaps[end], &self.config.size);
            let mut line = last[2 * end * side..][..=side].to_vec();
            for column in 1..=self.columns[end] {
                let share = column as f64 / self.columns[end] as f64;
                let left = gap * (1.0 - stretched(share, 1.0 + STREAMWISE_STRETCH * gap / size[1]));
                let at =
                    |&node: &u32| [[left, size[0] - left][end], section.points[node as usize][1]];
                let points = Vec::from_iter(line.iter().map(at));
                let next = section.add_line(&points, |row| (2 * row).abs_diff(side));
                section.join(&line, &next);
                [0, side].into_iter().for_each(|row| section.name(&[line[row], next[row]], WALLS));
                line = next;
            }
            section.name(&line, name);
        }
        section
    }
}

impl MeshPlan for ChannelLayout {
    fn metadata(&self) -> MeshMetadata {
        let (side, columns) = (self.side, self.columns[0] + self.columns[1]);
        let (quads, edges) = (side * (4 * self.rings + columns), 8 * side + 2 * columns);
        let nodes = (4 * side * (self.rings + 1) + columns * (side + 1)) * (self.layers + 1);
        let (dimensions, shape, boundary_faces) = match self.layers {
            0 => (2, Shape::Quad, edges),
            layers => (3, Shape::Hex, edges * layers + 2 * quads),
        };
        let mut size = Size { dimensions, nodes, cells: Default::default(), boundary_faces };
        size.cells[shape as usize] = quads * self.layers.max(1);
        let size = if self.is_split { size.in_simplices() } else { size };
        let patches = NAMES.map(|name| Patch::new([name.into()])).into();
        MeshMetadata::generated(size, patches)
    }

    fn mesh(&self) -> Result<Mesh> {
        let PlaneMesh { points, quads, edges } = self.section();
        let mut raw_mesh = RawMesh { names: NAMES.map(String::from).into(), ..RawMesh::default() };
        let depth = self.config.size.get(2).copied().unwrap_or(0.0);
        let (count, layers) = (points.len() as u32, self.layers as u32);
        // Layers are numbered from the middle outwards too.
        let place = |layer: u32| (2 * layer).abs_diff(layers) - u32::from(2 * layer < layers);
        raw_mesh.points = vec![[0.0; 3]; points.len() * (self.layers + 1)];
        for layer in 0..=layers {
            let z = depth * (f64::from(layer) / f64::from(layers.max(1)));
            let own = &mut raw_mesh.points[(place(layer) * count) as usize..];
            own.iter_mut().zip(&points).for_each(|(point, &[x, y])| *point = [x, y, z]);
        }
        let on = |layer: u32, node: u32| place(layer) * count + node;
        if layers == 0 {
            raw_mesh.cells[Shape::Quad] = quads.concat();
            raw_mesh.marks.extend(edges.iter().map(|&(ends, name)| Face::new(ends, name)));
        }
        for low in 0..layers {
            let hex = |quad: &[u32; 4]| [low, low + 1].map(|layer| quad.map(|n| on(layer, n)));
            raw_mesh.cells[Shape::Hex].extend(quads.iter().flat_map(hex).flatten());
            raw_mesh.marks.extend(edges.iter().map(|&([a, b], name)| {
                Face::new([on(low, a), on(low, b), on(low + 1, b), on(low + 1, a)], name)
            }));
        }
        for end in [0, layers].into_iter().filter(|_| layers > 0) {
            let wall = |quad: &[u32; 4]| Face::new(quad.map(|node| on(end, node)), WALLS);
            raw_mesh.marks.extend(quads.iter().map(wall));
        }
        raw_mesh.finish().map(|mesh| if self.is_split { mesh.into_simplices() } else { mesh })
    }
}
