//! Bodies that cross the cells: their inertia, their paths and their contacts.
//!
//! Every rank moves the driven bodies alike, and a free one is a particle of the rank that it lies on. A [`Plan`] has their places in each
//! step of a block, so the sweep still blocks in time. All is in the units of the finest lattice.

mod confines;
mod contacts;
mod fleet;
mod group;
mod inertia;
mod neighbours;
mod plan;
mod rigid;
mod swarm;
mod turn;

pub(crate) use fleet::{Fleet, PATH};
pub(crate) use plan::{Plan, RowScratch, Stance, TALLY_UNITS};
