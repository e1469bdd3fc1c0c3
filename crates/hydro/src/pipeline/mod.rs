//! A whole step in one pass over memory, in place.
//!
//! A step is a list of [`stages`], each a formula with the offsets at which it reads. From those
//! alone, [`reach`] works out how far beyond a tile each stage must be computed, and [`program`]
//! orders their rows so that only a few dozen are alive at once. The [`runner`] then streams each of
//! the [`tiles`] through those rows, which stay in the cache.

mod frame;
mod program;
mod reach;
mod row;
mod runner;
mod stages;
mod tiles;
mod watch;
mod worker;

pub(crate) use frame::SharedState;
pub(crate) use runner::Orders;
pub(crate) use stages::{PassKind, ProfiledPhase};
pub(crate) use tiles::{TILE_OVERHEAD, TileSet, cuts, is_read_by_others};
pub(crate) use watch::{CellOrder, Findings};
pub(crate) use worker::Worker;
