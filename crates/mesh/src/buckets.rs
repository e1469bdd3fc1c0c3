//! A counting sort.

use std::ops::Range;

/// Items grouped by a small key. Within a group they keep their order.
pub struct Buckets<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Buckets<T> {
    /// `offer` is called twice, and both times hands over the same keys and items.
    pub fn new(keys: usize, offer: impl Fn(&mut dyn FnMut(usize, T))) -> Self {
        let mut starts = vec![0; keys + 2];
        offer(&mut |key, _| starts[key + 2] += 1);
        (2..keys + 2).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![T::default(); starts[keys + 1]];
        offer(&mut |key, item| {
            items[starts[key + 1]] = item;
            starts[key + 1] += 1;
        });
        Self { starts, items }
    }

    /// The items with one key.
    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }

    /// All items, by key.
    pub fn all(&self) -> &[T] {
        &self.items
    }
}

/// The keys below a count in a few stretches, so that the buckets of a large mesh's cells are never all held at once.
pub(crate) fn passes(keys: usize) -> impl Iterator<Item = Range<usize>> {
    let length = keys.div_ceil(10).max(1 << 15);
    (0..keys).step_by(length).map(move |first| first..keys.min(first + length))
}
