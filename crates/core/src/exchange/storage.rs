use std::sync::Arc;

use super::delivered::Delivered;
use crate::geometry::Layout;

/// Memory that a plan can select from: a field, a vector or a slice.
pub trait Storage<T> {
    /// Its layout, which must be the one that the plan was made for.
    fn layout(&self) -> StorageLayout;
    /// Its elements.
    fn values(&self) -> &[T];
    /// Its elements, to write to.
    fn values_mut(&mut self) -> &mut [T];

    /// Called when an exchange has filled it. A field applies its boundary conditions here.
    fn finish_exchange(&mut self) {}

    /// Tells a field, in debug builds, what an exchange has just written.
    #[doc(hidden)]
    fn note_exchange(&mut self, _delivered: &Arc<Delivered>) {}
}

/// What a plan knows of one storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StorageLayout {
    /// A field on a grid.
    Field(Layout),
    /// This many elements in a row.
    Flat(usize),
}

impl StorageLayout {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Field(layout) => layout.storage_len(),
            Self::Flat(len) => *len,
        }
    }
}

impl From<Layout> for StorageLayout {
    fn from(layout: Layout) -> Self {
        Self::Field(layout)
    }
}

impl<T> Storage<T> for [T] {
    fn layout(&self) -> StorageLayout {
        StorageLayout::Flat(self.len())
    }

    fn values(&self) -> &[T] {
        self
    }

    fn values_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T> Storage<T> for Vec<T> {
    fn layout(&self) -> StorageLayout {
        self[..].layout()
    }

    fn values(&self) -> &[T] {
        self
    }

    fn values_mut(&mut self) -> &mut [T] {
        self
    }
}
