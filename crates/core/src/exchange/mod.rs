//! Plans, and the exchanges that run them.

mod combine;
mod delivered;
mod engine;
mod index_lists;
mod open_stage;
mod plan;
mod storage;

pub use crate::selection::Selection;
pub use combine::Combine;
pub(crate) use delivered::{Delivered, IS_TRACKED};
pub use engine::{Exchange, InFlight};
pub use index_lists::IndexLists;
pub use plan::{Cost, Plan, Route, Segment, Stage};
pub use storage::{Storage, StorageLayout};
