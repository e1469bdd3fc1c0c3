//! Heat and tracers, by finite volumes on the lattice's own cells, inside its sweep.
//!
//! | Step | Before the collision | In it and after it |
//! |---|---|---|
//! | Even | | The velocity and the openings' flows are noted, and the ghosts are exchanged |
//! | Odd | Every scalar is updated by two steps | |
//!
//! A vector kernel handles the open faces, and lists add what crosses the others. Amounts are a cell's volume times a scalar's unit,
//! and rates are for one update.

mod arrays;
mod budget;
mod carried;
mod census;
mod contacts;
mod gates;
mod immersed;
mod kernel;
mod media;
mod patch;
mod pockets;
mod rim;
mod scratch;
mod seam;
mod shares;
mod sources;
mod spans;
mod state;
mod taps;
mod trapped;

pub(crate) use arrays::{Arrays, UpdateHalo};
pub(crate) use budget::{Measured, budget};
pub(crate) use census::Census;
pub(crate) use patch::{Ghosts, Transport};
pub(crate) use scratch::Scratch;
pub(crate) use seam::{Seam, SeamPassing};
pub(crate) use trapped::balance_pockets;
