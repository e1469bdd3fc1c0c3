//! What is made of repeated timings.

mod comparison;
mod line;
mod quartiles;

pub(crate) use comparison::{Comparison, Outcome};
pub use line::Line;
pub use quartiles::Quartiles;
