//! Loops over nodes that are grouped in parts. The parts depend on the problem alone, so what is summed
//! or swept within one has the same bits on any ranks and threads.

mod ghosts;
mod loops;
mod reducer;
mod sets;
mod sweep;

pub use ghosts::Ghosts;
pub use loops::Loops;
pub use reducer::{Reducer, by_term};
pub use sets::DisjointSets;
pub use sweep::{Gather, Sweep};

use std::ops::Range;

/// Ranges of these lengths that follow one another from zero.
pub fn stretches(lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0_usize;
    Vec::from_iter(lengths.into_iter().map(|length| {
        end = end.checked_add(length).expect("the parts fit in memory");
        end - length..end
    }))
}
