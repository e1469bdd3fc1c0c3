//! What is measured of the flow: its moments and gradients, global sums and the state hash, the
//! forces on bodies, averages over time, and the flow and pressure at each opening.

mod averages;
mod forces;
mod global_sums;
mod gradients;
mod measured;
mod moments;
mod throughput;

pub(crate) use averages::{EXCESS, PRODUCTS, SQUARES, SUMS, Sums};
pub(crate) use forces::{BodyPart, Loads};
pub(crate) use global_sums::{GlobalSums, state_hash};
pub(crate) use gradients::{VelocityHalo, q_criterion, vorticity};
pub(crate) use moments::{Buoyancy, FlowReader, RowFlow};
pub(crate) use throughput::{MOST_LISTED_PATCHES, Throughput};
