//! The geometry of the pore space, on a grid with a cell for each voxel.

mod mask;
mod percolation;
mod sizes;
mod surface;

pub(crate) use mask::Mask;
pub(crate) use percolation::percolating;
pub(crate) use sizes::{Drainage, Sizes, radius_of};
pub(crate) use surface::surface_area;
