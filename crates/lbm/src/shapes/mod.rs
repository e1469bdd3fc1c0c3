//! A case's solids as shapes on the lattice: boxes, balls, cylinders, STL surfaces and voxel samples.
//!
//! This layer places them, names the measured bodies, and finds the cells that they cover, their
//! frontal areas, their triangles and caps, and the outlines that they leave on the open sides.

mod bodies;
mod body;
mod caps;
mod convex;
mod creases;
mod distance_grid;
mod facets;
mod frontal;
mod movers;
mod names;
mod nearest;
mod outline;
mod pose;
mod raster;
mod rim;
mod scan;
mod section;
mod stl_body;
pub(crate) mod voxels;

pub(crate) use bodies::Bodies;
pub(crate) use body::{Body, Form, within_solid};
pub(crate) use caps::Cap;
pub(crate) use convex::Convex;
pub(crate) use facets::{Facet, pieces, unit_normal};
pub(crate) use movers::{Motion, Mover};
pub(crate) use names::{DEFAULT_NAME, name_bodies};
pub(crate) use nearest::Nearest;
pub(crate) use outline::Outline;
pub(crate) use raster::Crossing;
pub(crate) use section::{Chord, OpeningOutline, area_of, centroid_of};
pub(crate) use stl_body::Snapped;
