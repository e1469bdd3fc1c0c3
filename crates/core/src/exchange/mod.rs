//! Plans, and the exchanges that run them.

mod combine;
mod engine;
mod index_lists;
mod open_stage;
mod plan;
mod selection;
mod storage;

pub use combine::Combine;
pub use engine::{Exchange, InFlight};
pub use index_lists::IndexLists;
#[doc(hidden)]
pub use plan::Route;
pub use plan::{Cost, Plan, Segment, Stage};
pub use selection::Selection;
pub use storage::{Storage, StorageLayout};
