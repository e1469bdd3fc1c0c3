//! The rigid motions that take one periodic boundary to another.

use std::array::from_fn;

use haloflux_core::simd::Four;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};
use serde::{Deserialize, Serialize};

const UNIT: [[f64; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
/// Each period has so many values of a digit in an [`ImageCode`].
const BASE: i16 = 32;
/// A mesh repeats in at most so many ways.
pub(crate) const MOST_PERIODS: usize = 3;

/// How often each period is applied, as signed digits. So codes add up as their motions do.
pub(crate) type ImageCode = i16;

/// A rotation, and then a shift.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Motion {
    /// By rows.
    pub rotation: [[f64; 3]; 3],
    /// Where the origin goes.
    pub shift: [f64; 3],
}

/// Its numbers are finite.
impl Eq for Motion {}

impl Motion {
    pub(crate) fn translation(shift: [f64; 3]) -> Self {
        Self { rotation: UNIT, shift }
    }

    /// By an `angle` in radians, about a unit `axis` through the origin.
    pub(crate) fn about(axis: [f64; 3], angle: f64) -> Self {
        let (sine, cosine) = libm::sincos(angle);
        let row = |unit: [f64; 3]| {
            let along = scaled(axis, dot(axis, unit));
            sum(
                along,
                difference(
                    scaled(difference(unit, along), cosine),
                    scaled(cross(axis, unit), sine),
                ),
            )
        };
        Self { rotation: UNIT.map(row), shift: [0.0; 3] }
    }

    /// From a 4 by 4 matrix by rows, if that is of a rigid motion.
    pub(crate) fn of_matrix(entries: &[f64]) -> Option<Self> {
        let [rows @ .., _]: &[[f64; 4]; 4] = entries.as_chunks().0.try_into().ok()?;
        let motion =
            Self { rotation: rows.map(|[x, y, z, _]| [x, y, z]), shift: rows.map(|row| row[3]) };
        let [x, y, z] = motion.rotation;
        let is_rigid = motion.then(&motion.inverse()).angle() < 1e-9 && dot(cross(x, y), z) > 0.0;
        (is_rigid && length(motion.shift).is_finite()).then_some(motion)
    }

    pub(crate) fn code_of(period: usize) -> ImageCode {
        BASE.pow(period as u32)
    }

    pub(crate) fn of_code(periods: &[Self], code: ImageCode) -> Self {
        let (mut motion, mut rest) = (Self::translation([0.0; 3]), code);
        for period in periods {
            let digit = (rest + BASE / 2).rem_euclid(BASE) - BASE / 2;
            let step = if digit < 0 { period.inverse() } else { *period };
            (0..digit.abs()).for_each(|_| motion = motion.then(&step));
            rest = (rest - digit) / BASE;
        }
        motion
    }

    /// Whether it turns vectors at all.
    pub fn turns(&self) -> bool {
        self.rotation != UNIT
    }

    /// The unit vector that a rotation leaves as it is, of either sign.
    pub fn axis(&self) -> [f64; 3] {
        // The rows of R − I lie across the axis.
        let rows: [_; 3] = from_fn(|nth| difference(self.rotation[nth], UNIT[nth]));
        let products = (0..3).map(|nth| cross(rows[nth], rows[(nth + 1) % 3]));
        let longest = products
            .max_by(|one, other| length(*one).total_cmp(&length(*other)))
            .unwrap_or_default();
        scaled(longest, 1.0 / length(longest))
    }

    /// The point of a rotation's axis that is nearest to another.
    pub fn on_axis_near(&self, point: [f64; 3]) -> [f64; 3] {
        // The axis is as far from the point as from where that goes.
        let (axis, chord, (sine, cosine)) =
            (self.axis(), difference(self.moved(point), point), libm::sincos(0.5 * self.angle()));
        let chord = difference(chord, scaled(axis, dot(axis, chord)));
        let sense = dot(axis, cross(chord, self.turned(chord))).signum();
        sum(sum(point, scaled(chord, 0.5)), scaled(cross(axis, chord), 0.5 * sense * cosine / sine))
    }

    /// In radians, from 0 to π.
    pub fn angle(&self) -> f64 {
        let rows = (0..3).map(|nth| difference(self.rotation[nth], UNIT[nth]));
        2.0 * libm::asin((rows.map(|row| dot(row, row)).sum::<f64>() / 8.0).sqrt().clamp(0.0, 1.0))
    }

    /// Where it takes a point.
    pub fn moved(&self, point: [f64; 3]) -> [f64; 3] {
        sum(self.turned(point), self.shift)
    }

    /// What it makes of a vector.
    #[inline]
    pub fn turned(&self, vector: [f64; 3]) -> [f64; 3] {
        self.rotation.map(|row| dot(row, vector))
    }

    /// What it makes of a vector in the first three of four values.
    #[inline]
    pub fn turned_four(&self, Four([x, y, z, last]): Four) -> Four {
        let [x, y, z] = self.turned([x, y, z]);
        Four([x, y, z, last])
    }

    /// The way back.
    pub fn inverse(&self) -> Self {
        let back =
            Self { rotation: from_fn(|nth| self.rotation.map(|row| row[nth])), shift: [0.0; 3] };
        Self { shift: scaled(back.turned(self.shift), -1.0), ..back }
    }

    /// This motion and then the `next`.
    pub(crate) fn then(&self, next: &Self) -> Self {
        let back = self.inverse();
        Self { rotation: next.rotation.map(|row| back.turned(row)), shift: next.moved(self.shift) }
    }
}

/// A node that stands for another, one or more periods away.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// An owned node or a ghost.
    pub source: usize,
    /// It takes the source to the image.
    pub motion: Motion,
    pub(crate) code: ImageCode,
}

impl Image {
    /// For one of so many `nodes`, whose last are these `images`.
    #[inline]
    pub(crate) fn at(images: &[Self], nodes: usize, node: usize) -> Option<&Self> {
        images.get((node + images.len()).wrapping_sub(nodes))
    }

    /// Fills the end of `values`, which is of these `images`. `moved` gives an image's value from its source's.
    pub fn fill<T: Copy>(images: &[Self], values: &mut [T], moved: impl Fn(&Motion, T) -> T) {
        let (sources, own) = values.split_at_mut(values.len() - images.len());
        own.iter_mut()
            .zip(images)
            .for_each(|(own, image)| *own = moved(&image.motion, sources[image.source]));
    }
}
