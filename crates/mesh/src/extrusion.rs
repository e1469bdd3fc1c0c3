//! Whether a mesh is a plane one that has been extruded or revolved, as for a flow in two dimensions.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::space::{cross, difference, distance, dot, length, scaled, sum};

use crate::subdomain::Subdomain;
use crate::{Face, Motion};

/// A patch follows a direction if the mean cosine between that and its normals is smaller.
const TANGENT: f64 = 0.02;
/// A patch is plane if the sum of its normals has at least this share of its area.
const PLANE: f64 = 0.9999;

/// The direction in which nothing bounds a mesh but a period, or two mirrors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extrusion {
    /// The direction at the origin. Its length means nothing.
    pub shift: [f64; 3],
    /// The spin, whose cross product with a point is added to the direction. It is zero unless the mesh is revolved.
    pub spin: [f64; 3],
}

impl Extrusion {
    fn at(&self, point: [f64; 3]) -> [f64; 3] {
        sum(self.shift, cross(self.spin, point))
    }

    /// With the mesh's thickness at a point.
    fn of_period(period: &Motion, point: [f64; 3]) -> (Self, f64) {
        let spin = if period.turns() { period.axis() } else { [0.0; 3] };
        let shift =
            if period.turns() { cross(period.on_axis_near(point), spin) } else { period.shift };
        (Self { shift, spin }, distance(period.moved(point), point))
    }

    /// With the mesh's thickness at a point. Each plane is its outward unit normal, and the product of that with its points.
    fn between(
        [(one, first), (other, second)]: [([f64; 3], f64); 2],
        point: [f64; 3],
    ) -> (Self, f64) {
        // Each normal, weighted by the distance from the other plane.
        let shift = difference(scaled(one, second), scaled(other, first));
        let thickness = (first + second - dot(sum(one, other), point)).abs();
        (Self { shift, spin: cross(one, other) }, thickness)
    }
}

impl Subdomain {
    /// Collective. The thinnest extrusion, if it has any: along a period, or between the two largest plane patches that are mirrors.
    pub fn extrusion(&self, comm: &dyn Comm, is_mirror: &[bool]) -> Result<Option<Extrusion>> {
        if self.metadata.periods.is_empty() && !is_mirror.contains(&true) {
            return Ok(None);
        }
        let middle = |face: &Face| {
            let corners = face.corners().iter().map(|&node| self.points[node as usize]);
            scaled(corners.fold([0.0; 3], sum), 1.0 / face.corners().len() as f64)
        };
        let sums = self.sum_by_patch(comm, |face| {
            let normal @ [x, y, z] = self.normal(face);
            [x, y, z, dot(normal, middle(face)), length(normal)]
        })?;
        let (area, plane) = (
            |patch: usize| sums[patch][4],
            |patch: usize| {
                let [x, y, z, offset, area] = sums[patch];
                (scaled([x, y, z], 1.0 / area), offset / area)
            },
        );
        let largest = |known: Option<usize>| {
            let planes =
                (0..sums.len()).filter(|&patch| is_mirror[patch] && length(plane(patch).0) > PLANE);
            let faces = |patch: &usize| {
                known.is_none_or(|known| dot(plane(known).0, plane(*patch).0) < 0.0)
            };
            planes.filter(faces).max_by(|&one, &other| area(one).total_cmp(&area(other)))
        };
        let centre = self.domain(comm)?.center();
        let pair = largest(None).and_then(|first| Some([first, largest(Some(first))?].map(plane)));
        let of_periods =
            self.metadata.periods.iter().map(|period| Extrusion::of_period(period, centre));
        let mut thinnest = None::<(Extrusion, f64)>;
        for own in of_periods.chain(pair.map(|planes| Extrusion::between(planes, centre))) {
            let crossings = self.sum_by_patch(comm, |face| {
                let along = own.0.at(middle(face));
                [dot(self.normal(face), along).abs() / length(along).max(f64::MIN_POSITIVE)]
            })?;
            let follows =
                |patch: usize| is_mirror[patch] || crossings[patch][0] <= TANGENT * area(patch);
            if (0..sums.len()).all(follows) && thinnest.is_none_or(|best| own.1 < best.1) {
                thinnest = Some(own);
            }
        }
        Ok(thinnest.map(|best| best.0))
    }
}
