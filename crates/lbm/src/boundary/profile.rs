//! The parabolic profile of an inlet, fitted to each of its openings.

use crate::face::Face;
use crate::geometry::{Openings, Strip};
use crate::problem::Problem;
use crate::sides::Condition;

/// A shape whose mean over its opening is 1. Its axes are the side's tangents.
#[derive(Clone, Copy, Debug)]
pub(super) struct Paraboloid {
    tangents: [usize; 2],
    center: [f64; 2],
    outline: Outline,
    peak: f64,
}

#[derive(Clone, Copy, Debug)]
enum Outline {
    /// One over each half width, which is zero along an axis without walls.
    Rectangle([f64; 2]),
    /// The factors of a², ab and b² that sum to 1 on the rim.
    Ellipse([f64; 3]),
}

impl Paraboloid {
    /// One for each patch.
    pub fn all(problem: &Problem, openings: &Openings) -> Vec<Self> {
        let mut strips = openings.strips.clone();
        strips.sort_by_key(|strip| strip.patch);
        strips
            .chunk_by(|one, other| one.patch == other.patch)
            .map(|patch| Self::fit(problem, openings.face, patch))
            .collect()
    }

    fn fit(problem: &Problem, face: Face, patch: &[Strip]) -> Self {
        let (tangents, domain) = (face.tangents(), &problem.domain);
        let cells = || {
            patch.iter().flat_map(|strip| {
                (strip.start..strip.end)
                    .map(|along| [along, strip.line].map(|index| index as f64 + 0.5))
            })
        };
        let area = cells().count() as f64;
        let mean = |of: &dyn Fn([f64; 2]) -> f64| cells().map(of).sum::<f64>() / area;
        let ends = [0, 1].map(|nth| {
            [
                cells().map(|cell| cell[nth]).fold(f64::MAX, f64::min) - 0.5,
                cells().map(|cell| cell[nth]).fold(0.0, f64::max) + 0.5,
            ]
        });
        // An end at a mirror is the middle of the whole opening.
        let is_free = [0, 1].map(|nth| {
            let axis = tangents[nth];
            let touches = [ends[nth][0] == 0.0, ends[nth][1] == domain.shape()[axis] as f64];
            let is_endless =
                axis >= domain.dimensions() || domain.is_periodic(axis) && touches == [true; 2];
            [0, 1].map(|end| {
                is_endless
                    || touches[end] && matches!(problem.side(Face { axis, end }), Condition::Slip)
            })
        });
        let center = [0, 1].map(|nth| match is_free[nth] {
            [true, _] => ends[nth][0],
            [_, true] => ends[nth][1],
            _ => mean(&|cell| cell[nth]),
        });
        let outline = if area == (ends[0][1] - ends[0][0]) * (ends[1][1] - ends[1][0])
            || is_free.contains(&[true; 2])
        {
            Outline::Rectangle([0, 1].map(|nth| {
                f64::from(is_free[nth] != [true; 2])
                    / (center[nth] - ends[nth][0]).max(ends[nth][1] - center[nth])
            }))
        } else {
            // A cell's own variance is 1/12, and a disc's is a quarter of its squared radius.
            let moment = |one: usize, other: usize| {
                4.0 * mean(&|cell| (cell[one] - center[one]) * (cell[other] - center[other]))
            };
            let (aa, bb) = (moment(0, 0) + 1.0 / 3.0, moment(1, 1) + 1.0 / 3.0);
            let ab = if is_free.as_flattened().contains(&true) { 0.0 } else { moment(0, 1) };
            Outline::Ellipse([bb, -2.0 * ab, aa].map(|factor| factor / (aa * bb - ab * ab)))
        };
        // The links of a cell sample it as they will in the flow.
        let (unscaled, stencil) = (Self { tangents, center, outline, peak: 1.0 }, problem.stencil);
        let links = || {
            stencil.velocities().iter().zip(stencil.weights()).filter(|link| link.0[face.axis] == 1)
        };
        let flux = |cell: [f64; 2]| {
            links()
                .map(|(velocity, weight)| {
                    6.0 * weight
                        * unscaled.in_plane(
                            [0, 1].map(|nth| cell[nth] - 0.5 * velocity[tangents[nth]] as f64),
                        )
                })
                .sum()
        };
        Self { peak: 1.0 / mean(&flux), ..unscaled }
    }

    /// At a point of the lattice.
    pub fn at(&self, point: [f64; 3]) -> f64 {
        self.in_plane(self.tangents.map(|axis| point[axis]))
    }

    fn in_plane(&self, point: [f64; 2]) -> f64 {
        let [a, b] = [point[0] - self.center[0], point[1] - self.center[1]];
        self.peak
            * match self.outline {
                Outline::Rectangle([per_a, per_b]) => [a * per_a, b * per_b]
                    .map(|share| (1.0 - share * share).max(0.0))
                    .iter()
                    .product(),
                Outline::Ellipse([aa, ab, bb]) => {
                    (1.0 - aa * a * a - ab * a * b - bb * b * b).max(0.0)
                }
            }
    }
}
