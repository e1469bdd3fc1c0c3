//! Boxes of cells, and who owns and stores them. It is plain data, which [`grid`](crate::grid) exports.

mod decomposition;
mod domain;
mod halo;
pub(crate) mod layout;
mod region;
mod side;

pub use decomposition::{Chunk, Decomposition, Split};
pub use domain::{Axis, Domain, Staggering};
pub use halo::{BoxHalo, Diagonals, FaceHalo, Halo};
pub use layout::{FieldShape, Layout};
pub use region::{Index, Region};
pub use side::BoxSide;
