//! An array, cut up for the tasks of one loop.

use std::ops::Range;
use std::sync::Mutex;

/// Hands each task of a [`Team`](super::Team)'s loop its own stretch of an array.
///
/// ```
/// # use haloflux_core as haloflux;
/// use haloflux::team::{Shares, Team};
///
/// let mut values = [0; 5];
/// let shares = Shares::new(&mut values, [0..2, 3..5]);
/// Team::new(2)?.for_each(2, |task| shares.take(task).fill(task + 1), || {});
/// assert_eq!(values, [1, 1, 0, 2, 2]);
/// # Ok::<(), haloflux::Error>(())
/// ```
#[doc(alias = "DisjointSlices")]
pub struct Shares<'a, T>(Vec<Mutex<Option<&'a mut [T]>>>);

impl<'a, T> Shares<'a, T> {
    /// Panics unless the stretches rise, and lie within `values` without overlap.
    pub fn new(values: &'a mut [T], stretches: impl IntoIterator<Item = Range<usize>>) -> Self {
        let (mut rest, mut end) = (values, 0);
        let cut = |stretch: Range<usize>| {
            let own;
            (own, rest) =
                std::mem::take(&mut rest)[stretch.start - end..].split_at_mut(stretch.len());
            end = stretch.end;
            Mutex::new(Some(own))
        };
        Self(stretches.into_iter().map(cut).collect())
    }

    /// Panics if that stretch was taken before.
    pub fn take(&self, task: usize) -> &'a mut [T] {
        self.0[task].lock().ok().and_then(|mut own| own.take()).expect("a stretch is taken once")
    }
}
