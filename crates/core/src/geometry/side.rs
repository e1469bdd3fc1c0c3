use std::array::from_fn;
use std::fmt;

use serde::Deserialize;

use super::domain::{Axis, Domain};
use super::region::{Index, Region};

/// One of the six sides of a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum BoxSide {
    /// Where x is least.
    XMin,
    /// Where x is greatest.
    XMax,
    /// Where y is least.
    YMin,
    /// Where y is greatest.
    YMax,
    /// Where z is least.
    ZMin,
    /// Where z is greatest.
    ZMax,
}

impl BoxSide {
    /// The low and the high side of x, then of y, then of z.
    pub const ALL: [Self; 6] =
        [Self::XMin, Self::XMax, Self::YMin, Self::YMax, Self::ZMin, Self::ZMax];

    /// The low and the high side of an axis.
    pub fn both(axis: Axis) -> [Self; 2] {
        [0, 1].map(|end| Self::ALL[2 * axis.index() + end])
    }

    /// The low side of the axis with this number if `end` is 0, and its high side if it is 1.
    #[inline]
    pub fn at(axis: usize, end: usize) -> Self {
        Self::ALL[2 * axis + end]
    }

    /// Its place in [`ALL`](Self::ALL).
    #[inline]
    pub fn number(self) -> usize {
        self as usize
    }

    /// The side at the other end of its axis.
    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The numbers of the two axes in its plane.
    #[inline]
    pub fn tangents(self) -> [usize; 2] {
        [[1, 2], [0, 2], [0, 1]][self.axis().index()]
    }

    /// The unit normal that points into the box.
    #[inline]
    pub fn inwards(self) -> [f64; 3] {
        self.outwards().map(|along| -along as f64)
    }

    /// Whether it bounds `domain`, and `ghost` is in the first layer beyond it.
    #[inline]
    pub fn hides(self, domain: &Domain, ghost: Index) -> bool {
        let axis = self.axis().index();
        !domain.is_periodic(axis) && ghost[axis] == [-1, domain.shape()[axis] as i64][self.end()]
    }

    /// The axis that crosses it.
    #[inline]
    pub fn axis(self) -> Axis {
        Axis::ALL[self as usize / 2]
    }

    /// 0 for a low side, and 1 for a high one.
    #[inline]
    pub fn end(self) -> usize {
        self as usize % 2
    }

    /// From a cell to the next one outwards.
    #[inline]
    pub fn outwards(self) -> Index {
        from_fn(|axis| if axis == self.axis().index() { 2 * self.end() as i64 - 1 } else { 0 })
    }

    /// The cells of `region` that lie next to this side of it.
    #[inline]
    pub fn layer(self, region: Region) -> Region {
        let axis = self.axis().index();
        let layer = [region.lo[axis], region.hi[axis] - 1][self.end()];
        region.with_range(axis, layer..layer + 1)
    }
}

/// Writes its key in a case, as in `x_min`.
impl fmt::Display for BoxSide {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}", self.axis(), ["min", "max"][self.end()])
    }
}
