//! Unstructured meshes: read or generated, cut into parts, and shared among ranks.
//!
//! A [`Mesh`] is whole, and lives on one rank for as long as it takes to cut it into parts of a
//! few hundred nodes. Generators, refinement and a [`PartsFile`] need none. The parts depend on the mesh alone, and a rank's [`Subdomain`] is a run of whole
//! parts. Whatever follows the parts, as a [`Dual`], a [`Sweep`](haloflux_numerics::parts::Sweep) and a [`ScatterAdd`] do, has the
//! same bits on any number of ranks and threads.
//!
//! ```
//! # mod haloflux { pub use {haloflux_core::*, haloflux_mesh as mesh}; }
//! use haloflux::{comm::in_process, reduce::ExactSum, team::Team};
//! use haloflux::mesh::{BoxMesh, Dual, MeshConfig};
//!
//! let config = MeshConfig::from(BoxMesh::new(&[40, 30]));
//! in_process(3, |comm| {
//!     let subdomain = config.distribute(comm, &Default::default())?;
//!     let area = ExactSum::from_iter(Dual::median(&subdomain, &Team::default()).volumes).total(comm)?;
//!     assert!((area - 1.0).abs() < 1e-14);
//!     Ok(())
//! })?;
//! # Ok::<(), haloflux::Error>(())
//! ```

#![forbid(unsafe_code)]

mod assembly;
mod baffles;
mod body;
mod boundary_faces;
mod boundary_layer;
mod box_tree;
mod buckets;
mod cells;
mod components;
mod config;
mod cut;
mod dual;
mod extrusion;
mod file_order;
mod frame;
mod generate;
mod labels;
mod loading;
mod lookup;
mod mesh;
mod metadata;
mod motion;
mod offsets;
mod opening;
mod parts_file;
mod patch_sums;
mod periodic;
mod pieces;
mod pinches;
mod placement;
mod portion;
mod raw_mesh;
mod read;
mod refine;
mod refine_parts;
mod regions;
mod room;
mod scatter;
mod sharing;
mod simplices;
mod size;
mod solids;
mod subdomain;
mod survey;
mod wall_distance;
mod zones;

pub use body::PatchRole;
pub use boundary_layer::BoundaryLayer;
pub use buckets::Buckets;
pub use cells::{Cells, Face};
pub use config::{MeshConfig, RegionShape};
pub use cut::PART_NODES;
pub use dual::{BoundaryFace, Dual, Edge};
pub use extrusion::Extrusion;
pub use file_order::FileOrder;
pub use frame::{Frame, RotatingFrame, Rotation};
pub use generate::{BoxMesh, CellShape, ChannelMesh, NacaMesh, PlateMesh, RingMesh};
pub use haloflux_io::mesh::Shape;
pub use mesh::{Group, Mesh};
pub use metadata::{MeshMetadata, Patch, PatchSide, PeriodicSide, UNNAMED, Zone, patches_by_name};
pub use motion::{Image, Motion};
pub use offsets::{AngleOffsets, Origin};
pub use parts_file::PartsFile;
pub use placement::Placement;
pub use portion::Portion;
pub use scatter::{ScatterAdd, ScatteredSums};
pub use size::Size;
pub use solids::FluidPart;
pub use subdomain::Subdomain;
pub use survey::{Spread, Survey};
