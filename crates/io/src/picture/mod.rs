//! PNG pictures: slices through a field, and line plots.

mod canvas;
mod heat_map;
mod plot;
mod slice;

pub use plot::{Curve, Figure, Panel, Stroke};
pub use slice::{Quantity, Slice};
