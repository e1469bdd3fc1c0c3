use crate::geometry::{Index, Layout, Region};

/// A box of stored points, in the form that finds a point with the fewest instructions.
#[derive(Clone, Copy, Debug)]
pub(super) struct StoredBox {
    pub(crate) lo: Index,
    pub(crate) shape: [usize; 3],
    /// The offset of `lo` in the first component.
    pub(crate) first: usize,
}

impl StoredBox {
    /// `region` is stored.
    pub fn new(layout: &Layout, region: Region) -> Self {
        let shape = if layout.components() > 0 { region.shape() } else { [0; 3] };
        Self { lo: region.lo, shape, first: layout.wrapping_offset(0, region.lo) }
    }
}
