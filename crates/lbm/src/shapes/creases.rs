//! The sharp edges of a solid that stick out into the fluid.

use haloflux_core::grid::Domain;
use haloflux_core::sorting::sort_by_key;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};

use super::body::Body;
use super::convex::slabs;
use super::facets::{SMOOTH, unit_normal};

/// Corners that agree to this share of a cell are one.
const GRAIN: f64 = 1e-4;

/// A sharp edge, as one of its two faces has it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crease {
    pub start: [f64; 3],
    pub length: f64,
    /// Unit vectors: along the edge, away from it within the face, and from the face into the fluid.
    pub along: [f64; 3],
    pub away: [f64; 3],
    pub normal: [f64; 3],
}

impl Body {
    /// The body's creases, as far as they lie in the `domain`.
    pub fn creases(&self, domain: &Domain) -> Vec<Crease> {
        let (facets, window) = (self.facets(f64::INFINITY), self.window(domain));
        let ends = |side: usize| [side % 3, (side + 1) % 3].map(|corner| facets[side / 3][corner]);
        let key = |&side: &usize| {
            let [from, to] =
                ends(side).map(|corner| corner.map(|along| (along / GRAIN).round() as i64));
            [from.min(to), from.max(to)]
        };
        let mut sides = Vec::from_iter(
            (0..3 * facets.len()).filter(|side| !unit_normal(&facets[side / 3])[0].is_nan()),
        );
        sort_by_key(&mut sides, key);
        let crease = |[own, other]: [usize; 2]| {
            let ([from, to], [normal, beyond]) =
                (ends(own), [own, other].map(|side| unit_normal(&facets[side / 3])));
            let (edge, whole) = (difference(to, from), length(difference(to, from)));
            let along = scaled(edge, 1.0 / whole);
            let away = cross(normal, along);
            let is_sharp = dot(normal, beyond) < SMOOTH && dot(away, beyond) < 0.0;
            let [enters, leaves] = slabs(&window, 0..3, from, along, 0.5).filter(|_| is_sharp)?;
            let (start, length) =
                (sum(from, scaled(along, enters.max(0.0))), leaves.min(whole) - enters.max(0.0));
            (length > 0.0).then_some(Crease { start, length, along, away, normal })
        };
        let pairs = sides
            .chunk_by(|one, other| key(one) == key(other))
            .filter_map(|own| <[usize; 2]>::try_from(own).ok());
        pairs.flat_map(|[one, other]| [[one, other], [other, one]]).filter_map(crease).collect()
    }
}
