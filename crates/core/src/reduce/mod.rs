//! Global reductions whose bits do not depend on how the terms were shared out or ordered.

mod exact_sum;
mod pairwise;
mod peak;
mod state_hash;

pub use crate::comm::{ordered, unordered};
pub use exact_sum::ExactSum;
pub use pairwise::PairwiseReduce;
pub use peak::Peak;
pub use state_hash::StateHash;
