use std::array::from_fn;

use super::domain::Staggering;
use super::region::{Index, Region};
use crate::error::{Error, Result};

/// Bytes in a cache line, and in the widest vector.
const LINE: usize = 64;
/// Cache lines after which the sets of a first-level cache repeat.
const LINES_PER_WAY: usize = 64;

/// What a field holds at each point, and how many ghost layers surround a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldShape {
    pub(crate) components: usize,
    pub(crate) ghosts: usize,
    pub(crate) staggering: Staggering,
}

impl FieldShape {
    /// One value per cell, with no ghosts.
    pub fn scalar() -> Self {
        Self::vector(1)
    }

    /// Several values per cell, with no ghosts.
    pub fn vector(components: usize) -> Self {
        Self { components, ghosts: 0, staggering: Staggering::Cell }
    }

    /// With this many ghost layers on every side.
    pub fn ghosts(self, ghosts: usize) -> Self {
        Self { ghosts, ..self }
    }

    /// With the values on nodes, faces or edges.
    pub fn at(self, staggering: Staggering) -> Self {
        Self { staggering, ..self }
    }

    /// The values at each point.
    pub fn components(self) -> usize {
        self.components
    }

    /// The ghost layers on every side.
    pub fn ghost_layers(self) -> usize {
        self.ghosts
    }

    /// Where the values sit.
    pub fn staggering(self) -> Staggering {
        self.staggering
    }
}

/// Where each value of one rank's field lies in its storage.
///
/// Components are separate arrays. The first owned value of every row starts a cache line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    shape: FieldShape,
    dimensions: usize,
    owned: Region,
    stored: Region,
    /// The offset of `stored.lo` in the first component.
    origin: usize,
    strides: [usize; 3],
    component_stride: usize,
    len: usize,
}

impl Layout {
    pub(crate) fn new(
        owned: Region,
        dimensions: usize,
        shape: FieldShape,
        element_bytes: usize,
    ) -> Result<Self> {
        let too_large = || Error::Input("the field is too large to address".into());
        let depth = i32::try_from(shape.ghosts).map_err(|_| too_large())?;
        let layers = from_fn(|axis| if axis < dimensions { depth.into() } else { 0 });
        let stored = if owned.is_empty() { owned } else { owned.grow(layers) };
        let [nx, ny, nz] = stored.shape();

        let line = (LINE / element_bytes.max(1)).max(1);
        let origin = shape.ghosts.next_multiple_of(line) - shape.ghosts;
        let row = nx.next_multiple_of(line);
        let plane = row.checked_mul(ny).ok_or_else(too_large)?;
        let volume = plane.checked_mul(nz).filter(|&n| n < usize::MAX / 2).ok_or_else(too_large)?;
        let component_stride = spread_over_cache_sets(volume / line) * line;
        let len =
            component_stride.checked_mul(shape.components).and_then(|n| n.checked_add(origin));
        let len = len.filter(|n| n.checked_mul(element_bytes).is_some()).ok_or_else(too_large)?;
        let strides = [1, row, plane];
        Ok(Self { shape, dimensions, owned, stored, origin, strides, component_stride, len })
    }

    /// The points that this rank owns.
    #[inline]
    pub fn owned(&self) -> Region {
        self.owned
    }

    /// The owned points and their ghosts.
    #[inline]
    pub fn stored(&self) -> Region {
        self.stored
    }

    /// The owned points whose neighbours, as deep as the ghosts, are all owned.
    #[doc(alias = "interior")]
    pub fn core(&self) -> Region {
        self.owned.grow(from_fn(|axis| self.stored.lo[axis] - self.owned.lo[axis]))
    }

    /// Values per point.
    #[inline]
    pub fn components(&self) -> usize {
        self.shape.components
    }

    /// Elements from one point to the next along x, y and z.
    #[inline]
    pub fn strides(&self) -> [usize; 3] {
        self.strides
    }

    /// Elements from one component to the next.
    #[inline]
    pub fn component_stride(&self) -> usize {
        self.component_stride
    }

    /// Elements in the storage, padding included.
    pub fn storage_len(&self) -> usize {
        self.len
    }

    /// The ghosts of one component, those beyond a bounded side included.
    pub fn ghost_count(&self) -> usize {
        self.stored.len() - self.owned.len()
    }

    /// Where a value lies in the storage.
    ///
    /// # Panics
    /// If the value is not stored on this rank.
    #[inline]
    #[track_caller]
    pub fn offset(&self, component: usize, index: Index) -> usize {
        assert!(
            component < self.shape.components && self.stored.contains(index),
            "component {component} at {index:?} is outside {:?}",
            self.stored
        );
        self.wrapping_offset(component, index)
    }

    /// [`offset`](Self::offset) without its check. Outside the stored points it wraps round.
    #[inline(always)]
    pub fn wrapping_offset(&self, component: usize, [x, y, z]: Index) -> usize {
        let Self { stored: Region { lo, .. }, strides, .. } = self;
        let within =
            (x - lo[0]) + (y - lo[1]) * strides[1] as i64 + (z - lo[2]) * strides[2] as i64;
        (self.origin + component * self.component_stride).wrapping_add(within as usize)
    }

    /// The point whose first component lies at this offset.
    pub fn index_at(&self, offset: usize) -> Index {
        let ([_, row, plane], offset) = (self.strides, offset - self.origin);
        let local = [offset % row, offset % plane / row, offset / plane];
        from_fn(|axis| self.stored.lo[axis] + local[axis] as i64)
    }

    /// The component that lies at this offset.
    pub fn component_at(&self, offset: usize) -> usize {
        (offset - self.origin) / self.component_stride
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The field's components, ghosts and staggering.
    pub fn shape(&self) -> FieldShape {
        self.shape
    }
}

/// Pads a component, in cache lines, so that the components of one point fall in different sets.
fn spread_over_cache_sets(lines: usize) -> usize {
    // Odd, so that 64 components take 64 different sets.
    const STEP: usize = 27;
    if lines < LINES_PER_WAY { lines } else { lines.next_multiple_of(LINES_PER_WAY) + STEP }
}
