//! The files that haloflux reads and writes. No rank ever holds a global field.

#![forbid(unsafe_code)]

mod block_file;
pub mod checkpoint;
mod columns;
pub mod export;
mod fields;
mod files;
mod index;
mod inputs;
pub mod mesh;
mod page;
pub mod picture;
mod placement;
mod probe;
mod profile;
mod shared_file;
pub mod surface;
mod table;
mod text;
mod view;
mod voxels;
pub mod vtk;
mod walls;
mod xml;

pub use block_file::BlockFile;
pub use columns::Columns;
pub use fields::{FieldInfo, FieldKind, GridFields};
pub use files::{
    ending, if_found, is_there, make_folder, names_in, open_bytes, read_bytes, replace_by_shares,
    replace_file, set_aside, sync_folder, unreadable, whole_name,
};
pub use index::SeriesIndex;
pub use inputs::Inputs;
pub use page::Page;
pub use placement::{Placement, Stretch};
pub use probe::probe;
pub use profile::profile;
pub use shared_file::{Writers, free_bytes};
pub use table::{Table, bare_line, step_of_row, text_cell};
pub use text::{as_utf8, read_text};
pub use view::View;
pub use voxels::{Spacing, VoxelFile};
pub use walls::{WallFacet, WallLoad, WallSurface};
