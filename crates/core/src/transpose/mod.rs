//! Transposes: a grid's values change ranks, so that each rank holds whole lines along an axis.
//!
//! [`Pencils`] say who holds which box, and in what order. A [`TransposePlan`] between two of them is
//! run by a [`Transpose`], which fills whole arrays, or by a [`RoundTrip`], which works on a few
//! lines at a time and sends the results home.
//!
//! ```
//! # use haloflux_core as haloflux;
//! use haloflux::comm::in_process;
//! use haloflux::grid::{Axis, Domain, Split};
//! use haloflux::transpose::{Pencils, Transpose, TransposePlan};
//!
//! let domain = Domain::bounded(&[6, 5, 7])?;
//! in_process(4, |comm| {
//!     let rows = Pencils::new(domain, comm.size(), Split([1, 2, 2]))?;
//!     let columns = rows.along(Axis::Z).fastest(Axis::Z);
//!     let plan = TransposePlan::new(&rows, &columns, comm.rank())?;
//!     let heights: Vec<f64> = rows.frame(comm.rank()).indices().map(|[_, _, z]| z as f64).collect();
//!     let mut lines = vec![0.0; columns.frame(comm.rank()).len()];
//!     Transpose::new(comm, plan)?.run(&[&heights], &mut [&mut lines])?;
//!     assert!(lines.chunks(7).all(|line| line == [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
//!     Ok(())
//! })?;
//! # Ok::<(), haloflux::Error>(())
//! ```

mod engine;
mod frame;
mod pencils;
mod plan;
mod round_trip;
mod rows;
mod whole;

pub use frame::Frame;
#[doc(hidden)]
pub use frame::Packing;
pub use pencils::Pencils;
pub use plan::{Schedule, TransposePlan};
pub use round_trip::{Errand, RoundTrip};
pub use rows::{Arrival, Rows, Summand};
pub use whole::Transpose;
