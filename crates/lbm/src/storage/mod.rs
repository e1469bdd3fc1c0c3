//! Dense and sparse storage, and the choice between them. Both give the same bits.
//!
//! Each says where the slots of the [AA pattern](crate::model::streaming) lie in memory, updates
//! some rows, and plans the exchange that comes before a streaming step.

mod dense;
mod halo;
mod interface;
mod medium;
mod mirror_links;
mod rank_setup;
mod sparse;

pub(crate) use dense::dense;
pub(crate) use halo::{Links, is_in_rows};
pub(crate) use interface::{AllocatedStorage, PopulationStorage};
pub(crate) use medium::Medium;
pub(crate) use rank_setup::RankSetup;
pub(crate) use sparse::sparse;
