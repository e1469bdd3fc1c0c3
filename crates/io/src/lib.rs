//! The files that haloflux reads and writes. No rank ever holds a global field.

mod fields;
mod history;
mod inputs;
pub mod picture;
mod probe;
mod text;
mod voxels;
pub mod vtk;

pub use fields::{FieldInfo, FieldKind, GridFields, Placement};
pub use history::History;
pub use inputs::Inputs;
pub use probe::probe;
pub use text::{append_text, read_text, replace_file};
pub use voxels::VoxelFile;
