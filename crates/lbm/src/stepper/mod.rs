//! Advances the populations: sweeps on threads, boundaries and exchanges.

mod lattice;
mod threads;

pub(crate) use lattice::{InPlaceLattice, Lattice, PopulationSet, Populations, spread};
pub(crate) use threads::BYTES_PER_TASK;
