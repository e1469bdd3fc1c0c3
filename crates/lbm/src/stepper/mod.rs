//! Owns a rank's populations, and advances them: it shares the rows out among the threads, runs the
//! boundaries round each update, and puts the exchanges between the steps.

mod lattice;
mod threads;

pub(crate) use lattice::{InPlaceLattice, Lattice, PopulationSet, Populations, spread};
pub(crate) use threads::BYTES_PER_TASK;
