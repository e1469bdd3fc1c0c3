//! The exchange layer of haloflux. It knows no MPI and no files.
//!
//! A [`Halo`](grid::Halo) on a [`Grid`](grid::Grid) gives a [`Plan`](exchange::Plan): which values
//! go to which peer. An [`Exchanger`](comm::Exchanger) moves bytes between fixed peers. An
//! [`Exchange`](exchange::Exchange) joins the two.
//!
//! A call marked *collective* must be made by every rank, in the same order.

pub mod cache;
pub mod comm;
mod error;
pub mod exchange;
mod geometry;
pub mod grid;
mod lock;
pub mod memory;
mod pages;
pub mod reduce;
mod selection;
pub mod simd;
pub mod sorting;
pub mod space;
pub mod team;
mod timings;
pub mod transpose;
pub mod tuning;

/// The version of bytemuck whose `Pod` the values of a field or a message must be.
pub use bytemuck;
pub use error::{Error, Result};
/// The version of ndarray whose views a [`Field`](grid::Field) gives.
pub use ndarray;
pub use pages::Pages;
/// The version of rayon whose parallel iterators run on a rank's own threads.
pub use rayon;
pub use timings::{Timings, timed};
