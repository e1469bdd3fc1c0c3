//! The loops and exchanges that the laboratory times.
//!
//! The laboratory itself is not optimised, which shortens the first build. So all that runs under
//! its stopwatch is here, and none of it is generic: a generic function is compiled where it is used.

mod exercise;
mod faces;
mod loops;
mod overlap;
mod reductions;
mod traffic;
mod transposes;

pub use exercise::{Exercise, seconds_for};
pub use faces::Faces;
pub use loops::{Access, CoreArrays, arithmetic};
pub use overlap::{Burst, Mix};
pub use reductions::{ReductionMethod, ReductionTrial};
pub use traffic::{TrafficGenerator, TrafficPattern};
pub use transposes::{TransposeArrays, TransposeMethod};
