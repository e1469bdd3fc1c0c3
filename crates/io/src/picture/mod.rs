//! PNG pictures: slices through a field, line plots and bar charts.

// Only drawing reads most of what a figure holds.
#![cfg_attr(not(feature = "pictures"), allow(dead_code))]

#[cfg(feature = "pictures")]
mod draw;
mod figure;
mod file;
mod heat_map;
mod lines;
mod section;
mod sketch;
mod slice;
#[cfg(not(feature = "pictures"))]
mod undrawn;
mod walls;

pub use figure::{Bar, Figure, Panel};
pub use heat_map::length_unit;
pub use lines::{Curve, Scale, Stroke};
pub use section::MeshSection;
pub use sketch::{Sketch, axes_across};
pub use slice::{Quantity, Slice};

/// Whether this build can draw. It takes the feature `pictures`.
pub const CAN_DRAW: bool = cfg!(feature = "pictures");
