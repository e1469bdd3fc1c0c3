//! The surfaces of the solids as triangles, and those in pieces of about a cell.

use std::array::from_fn;

use haloflux_core::space::{Bounds, cross, difference, distance, dot, length, scaled, sum};
use haloflux_io::WallFacet;

use super::body::{Body, Form};

/// A triangle on the lattice, anticlockwise as seen from the fluid.
pub(crate) type Facet = [[f64; 3]; 3];

/// The cosine of the greatest angle, 20°, between two triangles of a surface that is meant to be smooth.
pub(super) const SMOOTH: f64 = 0.94;
/// The plane of a 2D flow, which is off zero so that it passes through no corner of a symmetric surface.
const SECTION: f64 = 1e-7;

impl Body {
    /// The body's surface. A round one is cut into edges of about `spacing`, and voxels have none.
    pub fn facets(&self, spacing: f64) -> Vec<Facet> {
        let mut facets = self.outward_facets(spacing);
        facets.iter_mut().filter(|_| self.is_duct()).for_each(|facet| facet.swap(1, 2));
        facets
    }

    /// The body's surface, facing out of the shape even if the flow is inside that.
    pub(super) fn outward_facets(&self, spacing: f64) -> Vec<Facet> {
        match &self.form {
            Form::Convex(convex) => convex.facets(spacing),
            Form::Stl(stl) => stl.facets(),
            Form::Scan(_) | Form::Filling(_) => Vec::new(),
        }
    }
}

/// The unit normal of a triangle, or NaN if it has no area.
pub(crate) fn unit_normal(facet: &Facet) -> [f64; 3] {
    let normal = WallFacet::normal(*facet, 3);
    scaled(normal, 1.0 / length(normal))
}

/// The point of a triangle that is nearest to another. The triangle may be a line.
pub(super) fn nearest_on(facet: &Facet, point: [f64; 3]) -> [f64; 3] {
    let normal = unit_normal(facet);
    let edges = [0, 1, 2].map(|nth| (facet[nth], difference(facet[(nth + 1) % 3], facet[nth])));
    if edges.iter().all(|&(from, edge)| dot(cross(edge, difference(point, from)), normal) >= 0.0) {
        return difference(point, scaled(normal, dot(difference(point, facet[0]), normal)));
    }
    let on_edges = edges.map(|(from, edge)| {
        let share = dot(difference(point, from), edge) / dot(edge, edge).max(f64::MIN_POSITIVE);
        sum(from, scaled(edge, share.clamp(0.0, 1.0)))
    });
    let nearer =
        |one, other| if distance(other, point) < distance(one, point) { other } else { one };
    on_edges.into_iter().fold(facet[0], nearer)
}

/// How far a point is from a triangle.
pub(super) fn distance_to(facet: &Facet, point: [f64; 3]) -> f64 {
    distance(nearest_on(facet, point), point)
}

/// The part of a convex polygon on one side of a plane across `axis`: above it for a `sign` of 1, and below for -1.
fn clipped(polygon: &[[f64; 3]], (axis, level): (usize, f64), sign: f64) -> Vec<[f64; 3]> {
    let mut kept = Vec::new();
    for (nth, &from) in polygon.iter().enumerate() {
        let to = polygon[(nth + 1) % polygon.len()];
        let [here, there] = [from, to].map(|point| sign * (point[axis] - level));
        kept.extend((here >= 0.0).then_some(from));
        if here * there < 0.0 {
            let point = sum(from, scaled(difference(to, from), here / (here - there)));
            kept.push(from_fn(|own| if own == axis { level } else { point[own] }));
        }
    }
    kept
}

/// Calls `visit` with the pieces of a facet `within` a box, which are at most `size` long along each axis. In 2D they are lines.
pub(crate) fn pieces(
    facet: &Facet,
    (within, size): (Bounds, f64),
    dimensions: usize,
    visit: &mut dyn FnMut(Facet),
) {
    let ends = |axis: usize| {
        if axis < dimensions { [within.min[axis], within.max[axis]] } else { [SECTION; 2] }
    };
    let inside = (0..3).fold(facet.to_vec(), |polygon, axis| {
        clipped(&clipped(&polygon, (axis, ends(axis)[0]), 1.0), (axis, ends(axis)[1]), -1.0)
    });
    let (mut polygons, tangent) = (vec![inside], cross([0.0, 0.0, 1.0], unit_normal(facet)));
    while let Some(polygon) = polygons.pop() {
        let bounds = Bounds::of(polygon.iter().copied());
        if let Some(axis) = (0..3).find(|&axis| {
            bounds.edges()[axis] > size && bounds.edges()[axis] == bounds.longest_edge()
        }) {
            polygons.extend(
                [1.0, -1.0].map(|sign| clipped(&polygon, (axis, bounds.center()[axis]), sign)),
            );
            continue;
        }
        let along = |a: &&[f64; 3], b: &&[f64; 3]| dot(**a, tangent).total_cmp(&dot(**b, tangent));
        let line = polygon
            .iter()
            .min_by(along)
            .zip(polygon.iter().max_by(along))
            .filter(|_| dimensions == 2);
        let lines = line.map(|(&[a, b, _], &[c, d, _])| [[a, b, 0.0], [c, d, 0.0], [c, d, 0.0]]);
        let fan = (2..polygon.len())
            .filter(|_| dimensions == 3)
            .map(|nth| [polygon[0], polygon[nth - 1], polygon[nth]]);
        fan.chain(lines)
            .filter(|&piece| length(WallFacet::normal(piece, dimensions)) > 0.0)
            .for_each(&mut *visit);
    }
}
