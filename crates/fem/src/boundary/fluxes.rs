//! Integrals over each patch: its shape, and the flow that the case gives through it.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::space::{dot, length, scaled, sum};
use haloflux_mesh::{Face, Subdomain, patches_by_name};

use super::sides::unit;
use crate::conditions::Condition;
use crate::problem::Problem;

/// A patch whose net flow is a smaller share of its speed times its area only slides. Flat faces
/// on a curved wall, or a direction that is typed with three digits, leave that much.
const SLIDING: f64 = 1e-3;
/// A stream enters a far field on more than this share of its speed times its area: 1/4 on a sphere.
const FAR_FIELD: f64 = 0.05;

/// The corners' shares in each point of a quadrature, and its weight. On a line it is Gauss's of
/// degree 5, and on a triangle the symmetric rule of degree 4.
const ON_A_LINE: [([f64; 3], f64); 3] = {
    let near = 0.112_701_665_379_258_31;
    let outer = 5.0 / 18.0;
    [
        ([near, 1.0 - near, 0.0], outer),
        ([0.5, 0.5, 0.0], 4.0 / 9.0),
        ([1.0 - near, near, 0.0], outer),
    ]
};
const ON_A_TRIANGLE: [([f64; 3], f64); 6] = {
    let (a, b, heavy) =
        (0.445_948_490_915_964_9, 0.091_576_213_509_770_74, 0.223_381_589_678_011_47);
    let (c, d, light) = (1.0 - 2.0 * a, 1.0 - 2.0 * b, 1.0 / 3.0 - heavy);
    [
        ([a, a, c], heavy),
        ([a, c, a], heavy),
        ([c, a, a], heavy),
        ([b, b, d], light),
        ([b, d, b], light),
        ([d, b, b], light),
    ]
};

/// The size and place of a patch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PatchExtent {
    pub area: f64,
    /// The area of all patches that have its name.
    pub named_area: f64,
    pub centroid: [f64; 3],
    /// The sum of its faces' outward area vectors.
    pub normal: [f64; 3],
}

/// Integrals of the velocity that the case gives on a patch. They are zero if it gives none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PatchFlux {
    /// In m³/s or m²/s, and negative at an inlet.
    pub outflow: f64,
    /// The flow through those of its faces by which fluid enters. It is not negative.
    pub inflow: f64,
    /// The speed times the area.
    pub sweep: f64,
    /// The velocity times the area.
    pub velocity: [f64; 3],
    /// Whether it is a wall that turns, through which nothing passes however it sweeps.
    is_solid: bool,
}

impl PatchExtent {
    /// Collective. One for each patch.
    pub fn of_patches(
        comm: &dyn Comm,
        problem: &Problem,
        subdomain: &Subdomain,
    ) -> Result<Vec<Self>> {
        let sums = subdomain.sum_by_patch(comm, |face| {
            let (normal, count) = (subdomain.normal(face), face.corners().len() as f64);
            let [x, y, z] = scaled(point_on(subdomain, face, [1.0 / count; 3]), length(normal));
            [length(normal), x, y, z, normal[0], normal[1], normal[2]]
        })?;
        let mut named_areas = vec![0.0; sums.len()];
        for (_, patches) in patches_by_name(&problem.names) {
            let area = patches.iter().map(|&patch| sums[patch][0]).sum();
            patches.iter().for_each(|&patch| named_areas[patch] = area);
        }
        let extent = |([area, x, y, z, normal @ ..], named_area): ([f64; 7], f64)| Self {
            area,
            named_area,
            centroid: scaled([x, y, z], 1.0 / area),
            normal,
        };
        Ok(sums.into_iter().zip(named_areas).map(extent).collect())
    }
}

impl PatchFlux {
    /// Collective. One for each patch. The formulas are integrated, not their values at the nodes.
    pub fn of_patches(
        comm: &dyn Comm,
        subdomain: &Subdomain,
        (conditions, extents): (&[Condition], &[PatchExtent]),
        time: f64,
    ) -> Result<Vec<Self>> {
        let integrals = |face: &Face| {
            let (patch, normal) = (face.patch as usize, subdomain.normal(face));
            let rule = if face.corners().len() == 2 { &ON_A_LINE[..] } else { &ON_A_TRIANGLE };
            let (mut mean, mut speed) = ([0.0; 3], 0.0);
            for &(shares, weight) in rule {
                let (point, area) = (point_on(subdomain, face, shares), extents[patch].named_area);
                let velocity = conditions[patch].velocity(point, unit(normal), area, time)?;
                mean = sum(mean, scaled(velocity, weight));
                speed += weight * length(velocity);
            }
            let [u, v, w] = scaled(mean, length(normal));
            Ok([dot(mean, normal), (-dot(mean, normal)).max(0.0), speed * length(normal), u, v, w])
        };
        let mut outcome = Ok(());
        let sums = subdomain.sum_by_patch(comm, |face| {
            let is_given = conditions[face.patch as usize].gives_velocity() && outcome.is_ok();
            let terms = if is_given { integrals(face) } else { Ok([0.0; 6]) };
            terms.map_err(|error| outcome = Err(error)).unwrap_or_default()
        })?;
        comm.agree(outcome)?;
        let flux = |([outflow, inflow, sweep, velocity @ ..], kind): ([f64; 6], &Condition)| Self {
            is_solid: matches!(kind, Condition::Turning(_)),
            outflow,
            inflow,
            sweep,
            velocity,
        };
        Ok(sums.into_iter().zip(conditions).map(flux).collect())
    }

    /// Whether fluid enters or leaves on the whole, and does not only slide along the patch.
    pub fn is_through(&self) -> bool {
        !self.is_solid && self.outflow.abs() > SLIDING * self.sweep
    }

    /// Whether a stream enters by it, as by a far field, through which as much leaves again.
    pub fn lets_in(&self) -> bool {
        !self.is_solid && self.inflow > FAR_FIELD * self.sweep
            || self.is_through() && self.outflow < 0.0
    }
}

fn point_on(subdomain: &Subdomain, face: &Face, shares: [f64; 3]) -> [f64; 3] {
    let corners = face.corners().iter().zip(shares);
    corners.map(|(&node, share)| scaled(subdomain.points[node as usize], share)).fold([0.0; 3], sum)
}
