//! What is made of repeated timings.

mod comparison;
mod line;
mod quartiles;

pub(crate) use comparison::{Comparison, Ranking};
pub use line::LatencyFit;
pub use quartiles::Quartiles;
