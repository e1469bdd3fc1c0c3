//! The rim of a sheet, such as the tip of a thin blade. The cells cannot resolve its own face, and would be jolted as it passes them.
//! So the flow sees only the sheet, whose hold fades out there.

use std::f64::consts::TAU;

use haloflux_core::space::{cross, difference, dot, length, scaled, sum};

use super::nearest::{Nearest, tight_margin};

/// A solid is a sheet below this thickness, in cells.
pub(super) const SHEET: f64 = 2.0;
/// How far within its rim a sheet has half its hold. That gives a blade the mean load of one that is resolved.
const RECESS: f64 = 0.6;
/// A rim is sought so far from a point, in so many directions.
const PROBE: (f64, usize) = (1.5, 16);

/// A sheet as a point sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sheet {
    pub normal: [f64; 3],
    pub thickness: f64,
    /// The height of the point above the middle plane.
    pub height: f64,
}

impl Sheet {
    /// The sheet as a point at this `offset` from its own sees it.
    #[inline(always)]
    pub fn seen_from(self, offset: [f64; 3]) -> Self {
        Self { height: self.height + dot(self.normal, offset), ..self }
    }

    /// What the flow sees at a point at this `distance` from the sheet, and so far `beyond` its rim.
    #[inline(always)]
    pub fn nearest(self, distance: f64, beyond: f64) -> Nearest {
        let Self { normal, thickness, height } = self;
        let across = height.abs() - 0.5 * thickness - tight_margin(thickness);
        Nearest { distance, clearance: across.max(beyond + RECESS), normal, thickness }
    }
}

/// The rim of a sheet as a point sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rim {
    sheet: Sheet,
    /// How far the point is beyond it, and the way out within the sheet's plane.
    beyond: f64,
    outwards: [f64; 3],
}

impl Rim {
    /// The rim near a `point`, if its `sheet` has one. `distance` gives that of any point from the solid.
    pub fn find(
        (point, dimensions): ([f64; 3], usize),
        sheet: Sheet,
        distance: impl Fn([f64; 3]) -> f64,
    ) -> Option<Self> {
        let (normal, (radius, count)) = (sheet.normal, PROBE);
        let first =
            cross(normal, if normal[2].abs() < 0.7 { [0.0, 0.0, 1.0] } else { [1.0, 0.0, 0.0] });
        let first = scaled(first, 1.0 / length(first));
        let (middle, count) = (
            difference(point, scaled(normal, sheet.height)),
            if dimensions == 2 { 2 } else { count },
        );
        let probes = (0..count).map(|nth| {
            let (sine, cosine) = libm::sincos(TAU * nth as f64 / count as f64);
            let outwards = sum(scaled(first, cosine), scaled(cross(normal, first), sine));
            Self {
                sheet,
                beyond: distance(sum(middle, scaled(outwards, radius))) - radius,
                outwards,
            }
        });
        // A sheet that bends leaves its plane a little.
        probes
            .max_by(|one, other| one.beyond.total_cmp(&other.beyond))
            .filter(|own| own.beyond > -0.8 * radius)
    }

    /// What the flow sees at this `offset` from its point, and at this `distance` from the sheet.
    #[inline(always)]
    pub fn nearest(&self, offset: [f64; 3], distance: f64) -> Nearest {
        self.sheet.seen_from(offset).nearest(distance, self.beyond + dot(self.outwards, offset))
    }
}
