//! Sparse matrices with a few unknowns at each node, and their algebraic multigrid.
//!
//! A [`SparseMatrix`] is all that most programs need. A solver that assembles its own blocks, part by
//! part, gives a [`Graph`] to an [`Amg`].

mod aggregate;
mod amg;
mod block;
mod folding;
mod graph;
mod ilu;
mod matrix;
mod pattern;

pub use amg::{Amg, COARSE_PART_NODES, MOST_DIRECT_NODES};
pub use block::{Block, Short};
pub use folding::Folding;
pub use graph::Graph;
pub use matrix::SparseMatrix;
pub use pattern::Pattern;
