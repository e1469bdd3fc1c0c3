//! PNG pictures of a slice through a field.

mod canvas;
mod heat_map;
mod slice;

pub use slice::{Quantity, Slice};
