//! The parabolic profile of an inlet, fitted to each of its openings.

use haloflux_core::grid::BoxSide;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};
use haloflux_io::WallFacet;

use crate::flags::OpeningPatch;
use crate::setup::Problem;
use crate::shapes::{Cap, Chord, centroid_of};

/// An opening that fills this share of the box round it is a rectangle.
const RECTANGULAR: f64 = 0.998;
/// In cells. An opening that ends nearer than this to a side touches it.
const CONTACT: f64 = 0.01;

/// A shape that is 1 in the middle of an opening, and 0 on its rim. Its axes are the opening's tangents.
#[derive(Clone, Copy, Debug)]
pub(super) struct Paraboloid {
    center: [f64; 2],
    outline: ProfileShape,
}

#[derive(Clone, Copy, Debug)]
enum ProfileShape {
    /// One over each half width, which is zero along an axis without walls.
    Rectangle([f64; 2]),
    /// The factors of a², ab and b² that sum to 1 on the rim.
    Ellipse([f64; 3]),
}

impl Paraboloid {
    pub fn fit(problem: &Problem, face: BoxSide, patch: &OpeningPatch) -> Self {
        let (tangents, domain, chords) = (face.tangents(), &problem.domain, &patch.chords);
        let limits = |chord: &Chord| {
            [[chord.start, chord.end], [-0.5, 0.5].map(|side| chord.across + side * chord.width)]
        };
        let ends = [0, 1].map(|nth| {
            let all = || chords.iter().flat_map(|chord| limits(chord)[nth]);
            [all().fold(f64::MAX, f64::min), all().fold(0.0, f64::max)]
        });
        // An end at a mirror is the middle of the whole opening.
        let is_free = [0, 1].map(|nth| {
            let (axis, size) = (tangents[nth], domain.shape()[tangents[nth]] as f64);
            let touches = [ends[nth][0] < CONTACT, ends[nth][1] > size - CONTACT];
            let is_endless =
                axis >= domain.dimensions() || domain.is_periodic(axis) && touches == [true; 2];
            let is_mirror = |end| problem.side(BoxSide::at(axis, end)).is_slip();
            [0, 1].map(|end| is_endless || touches[end] && is_mirror(end))
        });
        let centroid = centroid_of(chords);
        let center = [0, 1].map(|nth| match is_free[nth] {
            [true, _] => ends[nth][0],
            [_, true] => ends[nth][1],
            _ => centroid[nth],
        });
        let of_box = (ends[0][1] - ends[0][0]) * (ends[1][1] - ends[1][0]);
        if patch.area() > RECTANGULAR * of_box || is_free.contains(&[true; 2]) {
            let per_half_width = [0, 1].map(|nth| {
                f64::from(is_free[nth] != [true; 2])
                    / (center[nth] - ends[nth][0]).max(ends[nth][1] - center[nth])
            });
            return Self { center, outline: ProfileShape::Rectangle(per_half_width) };
        }
        // A strip's own variance is a twelfth of its squared edge, and a disc's is a quarter of its
        // squared radius.
        let moment = |one: usize, other: usize| {
            let of_chord = |chord: &Chord| {
                let limits = limits(chord);
                let offset = |nth: usize| limits[nth][0].midpoint(limits[nth][1]) - center[nth];
                let edge = limits[one][1] - limits[one][0];
                let own = if one == other { edge * edge / 12.0 } else { 0.0 };
                chord.area() * (offset(one) * offset(other) + own)
            };
            4.0 * chords.iter().map(of_chord).sum::<f64>() / patch.area()
        };
        let (aa, bb) = (moment(0, 0), moment(1, 1));
        let ab = if is_free.as_flattened().contains(&true) { 0.0 } else { moment(0, 1) };
        Self::ellipse(center, [aa, ab, bb])
    }

    /// `moments` are four times the mean squares and the mean product of the offsets from the `center`.
    fn ellipse(center: [f64; 2], [aa, ab, bb]: [f64; 3]) -> Self {
        let factors = [bb, -2.0 * ab, aa].map(|factor| factor / (aa * bb - ab * ab));
        Self { center, outline: ProfileShape::Ellipse(factors) }
    }

    /// The shape on the whole of a cap, of which a mirror may hide a part, and the two tangents that are its axes.
    pub fn of_cap(cap: &Cap, dimensions: usize) -> (Self, [[f64; 3]; 2]) {
        /// A rectangle's sides are among the edges of its first triangles.
        const TRIED: usize = 16;
        let ends = |tangent: [f64; 3]| {
            let places = cap.facets.as_flattened().iter().map(move |&corner| dot(corner, tangent));
            [places.clone().fold(f64::MAX, f64::min), places.fold(f64::MIN, f64::max)]
        };
        let axes_along = |edge: [f64; 3]| {
            let across = cross(cap.inwards, edge);
            let across = scaled(across, 1.0 / length(across));
            [across, cross(cap.inwards, across)]
        };
        let of_box = |axes: &[[f64; 3]; 2]| {
            axes.map(ends).iter().map(|[low, high]| high - low).product::<f64>()
        };
        let edges = cap
            .facets
            .iter()
            .take(TRIED)
            .flat_map(|&[a, b, c]| [difference(b, a), difference(c, b), difference(a, c)]);
        let tightest = edges
            .map(axes_along)
            .filter(|axes| !axes[0][0].is_nan())
            .min_by(|a, b| of_box(a).total_cmp(&of_box(b)));
        let axes =
            tightest.filter(|_| dimensions == 3).unwrap_or_else(|| axes_along([0.0, 0.0, 1.0]));
        // The middles of a triangle's edges integrate any quadratic exactly.
        let nodes = cap.facets.iter().flat_map(|&facet| {
            let area = length(WallFacet::normal(facet, 3));
            [0, 1, 2].map(|nth| {
                (
                    axes.map(|axis| 0.5 * dot(sum(facet[nth], facet[(nth + 1) % 3]), axis)),
                    area / 3.0,
                )
            })
        });
        let area: f64 = nodes.clone().map(|node| node.1).sum();
        let mean = |of: &dyn Fn([f64; 2]) -> f64| {
            nodes.clone().map(|(point, own)| own * of(point)).sum::<f64>() / area
        };
        let center = [0, 1].map(|nth| mean(&|point| point[nth]));
        if dimensions == 2 || area > RECTANGULAR * of_box(&axes) {
            let per_half_width = [0, 1]
                .map(|nth| f64::from(nth + 1 < dimensions) / (ends(axes[nth])[1] - center[nth]));
            return (Self { center, outline: ProfileShape::Rectangle(per_half_width) }, axes);
        }
        let moment = |[one, other]: [usize; 2]| {
            4.0 * mean(&|point| (point[one] - center[one]) * (point[other] - center[other]))
        };
        (Self::ellipse(center, [[0, 0], [0, 1], [1, 1]].map(moment)), axes)
    }

    /// The shape at the `middle` of a link of the cell with this `center`. It goes on past the rim, as
    /// the flow that an interpolated wall holds does. A cell that is itself past the rim gets none.
    pub fn at(&self, center: [f64; 2], middle: [f64; 2]) -> f64 {
        if self.in_plane(center) >= 0.0 { self.in_plane(middle) } else { 0.0 }
    }

    fn in_plane(&self, point: [f64; 2]) -> f64 {
        let [a, b] = [point[0] - self.center[0], point[1] - self.center[1]];
        match self.outline {
            ProfileShape::Rectangle([per_a, per_b]) => {
                [a * per_a, b * per_b].map(|share| 1.0 - share * share).iter().product()
            }
            ProfileShape::Ellipse([aa, ab, bb]) => 1.0 - aa * a * a - ab * a * b - bb * b * b,
        }
    }
}
