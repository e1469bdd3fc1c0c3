//! From a dual and its boundary conditions to the parts that kernels read.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::simd::{Four, LANES};
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};
use haloflux_mesh::{BoundaryFace, Dual, Edge};

use super::batching::NodeOrder;
use super::turning;
use crate::condition::Condition;
use crate::discretisation::Discretisation;
use crate::lanes::TINY;
use crate::part::{Beyond, BoundaryBatch, FaceLink, NodeBatch, PartBatches};
use crate::physics::StoredFace;
use crate::problem::Problem;
use crate::walls::Walls;

/// Martinelli's exponent, by which a volume's narrow faces share the dissipation of its broad ones.
const STRETCH_EXPONENT: f32 = 0.3;
/// The aspect ratio from which a volume counts as flat.
/// Inviscid flow has no steep layers, so only much flatter cells upset it.
const FLAT: [f64; 2] = [4.0, 100.0];

pub(super) struct LevelBuilder<'a> {
    problem: &'a Problem,
    scheme: &'a Discretisation,
    dual: &'a Dual,
    numbering: &'a NodeOrder,
    /// For JST, at each node and ghost: a power of its surface, negative on the boundary.
    girths: Vec<f64>,
    walls: &'a Walls,
}

impl<'a> LevelBuilder<'a> {
    /// Collective.
    pub fn new(
        comm: &dyn Comm,
        (problem, scheme): (&'a Problem, &'a Discretisation),
        (dual, numbering): (&'a Dual, &'a NodeOrder),
        walls: &'a Walls,
    ) -> Result<Self> {
        let girth = |node| {
            let is_mirror = |patch: usize| problem.conditions[patch] == Condition::Symmetry;
            let is_inside = dual.boundary_faces_of(node).iter().all(|face| is_mirror(face.patch));
            let girth = power(0.25 * surface(dual, node));
            if is_inside { girth } else { -girth }
        };
        let girths = match scheme.has_smoothness() {
            true => dual.with_ghosts(comm, (0..dual.owned()).map(girth).collect())?,
            false => Vec::new(),
        };
        Ok(Self { problem, scheme, dual, numbering, girths, walls })
    }

    /// What lies beyond its boundaries is still to be posed.
    pub fn part(&self, nth: usize) -> PartBatches {
        let batches = self.numbering.orders[nth].chunks(LANES);
        let links = batches.clone().map(|nodes| self.most_faces(nodes)).sum();
        let mut part = PartBatches { first: self.numbering.starts[nth], ..PartBatches::default() };
        part.links.reserve_exact(links);
        part.batches.reserve_exact(batches.len());
        if self.scheme.has_gradients() {
            part.gradient_weights = batches.clone().map(|nodes| self.weights(nodes)).collect();
        }
        for nodes in batches {
            let (links, boundary_faces) = (part.links.len(), part.boundary_faces.len());
            self.add_links(&mut part, nodes);
            self.add_boundary_faces(&mut part, nodes);
            turning::add_batch(self.problem, self.dual, &mut part, nodes);
            let each = |value: &dyn Fn(usize) -> f64| {
                Four(from_fn(|lane| nodes.get(lane).map_or(1.0, |&node| value(node))))
            };
            let section = |volume: f64| match self.dual.dimensions {
                2 => volume.sqrt(),
                _ => libm::cbrt(volume * volume),
            };
            part.batches.push(NodeBatch {
                links: links..part.links.len(),
                boundary_faces: boundary_faces..part.boundary_faces.len(),
                mobility: each(&|node| if self.sticks(node) { 0.0 } else { 1.0 }),
                scale: each(&|node| 3.0 / self.dual.edges(node).len().max(1) as f64),
                volume: Four(from_fn(|lane| {
                    nodes.get(lane).map_or(0.0, |&node| self.dual.volumes[node])
                })),
                section: each(&|node| section(self.dual.volumes[node].abs())),
            });
        }
        part
    }

    fn most_faces(&self, nodes: &[usize]) -> usize {
        nodes.iter().map(|&node| self.dual.edges(node).len()).max().unwrap_or_default()
    }

    /// In turbulent flow it slips a little, as the law of the wall says, but not round a sharp edge. That law also drags it along a moving wall.
    fn sticks(&self, node: usize) -> bool {
        let is_still = |patch: usize| {
            self.problem.conditions[patch].is_no_slip() && !self.problem.moves(patch)
        };
        let mut faces = self.dual.boundary_faces_of(node).iter();
        (self.scheme.turbulence.is_none() || self.walls.is_sharp[node])
            && faces.any(|face| is_still(face.patch))
    }

    fn add_links(&self, part: &mut PartBatches, nodes: &[usize]) {
        let idle = FaceLink { neighbours: part.slots(part.batches.len()), ..FaceLink::default() };
        let start = part.links.len();
        part.links.resize(start + self.most_faces(nodes), idle);
        for (lane, &node) in nodes.iter().enumerate() {
            for (link, edge) in part.links[start..].iter_mut().zip(self.dual.edges(node)) {
                link.neighbours.0[lane] = self.numbering.slots[edge.neighbour];
                link.stretch[lane] = self.stretch(node, edge) as f32;
                set_face(&mut link.face, lane, edge.normal);
            }
        }
    }

    /// A node on the boundary has neighbours on one side only, so its Laplacian would be a first
    /// difference. It takes only those along the boundary.
    fn stretch(&self, node: usize, edge: Edge) -> f64 {
        let area = length(edge.normal);
        if self.girths.is_empty() || area == 0.0 {
            return 1.0;
        }
        let [own, other] = [node, edge.neighbour].map(|node| self.girths[node]);
        let mean = (own * other).abs() / (own.abs() + other.abs());
        let stretch = 4.0 * mean / power(area);
        if own < 0.0 && other > 0.0 { -stretch } else { stretch }
    }

    fn add_boundary_faces(&self, part: &mut PartBatches, nodes: &[usize]) {
        let (start, mut sides) = (part.boundary_faces.len(), Vec::new());
        for (lane, &node) in nodes.iter().enumerate() {
            let own = self.dual.boundary_faces_of(node);
            for (nth, face @ &BoundaryFace { patch, normal, .. }) in own.iter().enumerate() {
                let side = (patch, own[..nth].iter().filter(|face| face.patch == patch).count());
                let place = sides.iter().position(|&known| known == side).unwrap_or(sides.len());
                if place == sides.len() {
                    sides.push(side);
                    part.boundary_faces.push(BoundaryBatch::new(self.problem, patch));
                }
                let batch = &mut part.boundary_faces[start + place];
                set_face(&mut batch.face, lane, normal);
                batch.points[lane] = Some(self.dual.points[node]);
                batch.sweep.0[lane] = turning::boundary_sweep(self.problem, self.dual, face)
                    / (length(normal) + TINY);
                if let Beyond::Surface { height, velocity, .. } = &mut batch.beyond {
                    set_lane(
                        velocity,
                        lane,
                        self.problem.turning_velocity(patch, self.dual.points[node]),
                    );
                    height.0[lane] = self.walls.heights[node];
                }
            }
        }
    }

    fn weights(&self, nodes: &[usize]) -> [[Four; 3]; 3] {
        let mut weights = <[[Four; 3]; 3]>::default();
        for (lane, &node) in nodes.iter().enumerate() {
            let rows = weights.iter_mut().zip(gradient_weights(self.dual, node));
            rows.for_each(|(packs, row)| set_lane(packs, lane, row));
        }
        weights
    }
}

/// Martinelli's power of an area. It is stored in single precision, in which it is several times as fast.
fn power(area: f64) -> f64 {
    libm::powf((area as f32).clamp(f32::MIN_POSITIVE, f32::MAX), STRETCH_EXPONENT).into()
}

/// The area of all faces of a volume.
pub(crate) fn surface(dual: &Dual, node: usize) -> f64 {
    let boundary_faces = dual.boundary_faces_of(node).iter().map(|face| face.normal);
    dual.edges(node).map(|edge| edge.normal).chain(boundary_faces).map(length).sum()
}

/// For a flat volume, the direction across it and about twice its thickness. Zeros for any other.
pub(super) fn layer(dual: &Dual, node: usize, is_viscous: bool) -> [f64; 4] {
    let weights = gradient_weights(dual, node);
    // What the difference to each neighbour adds to a gradient.
    let terms = || dual.edges(node).map(|edge| weights.map(|row| dot(row, edge.normal)));
    let longest = terms()
        .max_by(|one, other| dot(*one, *one).total_cmp(&dot(*other, *other)))
        .unwrap_or_default();
    let across = terms().map(|term| scaled(term, dot(term, longest))).fold([0.0; 3], sum);
    let [x, y, z] = scaled(across, 1.0 / length(across));
    let along: f64 = terms().map(|term| dot(term, [x, y, z]) * dot(term, [x, y, z])).sum();
    let rest = terms().map(|term| dot(term, term)).sum::<f64>() - along;
    let flat = FLAT[usize::from(!is_viscous)];
    match along > flat * flat * rest {
        true => [x, y, z, 2.0 / terms().map(|term| dot(term, [x, y, z]).abs()).sum::<f64>()],
        false => [0.0; 4],
    }
}

/// The inverse of Σ normal ⊗ offset. Among triangles or tets that sum is twice the volume, as
/// Green and Gauss have it. Elsewhere, and on the boundary, it keeps linear fields exact.
fn gradient_weights(dual: &Dual, node: usize) -> [[f64; 3]; 3] {
    let volume = 2.0 * dual.volumes[node];
    let mut columns = [[0.0; 3]; 3];
    columns[2][2] = if dual.dimensions == 2 { volume } else { 0.0 };
    for edge in dual.edges(node) {
        let offset = difference(dual.points[edge.neighbour], dual.points[node]);
        columns = from_fn(|axis| sum(columns[axis], scaled(edge.normal, offset[axis])));
    }
    let columns = columns.map(|column| scaled(column, 1.0 / volume));
    let rows: [_; 3] = from_fn(|row| cross(columns[(row + 1) % 3], columns[(row + 2) % 3]));
    match dot(rows[0], columns[0]) {
        determinant @ 1e-3.. => rows.map(|row| scaled(row, 1.0 / (determinant * volume))),
        _ => from_fn(|row| from_fn(|column| if row == column { 1.0 / volume } else { 0.0 })),
    }
}

fn set_face(face: &mut StoredFace, lane: usize, normal: [f64; 3]) {
    let area = length(normal);
    let [x, y, z] = normal.map(|component| component / (area + TINY));
    set_lane(face, lane, [x, y, z, area]);
}

pub(super) fn set_lane<const N: usize>(packs: &mut [Four; N], lane: usize, values: [f64; N]) {
    packs.iter_mut().zip(values).for_each(|(pack, value)| pack.0[lane] = value);
}
