//! Linear systems with a few unknowns at each node. Nothing here knows of elements.

mod block;
mod ghosts;
mod gmres;
mod ilu;
mod matrix;
mod multigrid;
mod nodes;
mod pattern;
mod reducer;

pub(crate) use block::Short;
pub(crate) use ghosts::Ghosts;
pub(crate) use gmres::{Gmres, Outcome, System, add_multiple};
pub(crate) use matrix::Matrix;
pub(crate) use multigrid::{COARSE_PART_NODES, Graph, MOST_DIRECT, Multigrid};
pub(crate) use nodes::Loops;
pub(crate) use pattern::Pattern;
pub(crate) use reducer::Reducer;

use std::ops::Range;

/// Ranges of these lengths that follow one another from zero.
pub(crate) fn stretches(lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    Vec::from_iter(lengths.into_iter().map(|length| {
        end += length;
        end - length..end
    }))
}
