//! What an exchange writes, for the check of stale ghosts in debug builds.

use std::sync::OnceLock;

use foldhash::HashSet;

use crate::geometry::Layout;
use crate::selection::Selection;

pub(crate) const IS_TRACKED: bool = cfg!(debug_assertions);

/// The values of one field that one exchange writes.
#[derive(Debug)]
pub struct Delivered {
    selections: Vec<Selection>,
    /// Whether any is owned, as when ghosts are added back.
    pub(crate) reaches_owned: bool,
    /// Listed when a ghost is first read by its index, which hot loops never do.
    offsets: OnceLock<HashSet<usize>>,
}

impl Delivered {
    pub(crate) fn new(layout: &Layout, selections: Vec<Selection>) -> Self {
        let mut firsts = selections.iter().filter_map(Selection::first);
        let reaches_owned = firsts.any(|first| layout.owned().contains(layout.index_at(first)));
        Self { selections, reaches_owned, offsets: OnceLock::new() }
    }

    pub(crate) fn contains(&self, offset: usize) -> bool {
        let list = || self.selections.iter().flat_map(Selection::offsets).collect();
        self.offsets.get_or_init(list).contains(&offset)
    }
}
