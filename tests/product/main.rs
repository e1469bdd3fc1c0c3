//! Tests of the `haloflux` command as people use it.
//!
//! Modules named `needs_*` are ignored by a plain `cargo test`, and run by `scripts/test`.

mod aerodynamics;
mod bad_input;
mod baffles;
mod batch;
mod caps;
mod check;
mod checkpoints;
mod coefficients;
mod conformance;
mod constructors;
mod decks;
mod elements;
mod examples;
mod file_growth;
mod fixtures;
mod folders;
mod grid_meshes;
mod growth;
mod harness;
mod heat;
mod jets;
mod laboratory;
mod lattice_defaults;
mod limits;
mod manual;
mod mesh_cases;
mod meshes;
mod models;
mod motion;
#[cfg(feature = "mpi")]
mod mpi;
mod needs_data;
mod needs_strace;
mod needs_vtk;
mod openings;
mod own_command;
mod parsers;
mod periodic;
mod permeability;
mod probes;
mod refinement;
mod runs;
mod scans;
mod schemes;
mod steadiness;
mod structure;
mod su2_files;
mod surfaces;
mod tables;
mod text_keys;
mod wind_tunnel;
