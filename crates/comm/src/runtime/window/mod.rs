//! MPI-3 windows, which rsmpi lacks.
//!
//! [`Window`] owns the memory and makes the checked calls. [`LinkWindow`] is the safe layer on it for
//! active targets: it knows the epoch, and lends memory only while no other rank can reach it.

mod link_window;
mod peers;
mod raw;
mod room;
mod turn;

pub(super) use link_window::{Direction, LinkWindow};
pub(super) use peers::Peers;
pub(super) use raw::Window;
