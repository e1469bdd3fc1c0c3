//! The directions in which the velocity of a node is not an unknown.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::simd::Four;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};
use haloflux_mesh::Subdomain;
use haloflux_numerics::krylov::NodeValue;
use haloflux_numerics::sparse::Pattern;

use super::sides::{Touch, unit};
use crate::conditions::Condition;
use crate::ghosts::NodeGhosts;
use crate::node::{joined, pressure, velocity};
use crate::problem::Problem;

/// Faces of walls whose normals have a smaller cosine meet in an edge. It is that of 40°.
const EDGE_COSINE: f64 = 0.766;
/// A further normal counts if it has more than this share that the others lack.
pub(super) const LEAST_NEW_SHARE: f64 = 0.1;
/// Walls that are back to back but for a smaller angle, in radians, are the two sides of one baffle.
const LEAST_WEDGE: f64 = 1e-6;
/// The diagonal of a held direction, over that which it would have had. Its size matters only on
/// coarse levels, which add it to free ones.
const HELD_DIAGONAL: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Freedom {
    /// Across this unit normal.
    Plane([f64; 3]),
    /// Along this unit vector, or if it is zero, not at all.
    Line([f64; 3]),
}

pub(crate) struct Constraints {
    /// By node, owned or ghost.
    held: Vec<(usize, Freedom)>,
    /// For each node, its place among those, or one past them all.
    places: Vec<u32>,
}

/// Groups the faces round a node into smooth walls. Gives the sum of each one's normals, and its faces.
pub(super) fn smooth_walls(touches: impl Iterator<Item = Touch>) -> Vec<([f64; 3], Vec<Touch>)> {
    let mut walls: Vec<([f64; 3], Vec<Touch>)> = Vec::new();
    for touch in touches {
        match walls.iter_mut().find(|wall| dot(unit(wall.0), unit(touch.normal)) >= EDGE_COSINE) {
            Some((normal, faces)) => {
                *normal = sum(*normal, touch.normal);
                faces.push(touch);
            }
            None => walls.push((touch.normal, vec![touch])),
        }
    }
    walls
}

impl Freedom {
    fn of(problem: &Problem, is_normal: &[bool], touches: &[Touch]) -> Option<Self> {
        if touches.iter().any(|touch| problem.conditions[touch.patch].fixes_velocity()) {
            return Some(Self::Line([0.0; 3]));
        }
        let sliding = Self::sliding(problem, touches);
        let crossed = touches.iter().filter(|touch| is_normal[touch.patch]);
        let Some(across) = crossed.map(|touch| touch.normal).reduce(sum) else { return sliding };
        let along = sliding.map_or(across, |freedom| freedom.free_part(across));
        let is_free = length(along) > LEAST_NEW_SHARE * length(across);
        Some(Self::Line(if is_free { unit(along) } else { [0.0; 3] }))
    }

    /// What slip faces leave.
    fn sliding(problem: &Problem, touches: &[Touch]) -> Option<Self> {
        let slips =
            touches.iter().filter(|touch| problem.conditions[touch.patch] == Condition::Slip);
        // With sums of area normals, no fluid crosses the faces as a whole.
        let mut normals = smooth_walls(slips.copied()).into_iter().map(|(normal, _)| unit(normal));
        let first = Self::Plane(normals.next()?);
        Some(normals.fold(first, |freedom, normal| match freedom {
            // The sides of a thin wedge are all but back to back, and fluid would leave through its edge.
            Self::Plane(first)
                if dot(first, normal) < 0.0 && length(cross(first, normal)) > LEAST_WEDGE =>
            {
                Self::edge(problem, first, normal)
            }
            _ if length(freedom.free_part(normal)) <= LEAST_NEW_SHARE => freedom,
            Self::Plane(first) => Self::edge(problem, first, normal),
            Self::Line(_) => Self::Line([0.0; 3]),
        }))
    }

    /// Where two walls with these normals meet.
    fn edge(problem: &Problem, one: [f64; 3], other: [f64; 3]) -> Self {
        Self::Line(if problem.dimensions() == 3 { unit(cross(one, other)) } else { [0.0; 3] })
    }

    #[inline(always)]
    fn free_part(self, vector: [f64; 3]) -> [f64; 3] {
        match self {
            Self::Plane(normal) => difference(vector, scaled(normal, dot(normal, vector))),
            Self::Line(along) => scaled(along, dot(along, vector)),
        }
    }

    #[inline(always)]
    fn projected<const N: usize>(self, values: &Four) -> Four {
        joined::<N>(self.free_part(velocity::<N>(values)), pressure::<N>(values))
    }
}

impl Constraints {
    /// Collective. `is_normal` tells which patches are crossed at right angles.
    pub fn new(
        (problem, is_normal): (&Problem, &[bool]),
        touches: &[Touch],
        ghosts: &mut NodeGhosts,
        subdomain: &Subdomain,
    ) -> Result<Self> {
        let nodes = subdomain.points.len();
        let mut codes = vec![Four::default(); nodes];
        for touches in touches.chunk_by(|one, other| one.node == other.node) {
            codes[touches[0].node] = match Freedom::of(problem, is_normal, touches) {
                None => continue,
                Some(Freedom::Plane(normal)) => joined::<4>(normal, 2.0),
                Some(Freedom::Line(along)) => joined::<4>(along, 1.0),
            };
        }
        let freedom = |code: &Four| match pressure::<4>(code) {
            2.0 => Some(Freedom::Plane(velocity::<4>(code))),
            1.0 => Some(Freedom::Line(velocity::<4>(code))),
            _ => None,
        };
        // On the axis of a sector the fluid can only move along it, and not even that through a slip wall.
        for period in problem.metadata.periods.iter().filter(|period| period.turns()) {
            for &node in &subdomain.on_axis {
                let is_free = problem.dimensions() == 3
                    && freedom(&codes[node])
                        .is_none_or(|own| length(own.free_part(period.axis())) > EDGE_COSINE);
                codes[node] = joined::<4>(scaled(period.axis(), f64::from(is_free)), 1.0);
            }
        }
        ghosts.gather(&mut codes)?;
        let held = codes.iter().enumerate().filter_map(|(node, code)| Some((node, freedom(code)?)));
        let held = Vec::from_iter(held);
        let mut places = vec![u32::MAX; nodes];
        held.iter().zip(0..).for_each(|(&(node, _), place)| places[node] = place);
        Ok(Self { held, places })
    }

    /// Takes the held directions out of the `values` of some `nodes`.
    #[inline(always)]
    pub fn project<const N: usize>(&self, nodes: &Range<usize>, values: &mut [Four]) {
        for &(node, freedom) in within(&self.held, nodes, |held| held.0) {
            values[node - nodes.start] = freedom.projected::<N>(&values[node - nodes.start]);
        }
    }

    /// Takes them out of the rows of some `nodes`, and out of those rows' columns.
    #[inline(always)]
    pub fn project_blocks<const N: usize>(
        &self,
        pattern: &Pattern,
        nodes: &Range<usize>,
        blocks: &mut [[Four; N]],
    ) {
        let span = pattern.span(nodes);
        let held = within(&self.held, nodes, |held| held.0);
        let diagonal = |node: usize| pattern.starts[node] - span.start + pattern.slot(node, node);
        let size =
            |block: &[Four; N]| (0..N - 1).map(|axis| block[axis].0[axis].abs()).sum::<f64>();
        let sizes = Vec::from_iter(
            held.iter().map(|&(node, _)| HELD_DIAGONAL * size(&blocks[diagonal(node)])),
        );
        for (block, &column) in blocks.iter_mut().zip(&pattern.columns[span.clone()]) {
            if let Some((_, freedom)) = self.held.get(self.places[column as usize] as usize) {
                let old = *block;
                for (axis, column) in block[..N - 1].iter_mut().enumerate() {
                    let shares = freedom.free_part(basis(axis));
                    *column = (0..N - 1)
                        .fold(Four::default(), |sum, nth| sum + old[nth].multiple(shares[nth]));
                }
            }
        }
        for (&(node, freedom), size) in held.iter().zip(sizes) {
            let places = pattern.places(node);
            for column in
                blocks[places.start - span.start..places.end - span.start].as_flattened_mut()
            {
                *column = freedom.projected::<N>(column);
            }
            for (axis, column) in blocks[diagonal(node)][..N - 1].iter_mut().enumerate() {
                let held = difference(basis(axis), freedom.free_part(basis(axis)));
                *column = *column + joined::<N>(scaled(held, size), 0.0);
            }
        }
    }
}

#[inline(always)]
pub(super) fn basis(axis: usize) -> [f64; 3] {
    [0, 1, 2].map(|nth| f64::from(nth == axis))
}

/// The items of some `nodes`, from a list that is sorted by node.
#[inline(always)]
pub(super) fn within<'a, T>(
    items: &'a [T],
    nodes: &Range<usize>,
    node: impl Fn(&T) -> usize,
) -> &'a [T] {
    let [start, end] =
        [nodes.start, nodes.end].map(|limit| items.partition_point(|item| node(item) < limit));
    &items[start..end]
}
