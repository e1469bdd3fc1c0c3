//! Bodies that cross the cells: their inertia, their paths and their contacts.
//!
//! Every rank knows every body, and moves it alike. A [`Plan`] has their places in each step of a block, so the sweep still blocks in time.
//! All is in the units of the finest lattice.

mod contacts;
mod fleet;
mod inertia;
mod neighbours;
mod plan;
mod rigid;
mod turn;

pub(crate) use fleet::{Fleet, PATH, TALLY_UNITS};
pub(crate) use plan::{Plan, RowScratch, Stance};
