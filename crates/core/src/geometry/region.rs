use std::array::from_fn;
use std::ops::Range;

/// A global position along x, y and z. Ghosts beyond a periodic side lie outside the domain.
pub type Index = [i64; 3];

/// A box of indices, from `lo` up to but not including `hi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "Box")]
pub struct Region {
    /// The first index.
    pub lo: Index,
    /// One past the last index.
    pub hi: Index,
}

impl Region {
    /// The box of `shape` cells that starts at the origin.
    pub fn from_shape(shape: [usize; 3]) -> Self {
        Self { lo: [0; 3], hi: shape.map(|cells| cells as i64) }
    }

    /// The box that holds `index` alone.
    #[inline]
    pub fn single(index: Index) -> Self {
        Self { lo: index, hi: index.map(|i| i + 1) }
    }

    /// The box with these ranges along x, y and z.
    #[inline]
    pub fn from_ranges(ranges: [Range<i64>; 3]) -> Self {
        Self { lo: from_fn(|axis| ranges[axis].start), hi: from_fn(|axis| ranges[axis].end) }
    }

    /// The indices along one axis.
    #[inline]
    pub fn range(&self, axis: usize) -> Range<i64> {
        self.lo[axis]..self.hi[axis]
    }

    /// This box with another range along one axis.
    #[inline]
    pub fn with_range(&self, axis: usize, range: Range<i64>) -> Self {
        let mut region = *self;
        (region.lo[axis], region.hi[axis]) = (range.start, range.end);
        region
    }

    /// Cells along each axis.
    #[inline]
    pub fn shape(&self) -> [usize; 3] {
        from_fn(|axis| (self.hi[axis] - self.lo[axis]).max(0) as usize)
    }

    /// The number of cells.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether it holds no cell.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// Whether it holds `index`.
    #[inline(always)]
    pub fn contains(&self, [x, y, z]: Index) -> bool {
        let Self { lo, hi } = self;
        lo[2] <= z && z < hi[2] && lo[1] <= y && y < hi[1] && lo[0] <= x && x < hi[0]
    }

    /// Whether it holds every cell of `other`.
    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        other.is_empty() || self.intersect(other) == *other
    }

    /// The cells in both boxes.
    #[inline]
    pub fn intersect(&self, other: &Self) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis].max(other.lo[axis])),
            hi: from_fn(|axis| self.hi[axis].min(other.hi[axis])),
        }
    }

    /// This box moved by `offset`.
    #[inline]
    pub fn shift(&self, offset: Index) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis] + offset[axis]),
            hi: from_fn(|axis| self.hi[axis] + offset[axis]),
        }
    }

    /// This box with `layers` more on both sides of each axis. Negative numbers shrink it.
    pub fn grow(&self, layers: Index) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis] - layers[axis]),
            hi: from_fn(|axis| self.hi[axis] + layers[axis]),
        }
    }

    /// The least box that holds both.
    pub fn hull(&self, other: &Self) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis].min(other.lo[axis])),
            hi: from_fn(|axis| self.hi[axis].max(other.hi[axis])),
        }
    }

    /// This box on a grid that has so many times the cells along each axis.
    pub fn refined(&self, ratios: Index) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis] * ratios[axis]),
            hi: from_fn(|axis| self.hi[axis] * ratios[axis]),
        }
    }

    /// The cells that it touches on a grid that is coarser by these ratios.
    pub fn coarsened(&self, ratios: Index) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis].div_euclid(ratios[axis])),
            hi: from_fn(|axis| (self.hi[axis] + ratios[axis] - 1).div_euclid(ratios[axis])),
        }
    }

    /// Up to six disjoint boxes that hold the cells of this one outside `hole`.
    pub fn minus(&self, hole: &Self) -> impl Iterator<Item = Self> + use<> {
        let hole = self.intersect(hole);
        let mut slabs = [Self::from_shape([0; 3]); 6];
        if hole.is_empty() {
            slabs[0] = *self;
        } else {
            // Slow axes first, so that most slabs keep whole rows.
            let mut rest = *self;
            for (pair, axis) in slabs.chunks_mut(2).zip([2, 1, 0]) {
                pair[0] = rest.with_range(axis, rest.lo[axis]..hole.lo[axis]);
                pair[1] = rest.with_range(axis, hole.hi[axis]..rest.hi[axis]);
                rest = rest.with_range(axis, hole.range(axis));
            }
        }
        slabs.into_iter().filter(|slab| !slab.is_empty())
    }

    /// The number of rows along x.
    #[inline]
    pub fn row_count(&self) -> usize {
        let [_, ny, nz] = self.shape();
        if self.is_empty() { 0 } else { ny * nz }
    }

    /// The row with this number, counted in memory order.
    #[inline]
    pub fn row(&self, number: usize) -> Self {
        let ny = self.shape()[1];
        let (y, z) = (self.lo[1] + (number % ny) as i64, self.lo[2] + (number / ny) as i64);
        Self::from_ranges([self.range(0), y..y + 1, z..z + 1])
    }

    /// The number of the row that holds `index`, which lies in this region.
    pub fn row_number(&self, index: Index) -> usize {
        (index[2] - self.lo[2]) as usize * self.shape()[1] + (index[1] - self.lo[1]) as usize
    }

    /// Every row along x, in memory order.
    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = Self> + use<> {
        let region = *self;
        (0..region.row_count()).map(move |number| region.row(number))
    }

    /// How many boxes of about `cells` it is cut into for the tasks of a loop, and a function from a
    /// number to its box. Only rows that are longer than that are cut.
    pub fn pieces(&self, cells: usize) -> (usize, impl Fn(usize) -> Self + Sync + use<>) {
        let (region, shape, mut left) = (*self, self.shape(), cells);
        let edges = shape.map(|len| {
            let edge = left.min(len).max(1);
            left /= len.max(1);
            edge
        });
        let counts: [usize; 3] = from_fn(|axis| shape[axis].div_ceil(edges[axis]));
        let piece = move |nth: usize| {
            let place = [nth % counts[0], nth / counts[0] % counts[1], nth / counts[0] / counts[1]];
            let lo: Index = from_fn(|axis| region.lo[axis] + (place[axis] * edges[axis]) as i64);
            Self { lo, hi: from_fn(|axis| region.hi[axis].min(lo[axis] + edges[axis] as i64)) }
        };
        (counts.iter().product(), piece)
    }

    /// Every index, x fastest.
    #[inline]
    pub fn indices(&self) -> impl Iterator<Item = Index> + use<> {
        self.rows().flat_map(|row| row.range(0).map(move |x| [x, row.lo[1], row.lo[2]]))
    }
}
