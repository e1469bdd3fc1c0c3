use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::region::{Index, Region};
use crate::error::{Error, Result};

/// Keeps counts of values and bytes far from overflowing 64 bits.
const MOST_CELLS: u64 = 1 << 50;
/// Counts along one axis fit 32 bits, as file formats and MPI expect.
const MOST_CELLS_PER_AXIS: usize = 1 << 30;

/// A coordinate axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// The fast axis in memory.
    X,
    /// The middle axis.
    Y,
    /// The slow axis.
    Z,
}

impl Axis {
    /// x, y and z.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    /// Its place in an [`Index`].
    pub fn index(self) -> usize {
        self as usize
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["x", "y", "z"][self.index()])
    }
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = Self::ALL.into_iter().find(|axis| name.eq_ignore_ascii_case(&axis.to_string()));
        named.ok_or_else(|| Error::Input("expected x, y or z".into()))
    }
}

/// Where a field's values sit. A cell owns its low faces, edges and corner, and the last cell of
/// a bounded axis owns the high ones too, so every value has one owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Staggering {
    /// At cell centres.
    #[default]
    Cell,
    /// At cell corners.
    Node,
    /// On the faces normal to an axis.
    Face(Axis),
    /// On the edges along an axis.
    Edge(Axis),
}

impl Staggering {
    /// Whether the values lie on the cells' low faces along the axis with this index.
    pub fn is_shifted(self, axis: usize) -> bool {
        match self {
            Self::Cell => false,
            Self::Node => true,
            Self::Face(normal) => normal.index() == axis,
            Self::Edge(along) => along.index() != axis,
        }
    }
}

/// A box of cells in 1, 2 or 3 dimensions, each axis bounded or periodic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain {
    shape: [usize; 3],
    dimensions: usize,
    periodic: [bool; 3],
}

impl Domain {
    /// A domain with this many cells along each of its axes, all bounded.
    pub fn bounded(cells: &[usize]) -> Result<Self> {
        let dimensions = cells.len();
        if !(1..=3).contains(&dimensions) {
            return Err(Error::Input(format!("a grid has 1, 2 or 3 axes, not {dimensions}")));
        }
        if cells.contains(&0) {
            return Err(Error::Input("every axis needs at least one cell".into()));
        }
        let total = cells.iter().fold(1_u64, |total, &n| total.saturating_mul(n as u64));
        if total > MOST_CELLS || cells.iter().any(|&n| n > MOST_CELLS_PER_AXIS) {
            return Err(Error::Input(
                "a grid has at most 2^30 cells per axis and 2^50 in all".into(),
            ));
        }
        let mut shape = [1; 3];
        shape[..dimensions].copy_from_slice(cells);
        Ok(Self { shape, dimensions, periodic: [false; 3] })
    }

    /// A domain that is periodic along all of its axes.
    pub fn periodic(cells: &[usize]) -> Result<Self> {
        Self::bounded(cells)?.with_periodic(&Axis::ALL[..cells.len()])
    }

    /// This domain with `axes` periodic too.
    pub fn with_periodic(&self, axes: &[Axis]) -> Result<Self> {
        let mut periodic = self.periodic;
        for &axis in axes {
            self.require_axis(axis)?;
            periodic[axis.index()] = true;
        }
        Ok(Self { periodic, ..*self })
    }

    /// This domain with other numbers of cells along its axes.
    pub fn resized(&self, shape: [usize; 3]) -> Result<Self> {
        Ok(Self { periodic: self.periodic, ..Self::bounded(&shape[..self.dimensions])? })
    }

    /// `value` along each of its axes, and 1 along those that it lacks: the ratios of a refinement.
    pub fn ratios(&self, value: i64) -> Index {
        [0, 1, 2].map(|axis| if axis < self.dimensions { value } else { 1 })
    }

    /// This domain, periodic only along the axes that `stays` keeps so.
    pub(super) fn with_periods(&self, stays: impl Fn(usize) -> bool) -> Self {
        Self { periodic: [0, 1, 2].map(|axis| self.periodic[axis] && stays(axis)), ..*self }
    }

    /// Fails unless the domain has this axis.
    pub fn require_axis(&self, axis: Axis) -> Result<()> {
        if axis.index() >= self.dimensions {
            return Err(Error::Input(format!("a {}D grid has no {axis} axis", self.dimensions)));
        }
        Ok(())
    }

    /// 1, 2 or 3.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// Cells along x, y and z.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// All cells.
    pub fn region(&self) -> Region {
        Region::from_shape(self.shape)
    }

    /// Whether the axis with this index wraps round.
    pub fn is_periodic(&self, axis: usize) -> bool {
        self.periodic[axis]
    }

    /// The domain whose cells are the points of a staggered field.
    pub fn staggered(&self, staggering: Staggering) -> Self {
        let mut shape = self.shape;
        for (axis, points) in shape.iter_mut().enumerate().take(self.dimensions) {
            *points += usize::from(staggering.is_shifted(axis) && !self.periodic[axis]);
        }
        Self { shape, ..*self }
    }

    /// The cell of which `index` is an image, or `None` beyond a bounded side.
    pub fn wrap(&self, index: Index) -> Option<Index> {
        let along = |axis: usize| match self.periodic[axis] {
            true => index[axis].rem_euclid(self.shape[axis] as i64),
            false => index[axis],
        };
        Some([0, 1, 2].map(along)).filter(|&cell| self.region().contains(cell))
    }

    /// A cell's place in global order, x fastest.
    pub fn id(&self, [x, y, z]: Index) -> u64 {
        (z as u64 * self.shape[1] as u64 + y as u64) * self.shape[0] as u64 + x as u64
    }

    /// The cell with this [`id`](Self::id).
    pub fn index_of(&self, id: u64) -> Index {
        let [nx, ny, _] = self.shape.map(|cells| cells as u64);
        [id % nx, id / nx % ny, id / nx / ny].map(|i| i as i64)
    }
}

/// Writes the size, as in `256 x 128 x 128`.
impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let edges: Vec<_> = self.shape[..self.dimensions].iter().map(usize::to_string).collect();
        f.write_str(&edges.join(" x "))
    }
}
