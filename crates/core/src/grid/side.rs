use std::array::from_fn;
use std::fmt;

use serde::Deserialize;

use super::{Axis, Index, Region};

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
