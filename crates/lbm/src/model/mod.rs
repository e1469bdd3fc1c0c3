//! What every other layer shares: the stencils, the pattern of streaming, units, the fluid and its
//! weight, the marks of cells, distances in the domain, and lists that are sorted by row.

mod by_row;
mod domain;
mod fluid;
mod marks;
pub(crate) mod stencil;
pub(crate) mod streaming;
mod units;
mod updates;
mod wall_law;
mod wall_profile;
mod weight;

pub(crate) use by_row::ByRow;
pub(crate) use domain::{extent, gap_to, periods, steps_across};
pub(crate) use fluid::{DEFAULT_MAGIC, Fluid};
pub(crate) use marks::{FIRST_NAMED, FLUID, SOLID};
pub use stencil::StencilKind;
pub(crate) use units::Units;
pub(crate) use updates::{MOST_EXCHANGED, STEPS_PER_UPDATE};
pub(crate) use wall_law::{TURBULENT_PRANDTL, TransferLaw, WallLaw};
pub(crate) use wall_profile::WallProfile;
pub(crate) use weight::Weight;
