//! Owns a rank's populations, and advances them: it shares the rows out among the threads, runs the
//! boundaries round each update, and puts the exchanges between the steps. It also couples the levels.

mod coupling;
mod coupling_plan;
mod lattice;
mod lockstep;
mod port_runs;
mod row_ends;
mod threads;

pub(crate) use coupling::{Coupling, Passing};
pub(crate) use coupling_plan::Shore;
pub(crate) use lattice::{InPlaceLattice, Lattice, PopulationSet, Populations, spread};
pub(crate) use lockstep::wedge_rows;
pub(crate) use row_ends::row_end_plan;
pub(crate) use threads::BYTES_PER_TASK;
