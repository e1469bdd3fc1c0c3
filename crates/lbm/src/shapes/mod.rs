//! A case's solids as shapes in space, whatever the grid and the rank.

mod bodies;
mod body;
mod convex;
mod frontal;
mod names;
mod pose;
mod raster;
mod scan;
mod section;
mod stl_body;
pub(crate) mod voxels;

pub(crate) use bodies::Bodies;
pub(crate) use body::{Body, Form, within_solid};
pub(crate) use convex::Convex;
pub(crate) use names::{DEFAULT_NAME, name_bodies};
pub(crate) use raster::Crossing;
pub(crate) use section::{Chord, OpeningOutline, area_of, centroid_of};
pub(crate) use stl_body::Snapped;
