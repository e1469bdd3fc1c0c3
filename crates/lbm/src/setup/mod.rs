//! Checks a config and turns it into a [`Problem`] in lattice units, without touching a cell.
//!
//! That settles the grid, the time step, the collision, the sides with their mirrors and sponge, the
//! initial flow, and the steps that are sampled. [`recorded`] keeps the choices of an older checkpoint.

mod aperture;
mod borders;
mod drive;
mod falling;
mod hierarchy;
mod initial;
mod method;
pub(crate) mod mirrors;
mod problem;
pub(crate) mod recorded;
mod sampling;
mod scalars;
mod scales;
mod sides;
mod sponge;
mod time_step;
mod wall_layers;
mod warming;

pub(crate) use borders::{Border, BorderKind};
pub(crate) use hierarchy::Hierarchy;
pub(crate) use initial::at_place;
pub(crate) use method::MOST_CELL_REYNOLDS;
pub(crate) use mirrors::{LinkEnd, Mirrors};
pub(crate) use problem::Problem;
pub(crate) use recorded::is_first_release;
pub(crate) use sampling::{ForceSampling, SampleSteps, in_case};
pub(crate) use scalars::Scalars;
pub(crate) use scales::level_count;
pub(crate) use sides::{Condition, Inflow, Outflow};
pub(crate) use wall_layers::WallLayer;
