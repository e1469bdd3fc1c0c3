//! PNG pictures: slices through a field, and line plots.

mod canvas;
mod heat_map;
mod plot;
mod sketch;
mod slice;

pub use plot::{Curve, Figure, Panel, Stroke};
pub use sketch::Sketch;
pub use slice::{Quantity, Slice};
