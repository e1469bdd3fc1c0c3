//! Plans, and the exchanges that run them.

mod engine;
mod plan;
mod selection;

pub use engine::{Exchange, InFlight, Storage};
pub use plan::{Cost, Plan, Route, Segment, Stage};
pub use selection::Selection;
