//! What is measured of the flow: moments, forces, averages, gradients and flow rates.

mod averages;
mod forces;
mod gradients;
mod moments;
mod survey;
mod throughput;

pub(crate) use averages::{EXCESS, SQUARES, SUMS, Sums};
pub(crate) use forces::Loads;
pub(crate) use gradients::{Rims, q_criterion, vorticity};
pub(crate) use moments::{Flow, RowFlow};
pub(crate) use survey::{Survey, state_hash};
pub(crate) use throughput::{MOST_LISTED_PATCHES, Throughput};
